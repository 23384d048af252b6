"""Ids for the objects of a detector that gives none."""

import json
import random

import pytest

from deixis.models.tracking import MAX_LOST, NO_TRACKS, PATIENCE_FRAMES, Tracks, retire, track

PLACES = {
    "xy": lambda x, y: {"x": x, "y": y},
    "box": lambda x, y: {"box": [640 * x - 30, 480 * y - 40, 640 * x + 30, 480 * y + 40]},
    "position": lambda x, y: {"position": [1.5 * x, 1.5 * y, 0.8], "extent": [0.1, 0.1, 0.1]},
}


def at(x, y=0.5, label="mug", **attributes):
    return {"label": label, "x": x, "y": y, **attributes}


def follow(*frames):
    """The ids of each frame. What is remembered goes through JSON, as it does in a store."""
    last, tracks, found = [], NO_TRACKS, []
    for frame in frames:
        ids, tracks = track(last, Tracks(*json.loads(json.dumps(tracks))), frame)
        last = [entry | {"id": id} for entry, id in zip(frame, ids, strict=True)]
        found.append(ids)
    return found


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("seed", range(3))
def test_drifting_flickering_shuffled_objects_keep_their_ids(place, seed):
    chance = random.Random(seed)
    things = [(chance.choice(["mug", "apple"]), 0.1 + 0.2 * (n % 4), 0.1 + 0.3 * (n // 4)) for n in range(12)]
    shown = [
        [n for n in chance.sample(range(12), 12) if not frame or chance.random() > 0.15]
        for frame in range(60)
    ]

    def detect(n, frame):
        label, x, y = things[n]
        x, y = x + 0.003 * frame + chance.gauss(0, 0.008), y + chance.gauss(0, 0.008)
        return {"label": {label: chance.uniform(0.6, 0.9), "bowl": 0.1}, **PLACES[place](x, y)}

    found = follow(*([detect(n, frame) for n in ns] for frame, ns in enumerate(shown)))
    pairs = {pair for ns, ids in zip(shown, found, strict=True) for pair in zip(ns, ids, strict=True)}
    assert len(pairs) == len({id for _, id in pairs}) == 12


@pytest.mark.parametrize(
    ("before", "after", "ids"),
    [
        ([at(0.4), at(0.5)], [at(0.58), at(0.48)], ["1", "0"]),  # a row of like things shifts
        ([at(0.4), at(0.5, label="apple")], [at(0.4, label="Apple"), at(0.5)], ["1", "0"]),
        ([at(0.5, label="apple")], [at(0.5, label="orange")], ["1"]),
        ([at(0.1), at(0.5, label="apple")], [at(0.9)], ["0"]),  # the only mug may leap
        ([at(0.1), at(0.5)], [at(0.9), at(0.5)], ["2", "1"]),  # one of two may not
        ([at(0.5, label="drawer", state="open")], [at(0.51, label="drawer", state="shut")], ["0"]),
        ([at(0.5, color="red")], [at(0.6, color="blue")], ["1"]),
        ([at(0.5, label=None, kind="apple")], [at(0.5, label=None, kind="orange")], ["1"]),
        ([at(0.5, color="red")], [at(0.6, color=None)], ["0"]),
        ([{"label": "mug"}, {"label": "apple"}], [{"label": "apple"}, {"label": "mug"}], ["1", "0"]),
    ],
)
def test_looks_and_place_decide(before, after, ids):
    assert follow(before, after)[1] == ids


def test_an_id_comes_back_only_soon_and_near():
    assert follow([at(0.5)], *[[]] * PATIENCE_FRAMES, [at(0.5)])[-1] == ["0"]
    assert follow([at(0.5)], *[[]] * (PATIENCE_FRAMES + 1), [at(0.5)])[-1] == ["1"]
    assert follow([at(0.1)], [], [at(0.9)], [at(0.1)]) == [["0"], [], ["1"], ["0"]]


def test_a_number_that_the_client_has_used_is_not_given_out():
    tracks = retire([at(0.5) | {"id": id} for id in ("7", "mug", "9" * 100)], NO_TRACKS)
    assert track([at(0.5) | {"id": "2"}], tracks, [at(0.5, label="apple")])[0] == ["8"]


def test_what_is_remembered_is_bounded():
    last, tracks = [], NO_TRACKS
    for frame in range(4):
        objects = [
            at(0.5, label=f"{frame} {n}", **{f"k{k}": f"{frame}" * 999 for k in range(20)}) for n in range(99)
        ]
        ids, tracks = track(last, tracks, objects)
        last = [entry | {"id": id} for entry, id in zip(objects, ids, strict=True)]
    assert len(tracks.lost) == MAX_LOST
    assert len(json.dumps(tracks)) < 1000 * MAX_LOST
