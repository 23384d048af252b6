"""Doubt, as several worlds. Logic is exact in each, and an answer is as likely as its worlds."""

import heapq
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from deixis.models.patience import Deadline

Key = TypeVar("Key", bound=Hashable)
Option = TypeVar("Option")
Outcome = TypeVar("Outcome")
MAX_WORLDS, NEGLIGIBLE = 24, 0.015


class World:
    """It takes the branches of `path`, and after them the likeliest."""

    def __init__(self, path: tuple[int, ...] = (), first: "World | None" = None) -> None:
        """The worlds of one question share the `first` one's time limit, and what has been measured."""
        self.path, self.chance = path, 1.0
        self.deadline: Deadline = first.deadline if first else Deadline()
        self._measured: dict[Hashable, Any] = first._measured if first else {}
        self.forks: list[tuple[float, tuple[int, ...]]] = []
        self._chosen: dict[Hashable, Any] = {}

    def choose(self, question: Hashable, options: Sequence[tuple[float, Option]]) -> Option:
        """`options` has the likeliest first. One question has one answer throughout a world."""
        if len(options) == 1:
            return options[0][1]
        if question not in self._chosen:
            if len(self._chosen) == len(self.path):
                self.forks += [
                    (-self.chance * chance, (*self.path, at)) for at, (chance, _) in enumerate(options) if at
                ]
                self.path += (0,)
            chance, option = options[self.path[len(self._chosen)]]
            self.chance *= chance
            self._chosen[question] = option
        chosen: Option = self._chosen[question]
        return chosen

    def once(
        self, measure: Callable[[Key, Sequence[int]], Outcome], key: Key, objects: Sequence[int]
    ) -> Outcome:
        """Geometry is the same in every world, and takes long for many objects. The result is shared."""
        if (call := (measure, key, *objects)) not in self._measured:
            self._measured[call] = measure(key, objects)
        outcome: Outcome = self._measured[call]
        return outcome

    def above_threshold(self, question: Hashable, degrees: dict[int, float]) -> list[int]:
        """The keys whose degree reaches a threshold that is equally likely to lie anywhere from 0 to 1.

        So whoever counts one thing as near counts every nearer thing too.
        """
        self.deadline.check()  # a graded relation has just been measured, which is what takes long
        tenths = {key: round(10 * degree) for key, degree in degrees.items()}
        levels = sorted({*tenths.values(), 10} - {0})
        options = sorted(
            (((level - below) / 10, level) for below, level in zip([0, *levels], levels, strict=False)),
            reverse=True,
        )
        threshold = self.choose(question, options)
        return [key for key, level in tenths.items() if level >= threshold]


def explore(run: Callable[[World], Outcome]) -> list[tuple[float, Outcome]]:
    """The outcomes in the likeliest worlds, with chances that sum to 1. Most questions have one world."""
    outcomes: list[tuple[float, Outcome]] = []
    unexplored: list[tuple[float, tuple[int, ...]]] = [(-1, ())]
    explored, first = 0.0, World()
    while unexplored and len(outcomes) < MAX_WORLDS and explored < 1 - NEGLIGIBLE:
        first.deadline.check()
        world = World(heapq.heappop(unexplored)[1], first)
        outcome = run(world)
        outcomes.append((world.chance, outcome))
        explored += world.chance
        for fork in world.forks:
            heapq.heappush(unexplored, fork)
    return [(chance / explored, outcome) for chance, outcome in outcomes]
