"""What a new connection must be told to stand where the lost one stood."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import orjson

from deixis.encoding import as_plain, setting_of, to_json
from deixis.schemas import Commit, End, Event, Hypothesis, Insert, Revoke, Scene, SceneChange, Scores, Start

ID_KEY = re.compile(r"(track|tracker|tracking|object|obj|instance)?[\W_]*([ug]?uid|id|identifier)", re.I)


class Journal:
    """Holds only accepted events, and of those only the ones that still matter."""

    def __init__(self, start: Start) -> None:
        self.utterance = start.utterance or 0
        self.dialog, self._model = start.dialog, start.model
        self._scene = start.scene and to_json(start.scene)
        self._edits: dict[Hashable, str] = {}
        self._hypotheses = 0
        self._open_hypothesis: Hashable = None

    def record(self, events: Sequence[Event], texts: Sequence[str], reply: Scores) -> Scene | None:
        """Returns the scene that the frame has set, if any."""
        scene = None
        for event, text in zip(events, texts, strict=True):
            match event:
                case Start():
                    self.dialog, self._model, scene = event.dialog, reply.model, event.scene
                    self._edits.clear()
                case SceneChange():
                    scene = event
                case Insert() | Commit():
                    self._edits.setdefault((event.type, event.id), text)  # a repeat does nothing
                case Revoke():
                    del self._edits["insert", event.id]
                case Hypothesis():
                    self._replace_hypothesis(text, event.final)
                case End():
                    self._edits.clear()
        if self.dialog:  # it keeps its own scene
            self._scene = None
        elif scene and reply.objects is not None:
            self._scene = to_json(_as_read(scene, reply.objects))
        self.utterance = reply.utterance + reply.final
        return scene

    def replay(self) -> list[str]:
        """One event a frame, so that no limit on frames can refuse what was once accepted."""
        scene = orjson.loads(self._scene) if self._scene else None
        start = Start(utterance=self.utterance, model=self._model, scene=scene, dialog=self.dialog)
        return [to_json(start), *self._edits.values()]

    def _replace_hypothesis(self, text: str, final: bool) -> None:
        # An open one that is not last has been made final by the commit of a later word.
        if self._edits and next(reversed(self._edits)) == self._open_hypothesis:
            self._edits.popitem()
        self._hypotheses += 1
        self._edits[self._hypotheses] = text
        self._open_hypothesis = None if final else self._hypotheses


def _as_read(sent: Scene, objects: list[dict[str, Any]]) -> Scene:
    """With the ids that the server gave. Where the caller gave none, relations name places in the list."""
    setting = setting_of(sent)
    for key in setting:
        if key.casefold() == "relations" and objects and not _has_id(sent.objects[0]):
            ids = {str(index): entry["id"] for index, entry in enumerate(objects)}
            with suppress(KeyError, TypeError, ValueError):  # a model that ignores them takes any form
                triples = as_plain(setting[key])
                setting[key] = [[ids[str(one)], kind, ids[str(other)]] for one, kind, other in triples]
    return Scene(objects=objects, **setting)


def _has_id(entry: dict[str, Any]) -> bool:
    return any(value is not None and ID_KEY.fullmatch(key.strip()) for key, value in entry.items())
