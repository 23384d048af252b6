"""`deixis-train resolver`, from a user's files to a bundle that resolves."""

import json
import re
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

from deixis.models.bundle import Bundle
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.resolver.runner import Resolver
from deixis.training.records import Record
from deixis.training.resolver.model import Model
from deixis.training.resolver.recordings import read_examples, read_with_scenes
from tests.resolver.talk import hear, run
from tests.resolver.test_shipped import TABLE

KITCHEN = Path(__file__).parents[2] / "examples/kitchen/kitchen.toml"
FRUIT = {"apple": "りんご", "peach": "もも", "melon": "メロン"}
COLOURS = {"red": "赤い", "green": "緑の"}
LINE = {"scene": {"objects": TABLE}, "text": "the red cube", "target": "red cube"}


def write(path, lines):
    path.write_text("\n".join(json.dumps(line, ensure_ascii=False) for line in lines), encoding="utf-8")
    return path


def fruit_stall(rng):
    """A Japanese description. The colour is an attribute, and the kind of fruit shows only in `features`."""
    chosen = rng.sample([(fruit, colour) for fruit in FRUIT for colour in COLOURS], 4)
    objects = [
        {"x": rng.random(), "y": rng.random(), "colour": colour}
        | {"features": [100 + 30 * (fruit == other) + rng.gauss(0, 3) for other in [*FRUIT, *FRUIT]]}
        for fruit, colour in chosen
    ]
    fruit, colour = chosen[target := rng.randrange(4)]
    return {
        "scene": {"objects": objects},
        "text": f"{COLOURS[colour]}{FRUIT[fruit]}をください。",
        "target": target,
    }


def test_recordings_in_any_language_with_attributes_and_features(tmp_path):
    rng = Random(0)
    data = write(tmp_path / "stall.jsonl", [fruit_stall(rng) for _ in range(150)])
    run("resolver", "--data", data, "--out", tmp_path / "stall", "--steps", 150)
    resolver, unseen = Resolver(Bundle.open(tmp_path / "stall")), [fruit_stall(rng) for _ in range(40)]
    right = [
        hear(resolver, line["scene"]["objects"], line["text"]).best == str(line["target"]) for line in unseen
    ]
    assert sum(right) >= 36


def test_a_domain_alone_becomes_a_scored_bundle(tmp_path):
    out = tmp_path / "kitchen-en"
    run("resolver", "--domain", KITCHEN, "--out", out, "--steps", 30, "--report", tmp_path)
    resolver = Resolver(Bundle.open(out))
    assert (resolver.name, resolver.domain.name) == ("kitchen-en", "kitchen")
    assert resolver.unknown_among(["zebra", "chopping board", "zebra"]) == ["zebra"]
    assert resolver.bundle.manifest.training[-1].steps == 30
    # From scratch, these steps reach 0.19. The rest is what it kept of clevr-en's English.
    assert resolver.bundle.manifest.accuracy["generated/accuracy"] > 0.25


def test_new_words_and_the_same_domain_change_nothing_that_was_learned(english):
    model = Model.load(english.bundle)
    copy = model.for_domain(model.domain).with_words(["whisk"])
    copy.network.eval()  # training forgets words at random
    [example] = read_examples([Record("line 1", LINE)], model.domain)
    with torch.no_grad():
        old, new = (each.logits([example], np.array([[3]])).conditions for each in (model, copy))
    torch.testing.assert_close(old, new)


def test_a_log_of_events_is_scored_event_by_event(tmp_path):
    events = [
        {"type": "insert", "id": 1, "word": "blue", "confidence": 0.9},
        {"type": "revoke", "id": 1},
        {"type": "hypothesis", "text": "green"},
        {"type": "hypothesis", "words": [{"word": "Green"}, {"word": "ball."}], "final": True},
    ]
    log = write(
        tmp_path / "log.jsonl", [{"scene": {"objects": TABLE}, "events": events, "target": "green ball"}]
    )
    table = run("evaluate", "resolver", "clevr-en", "--data", log, "--report", tmp_path / "report")
    assert re.search(r"\| accuracy +\| 1\.000", table)
    assert re.search(r"\| first_final +\| 0\.(500|750)", table)
    assert (tmp_path / "report/accuracy-over-time.png").read_bytes().startswith(b"\x89PNG")


def test_a_file_saved_on_windows_whose_lines_share_a_scene(tmp_path):
    lines = [json.dumps(LINE), "", json.dumps({"text": "Hello!", "target": None}), ""]
    (path := tmp_path / "mine.jsonl").write_text("\r\n".join(lines), encoding="utf-8-sig")
    examples = read_examples(read_with_scenes(path), Domain.load("clevr"))
    assert [(e.words, e.target, len(e.scene.ids)) for e in examples] == [
        (["the", "red", "cube"], 0, 5),
        (["hello"], None, 5),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (LINE | {"target": "cup"}, "the target 'cup' is not among the ids: red cube, green ball"),
        ({"text": "the cube"}, "target: Field required"),
        ({"target": "red cube"}, 'give the description as "text"'),
        (LINE | {"text": "?"}, '"text" has no words'),
        (
            LINE | {"scene": {"objects": [TABLE[0] | {"x": 320}]}},
            "objects[0]: x must be a number from 0 to 1",
        ),
        (LINE | {"scene": TABLE}, '"scene" must be {"objects"'),
        (
            LINE | {"events": [{"type": "revoke", "id": 4}]},
            "events.0: no word of this utterance has the id '4'",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_cause(tmp_path, line, cause):
    data = write(tmp_path / "mine.jsonl", [LINE, line])
    with pytest.raises(SetupError, match=re.escape(f"mine.jsonl, line 2: {cause}")):
        run("resolver", "--data", data, "--out", tmp_path / "mine")
