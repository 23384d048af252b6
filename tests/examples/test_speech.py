"""The speech examples. Only the last two tests need the `speech` extra."""

import json
import shutil
import subprocess
import sys

import pytest

from deixis import Client
from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.schemas import Hypothesis
from examples.speech.audio import LEAD_IN, ONSET, PAUSE, utterances
from examples.speech.listen import follow
from examples.speech.replay import WEIGHINGS, read_log, recognition_figures, replay
from tests.clients.desk import DESK
from tests.service.processes import ROOT
from tests.service.talk import TABLE


def guess(text, final=False):
    pairs = (word.partition("@")[::2] for word in text.split())
    words = [{"word": word, "confidence": float(p) if p else None} for word, p in pairs]
    return {"type": "hypothesis", "words": words, "final": final}


LINES = [
    {
        "text": "The red cube.",
        "target": "a",
        "events": [guess("the bread"), guess("The red@0.5 cube.", True)],
    },
    {"text": "the ball", "target": "b", "events": [guess("the ball@0.75 no@0 cylinder@0", True)]},
]


def write(path, lines):
    path.write_text("".join(json.dumps(line | {"scene": TABLE}) + "\n" for line in lines))
    return path


def test_pauses_part_utterances_and_clicks_are_none():
    silence, speech = [b""] * (PAUSE + LEAD_IN), [b"a"] * ONSET
    first = [*speech, *[b""] * (PAUSE - 1), b"b"]
    frames = [b"click", *silence, *first, *silence, b"click", *silence, *speech]
    found = [list(utterance) for utterance in utterances(frames, bool)]
    assert [b"".join(utterance) for utterance in found] == [b"".join(first), b"".join(speech)]
    assert len(found[0]) == LEAD_IN - ONSET + len(first) + PAUSE


def test_a_log_gives_its_errors_and_its_accuracy(tmp_path, capsys):
    log = write(tmp_path / "log.jsonl", LINES)
    heard = read_log(log, "clevr-en", None)
    assert list(recognition_figures(heard).values()) == pytest.approx([2 / 5, 1 / 2, 4.25 / 5, 0])
    assert heard[1].follow(WEIGHINGS["with confidences"]).leaders[-1] == "b"
    assert heard[1].follow(WEIGHINGS["without confidences"]).leaders[-1] == "c"
    replay(log)
    row = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("with confidences"))
    assert (row.split()[2], row.split()[-1]) == ("1.000", "1/0")


def test_only_the_fold_that_held_a_description_out_scores_it(tmp_path):
    log, folds = write(tmp_path / "log.jsonl", LINES), tmp_path / "folds"
    for number, line in enumerate(LINES):
        with pytest.raises(SetupError, match=f"line {number + 1}: no bundle"):
            read_log(log, "", folds)
        shutil.copytree(Bundle.open("clevr-en").folder, folds / str(number))
        write(folds / str(number) / "held-out.jsonl", [line])
    assert [heard.resolver.bundle.folder.name for heard in read_log(log, "", folds)] == ["0", "1"]


def test_the_order_is_printed_when_the_speaker_pauses(server, capsys):
    guesses = [Hypothesis(**guess("take the cup")), Hypothesis(**guess("put the red cup in the bowl", True))]
    with Client(server.url) as client, client.stream(DESK) as stream:
        follow(iter(guesses), stream, confidences=False)
    unsure, _, order, _ = capsys.readouterr().out.splitlines()
    assert " or " in unsure
    assert order == "order put cup red (id red) in bowl (id bowl)"


def test_a_sound_file_goes_through_a_real_recogniser_into_the_service(server):
    files = ["service/samples/eight-objects.json", "examples/speech/two-commands.wav"]
    command = [sys.executable, "-m", "examples.speech.listen", *files, "--url", server.url]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    first, second = (line for line in lines if line.startswith("final"))
    assert "small green rubber cylinder" in first
    assert "small purple rubber sphere" in second
    assert "small green rubber cylinder" in lines[lines.index(first) - 1]
