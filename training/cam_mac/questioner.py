"""What CLEVR-Dialog's questioner knows of a scene (Kottur et al. 2019), and the scene's own truth."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from deixis.training.scenes import Objects

SIDES = {"left": ("x", -1), "right": ("x", 1), "front": ("y", 1), "behind": ("y", -1)}

Description = tuple[tuple[str, str], ...]
"""Pairs of attribute and value."""


@dataclass
class Questioner:
    """Objects go by their index."""

    objects: Objects
    known: set[tuple[int, str]] = field(default_factory=set)
    """Each object's attributes that a caption, a question or an answer has stated."""
    touched: set[int] = field(default_factory=set)
    """Those that are no longer "other things"."""
    it: int | None = None
    them: list[int] = field(default_factory=list)

    @property
    def everything(self) -> range:
        return range(len(self.objects))

    def having(self, description: Description, among: Iterable[int] | None = None) -> list[int]:
        found = list(self.everything if among is None else among)
        for name, value in description:
            found = [index for index in found if self.objects[index][name] == value]
        return found

    def known_as(self, name: str, value: str) -> list[int]:
        return [index for index in self.having(((name, value),)) if (index, name) in self.known]

    def beyond(self, anchor: int, side: str) -> list[int]:
        axis, sign = SIDES[side]
        line = sign * self.objects[anchor][axis]
        return [index for index, entry in enumerate(self.objects) if sign * entry[axis] > line]

    def neighbours(self, anchor: int, side: str) -> list[int]:
        """The next in order on that side, however far away along the other axis. Several if level."""
        axis, sign = SIDES[side]
        places = {index: sign * self.objects[index][axis] for index in self.beyond(anchor, side)}
        nearest = min(places.values(), default=0)
        return [index for index, place in places.items() if place == nearest]

    def extremes(self, side: str) -> list[int]:
        if side != "centre":
            return [index for index in self.everything if not self.beyond(index, side)]
        half = len(self.objects) / 2
        return [index for index in self.everything if all(len(self.beyond(index, s)) <= half for s in SIDES)]

    def hear(self, found: list[int], stated: Iterable[str] = (), anchor: int | None = None) -> None:
        """A turn was about `found`, and stated these attributes of them."""
        self.known.update((index, name) for name in stated for index in found)
        self.touched.update(found)
        self.it, self.them = found[0] if len(found) == 1 else anchor, found
