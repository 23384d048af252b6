"""What a question means: up to three selections of objects, and an operation on them.

The selections have fixed roles, which the network's three steps learn. In "how many balls are behind the
cube left of the red thing?" the landmark is the red thing, the subject the cube, and the result the balls.
"""

from dataclasses import dataclass
from typing import Literal

LANDMARK, SUBJECT, RESULT = range(3)

OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}

Scope = Literal["scene", "focus", "group", "anchor", "ones", "several", "untouched"]
Operation = Literal[
    "value",  # the result's value of `attribute`
    "majority",  # its commonest value
    "agree",  # whether it has one value only
    "differ",
    "distinct",  # whether no two share a value
    "variety",  # how many values it has
    "count",
    "exist",
    "verify",  # whether all of the subject is in the result
    "most",  # whether more than half is
    "side",  # on which side of the landmark the subject is
    "more",  # than `number`, or whether the subject has more members than the result
    "fewer",
    "exactly",
    "at_least",
    "state",  # a caption
    "hint",  # a vague caption, which makes nothing known
    "outside",  # not about the scene
]


@dataclass(frozen=True, slots=True)
class Link:
    """How the objects relate to those of an earlier selection."""

    relation: str
    """A direction, `adjacent` to one, `same` or `different` in an attribute, or one of
    `among`, `apart`, `between`, `either`."""
    to: int = SUBJECT
    detail: str = ""
    """The direction of `adjacent`, or the attribute of `same` and `different`."""


@dataclass(frozen=True, slots=True)
class Selection:
    stated: tuple[int, ...] = ()
    """Columns of the values that the objects have. Those of one attribute are alternatives."""
    denied: tuple[int, ...] = ()
    either: bool = False
    """One stated value is enough."""
    scope: Scope = "scene"
    half: str | None = None
    """The half of the scene that the objects stand in."""
    link: Link | None = None
    order: str | None = None
    """How the candidates rank: a direction, `nearest`, `farthest`, `central`, `familiar`,
    `familiar_one` or `recent`."""
    rank: int = 0
    """Which of them are chosen: those with this many ahead, or with OTHERS all but a salient first."""
    singular: bool = False
    """The words promise one object, so each of several is a reading of its own."""

    @property
    def match(self) -> str:
        """ "The earlier red thing" is still that object after it has been painted."""
        return "any" if self.either else "remembered" if self.order == "recent" and self.rank == 0 else "all"


THE_SUBJECT = Selection(link=Link("among"))


@dataclass(frozen=True, slots=True)
class Meaning:
    operation: Operation
    landmark: Selection | None = None
    subject: Selection | None = None
    result: Selection | None = None
    attribute: str | None = None
    number: int | None = None

    @property
    def selections(self) -> tuple[Selection | None, Selection | None, Selection | None]:
        return self.landmark, self.subject, self.result
