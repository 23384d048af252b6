"""Spoken dialog: the words of an utterance, taken as a question."""

from collections.abc import Sequence
from typing import Any

from deixis.models.errors import InputError
from deixis.models.resolver.history import Word
from deixis.schemas import End
from deixis.service.dialogs.dialog import Dialog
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
    dialog: Dialog, words: Sequence[Word], end: End | None
) -> tuple[Dialog, dict[str, Any]]:
    """The fields that an attached stream's reply gains. Only `end` adds a turn to the dialog."""
    question = " ".join(word.spoken for word in words if word.confidence > 0)
    try:
        await run_by_size(len(question), dialog.engine.model.read, question)
    except InputError as error:
        # Not an error frame, which would leave a speaker who has rambled on unable to end.
        declined = None if error.code == "empty_question" else {"code": error.code, "message": error.message}
        return dialog, NO_ANSWER | {"declined": declined}
    if end is None:
        reply = await dialog.answer(question)
    else:
        dialog, reply = await dialog.ask(question, end.idempotency_key)
    return dialog, {
        "answer": reply["answer"],
        "confidence": reply["confidence"],
        "answer_objects": reply["objects"],
        "declined": reply["declined"],
        "turn": reply["turn"] if end else None,
        "text": reply.get("text"),
    }
