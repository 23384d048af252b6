"""One description of one object: what every corpus and generator yields."""

from dataclasses import dataclass

from models.scene import Floats, Scene

MAX_OBJECTS = 64


@dataclass(frozen=True, slots=True)
class Example:
    words: list[str]
    scene: Scene
    target: int | None
    """The index of the object meant, or None where the words fit nothing."""
    confidences: list[float] | None = None
    conditions: Floats | None = None
    """What the scorer's gates should be after the last word, where a generator knows it."""
    name: str = ""
    speaker: str = ""
