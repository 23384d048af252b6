"""The order in which waiting images are read."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from deixis.service.slots import SharedSlots


class ImageQueue:
    """Its senders take turns, since each has only `at_once` images at the front."""

    def __init__(self, max_queued: int, at_once: int = 1) -> None:
        self._slots, self._at_once = SharedSlots(max_queued, "images"), at_once
        self._turns: WeakValueDictionary[tuple[str, int], asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, client: str, size: int) -> AsyncIterator[None]:
        sender = client, size.bit_length()  # the sizes of their images tell apart cameras behind one address
        with self._slots.take(client):
            async with self._turns.setdefault(sender, asyncio.Semaphore(self._at_once)):
                yield
