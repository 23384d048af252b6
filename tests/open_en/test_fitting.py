"""`deixis-train orders` learns a habit that no word states, and leaves the plain cases alone."""

import json
from random import Random

import pytest

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.open_en.runner import OpenModel
from deixis.training.orders import commands
from tests.conversation import Conversation


def shelf(rng):
    """Two boxes, of which the first is the higher."""
    heights = sorted(rng.sample([0.3, 0.8, 1.3, 1.8], 2), reverse=True)
    objects = [{"label": "box", "position": [rng.uniform(-1, 1), 1, z], "extent": [0.2] * 3} for z in heights]
    return {"objects": [*objects, {"label": "lamp", "position": [0, 0.5, 1], "extent": [0.2] * 3}]}


def recordings(folder, lines):
    (path := folder / "said.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return [path]


def test_a_habit_moves_the_scores_and_gives_no_target(model, tmp_path):
    rng = Random(0)
    data = recordings(tmp_path, [{"scene": shelf(rng), "text": "the box", "target": 0} for _ in range(60)])
    commands.train(tmp_path / "fitted", data, steps=80)
    bundle = Bundle.open(tmp_path / "fitted")
    assert bundle.manifest.checksums.keys() == {"reranker-room.onnx", "reranker-room.json"}
    for open_model, least, most in ((model, 0.49, 0.51), (OpenModel(bundle), 0.8, 1)):
        conversation = Conversation(open_model, shelf(Random(1)))
        assert conversation.ask("the box") == []
        assert least < conversation.last.pointing.scores["0"] < most
        assert conversation.ask("take the lower box") == ["1"]


def test_scoring_names_each_kind(tmp_path, capsys):
    lines = [
        {"scene": shelf(Random(0)), "commands": [{"text": "take the lamp", "target": 2, "kind": "order"}]},
        {"text": "don't take the lamp", "target": None, "kind": "refusal"},
    ]
    commands.evaluate(recordings(tmp_path, lines))
    report = " ".join(capsys.readouterr().out.split())
    assert "said, order: 1 leader is right 1.0000" in report
    assert "said, refusal: 1 no best where none is meant 1.0000" in report


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "crate"}, "no object has the id 'crate'"),
        ({"target": 0, "confidences": [0.5]}, "a number for each word"),
        ({"commands": 5}, "list"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, fields, cause):
    data = recordings(tmp_path, [{"scene": shelf(Random(0)), "text": "the box", **fields}])
    with pytest.raises(SetupError, match=f"line 1: .*{cause}"):
        commands.train(tmp_path / "fitted", data)
