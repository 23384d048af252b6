"""The domain that a user's recordings span."""

from pathlib import Path

import pytest

from deixis.models.errors import SetupError
from deixis.models.scene import read_scene
from deixis.training.records import Record, infer_domain


def infer(*objects):
    scenes = [{"objects": [{"x": 0.5, "y": 0.5, **entry}]} for entry in objects]
    records = [Record(f"line {line}", {"scene": scene}) for line, scene in enumerate(scenes, 1)]
    domain = infer_domain(Path("regal.jsonl"), records)
    return domain, [read_scene(scene, domain, 1).objects[0] for scene in scenes]


def test_numbers_are_values():
    domain, objects = infer(*({"liter": value} for value in [0.5, 1, 1.0, -1, "0.5", None]))
    assert list(domain.attributes["liter"].values) == ["-1", "0.5", "1"]
    assert [entry["liter"] for entry in objects] == ["0.5", "1", "1", "-1", "0.5", None]


def test_keys_are_read_as_in_any_scene():
    domain, objects = infer({"ID": "a", "Farbe": "rot"}, {"track_id": 7, "farbe": "blau"})
    assert list(domain.attributes) == ["Farbe"]
    assert [(entry["id"], entry["Farbe"]) for entry in objects] == [("a", "rot"), ("7", "blau")]


def test_a_list_of_words_is_refused_with_its_line():
    with pytest.raises(SetupError, match="line 1: farbe is a list"):
        infer({"sorte": "Apfel", "farbe": ["rot"]}, {"sorte": "Birne", "farbe": ["gelb"]})


def test_each_key_that_is_left_out_is_named(capsys):
    domain, _ = infer(*({"reif": n > 3, "score": n / 20, "rgb": [n, 0, 0], "ort": "Korb"} for n in range(20)))
    assert list(domain.attributes) == ["reif"]
    assert [line.split('"')[1] for line in capsys.readouterr().err.splitlines()] == ["score", "rgb", "ort"]
