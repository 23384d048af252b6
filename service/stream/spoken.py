"""Spoken dialog: the words of an utterance, taken as a turn."""

from collections.abc import Sequence
from typing import Any

from deixis.models.errors import InputError
from deixis.models.resolver.history import Word, standing
from deixis.schemas import End
from deixis.service.dialogs.dialog import Dialog
from deixis.service.dialogs.entries import Reply
from deixis.service.threads import run_by_size

NO_ANSWER: dict[str, Any] = {
    "answer": None,
    "confidence": None,
    "answer_objects": [],
    "declined": None,
    "turn": None,
    "text": None,
}


async def answer_aloud(
    dialog: Dialog, words: Sequence[Word], end: End | None, is_streamed: bool = False
) -> tuple[Dialog, dict[str, Any], Reply]:
    """The fields that an attached stream's reply gains, and the whole turn. Only `end` stores it."""
    question, confidences = standing(words)
    try:
        await run_by_size(len(question), dialog.engine.model.read, question)
    except InputError as error:
        # Not an error frame, which would leave a speaker who has rambled on unable to end.
        declined = None if error.code == "empty_question" else {"code": error.code, "message": error.message}
        return dialog, NO_ANSWER | {"declined": declined}, {}
    heard = confidences if is_streamed else None
    if end is None:
        reply = await dialog.answer(question, heard)
    else:
        dialog, reply = await dialog.ask(question, end.idempotency_key, heard)
    answer = {
        "answer": reply["answer"],
        "confidence": reply["confidence"],
        "answer_objects": reply["objects"],
        "declined": reply["declined"],
        "turn": reply["turn"] if end else None,
        "text": reply.get("text"),
    }
    return dialog, answer, reply
