"""The least that a server must do: states in a dict, with no store, limits, metrics or log."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any, cast

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.dialog.model import DialogModel, DialogState, Pointing
from deixis.models.resolver.history import History, standing
from deixis.models.resolver.runner import Resolver
from deixis.models.runtime import Device
from deixis.service.dialogs.entries import reply_of

Json = dict[str, Any]

PORT = int(os.environ.get("PEER_PORT", 0))
DEVICE = cast(Device, os.environ.get("PEER_DEVICE", "cpu"))
BATCH = int(os.environ.get("PEER_BATCH", 1))


class Dialogs:
    def __init__(self, model: str = "open-en") -> None:
        self.model = open_dialog_model(Bundle.open(model), DEVICE)
        self.states: dict[str, DialogState] = {}
        self.asked_back: dict[str, Sequence[str]] = {}

    def answer(self, requests: list[Json]) -> list[Json]:
        """A request with a scene opens a dialog. The questions of all the others run as one batch."""
        asked = [request for request in requests if "question" in request]
        replies = iter(self._ask(asked) if asked else ())
        return [next(replies) if "question" in request else self._open(request) for request in requests]

    def _open(self, request: Json) -> Json:
        model, id = self.model, str(len(self.states))
        state = model.start(model.perception.read(request["scene"]))
        [(self.states[id], _)] = model.step([state], [model.read(request["caption"], caption=True)])
        return {"id": id}

    def _ask(self, requests: list[Json]) -> list[Json]:
        asked = [
            (each["dialog"], each["question"], self.asked_back.get(each["dialog"], ())) for each in requests
        ]
        utterances = [self.model.read(question, settles=before) for _, question, before in asked]
        steps = self.model.step([self.states[id] for id, *_ in asked], utterances)
        for (id, question, before), (state, answer) in zip(asked, steps, strict=True):
            self.asked_back[id] = answer.open_question(before, question)
            if not answer.declined:
                self.states[id] = state
        return [reply_of(answer, state.turns) for state, answer in steps]


class Listener:
    """One stream, with one step of the model for each event."""

    def hear(self, event: Json) -> Json:
        match event["type"]:
            case "start":
                self.model = _stream_model(event["model"])
                self.scene = self.model.perception.read(event["scene"])
                if isinstance(self.model, Resolver):
                    self.scene = self.model.encode_scene(self.scene)
                self._forget_words()
            case "insert":
                self.history.insert(event["id"], event["word"], event.get("confidence"))
            case "revoke":
                self.history.revoke(event["id"])
        reply = self._step(self.model) if isinstance(self.model, Resolver) else self._reread(self.model)
        if event["type"] == "end":
            self._forget_words()
        return {"type": "scores", **reply}

    def _forget_words(self) -> None:
        self.history = History(getattr(self.model, "initial_state", None))

    def _step(self, model: Resolver) -> Json:
        word = self.history.next_word
        text, confidence = (word.text, model.chance(word.confidence)) if word else ("", 0)
        [(state, scores)] = model.step([self.history.state], [text], [confidence], [self.scene])
        if word:
            self.history.advance(state)
        return scores._asdict()

    def _reread(self, model: DialogModel) -> Json:
        text, confidences = standing(self.history.words)
        if not text:
            return Pointing.nowhere(self.scene.ids).fields()
        [(_, answer)] = model.step([model.start(self.scene)], [model.read(text, confidences=confidences)])
        return answer.pointing.fields()


@cache
def _stream_model(name: str) -> Resolver | DialogModel:
    bundle = Bundle.open(name)
    return (Resolver if bundle.manifest.kind == "resolver" else open_dialog_model)(bundle, DEVICE)
