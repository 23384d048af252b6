"""A model, with the queue that batches its steps across sessions."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import inf
from typing import Any

from models.dialog.runner import GROUP_SIZE, Answer, DialogModel, DialogState, Utterance
from models.resolver.runner import EncodedScene, Resolver, Scores, State
from service.batcher import Batcher

HEAVY_BUNDLE_BYTES = 32 << 20  # weights that take milliseconds just to read from memory


class DialogEngine:
    def __init__(self, model: DialogModel) -> None:
        self.model = model
        self._steps = _batch_steps(model, max_size=GROUP_SIZE, thread_from=8)

    def step(self, state: DialogState, utterance: Utterance) -> Awaitable[tuple[DialogState, Answer]]:
        return self._steps.submit((state, utterance))


class ResolverEngine:
    def __init__(self, model: Resolver) -> None:
        self.model = model
        self._steps = _batch_steps(model, max_size=64)

    def step(
        self, state: State, word: str, confidence: float, scene: EncodedScene
    ) -> Awaitable[tuple[State, Scores]]:
        return self._steps.submit((state, word, confidence, scene))


def _batch_steps(
    model: DialogModel | Resolver, max_size: int, thread_from: float = inf
) -> Batcher[tuple[Any, ...], Any]:
    """A batch of `thread_from` steps is worth the hop to a thread, where it runs beside the event loop."""
    step: Callable[..., Sequence[Any]] = model.step
    files = [model.bundle.folder / name for name in model.bundle.manifest.checksums]
    if sum(file.stat().st_size for file in files) > HEAVY_BUNDLE_BYTES:
        thread_from = 1
    thread = ThreadPoolExecutor(1, model.name)

    async def run(rows: list[tuple[Any, ...]]) -> Sequence[Any]:
        columns = zip(*rows, strict=True)
        if len(rows) < thread_from:
            return step(*columns)
        return await asyncio.get_running_loop().run_in_executor(thread, step, *columns)

    return Batcher(model.name, run, max_size)
