"""A scene and what has been said about it: the truth that generated dialogs are answered from."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from typing import Any

from deixis.models.dialog.options import OTHERS
from deixis.models.dialog.settings import FRESH, LEVEL
from deixis.models.domain import Domain
from deixis.training.dialog.meaning import LANDMARK, OPPOSITE, SUBJECT, Link, Selection

ObjectSet = int
"""Bit i stands for the object in slot i."""


@lru_cache(maxsize=100_000)
def members(objects: ObjectSet) -> tuple[int, ...]:
    return tuple(slot for slot in range(objects.bit_length()) if objects >> slot & 1)


def union(sets: Iterable[ObjectSet]) -> ObjectSet:
    return reduce(operator.or_, sets, 0)


class World:
    """Each id keeps its slot while objects move, come and go."""

    def __init__(self, domain: Domain, objects: Sequence[dict[str, Any]], present: ObjectSet) -> None:
        self.domain = domain
        self.known = [0] * len(domain.values)
        """For each value, the objects that have been said to have it."""
        self.known_since: dict[tuple[int, int], int] = {}
        self.touched = self.focus = self.group = self.anchor = 0
        self.recency = [0.0] * len(objects)
        self.turn = 0
        self.arrange(objects, present)

    def arrange(self, objects: Sequence[dict[str, Any]], present: ObjectSet) -> None:
        self.objects, self.present = objects, present
        self.having = [0] * len(self.domain.values)
        for slot, entry in enumerate(objects):
            for name in self.domain.attributes:
                self.having[self.domain.columns[name, entry[name]]] |= 1 << slot
        xs, ys = [entry["x"] for entry in objects], [entry["y"] for entry in objects]
        self._toward = {
            "left": [1 - x for x in xs],
            "right": xs,
            "front": ys,
            "behind": [1 - y for y in ys],
        }

    def column(self, slot: int, attribute: str) -> int:
        return self.domain.columns[attribute, self.objects[slot][attribute]]

    def matching(self, stated: Sequence[int]) -> ObjectSet:
        objects = self.present
        for column in stated:
            objects &= self.having[column]
        return objects

    def known_as(self, stated: Sequence[int]) -> ObjectSet:
        objects = self.present
        for column in stated:
            objects &= self.known[column]
        return objects

    def candidates(self, selection: Selection, earlier: Sequence[ObjectSet]) -> ObjectSet:
        """The objects that fit, given the chosen objects of the selections before this one."""
        objects = self.present if selection.scope == "scene" else self.present & self._scope(selection.scope)
        remembered = selection.match == "remembered"
        choices: defaultdict[str, ObjectSet] = defaultdict(int)
        for column in selection.stated:
            attribute = "" if selection.either else self.domain.values[column][0]
            choices[attribute] |= self.having[column] | (self.known[column] if remembered else 0)
        objects = reduce(operator.and_, choices.values(), objects)
        for column in selection.denied:
            objects &= ~self.having[column]
        if selection.half:
            objects &= self._beyond(selection.half, 0.5)
        return objects & self._linked(selection.link, earlier) if selection.link else objects

    def choose(self, selection: Selection, candidates: ObjectSet, previous: ObjectSet) -> ObjectSet:
        """Narrow the candidates down by the selection's order."""
        if selection.order is None:
            return candidates
        key = self._key(selection, previous)
        keys = {slot: key(slot) for slot in members(candidates)}
        chosen = 0
        for slot, own in keys.items():
            ahead = sum(other > own + LEVEL for other in keys.values())
            if ahead == selection.rank or (selection.rank == OTHERS and (ahead or not own)):
                chosen |= 1 << slot
        return chosen

    def _scope(self, scope: str) -> ObjectSet:
        if scope in ("ones", "several") and (self.group & self.present).bit_count() > 1:
            return self.group
        if scope == "several":
            singled = sorted(members(self.present), key=self.recency.__getitem__)[-2:]
            return union(1 << slot for slot in singled if self.recency[slot])
        if scope == "ones":
            return self.present
        return {"focus": self.focus, "group": self.group, "anchor": self.anchor}.get(scope, ~self.touched)

    def _linked(self, link: Link, earlier: Sequence[ObjectSet]) -> ObjectSet:
        anchors = earlier[link.to]
        match link.relation:
            case "among":
                return anchors
            case "apart":
                return ~anchors if anchors else 0
            case "either":
                return earlier[LANDMARK] | earlier[SUBJECT]
            case "between":
                left, right = (
                    [self._linked(Link(side, to), earlier) for to in (LANDMARK, SUBJECT)]
                    for side in ("left", "right")
                )
                return left[0] & right[1] | right[0] & left[1]
            case "same" | "different":
                alike = (self.having[self.column(slot, link.detail)] for slot in members(anchors))
                return union(same if link.relation == "same" else ~same for same in alike) & ~anchors
            case "adjacent":
                return union(self._adjacent(link.detail, slot) for slot in members(anchors))
        toward = self._toward[link.relation]
        return self._beyond(link.relation, min(toward[slot] for slot in members(anchors))) if anchors else 0

    def _beyond(self, direction: str, line: float) -> ObjectSet:
        line += LEVEL
        objects = 0
        for slot, place in enumerate(self._toward[direction]):
            if place > line:
                objects |= 1 << slot
        return objects & self.present

    def _adjacent(self, direction: str, slot: int) -> ObjectSet:
        beyond = self._beyond(direction, self._toward[direction][slot])
        return self.choose(Selection(order=OPPOSITE[direction]), beyond, 0)

    def _key(self, selection: Selection, previous: ObjectSet) -> Callable[[int], float]:
        known = self.known_as(selection.stated)
        match selection.order:
            case "nearest" | "farthest":
                sign = -1 if selection.order == "nearest" else 1
                places = [self._place(slot) for slot in members(previous)]
                return lambda slot: sign * sum(math.dist(self._place(slot), place) for place in places)
            case "central":
                return lambda slot: -self._fullest_side(slot) - math.dist(self._place(slot), (0.5, 0.5))
            case "familiar" | "familiar_one":
                topical = known & union(one for one in (self.focus, self.anchor) if one.bit_count() == 1)
                kin, group = (self._kin(), self.group) if selection.order == "familiar_one" else (0, 0)
                return lambda slot: (topical >> slot & 1) + 2 * (kin >> slot & 1) + 4 * (group >> slot & 1)
            case "recent":
                return lambda slot: 2 * FRESH * (known >> slot & 1) + self.recency[slot]
        return self._toward[str(selection.order)].__getitem__

    def _kin(self) -> ObjectSet:
        """After "the big cube", "the small one" is a cube if it can be."""
        nouns = (column for column, (name, _) in enumerate(self.domain.values) if name == self.domain.noun)
        return union(self.having[column] for column in nouns if self.known[column] & self.anchor)

    def _place(self, slot: int) -> tuple[float, float]:
        return self._toward["right"][slot], self._toward["front"][slot]

    def _fullest_side(self, slot: int) -> int:
        return max(self._beyond(side, toward[slot]).bit_count() for side, toward in self._toward.items())
