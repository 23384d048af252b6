"""A model, with the queue that batches its steps across sessions."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

from deixis.models.dialog.model import GROUP_SIZE, Answer, DialogModel, DialogState, Utterance
from deixis.models.patience import OverdueError, impatiently
from deixis.models.resolver.runner import EncodedScene, Resolver, Scores, State
from deixis.service.batcher import Batcher
from deixis.service.threads import in_thread

WORDS_FOR_A_THREAD, MOST_WORDS = 32, 64  # in a batch
MOST_WORK = 100  # on the loop; at worst that takes about 20 ms

Model = TypeVar("Model", DialogModel, Resolver)
WordStep = tuple[State, str, float, EncodedScene]


class Engine(Generic[Model]):
    """With a core or a GPU to spare, it `overlaps`: one batch's graph runs in a thread, while the loop
    finishes the last and prepares the next. On two cores that gives 1.4 to 1.7 times the turns, and a seventh
    more words. With none to spare it costs a tenth, since the batches are smaller."""

    def __init__(self, model: Model, overlaps: bool) -> None:
        self.model: Model = model
        self._overlaps, self._lanes = overlaps, 2 if overlaps else 1
        self._thread = ThreadPoolExecutor(1, model.name)

    def _beside_the_loop(self, graph: Callable[[Any], Any], inputs: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(self._thread, graph, inputs)


class DialogEngine(Engine[DialogModel]):
    def __init__(self, model: DialogModel, overlaps: bool = True) -> None:
        super().__init__(model, overlaps)
        self._steps = Batcher(model.name, self._run, GROUP_SIZE, self._lanes)

    async def step(self, state: DialogState, utterance: Utterance) -> tuple[DialogState, Answer]:
        """A long turn goes to a thread. If that shows only while it runs, its batch gives up first."""
        if _work(state, utterance) <= MOST_WORK:
            with suppress(OverdueError):
                return await self._steps.submit((state, utterance))
            with suppress(OverdueError):  # it may have been another turn of the batch
                return impatiently(self.model.step, [state], [utterance])[0]
        return (await in_thread(self.model.step, [state], [utterance]))[0]

    async def _run(self, rows: list[tuple[DialogState, Utterance]]) -> list[tuple[DialogState, Answer]]:
        """The hop to a thread would cost a lone client an eighth more."""
        model, (states, utterances) = self.model, zip(*rows, strict=True)
        prepared = model.prepare(states, utterances)
        leaves = (self._overlaps and len(rows) > 1) or model.perception.is_slow
        ran = await self._beside_the_loop(model.run, prepared) if leaves else model.run(prepared)
        return impatiently(model.finish, states, utterances, ran)


def _work(state: DialogState, utterance: Utterance) -> float:
    """In words on a small scene. Words in doubt are read several times."""
    words = len(utterance.words) * (4 if utterance.confidences else 1)
    words += sum([len(earlier.words) for earlier in utterance.settles])
    return words * (1 + len(state.scene.objects) / 64 + state.nbytes / 2**17)


class ResolverEngine(Engine[Resolver]):
    """Scenes are padded to a few sizes, and each size has its queue."""

    def __init__(self, model: Resolver, overlaps: bool = True) -> None:
        super().__init__(model, overlaps)
        self._steps: dict[int, Batcher[WordStep, tuple[State, Scores]]] = defaultdict(
            lambda: Batcher(model.name, self._run, MOST_WORDS, self._lanes, least_share=WORDS_FOR_A_THREAD)
        )

    def step(
        self, state: State, word: str, confidence: float, scene: EncodedScene
    ) -> Awaitable[tuple[State, Scores]]:
        return self._steps[scene.slots].submit((state, word, confidence, scene))

    async def _run(self, rows: list[WordStep]) -> list[tuple[State, Scores]]:
        model, (states, words, confidences, scenes) = self.model, zip(*rows, strict=True)
        inputs = model.prepare(states, words, confidences, scenes)
        leaves = self._overlaps and len(rows) >= WORDS_FOR_A_THREAD
        outputs = await self._beside_the_loop(model.graph, inputs) if leaves else model.graph(inputs)
        return model.finish(scenes, outputs)
