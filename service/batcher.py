"""Batching across sessions, without ever waiting for a batch to fill."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from time import perf_counter
from typing import Generic, TypeVar

from service import metrics

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher(Generic[Item, Result]):
    """Runs together whatever was submitted in one turn of the event loop, or while the last batch ran."""

    def __init__(
        self, name: str, run: Callable[[list[Item]], Awaitable[Sequence[Result]]], max_size: int
    ) -> None:
        self._run = run
        self._max_size = max_size
        self._queue: list[tuple[Item, asyncio.Future[Result], float]] = []
        self._runner: asyncio.Task[None] | None = None
        self._sizes = metrics.BATCH_SIZE.labels(name)
        self._waits = metrics.QUEUE_WAIT_SECONDS.labels(name)

    def submit(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        future = loop.create_future()
        self._queue.append((item, future, perf_counter()))
        if self._runner is None:
            self._runner = loop.create_task(self._empty_queue())
        return future

    async def _empty_queue(self) -> None:
        while self._queue:
            batch, self._queue = self._queue[: self._max_size], self._queue[self._max_size :]
            await self._run_batch(batch)
            if self._queue:
                await asyncio.sleep(0)  # let this batch's replies out before the next one runs
        self._runner = None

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
