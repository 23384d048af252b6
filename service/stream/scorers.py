"""The two ways from standing words to scores: a resolver steps through them, and the open model rereads them.

A scorer looks at one scene. Sessions that are copies of each other share it.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, Self

from deixis.models.dialog.model import Pointing
from deixis.models.errors import InputError
from deixis.models.resolver.history import History, Word, standing
from deixis.models.resolver.runner import State
from deixis.schemas import End
from deixis.service.dialogs.dialog import Dialog
from deixis.service.dialogs.entries import StoredScene
from deixis.service.engines import DialogEngine, ResolverEngine
from deixis.service.stream.spoken import answer_aloud
from deixis.service.threads import LARGE, run_by_size

LONG_WORD = 16  # characters
CHARACTER_SIZE = LARGE // 64  # what one counts for, since it may be a step of the model
RECENT_REPLIES = 2

Reply = dict[str, Any]
"""A `deixis.schemas.Scores` without its `seq`."""


class Scorer(ABC):
    initial_state: Any = None
    """What a history starts from."""
    _source: StoredScene | None = None
    """The dialog's scene, which another model has to read for itself."""
    _recent: tuple[tuple[list[Word], Reply], ...] = ()

    def __init__(self, engine: Any, scene: Any) -> None:
        self.engine, self.scene = engine, scene

    @classmethod
    def attached(cls, engine: Any, dialog: Dialog) -> Self:
        stored = dialog.engine.model.perception.store(dialog.scene)
        is_own = engine is dialog.engine
        scorer = cls(engine, dialog.scene if is_own else engine.model.perception.read(stored))
        scorer._source = stored
        return scorer

    def looking_at(self, scene: Any) -> Self:
        return type(self)(self.engine, scene)

    def following(self, dialog: Dialog) -> Self:
        stored = dialog.engine.model.perception.store(dialog.scene)
        is_same = stored is self._source or stored == self._source
        return self if is_same else self.attached(self.engine, dialog)

    async def score(self, history: History[Any]) -> Reply:
        """A revoke, a commit or an end mostly leaves words that have just been scored."""
        for place, (words, reply) in enumerate(self._recent):
            if words == history.words:
                self._recent = self._recent[place:]
                return dict(reply)
        reply = await self._score(history)
        self._recent = ((history.words.copy(), reply), *self._recent)[:RECENT_REPLIES]
        return dict(reply)

    @abstractmethod
    async def _score(self, history: History[Any]) -> Reply: ...

    async def consult(self, dialog: Dialog, history: History[Any], end: End | None) -> tuple[Dialog, Reply]:
        scores = await self.score(history)
        dialog, answer, _ = await answer_aloud(dialog, history.words, end)
        return dialog, scores | answer


class SteppingScorer(Scorer):
    engine: ResolverEngine

    def __init__(self, engine: ResolverEngine, scene: Any) -> None:
        super().__init__(engine, scene)
        self.initial_state = engine.model.initial_state
        self.encoded = engine.model.encode_scene(scene)

    async def _score(self, history: History[State]) -> Reply:
        """Only the last word is scored, and joins a batch. Without spaces, each character is a step."""
        unread = history.unread
        last = unread.pop() if unread and len(unread[-1].text) < LONG_WORD else None
        if unread:
            size = CHARACTER_SIZE * sum(len(word.text) + 1 for word in unread)
            await run_by_size(size, self._replay, history, unread)
        text, confidence = (last.text, self.engine.model.chance(last.confidence)) if last else ("", 0)
        state, scores = await self.engine.step(history.state, text, confidence, self.encoded)
        if last:
            history.advance(state)
        texts = [word.text for word in history.words]
        unknown = await run_by_size(history.characters // 4, self.engine.model.unknown_among, texts)
        return {
            "scores": scores.scores,
            "no_match": scores.no_match,
            "best": scores.best,
            "targets": [scores.best] if scores.best else [],
            "candidates": [],
            "action": None,
            "destination": None,
            "unknown_words": unknown,
        }

    def _replay(self, history: History[State], words: list[Word]) -> None:
        model = self.engine.model
        texts, chances = [word.text for word in words], [model.chance(word.confidence) for word in words]
        for state in model.read(history.state, texts, chances, self.encoded):
            history.advance(state)


class OpenScorer(Scorer):
    engine: DialogEngine

    async def _score(self, history: History[Any]) -> Reply:
        """With no conversation behind the words."""
        model, (text, confidences) = self.engine.model, standing(history.words)
        try:
            utterance = await run_by_size(len(text), partial(model.read, text, confidences=confidences))
        except InputError:  # no words, or too many
            return self._pointing_nowhere()
        _, answer = await self.engine.step(model.start(self.scene), utterance)
        assert answer.pointing
        said = {
            "text": None if answer.declined or answer.answer else answer.text,
            "understood": answer.understood,
        }
        return answer.pointing.fields() | said | {"unknown_words": answer.unknown_words}

    async def consult(self, dialog: Dialog, history: History[Any], end: End | None) -> tuple[Dialog, Reply]:
        if dialog.engine is not self.engine:
            return await super().consult(dialog, history, end)
        dialog, answer, turn = await answer_aloud(dialog, history.words, end, is_streamed=True)
        scores = self._pointing_nowhere()
        return dialog, scores | {name: turn[name] for name in turn if name in scores} | answer

    def _pointing_nowhere(self) -> Reply:
        return Pointing.nowhere(self.scene.ids).fields() | {
            "unknown_words": [],
            "text": None,
            "understood": None,
        }
