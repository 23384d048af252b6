"""What the events of a stream mean. A session knows nothing of its socket."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from deixis import schemas
from deixis.models.dialog.model import AnyScene
from deixis.models.resolver.history import History
from deixis.models.tracking import NO_TRACKS, Tracks
from deixis.schemas import Commit, End, Event, Hypothesis, Insert, Revoke, SceneChange, Start
from deixis.service.camera import next_frame
from deixis.service.context import Context
from deixis.service.dialogs.dialog import Dialog
from deixis.service.errors import Refusal
from deixis.service.stream.scorers import Reply, Scorer


@dataclass(slots=True)
class Session:
    context: Context
    scorer: Scorer
    history: History[Any]
    utterance: int
    dialog_id: str | None
    tracks: Tracks = NO_TRACKS
    new_dialog_scene: schemas.Scene | None = None
    """A scene event of this frame, on its way to the attached dialog."""

    def copy(self) -> "Session":
        return Session(
            self.context, self.scorer, self.history.copy(), self.utterance, self.dialog_id, self.tracks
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
                model, last = self.scorer.engine.model, self.scorer.scene
                scene, self.tracks = next_frame(model, last, self.tracks, event, self.context.settings)
                self.scorer = self.scorer.looking_at(scene)

    async def reply(self, last: Event, scene_before: AnyScene | None, frame_size: int) -> Reply:
        """Run the models on the words as they stand after a frame that closed with `last`."""
        end = last if isinstance(last, End) else None
        if self.dialog_id:
            reply = await self.context.dialogs.change(self.dialog_id, partial(self._consult, end, frame_size))
        else:
            reply = await self.scorer.score(self.history)
        reply["type"] = "ready" if isinstance(last, Start) else "scores"
        reply["utterance"], reply["final"] = self.utterance, end is not None
        if (scene := self.scorer.scene) is not scene_before:
            reply["model"], reply["objects"] = self.scorer.engine.model.name, scene.objects
        if isinstance(last, Start):
            reply["words"] = _phrase_hints(scene)
        if end:
            self.history = History(self.scorer.initial_state, self.context.settings.max_words)
            self.utterance += 1
        return reply

    async def _consult(self, end: End | None, frame_size: int, dialog: Dialog) -> tuple[Dialog, Reply]:
        if self.new_dialog_scene is not None:
            dialog = await dialog.change_scene(self.new_dialog_scene, frame_size, self.context.settings)
        self.scorer = self.scorer.following(dialog)
        return await self.scorer.consult(dialog, self.history, end)


def _heard(event: Hypothesis) -> list[tuple[str, float | None]]:
    if event.words is None:
        return [(word, event.confidence) for word in (event.text or "").split()]
    return [
        (word.word, event.confidence if word.confidence is None else word.confidence) for word in event.words
    ]


def _phrase_hints(scene: AnyScene) -> list[str]:
    """Its labels and values, and the names of its truth values."""
    hints: list[str] = []
    for entry in scene.objects:
        for name, value in entry.items():
            if isinstance(value, bool):
                hints.append(name)
            elif name != "id" and isinstance(value, str | dict):
                hints += [value] if isinstance(value, str) else value
    return list(dict.fromkeys(hint.replace("_", " ") for hint in hints))
