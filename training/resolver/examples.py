"""One description of one object: what every corpus and generator yields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from deixis.models.scene import Floats, Scene
from deixis.training.resolver.events import Event

MAX_OBJECTS = 64


@dataclass(frozen=True, slots=True)
class Example:
    words: list[str]
    scene: Scene
    target: int | None
    """The index of the object meant, or None where the words ask for no single object that is there."""
    confidences: list[float] | None = None
    conditions: Floats | None = None
    """What the scorer's gates should be after the last word, where a generator knows it."""
    ties: Sequence[int] = ()
    """The other objects that the words fit just as well, where a generator knows them."""
    name: str = ""
    speaker: str = ""
    kind: str = ""
    """A label to break figures down by."""
    events: Sequence[Event] = ()
    """How a recogniser arrived at the words, where that was logged."""

    def without(self, gone: Iterable[int]) -> Self:
        """The same words, with those objects taken out of the scene."""
        scene, dropped = self.scene, set(gone)
        kept = [index for index in range(len(scene.ids)) if index not in dropped]
        rest = Scene(
            [scene.objects[index] for index in kept],
            tuple(scene.ids[index] for index in kept),
            scene.positions[kept],
            scene.attributes[kept],
            scene.features[kept],
        )
        meant = [kept.index(index) for index in (self.target, *self.ties) if index in kept]
        return replace(self, scene=rest, target=meant[0] if meant else None, ties=meant[1:])

    def look_alikes(self, shared: float) -> list[int]:
        """The target, and the objects that have at least `shared` attribute values in common with it."""
        assert self.target is not None
        common = self.scene.attributes @ self.scene.attributes[self.target]
        return [index for index, count in enumerate(common) if count > shared - 0.5 or index == self.target]
