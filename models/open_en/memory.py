"""What a conversation has established. It goes by ids, so it holds while objects move, leave and return."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from deixis.models.open_en.meaning import Link, Meaning

Key = TypeVar("Key")
MAX_ENTRIES = 1024  # in each table; the oldest go first


class Task(NamedTuple):
    """An order, as far as it was understood. The next utterance may complete or correct it."""

    action: str | None
    targets: tuple[str, ...]
    relation: Link | None
    place: str | None
    candidates: tuple[str, ...]
    """For the target, or if that is known, for the place."""
    rejected: tuple[str, ...]
    """The targets that corrections have replaced."""
    noun: str | None
    leader: str | None
    """What the noun most likely meant, even if that was not settled."""


@dataclass(frozen=True, slots=True)
class Memory:
    """Never changed in place. The tables hold turns, of which the caption is 0."""

    it: str | None = None
    them: tuple[str, ...] | None = None
    found: tuple[str, ...] = ()
    """What the last turn was about."""
    rest: tuple[str, ...] = ()
    """Of the things that it chose among, those that it passed over."""
    last: Meaning | None = None
    """The last turn if it was a question, with its pronouns bound."""
    task: Task | None = None
    """The last turn if it was an order."""
    turn: int = 0
    """The last turn."""
    known: dict[tuple[str, str], int] = field(default_factory=dict)
    """When each object's attribute was last stated."""
    touched: dict[str, int] = field(default_factory=dict)
    """When each object was last found or asked about, the latest last."""
    singled: dict[str, int] = field(default_factory=dict)
    """When each object was last meant alone, the latest last."""
    first: str | None = None

    @property
    def nbytes(self) -> int:
        return 1024 + 100 * len(self.known) + 40 * (len(self.touched) + len(self.singled))


def updated(table: dict[Key, int], keys: Iterable[Key], turn: int) -> dict[Key, int]:
    newer = dict(table)
    for key in keys:
        newer.pop(key, None)
        newer[key] = turn
    return dict(list(newer.items())[-MAX_ENTRIES:]) if len(newer) > MAX_ENTRIES else newer
