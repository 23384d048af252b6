"""What is believed of each object while a mention is read. Every array is [N]."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deixis.models.open_en.geometry import Array, Geometry

FALSE = 0.01  # the chance that people say what the scene denies
RIVAL = 0.08  # the least share of the leader's weight that makes an object its rival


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

    def doubt(self, holds: Array | float) -> None:
        self.holds = self.holds * holds

    def weights(self, cues: Container[str] | None = None) -> Array:
        """1 for the leader."""
        weights, *others = (cue for name, cue in self.cues.items() if cues is None or name in cues)
        for cue in others:
            weights = weights * cue
        return weights / max(weights.max(), 1e-300)

    def rivals(self) -> list[int]:
        return (self.weights() > RIVAL).nonzero()[0].tolist()
