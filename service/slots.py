"""A bound on how much work may wait."""

from deixis.service.errors import Refusal


class Slots:
    """Like a semaphore that refuses at once where a semaphore would wait."""

    def __init__(self, limit: int, what: str) -> None:
        self._free = limit
        self._message = f"too many {what} at once (the limit is {limit}); try again shortly"

    def __enter__(self) -> None:
        if not self._free:
            raise Refusal("overloaded", self._message)
        self._free -= 1

    def __exit__(self, *exception: object) -> None:
        self._free += 1
