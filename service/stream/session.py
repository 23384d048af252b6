"""What the events of a stream mean. A session knows nothing of its socket."""

from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial
from itertools import filterfalse
from typing import Any, NamedTuple

from deixis import schemas
from deixis.models.dialog.model import AnyScene
from deixis.models.resolver.history import History, Word
from deixis.models.resolver.runner import EncodedScene, Scores, State
from deixis.models.scene import Scene, read_scene
from deixis.models.tracking import NO_TRACKS, Tracks
from deixis.schemas import Commit, End, Event, Hypothesis, Insert, Revoke, SceneChange, Start
from deixis.service.camera import next_frame
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.engines import ResolverEngine
from deixis.service.errors import Refusal
from deixis.service.stream.spoken import answer_aloud
from deixis.service.threads import LARGE, run_by_size

LONG_WORD = 16  # characters

Reply = dict[str, Any]
"""A `deixis.schemas.Scores` without its `seq`."""


class Reading(NamedTuple):
    """What is saved after each word."""

    state: State
    all_known: bool = True
    """It mostly is, which spares each reply a search of the whole utterance."""


@dataclass(slots=True)
class Session:
    context: Context
    resolver: ResolverEngine
    history: History[Reading]
    utterance: int
    scene: Scene
    encoded: EncodedScene
    dialog_id: str | None
    tracks: Tracks = NO_TRACKS
    new_dialog_scene: schemas.Scene | None = None
    """A scene event of this frame, on its way to the attached dialog."""

    def copy(self) -> "Session":
        history = self.history.copy()
        return Session(
            self.context,
            self.resolver,
            history,
            self.utterance,
            self.scene,
            self.encoded,
            self.dialog_id,
            self.tracks,
        )

    def edit(self, event: Event) -> None:
        if event.utterance not in (None, self.utterance):
            message = f"the event is for utterance {event.utterance}, and this is utterance {self.utterance}"
            raise Refusal("wrong_utterance", message)
        match event:
            case Insert():
                self.history.insert(event.id, event.word, event.confidence)
            case Revoke():
                self.history.revoke(event.id)
            case Commit():
                self.history.commit(event.id, event.confidence)
            case Hypothesis():
                self.history.hypothesis(_heard(event), event.final)
            case SceneChange() if self.dialog_id:
                self.new_dialog_scene = event
            case SceneChange():
                model, settings = self.resolver.model, self.context.settings
                scene, self.tracks = next_frame(model, self.scene, self.tracks, event, settings)
                self._look_at(scene)

    async def reply(self, last: Event, scene_before: Scene | None, frame_size: int) -> Reply:
        """Run the models on the words as they stand after a frame that closed with `last`."""
        end = last if isinstance(last, End) else None
        if self.dialog_id:
            reply = await self.context.dialogs.change(self.dialog_id, partial(self._consult, end, frame_size))
        else:
            reply = await self._score()
        reply["type"] = "ready" if isinstance(last, Start) else "scores"
        reply["final"] = end is not None
        if self.scene is not scene_before:
            reply["model"], reply["objects"] = self.resolver.model.name, self.scene.objects
        if end:
            self.history = no_words(self.resolver, self.context)
            self.utterance += 1
        return reply

    async def _consult(self, end: End | None, frame_size: int, dialog: Dialog) -> tuple[Dialog, Reply]:
        if self.new_dialog_scene is not None:
            dialog = await dialog.change_scene(self.new_dialog_scene, frame_size, self.context.settings)
        if dialog.scene.objects != self.scene.objects:
            self._look_at(reread(dialog.scene, self.resolver))
        scores = await self._score()
        dialog, answer = await answer_aloud(dialog, self.history.words, end)
        return dialog, scores | answer

    async def _score(self) -> Reply:
        history, knows, scores = self.history, self.resolver.model.knows, None
        state, all_known = history.state
        while word := history.next_word:
            state, scores = await self._read(state, word)
            all_known = all_known and knows(word.text)
            history.advance(Reading(state, all_known))
        if scores is None:
            _, scores = await self.resolver.step(state, "", 0, self.encoded)
        return {
            "utterance": self.utterance,
            "scores": scores.scores,
            "no_match": scores.no_match,
            "best": scores.best,
            "unknown_words": [] if all_known else await run_by_size(history.characters, self._unknown_words),
        }

    def _read(self, state: State, word: Word) -> Awaitable[tuple[State, Scores]]:
        if len(word.text) < LONG_WORD:
            return self.resolver.step(state, word.text, word.confidence, self.encoded)
        return run_by_size(LARGE, self._read_alone, state, word)

    def _read_alone(self, state: State, word: Word) -> tuple[State, Scores]:
        """In a script without spaces each character is a step, for which a whole batch would wait."""
        return self.resolver.model.step([state], [word.text], [word.confidence], [self.encoded])[0]

    def _unknown_words(self) -> list[str]:
        distinct = dict.fromkeys(word.text for word in self.history.words)
        return list(filterfalse(self.resolver.model.knows, distinct))

    def _look_at(self, scene: Scene) -> None:
        self.scene, self.encoded = scene, self.resolver.model.encode_scene(scene)


def no_words(resolver: ResolverEngine, context: Context) -> History[Reading]:
    return History(Reading(resolver.model.initial_state), context.settings.max_words)


def reread(scene: AnyScene, resolver: ResolverEngine) -> Scene:
    """A dialog's scene, in the resolver's domain."""
    return read_scene({"objects": scene.objects}, resolver.model.domain, resolver.model.max_objects)


def _heard(event: Hypothesis) -> list[tuple[str, float | None]]:
    if event.words is None:
        return [(word, event.confidence) for word in (event.text or "").split()]
    return [
        (word.word, event.confidence if word.confidence is None else word.confidence) for word in event.words
    ]
