"""Scenes as detectors give them."""

import weakref

import pytest

from deixis.models.errors import InputError
from deixis.models.open_en.glossary import glossary_of
from tests.conversation import Conversation
from tests.open_en.scenes import DESK, ROOM, sample

CUP = {"label": "cup", "box": [10, 10, 50, 60]}


@pytest.mark.parametrize("scene", [DESK, ROOM, sample("five")])
def test_a_stored_scene_reads_the_same(model, scene):
    stored = model.perception.store(model.perception.read(scene))
    assert model.perception.store(model.perception.restore(stored)) == stored


@pytest.mark.parametrize(
    "entry",
    [
        {"Label": " Cup ", "BOX": [-4, 10, 50, 101.5], "Colour": "Red"},
        CUP | {"color": None, "colour": "red", "confidence": 0.9, "class_id": 41, "track_id": 7},
        CUP | {"label": {"cup": 0.98, "vase": 0.02}, "rgb": [180, 30, 30], "isFull": True},
        CUP | {"id": 4.0, "score": 1.0000001, "color": {"red": 1.0000001}},
        CUP | {"position": [None, None, None], "color": "red"},
        CUP | {"x": 30, "y": 35, "color": "red", "note": ""},
    ],
)
def test_spellings(model, entry):
    assert (
        Conversation(model, {"width": 100, "height": 100, "objects": [entry]})
        .ask("what colour is the cup")
        .lower()
        == "red"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"box": [50, 50, 20, 30]}, r"objects\[1\]: box must be \[left, top, right, bottom\]"),
        ({"box": [0.1, 0.1, 0.5, 0.5]}, r"objects\[1\]: box must be in pixels"),
        ({"box": [900, 10, 950, 60]}, r"objects\[1\]: box .* outside the scene's width"),
        ({"box": None, "position": [1, 2, 0]}, r"objects\[1\]: box is missing"),
        ({"bbox": [1, 2, 3, 4]}, r'objects\[1\]: bbox must be text.*"box"'),
        ({"score": 87}, r"objects\[1\]: score must be a number from 0 to 1, not 87.* rename"),
        ({"score": -2.5}, r"objects\[1\]: score must be .* rename"),
        ({"Score": "high"}, r"objects\[1\]: score must be .* rename"),
        ({"label": 41}, r"objects\[1\]: label must be a name"),
        ({"label": "x" * 200}, r"objects\[1\]: label must be a name"),
        ({"color": {"red": 2}}, r"objects\[1\]: color must be a distribution"),
        ({"color": {"red": 0}}, r"objects\[1\]: color must be a distribution"),
        ({"color": "red", "Colour": "blue"}, r"objects\[1\]: 'color' and 'Colour' disagree"),
        ({"weight": float("inf")}, r"objects\[1\]: weight must be text"),
        ({"box": [1, 2, True, 4]}, r"objects\[1\]: box must be a list of 4 numbers"),
        ({"?": 1}, r"objects\[1\]: a key has 1 to 128 letters or digits, unlike '\?'"),
        ({"rgb": [1, 2, 300]}, r"objects\[1\]: rgb"),
    ],
)
def test_what_cannot_be_used_is_named(model, change, message):
    with pytest.raises(InputError, match=message):
        model.perception.read({"width": 100, "height": 100, "objects": [CUP, CUP | change]})


@pytest.mark.parametrize("relation", [["0", "in", "9"], ["0", "loves", "1"], "0 in 1"])
def test_bad_relations(model, relation):
    with pytest.raises(InputError, match="relations: "):
        model.perception.read({"objects": [CUP, CUP], "relations": [relation]})


def test_millimetres_are_not_taken_for_metres(model):
    cups = [{"label": "cup", "position": [x, 400, 20]} for x in (-200, 150)]
    with pytest.raises(InputError, match="positions are in metres"):
        model.perception.read({"objects": cups})
    assert model.perception.read({"objects": cups, "viewer": [0, 0]}).ids == ("0", "1")


def test_the_largest_scene(model):
    bolts = [
        {
            "label": f"M{at % 4 + 5} bolt",
            "box": [40 * (at % 16), 40 * (at // 16), 40 * (at % 16) + 30, 40 * (at // 16) + 30],
        }
        for at in range(256)
    ]
    assert Conversation(model, bolts).ask("how many M6 bolts are there") == "64"
    with pytest.raises(InputError, match="the limit is 256"):
        model.perception.read({"objects": [*bolts, CUP]})


def test_scenes_share_a_glossary_while_they_have_the_same_words(model):
    def glossary(*changes):
        cup = {"label": "cup", "box": [0, 0, 9, 9], "score": 0.9, "open": True}
        return model.perception.read({"objects": [cup | change for change in changes]}).matcher.glossary

    usual = glossary({"id": "a"}, {"id": "b", "label": "fork"})
    assert glossary({"id": "b", "label": "fork", "score": 0.3}, {"id": "a", "box": [5, 5, 9, 9]}) is usual
    for change in ({"label": "mug"}, {"open": 1}, {"open": "yes"}, {"rgb": [0, 0, 0]}):
        assert glossary({"id": "a"} | change, {"id": "b", "label": "fork"} | change) is not usual


def test_an_idle_scene_finds_its_glossary_again(model):
    matcher = model.perception.read({"objects": [CUP, CUP | {"label": "pipe wrench"}]}).matcher
    dropped = weakref.ref(matcher.glossary)
    glossary_of.cache_clear()
    assert dropped() is None
    assert matcher.match("wrench", as_noun=True).sure == {1}
