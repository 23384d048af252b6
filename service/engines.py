"""A model, with the queue that batches its steps across sessions."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from deixis.models.dialog.model import GROUP_SIZE, Answer, AnyScene, DialogModel, DialogState, Utterance
from deixis.models.patience import OverdueError, impatiently
from deixis.models.resolver.runner import EncodedScene, Resolver, Scores, State
from deixis.service.batcher import Batcher
from deixis.service.threads import in_thread

WORDS_FOR_A_THREAD, MOST_WORDS = 32, 64  # in a batch
MOST_WORK = 100  # on the loop; at worst that takes about 20 ms

WordStep = tuple[State, str, float, EncodedScene]


class DialogEngine:
    """One batch's graph runs in a thread, while the loop finishes the last and prepares the next."""

    def __init__(self, model: DialogModel) -> None:
        self.model = model
        self._thread = ThreadPoolExecutor(1, model.name)
        self._steps = Batcher(model.name, self._run, GROUP_SIZE, lanes=2)
        self._last_scene: AnyScene | None = None
        self._switches = 0  # batches in a row that began with another dialog than the one before

    async def step(self, state: DialogState, utterance: Utterance) -> tuple[DialogState, Answer]:
        """A long turn goes to a thread. If that shows only while it runs, its batch gives up first."""
        if _work(state, utterance) <= MOST_WORK:
            with suppress(OverdueError):
                return await self._steps.submit((state, utterance))
            with suppress(OverdueError):  # it may have been another turn of the batch
                return impatiently(self.model.step, [state], [utterance])[0]
        return (await in_thread(self.model.step, [state], [utterance]))[0]

    async def _run(self, rows: list[tuple[DialogState, Utterance]]) -> list[tuple[DialogState, Answer]]:
        model, (states, utterances) = self.model, zip(*rows, strict=True)
        if self._stays_on_the_loop(states):
            return impatiently(model.step, states, utterances)
        prepared = model.prepare(states, utterances)
        ran = await asyncio.get_running_loop().run_in_executor(self._thread, model.run, prepared)
        return impatiently(model.finish, states, utterances, ran)

    def _stays_on_the_loop(self, states: Sequence[DialogState]) -> bool:
        """The hop to a thread costs a lone client an eighth more. One client may well change its dialog."""
        scene = states[0].scene  # it tells one dialog from another
        self._switches = 0 if scene is self._last_scene else self._switches + 1
        self._last_scene = scene
        return len(states) == 1 and self._switches < 2 and not self.model.perception.is_slow


def _work(state: DialogState, utterance: Utterance) -> float:
    """In words on a small scene. Words in doubt are read several times."""
    words = len(utterance.words) * (4 if utterance.confidences else 1)
    words += sum([len(earlier.words) for earlier in utterance.settles])
    return words * (1 + len(state.scene.objects) / 64 + state.nbytes / 2**17)


class ResolverEngine:
    """The same, for words. Scenes are padded to a few sizes, and each size has its queue."""

    def __init__(self, model: Resolver) -> None:
        self.model = model
        self._thread = ThreadPoolExecutor(1, model.name)
        self._steps: dict[int, Batcher[WordStep, tuple[State, Scores]]] = defaultdict(
            lambda: Batcher(model.name, self._run, MOST_WORDS, lanes=2, least_share=WORDS_FOR_A_THREAD)
        )

    def step(
        self, state: State, word: str, confidence: float, scene: EncodedScene
    ) -> Awaitable[tuple[State, Scores]]:
        return self._steps[scene.slots].submit((state, word, confidence, scene))

    async def _run(self, rows: list[WordStep]) -> list[tuple[State, Scores]]:
        model, (states, words, confidences, scenes) = self.model, zip(*rows, strict=True)
        inputs = model.prepare(states, words, confidences, scenes)
        if len(rows) < WORDS_FOR_A_THREAD:
            return model.finish(scenes, model.graph(inputs))
        outputs = await asyncio.get_running_loop().run_in_executor(self._thread, model.graph, inputs)
        return model.finish(scenes, outputs)
