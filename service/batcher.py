"""Batching across sessions, without ever waiting for a batch to fill."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from time import perf_counter
from typing import Generic, TypeVar

from deixis.service import metrics

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs together whatever was submitted in one turn of the event loop, or while the last batch ran.

    A crowd is divided among the `lanes` if each gets `least_share`. Only a full batch starts beside another.
    """

    def __init__(
        self,
        name: str,
        run: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        max_size: int,
        lanes: int = 1,
        least_share: int = 1,
    ) -> None:
        self._run = run
        self._max_size, self._lanes, self._least_share = max_size, lanes, least_share
        self._queue: list[tuple[Item, asyncio.Future[Result], float]] = []
        self._busy = 0  # lanes in use
        self._running = 0  # items in them
        self._runners: set[asyncio.Task[None]] = set()
        self._sizes = metrics.BATCH_SIZE.labels(name)
        self._waits = metrics.QUEUE_WAIT_SECONDS.labels(name)

    async def submit(self, item: Item) -> Result:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.append((item, future, perf_counter()))
        if self._is_due(self._busy):
            self._busy += 1
            self._runners.add(runner := asyncio.create_task(self._empty_queue()))
            runner.add_done_callback(self._runners.discard)
        return await future

    def _share(self) -> int:
        """The size of a full batch. Clients wait for their replies, so a small crowd never fills max_size."""
        even = (len(self._queue) + self._running) // self._lanes
        return even if self._least_share <= even < self._max_size else self._max_size

    def _is_due(self, other_lanes: int) -> bool:
        return other_lanes < self._lanes and len(self._queue) >= (self._share() if other_lanes else 1)

    async def _empty_queue(self) -> None:
        while self._is_due(self._busy - 1):
            size = self._share()
            batch, self._queue = self._queue[:size], self._queue[size:]
            self._running += len(batch)
            await self._run_batch(batch)
            self._running -= len(batch)
            if self._queue:
                await asyncio.sleep(0)  # let this batch's replies out before the next one runs
        self._busy -= 1

    async def _run_batch(self, batch: list[tuple[Item, asyncio.Future[Result], float]]) -> None:
        self._sizes.observe(len(batch))
        self._waits.observe(perf_counter() - batch[0][2])
        try:
            results = await self._run([item for item, _, _ in batch])
            for (_, future, _), result in zip(batch, results, strict=True):
                if not future.done():  # its caller may have been cancelled
                    future.set_result(result)
        except Exception as error:
            for _, future, _ in batch:
                if not future.done():
                    future.set_exception(error)
