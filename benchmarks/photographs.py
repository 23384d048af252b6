"""Questions and descriptions about a photograph that has been read, beside models that read its pixels."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, repeat
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from benchmarks import workload
from benchmarks.load import HttpClient, StreamClient, connected, frame, post, question
from benchmarks.measure import ms, print_table
from benchmarks.peers.pretrained import OwlVit, SmolVlm
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from deixis.models.boxes import overlaps
from deixis.models.open_en.lexicon import NUMBERS
from deixis.models.text import normalise
from deixis.training.records import read_records

FIRST_QUESTION = "How many things are there?"
AGREEING = 3  # of the people who answered


class Trial(NamedTuple):
    seconds: float
    is_right: bool | None
    """None for a decline."""


async def questions(bench: Bench) -> None:
    """Each photograph's first question is not timed, so all the others are follow-ups."""
    if not (lines := _by_photograph(bench.questions, bench.photographs, "--questions")):
        return
    turns = {photo: [turn for line in own for turn in line["turns"]] for photo, own in lines.items()}
    ours, theirs = [], []
    with bench.deixis() as server:
        dialogs, looks = await _upload(server.port, lines)
        async with connected(HttpClient, server.port, 1) as [client]:
            for dialog, asked in zip(dialogs, turns.values(), strict=True):
                texts = (FIRST_QUESTION, *(turn["question"] for turn in asked))
                played = await client.play([question(dialog["id"], text) for text in texts])
                for turn, reply, seconds in zip(asked, played.replies[1:], played.seconds[1:], strict=True):
                    ours.append(Trial(seconds, reply["answer"] and _agrees(reply["answer"], turn)))
    peer, their_looks = SmolVlm(), []
    for photo, asked in turns.items():
        their_looks.append(_timed(peer.see, Image.open(photo).convert("RGB"))[0])
        peer.ask(FIRST_QUESTION)
        for turn in asked:
            seconds, answer = _timed(peer.ask, turn["question"])
            theirs.append(Trial(seconds, _agrees(answer, turn)))
    _print("A follow-up question", {"Deixis": (ours, looks), "SmolVLM-256M": (theirs, their_looks)})


async def descriptions(bench: Bench) -> None:
    """Deixis gets each as a stream's hypothesis, and its choice is the object with the highest score."""
    if not (lines := _by_photograph(bench.descriptions, bench.photographs, "--descriptions")):
        return
    results, theirs = {}, []
    for name, arguments in {"Deixis": (), "Deixis, `--photo-looks 0`": ("--photo-looks", 0)}.items():
        with bench.deixis(*arguments) as server:
            results[name] = await _describe(server.port, lines)
    peer, their_looks = OwlVit(), []
    for photo, own in lines.items():
        their_looks.append(_timed(peer.see, Image.open(photo).convert("RGB"))[0])
        for line in own:
            seconds, box = _timed(peer.find, line["text"])
            theirs.append(Trial(seconds, _overlaps(box, line)))
    _print("A description, to its object", results | {"OWL-ViT": (theirs, their_looks)})


async def _describe(port: int, lines: dict[Path, list[Json]]) -> tuple[list[Trial], list[float]]:
    trials, (dialogs, looks) = [], await _upload(port, lines)
    async with connected(StreamClient, port, 1) as [stream]:
        for dialog, own in zip(dialogs, lines.values(), strict=True):
            await stream.play([frame({"type": "start", "dialog": dialog["id"]})])
            played = await stream.play([frame({"type": "hypothesis", "text": line["text"]}) for line in own])
            for line, reply, seconds in zip(own, played.replies, played.seconds, strict=True):
                chosen = max(reply["scores"], key=reply["scores"].get, default=None)
                trials.append(Trial(seconds, chosen and _overlaps(_box(dialog, chosen), line)))
    return trials, looks


def _by_photograph(file: Path | None, count: int, option: str) -> dict[Path, list[Json]]:
    """The odd lines, which are kept for scoring. Of VQA's kinds only `plain` asks what boxes can answer."""
    if file is None:
        print(f"Skipped: this part needs {option}", file=sys.stderr)
        return {}
    lines = defaultdict(list)
    for fields in (record.fields for record in read_records(file)[::2]):
        if "image" in fields and ("turns" not in fields or fields.get("kind", "plain") == "plain"):
            lines[file.parent / fields["image"]].append(fields)
    return dict(islice(lines.items(), count))


async def _upload(port: int, photos: Iterable[Path]) -> tuple[list[Json], list[float]]:
    async with connected(HttpClient, port, 1) as [client]:
        played = await client.play(
            [post("/v1/dialogs", photo.read_bytes(), "image/jpeg") for photo in photos]
        )
    workload.check(played.replies, "model", repeat("open-en"))
    return played.replies, played.seconds


def _timed(work: Callable[[Any], Any], given: object) -> tuple[float, Any]:
    start, result = perf_counter(), work(given)
    return perf_counter() - start, result


def _agrees(answer: str, turn: Json) -> bool:
    def plain(text: str) -> str:
        return str(NUMBERS.get(word := normalise(text), word)).replace("grey", "gray")

    given = turn.get("answers") or [turn["answer"]] * AGREEING
    return list(map(plain, given)).count(plain(answer)) >= AGREEING


def _box(scene: Json, id: str) -> Sequence[float]:
    """From 0 to 1."""
    [box] = (entry["box"] for entry in scene["objects"] if entry["id"] == id)
    return np.divide(box, [scene["width"], scene["height"]] * 2)


def _overlaps(box: Sequence[float], line: Json) -> bool:
    """By half of their union."""
    return overlaps(np.array([box]), np.array([_box(line["scene"], line["target"])])).item() >= 0.5


def _print(title: str, results: dict[str, tuple[list[Trial], list[float]]]) -> None:
    rows, ours = [], median(trial.seconds for trial in results["Deixis"][0])
    for name, (trials, looks) in results.items():
        seconds, verdicts = zip(*trials, strict=True)
        right, wrong = (verdicts.count(verdict) / len(trials) for verdict in (True, False))
        error = (right * (1 - right) / len(trials)) ** 0.5
        times = ms(median(seconds)), f"{median(seconds) / ours:,.1f}x"
        rows.append((name, *times, f"{right:.0%} ± {100 * error:.0f}", f"{wrong:.0%}", ms(median(looks))))
    head = ("", "Median", "Deixis is", "Right", "Wrong", "Reading the photograph")
    print_table(f"{title}: {len(trials)} on {len(looks)} photographs", head, rows)
