"""Giving ids to the objects of a detector that has no tracker, by their looks and their place."""

import heapq
import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import lap
import numpy as np
from numpy.typing import NDArray

Object = Mapping[str, Any]
Matrix = NDArray[np.float64]

PATIENCE_FRAMES = 90  # how long an object that is out of sight keeps its id
MAX_LOST = 256
FARTHEST = 1e15  # in pixels, so that no zoom makes a number that JSON cannot hold
MAX_DIGITS = 15  # longer numbers are beyond any count from 0, and beyond JSON's integers
MAX_ATTRIBUTES, MAX_VALUES, MAX_LETTERS = 8, 3, 64  # of an object's looks, which bounds time and memory
REACH, REACH_METRES = 0.2, 0.3  # how far a thing may move between frames; a larger one, by its own size

# A pair is one object if its cost is below 1. Moving by the whole reach costs 1.
LABEL_COST = 2.0
ATTRIBUTE_COST = 0.9  # so one attribute may change, on an object that stays where it is
LOST_COST = 0.05
LEAP_COST = 0.95  # for the only one of its kind, however far it has gone
ALIKE = 0.2  # looks that cost less are one kind


class Sighting(NamedTuple):
    id: str
    looks: dict[str, dict[str, float]]
    """Each attribute's likeliest values."""
    places: dict[str, list[float]]
    """Three coordinates and a reach, for each way in which its place was given."""
    frames_ago: int = 0


class Tracks(NamedTuple):
    """What is remembered beside the last frame. It is plain JSON."""

    next_id: int = 0
    lost: Sequence[Sequence[Any]] = ()
    """The fields of each `Sighting` that has left the scene lately."""


NO_TRACKS = Tracks()


def track(
    last: Sequence[Object], tracks: Tracks, objects: Sequence[Object], zoom: float = 1
) -> tuple[list[str], Tracks]:
    """An id for each of a frame's checked `objects`: one from the `last` frame or the lost, or a new one.

    The frame is `zoom` times as many pixels wide as the last, as when a still follows a video.
    """
    known = [*map(_sight, last), *(Sighting(*fields) for fields in tracks.lost)]
    if zoom != 1:
        known = [_zoomed(old, zoom) for old in known]
    ids, next_id = [], retire(last, tracks).next_id
    for match in _assign(list(map(_sight, objects)), known):
        ids.append(match.id if match else str(next_id))
        next_id += match is None
    seen = set(ids)
    lost = [old for old in known if old.id not in seen and old.frames_ago < PATIENCE_FRAMES][:MAX_LOST]
    return ids, Tracks(next_id, [[old.id, old.looks, old.places, old.frames_ago + 1] for old in lost])


def retire(last: Sequence[Object], tracks: Tracks) -> Tracks:
    """For a frame that brings its own ids. Nothing is followed, and no number so far is given out again."""
    numbers = [int(id) for entry in last if (id := entry["id"]).isdecimal() and len(id) <= MAX_DIGITS]
    return Tracks(max(tracks.next_id, max(numbers, default=-1) + 1))


def _sight(entry: Object) -> Sighting:
    names = (name for name in entry if name not in ("id", "label") and isinstance(entry[name], str | dict))
    looks = {
        name[:MAX_LETTERS]: values
        for name in ("label", *islice(names, MAX_ATTRIBUTES))
        if (values := _values(entry.get(name) or {}))
    }
    places = {}
    if position := entry.get("position"):
        places["position"] = [*position, max(REACH_METRES, math.hypot(*entry.get("extent") or ()))]
    if entry.get("x") is not None:
        places["xy"] = [entry["x"], entry["y"], 0, REACH]
    if box := entry.get("box"):
        left, top, right, bottom = box
        places["box"] = [
            (left + right) / 2,
            (top + bottom) / 2,
            0,
            max(1, math.hypot(right - left, bottom - top)),
        ]
    return Sighting(entry.get("id", ""), looks, places)


def _zoomed(sighting: Sighting, zoom: float) -> Sighting:
    if "box" not in sighting.places:
        return sighting
    zoomed = [min(max(zoom * length, -FARTHEST), FARTHEST) for length in sighting.places["box"]]
    return sighting._replace(places=sighting.places | {"box": zoomed})


def _values(given: str | Mapping[str, float]) -> dict[str, float]:
    if isinstance(given, str):
        return {given[:MAX_LETTERS].casefold(): 1.0}
    likeliest = heapq.nlargest(MAX_VALUES, given.items(), key=lambda pair: pair[1])
    total = sum(chance for _, chance in likeliest)
    return {value[:MAX_LETTERS].casefold(): chance / total for value, chance in likeliest if chance > 0}


def _assign(new: Sequence[Sighting], old: Sequence[Sighting]) -> list[Sighting | None]:
    if not new or not old:
        return [None] * len(new)
    looks, moves = _cost_of_looks(new, old), _cost_of_moves(new, old)
    is_lost = np.array([sighting.frames_ago > 0 for sighting in old])
    cost = looks + moves + LOST_COST * is_lost
    alike = looks < ALIKE
    alone = alike & (alike.sum(0) == 1) & (alike.sum(1, keepdims=True) == 1) & ~is_lost
    cost = np.minimum(cost, np.where(alone, LEAP_COST, 1))
    # Every pair that is no match costs the same, so none of them can break up a good one.
    _, columns, _ = lap.lapjv(cost, extend_cost=True)
    return [old[at] if at >= 0 and cost[row, at] < 1 else None for row, at in enumerate(columns)]


def _cost_of_looks(new: Sequence[Sighting], old: Sequence[Sighting]) -> Matrix:
    """[new, old]. Two distributions agree by their Bhattacharyya coefficient."""

    def names(sighting: Sighting) -> dict[Any, float]:
        return {name: math.sqrt(LABEL_COST if name == "label" else ATTRIBUTE_COST) for name in sighting.looks}

    def values(sighting: Sighting) -> dict[Any, float]:
        return {
            (name, value): weight * math.sqrt(chance)
            for name, weight in names(sighting).items()
            for value, chance in sighting.looks[name].items()
        }

    compared, agreed = (_products(list(map(part, new)), list(map(part, old))) for part in (names, values))
    return np.where((compared > 0) & (agreed == 0), 1, compared - agreed)


def _products(left: Sequence[dict[Any, float]], right: Sequence[dict[Any, float]]) -> Matrix:
    """The dot product of each pair of sparse vectors."""
    columns = {key: at for at, key in enumerate(set().union(*left) & set().union(*right))}
    dense = np.zeros((len(left) + len(right), len(columns) + 1))
    for row, vector in enumerate((*left, *right)):
        for key, value in vector.items():
            dense[row, columns.get(key, -1)] = value
    return dense[: len(left), :-1] @ dense[len(left) :, :-1].T


def _cost_of_moves(new: Sequence[Sighting], old: Sequence[Sighting]) -> Matrix:
    """[new, old]. Squared, so that a row of like things that all shift keeps its order."""
    cost = np.ones((len(new), len(old)))
    for kind in ("box", "xy", "position"):  # the last that both have counts
        if any(kind in sighting.places for sighting in new):
            now, then = (
                np.array([one.places.get(kind, [np.nan] * 4) for one in side]) for side in (new, old)
            )
            squares = sum((now[:, axis, None] - then[:, axis]) ** 2 for axis in range(3))
            moves = squares / np.maximum(now[:, 3, None], then[:, 3]) ** 2
            cost = np.where(np.isnan(moves), cost, moves)
    return cost
