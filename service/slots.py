"""A bound on how much work may wait."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from deixis.service.errors import Refusal


class Slots:
    """Like a semaphore that refuses at once where a semaphore would wait."""

    def __init__(self, limit: int, what: str) -> None:
        self._free = limit
        self._message = f"too many {what} at once (the limit is {limit}); try again shortly"

    @property
    def is_full(self) -> bool:
        return not self._free

    def __enter__(self) -> None:
        if self.is_full:
            raise Refusal("overloaded", self._message)
        self._free -= 1

    def __exit__(self, *exception: object) -> None:
        self._free += 1


class SharedSlots:
    """Slots that one client cannot keep from the others: as many again are there for those who hold none."""

    def __init__(self, limit: int, what: str) -> None:
        self._held = Counter[str]()
        self._open, self._reserve = Slots(limit, what), Slots(limit, what)

    @contextmanager
    def take(self, client: str) -> Iterator[None]:
        with self._reserve if self._open.is_full and client not in self._held else self._open:
            self._held[client] += 1
            try:
                yield
            finally:
                self._held -= Counter([client])
