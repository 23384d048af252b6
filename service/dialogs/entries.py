"""What a dialog stores, as JSON: its live scene, and a log of an opening, then turns, undos and receipts.

A scene enters the log only just before a turn that used it, and is undone with that turn.
Changing what these hold means raising `store.base.FORMAT`.
"""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

import orjson
from pydantic_core import from_json

from deixis.models.dialog.model import Answer

Reply = dict[str, Any]
"""A `deixis.schemas.TurnReply`, kept as a dict because building the model costs more than sending it."""
StoredScene = dict[str, Any]
"""What a model's perception makes of a scene. It has the scene's `objects`, and perhaps more."""

WHOLE_ATTENTION_TURNS, RECENT_TURNS = 1000, 16
"""Later replies weigh only their recent turns, or a dialog would grow with the square of its length."""


class Opening(TypedDict):
    kind: Literal["opening"]
    model: str
    caption: str | None
    scene: StoredScene
    request: str | None  # a digest, to tell a retry from another request with the same key


class Turn(TypedDict):
    kind: Literal["turn", "receipt"]
    """A receipt is no turn. It only keeps the reply, such as a decline, for a retry with its key."""
    question: str
    key: str | None
    reply: Reply
    confidences: NotRequired[Sequence[float]]
    """A recogniser's, where it had doubts."""
    settles: NotRequired[Sequence[str]]
    """The utterances that it was a reply to, after the model had asked back."""
    leaves_open: NotRequired[Sequence[str]]
    """Those that the next utterance may settle."""


class SceneChange(TypedDict):
    kind: Literal["scene"]
    scene: StoredScene
    tracks: NotRequired[list[Any]]  # of the live scene only


class Undo(TypedDict):
    kind: Literal["undo"]


def encode(entry: Opening | Turn | SceneChange | Undo) -> bytes:
    return orjson.dumps(entry)


def kind_of(entry: bytes) -> str:
    """The kind comes first in every entry, so finding it costs no parsing."""
    return entry[:20].split(b'"')[3].decode()


def decode_opening(entry: bytes) -> Opening:
    opening: Opening = from_json(entry)  # unlike orjson it shares short texts, a fifth of a cached scene
    return opening


def decode_turn(entry: bytes) -> Turn:
    turn: Turn = orjson.loads(entry)
    return turn


def decode_scene(entry: bytes) -> SceneChange:
    change: SceneChange = orjson.loads(entry)
    return change


def reply_of(answer: Answer, turn: int) -> Reply:
    declined, attention = answer.declined, answer.history_attention
    reply: Reply = {
        "turn": None if declined else turn,
        "answer": None if declined else answer.answer,
        "confidence": answer.confidence,
        "alternatives": [{"answer": text, "confidence": chance} for text, chance in answer.alternatives],
        "objects": answer.objects,
        "history_attention": attention if turn <= WHOLE_ATTENTION_TURNS else attention[-RECENT_TURNS:],
        "unknown_words": answer.unknown_words,
        "declined": declined._asdict() if declined else None,
        "text": answer.text,
        "understood": answer.understood,
    }
    return reply | answer.pointing.fields() if answer.pointing else reply
