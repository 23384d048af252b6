"""What is believed of each object while a mention is read. Every array is [N]."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from deixis.models.open_en.geometry import Array, Geometry

FALSE = 0.01  # the chance that people say what the scene denies
RIVAL = 0.08  # the least share of the leader's weight that makes an object its rival
NEIGHBOUR = 0.07  # the weight of a mug for "the cup" beside a cup: no rival, but a relation can pick it


class Suitability(NamedTuple):
    preference: Array
    """Against the other objects."""
    holds: Array
    """The chance that the words are true of the object."""

    @classmethod
    def of_any(cls, alternatives: Sequence["Suitability"]) -> "Suitability":
        return alternatives[0] if len(alternatives) == 1 else cls(*np.max(alternatives, 0))


@dataclass(slots=True)
class Belief:
    cues: dict[str, Array]
    """The preferences by context, kind, looks, relation and place. Their product ranks the objects."""
    holds: Array
    geometry: Geometry
    """As the speaker sees it."""
    unchecked: int = 0
    """How many things were said that the scene cannot check."""
    trust: float = 1
    """That places and relations are as the speaker takes them."""
    landmark: Array | None = None
    """The weights of the first one that was found."""
    _weights: Array | None = None

    @property
    def is_named(self) -> bool:
        return "kind" in self.cues or "looks" in self.cues

    def add(self, cue: str, found: Suitability | None) -> None:
        if found is None:
            self.unchecked += 1
        else:
            self.prefer(cue, found.preference)
            self.doubt(found.holds)

    def require(self, cue: str, chances: Array) -> None:
        self.add(cue, Suitability(chances, chances))

    def prefer(self, cue: str, preference: Array) -> None:
        self.cues[cue] = self.cues[cue] * preference if cue in self.cues else preference
        self._weights = None

    def doubt(self, holds: Array | float) -> None:
        self.holds = self.holds * holds

    def weights(self) -> Array:
        """1 for the leader."""
        if self._weights is None:
            self._weights = self.weights_by(self.cues)
        return self._weights

    def weights_by(self, names: Container[str]) -> Array:
        weights = reduce(np.multiply, [cue for name, cue in self.cues.items() if name in names])
        return weights / max(largest(weights), 1e-300)

    def rivals(self, least: float = RIVAL) -> list[int]:
        return (self.weights() > least).nonzero()[0].tolist()


def largest(values: Array) -> float:
    """In a third of the time that `max` takes on a small array."""
    return values.item(values.argmax())
