"""Spoken dialog: the words of an utterance, taken as a turn."""

from collections.abc import Sequence
from typing import Any

from deixis.models.errors import InputError
from deixis.models.resolver.history import Word, standing
from deixis.schemas import End
from deixis.service.dialogs.dialog import Dialog
from deixis.service.dialogs.entries import Reply


async def answer_aloud(
    dialog: Dialog, words: Sequence[Word], end: End | None, is_streamed: bool = False
) -> tuple[Dialog, dict[str, Any], Reply]:
    """The fields that an attached stream's reply gains, and the whole turn. Only `end` stores it."""
    question, confidences = standing(words)
    heard = confidences if is_streamed else None
    turn: Reply = {}
    try:
        if question and end:
            dialog, turn = await dialog.ask(question, end.idempotency_key, heard)
        elif question:
            turn = await dialog.answer(question, heard)
    except InputError as error:
        if error.code == "too_many_words":  # an error frame would leave a rambling speaker unable to end
            turn = {"declined": {"code": error.code, "message": error.message}}
        elif error.code != "empty_question":
            raise
    answer = {
        "answer": turn.get("answer"),
        "confidence": turn.get("confidence"),
        "answer_objects": turn.get("objects", []),
        "declined": turn.get("declined"),
        "turn": turn.get("turn") if end else None,
        "text": turn.get("text"),
    }
    return dialog, answer, turn
