"""A dialog's log: an opening, then turns, scene changes and undos, each stored as JSON.

Changing what these hold means raising `store.base.FORMAT`.
"""

from collections.abc import Iterable
from typing import Any, Literal, TypedDict

import orjson

from deixis.models.dialog.runner import Answer

Reply = dict[str, Any]
"""A `deixis.schemas.TurnReply`, kept as a dict because building the model costs more than sending it."""
StoredScene = dict[str, Any]
"""What a model's perception makes of a scene. It has the scene's `objects`, and perhaps more."""


class Opening(TypedDict):
    kind: Literal["opening"]
    model: str
    caption: str | None
    scene: StoredScene
    request: str | None  # a digest, to tell a retry from another request with the same key


class Turn(TypedDict):
    kind: Literal["turn"]
    question: str
    key: str | None
    reply: Reply


class SceneChange(TypedDict):
    kind: Literal["scene"]
    scene: StoredScene


class Undo(TypedDict):
    kind: Literal["undo"]


Change = Turn | SceneChange | Undo


def encode(entry: Opening | Change) -> bytes:
    return bytes(memoryview(orjson.dumps(entry)))  # orjson's own buffer is several times too large to keep


def decode_opening(entry: bytes) -> Opening:
    opening: Opening = orjson.loads(entry)
    return opening


def decode_changes(entries: Iterable[bytes]) -> list[Change]:
    return [orjson.loads(entry) for entry in entries]


def standing(changes: Iterable[Change]) -> list[Turn | SceneChange]:
    """The changes that have not been undone, in order. An undo takes back a turn, never a scene."""
    kept: dict[int, Turn | SceneChange] = {}
    turn_places: list[int] = []
    for place, change in enumerate(changes):
        if change["kind"] == "undo":
            del kept[turn_places.pop()]
            continue
        kept[place] = change
        if change["kind"] == "turn":
            turn_places.append(place)
    return list(kept.values())


def reply_of(answer: Answer, turn: int) -> Reply:
    declined = answer.declined
    return {
        "turn": None if declined else turn,
        "answer": None if declined else answer.answer,
        "confidence": answer.confidence,
        "alternatives": [{"answer": text, "confidence": chance} for text, chance in answer.alternatives],
        "objects": answer.objects,
        "history_attention": answer.history_attention,
        "unknown_words": answer.unknown_words,
        "declined": {"code": declined.code, "message": declined.message} if declined else None,
    }
