"""What a description means, apart from its words, and random meanings that single out an object."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from deixis.models.domain import Domain
from deixis.models.resolver.conditions import MAX_RANK, no_conditions
from deixis.models.resolver.layout import PLACES, SIDES, relation_names
from deixis.models.scene import Floats
from deixis.training.scenes import Objects

Object = Mapping[str, Any]

TOWARD: dict[str, Callable[[Object], float]] = {
    "left": lambda entry: 0.5 - entry["x"],
    "right": lambda entry: entry["x"] - 0.5,
    "back": lambda entry: 0.5 - entry["y"],
    "front": lambda entry: entry["y"] - 0.5,
    "middle": lambda entry: -math.hypot(entry["x"] - 0.5, entry["y"] - 0.5),
}
OPPOSITE = {"left": "right", "right": "left", "back": "front", "front": "back"}
CLEAR_LEAD = 0.015  # any less, and two objects share a rank
KINDS = {"attributes": 30, "negation": 7, "place": 22, "rank": 6, "link": 30, "two links": 7}


@dataclass
class Thing:
    values: dict[str, str] = field(default_factory=dict)
    excluded: dict[str, list[str]] = field(default_factory=dict)
    place: tuple[str, ...] = ()
    """One of PLACES, or two for a corner: the end from which it is the first, or has its rank."""
    halves: tuple[str, ...] = ()
    """The halves of the scene that it must lie in, as SIDES."""

    def fits(self, entry: Object) -> bool:
        return (
            self.values.items() <= entry.items()
            and not (self.excluded and any(entry[name] in values for name, values in self.excluded.items()))
            and not (self.halves and any(TOWARD[side](entry) < 0 for side in self.halves))
        )


@dataclass
class Link:
    landmark: Thing
    relation: str | None = None
    """One of SIDES, or "same" and an attribute."""
    distance: str | None = None
    """One of DISTANCES."""
    pair: bool = False
    """Whether the landmark is two things, as in "between the cubes"."""

    def holds(self, entry: Object, landmark: Object) -> bool:
        if self.relation in TOWARD:
            return TOWARD[self.relation](entry) > TOWARD[self.relation](landmark)
        name = (self.relation or "").removeprefix("same ")
        return entry is not landmark and entry.get(name) == landmark.get(name)


@dataclass
class Meaning:
    target: Thing
    links: list[Link] = field(default_factory=list)
    rank: int = 1

    def referents(self, objects: Objects) -> Objects:
        """The objects that fit."""
        fitting = [entry for entry in objects if self.target.fits(entry)]
        pulls = []
        for link in self.links:
            if not (landmarks := Meaning(link.landmark).referents(objects)):
                return []
            landmarks = landmarks if link.pair else landmarks[:1]
            fitting = [entry for entry in fitting if all(link.holds(entry, mark) for mark in landmarks)]
            if link.distance:
                pull = (1 if link.distance == "far" else -1) / 1.5 / len(landmarks)
                pulls += [(landmark, pull) for landmark in landmarks]
        if not (self.target.place or pulls):
            return fitting
        order = [
            sum(TOWARD[place](entry) for place in self.target.place)
            + sum(weight * distance(entry, landmark) for landmark, weight in pulls)
            for entry in fitting
        ]
        if len(order) < self.rank:
            return []
        wanted = sorted(order)[-self.rank]
        return [entry for entry, key in zip(fitting, order, strict=True) if abs(key - wanted) < CLEAR_LEAD]

    def has_one_reading(self, objects: Objects) -> bool:
        clear = all(len(Meaning(link.landmark).referents(objects)) == 1 + link.pair for link in self.links)
        return clear and len(self.referents(objects)) == 1

    def conditions(self, domain: Domain) -> Floats:
        """The scorer's gates for this meaning."""
        gates, relations = no_conditions(domain), relation_names(domain)
        for role, thing in enumerate([self.target, *(link.landmark for link in self.links)]):
            gates["allowed"][0, role] = [
                thing.values.get(name, value) == value and value not in thing.excluded.get(name, ())
                for name, value in domain.values
            ] + [OPPOSITE[side] not in thing.halves for side in SIDES]
            for place in thing.place:
                gates["placed"][0, role, PLACES.index(place)] = 1
        for slot, link in enumerate(self.links):
            gates["related"][relations.index(link.relation or "other"), slot] = 1
            if link.distance:
                gates["ordered"][relations.index(link.distance), slot] = 1
        gates["ranked"][:] = bool(self.target.place) or any(link.distance for link in self.links)
        gates["skipped"][..., : self.rank - 1] = 1
        return np.concatenate([gate.ravel() for gate in gates.values()])


