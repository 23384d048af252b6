"""A model, with the queue that batches its steps across sessions."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor

from models.dialog.runner import GROUP_SIZE, Answer, DialogModel, DialogState, Utterance
from models.resolver.runner import EncodedScene, Resolver, Scores, State
from service.batcher import Batcher

THREAD_FROM = 8  # turns in a batch that is worth the hop to a thread


class DialogEngine:
    """A large batch's graph runs in a thread, while the loop finishes the last and prepares the next."""

    def __init__(self, model: DialogModel) -> None:
        self.model = model
        self._thread = ThreadPoolExecutor(1, model.name)
        # One turn on a grid of features already takes milliseconds.
        self._thread_from = 1 if model.settings.grid_channels else THREAD_FROM
        self._steps = Batcher(model.name, self._run, GROUP_SIZE, lanes=2)

    def step(self, state: DialogState, utterance: Utterance) -> Awaitable[tuple[DialogState, Answer]]:
        return self._steps.submit((state, utterance))

    async def _run(self, rows: list[tuple[DialogState, Utterance]]) -> list[tuple[DialogState, Answer]]:
        model, (states, utterances) = self.model, zip(*rows, strict=True)
        if len(rows) < self._thread_from:
            return model.step(states, utterances)
        inputs = model.prepare(states, utterances)
        outputs = await asyncio.get_running_loop().run_in_executor(self._thread, model.graph, inputs)
        return model.finish(states, utterances, outputs)


class ResolverEngine:
    def __init__(self, model: Resolver) -> None:
        self.model = model
        self._steps = Batcher(model.name, self._run, max_size=64)

    def step(
        self, state: State, word: str, confidence: float, scene: EncodedScene
    ) -> Awaitable[tuple[State, Scores]]:
        return self._steps.submit((state, word, confidence, scene))

    async def _run(self, rows: list[tuple[State, str, float, EncodedScene]]) -> list[tuple[State, Scores]]:
        return self.model.step(*zip(*rows, strict=True))
