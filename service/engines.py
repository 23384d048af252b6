"""A model, with the queue that batches its steps across sessions."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from models.dialog.runner import Answer, DialogModel, DialogState, Utterance
from models.resolver.runner import EncodedScene, Resolver, Scores, State
from service.batcher import Batcher

HEAVY_BUNDLE_BYTES = 32 << 20  # weights that take milliseconds just to read from memory


class DialogEngine:
    def __init__(self, model: DialogModel) -> None:
        self.model = model
        self._steps = _batch_steps(model, max_size=64)

    def step(self, state: DialogState, utterance: Utterance) -> asyncio.Future[tuple[DialogState, Answer]]:
        return self._steps.submit((state, utterance))


class ResolverEngine:
    def __init__(self, model: Resolver) -> None:
        self.model = model
        self._steps = _batch_steps(model, max_size=64)

    def step(
        self, state: State, word: str, confidence: float, scene: EncodedScene
    ) -> asyncio.Future[tuple[State, Scores]]:
        return self._steps.submit((state, word, confidence, scene))


def _batch_steps(model: DialogModel | Resolver, max_size: int) -> Batcher[tuple[Any, ...], Any]:
    """A light model runs on the event loop, since the hop to a thread would cost more than its step."""
    step: Callable[..., Sequence[Any]] = model.step
    files = [model.bundle.folder / name for name in model.bundle.manifest.checksums]
    heavy = sum(file.stat().st_size for file in files) > HEAVY_BUNDLE_BYTES

    async def run(rows: list[tuple[Any, ...]]) -> Sequence[Any]:
        columns = zip(*rows, strict=True)
        return await asyncio.to_thread(step, *columns) if heavy else step(*columns)

    return Batcher(model.name, run, max_size)