def distance(one: Object, other: Object) -> float:
    return math.hypot(one["x"] - other["x"], one["y"] - other["y"])


def random_meaning(rng: Random, domain: Domain, objects: Objects) -> tuple[Meaning, Object]:
    """A meaning and its object. A few are ambiguous, as people's are."""
    [kind] = rng.choices(list(KINDS), list(KINDS.values()))
    for _ in range(6 if len(objects) > 2 else 0):
        target = rng.choice(objects)
        meaning = _outline(rng, domain, objects, target, kind)
        if meaning and _single_out(rng, domain, objects, target, meaning):
            return meaning, target
    target = rng.choice(objects)
    _single_out(rng, domain, objects, target, meaning := Meaning(Thing()))
    return meaning, target


def _outline(rng: Random, domain: Domain, objects: Objects, target: Object, kind: str) -> Meaning | None:
    """A meaning that still lacks the target's attributes."""
    meaning = Meaning(Thing())
    others = [entry for entry in objects if entry is not target]
    if kind == "negation":
        for name in rng.choices(list(domain.attributes), k=rng.choice((1, 1, 1, 2))):
            if wrong := [entry[name] for entry in others if entry[name] != target[name]]:
                meaning.target.excluded.setdefault(name, []).append(rng.choice(wrong))
    elif kind == "place":
        meaning.target.place = _place_of(rng, target)
    elif kind == "rank":
        meaning.target.place = (rng.choice(SIDES),)
        meaning.rank = rng.choice([2, 2, 2, 3, *range(2, MAX_RANK + 1)])
    elif kind != "attributes":
        between = kind == "two links" and rng.random() < 0.6
        landmarks = rng.sample(others, 1 if kind == "link" else 2)
        if between and sum(distance(target, entry) for entry in landmarks) > 1.3 * distance(*landmarks):
            return _outline(rng, domain, objects, target, kind) if rng.random() < 0.8 else None
        if between:
            one, other = landmarks
            both = Thing({name: one[name] for name in domain.attributes if one[name] == other[name]})
            if sum(map(both.fits, objects)) == 2:
                return Meaning(Thing(), [Link(both, distance="near", pair=True)])
        for landmark in landmarks:
            thing = Thing(place=_place_of(rng, landmark) if rng.random() < 0.1 else ())
            if not _single_out(rng, domain, objects, landmark, Meaning(thing), extra=0.2):
                return None
            link = Link(thing, distance="near") if between else _link(rng, domain, thing, target, landmark)
            meaning.links.append(link)
        if not any(link.distance for link in meaning.links) and rng.random() < 0.08:
            meaning.target.place = _place_of(rng, target)
    return meaning


def _place_of(rng: Random, entry: Object) -> tuple[str, ...]:
    # "The left cube" may stand a little right of the middle, if the other cube is further right still.
    sides = [side for side in SIDES if TOWARD[side](entry) > -0.25 * rng.random() ** 2]
    corner = tuple(side for side in SIDES if TOWARD[side](entry) > 0.1)
    if TOWARD["middle"](entry) > -0.25 and rng.random() < 0.5:
        return ("middle",)
    return corner if len(corner) == 2 and rng.random() < 0.3 else (rng.choice(sides),)


def _link(rng: Random, domain: Domain, thing: Thing, target: Object, landmark: Object) -> Link:
    close, chance = distance(target, landmark) < 0.45, rng.random()
    shared = [
        name for name in domain.attributes if target[name] == landmark[name] and name not in thing.values
    ]
    if shared and chance < 0.15:
        return Link(thing, f"same {rng.choice(shared)}")
    sides = [side for side in SIDES if Link(thing, side).holds(target, landmark)]
    if not sides or chance > (0.6 if close else 0.85):
        return Link(thing, distance="near" if close or rng.random() < 0.3 else "far")
    return Link(thing, rng.choice(sides), "near" if close and rng.random() < 0.45 else None)


def _single_out(
    rng: Random, domain: Domain, objects: Objects, target: Object, meaning: Meaning, extra: float = 0.25
) -> bool:
    """Add the target's attributes to `meaning` until it fits the target alone, and sometimes beyond."""
    thing = meaning.target
    implied = thing.excluded.keys() | {(link.relation or "").removeprefix("same ") for link in meaning.links}
    names = [name for name in domain.attributes if name not in implied]
    names.sort(key=lambda name: rng.random() + 0.5 * (name == domain.noun))
    enough = bool(thing.place or thing.excluded or meaning.links) and rng.random() < 0.5
    while True:
        referents = meaning.referents(objects) if enough else []
        done = referents == [target] or (target in referents and rng.random() < 0.02)
        if not names or (done and rng.random() > extra):
            return done
        name = names.pop()
        thing.values[name], enough = target[name], True
