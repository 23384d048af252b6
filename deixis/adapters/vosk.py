"""Vosk: what `PartialResult()`, `Result()` and `FinalResult()` return, and what vosk-server sends."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from deixis.adapters.base import Adapter, Words
from deixis.adapters.message import Message
from deixis.schemas import Event

UNKNOWN = "[unk]"
REVISED = 0.8  # how alike the letters of a partial stay when Vosk revises it


class Word(Message):
    word: str
    conf: float | None = None
    start: float | None = None  # tells a command said twice from a final sent twice


class Final(Message):
    """An alternative's `confidence` is a raw score in the hundreds, so it is left unread."""

    text: str | None = None
    result: tuple[Word, ...] = ()


class Response(Final):
    partial: str | None = None
    partial_result: tuple[Word, ...] = ()
    alternatives: tuple[Final, ...] = ()

    @property
    def final(self) -> Final:
        return self.alternatives[0] if self.alternatives else self


class Vosk(Adapter):
    """A final result ends the utterance. The same one again, with no message between, is a repeat."""

    _previous = Response()

    def end(self) -> list[Event]:
        events = super().end()
        if self._previous.final.text == "":  # `FinalResult()` came first, so nothing more will
            self._late = None
        if self._previous.partial is None:
            self._previous = Response()
        return events

    def _translate(self, message: object) -> Iterator[Event]:
        response = Response.read(message)
        previous, self._previous = self._previous, response
        if response.partial is not None:
            if self._segment_is_spent and not _continues(previous.partial or "", response.partial):
                self._abandon_segment()
            yield from self._phrase(_heard(response.partial, response.partial_result), final=False)
        elif (final := response.final).text is not None and response != previous:
            yield from self._phrase(_heard(final.text, final.result), final=True)


def _continues(earlier: str, partial: str) -> bool:
    """`Reset()` sends no final: it shows only in a partial that starts afresh."""
    return SequenceMatcher(None, earlier, partial[: len(earlier)], autojunk=False).ratio() >= REVISED


def _heard(text: str, words: tuple[Word, ...]) -> Words:
    heard = [(word.word, word.conf) for word in words] or [(word, None) for word in text.split()]
    return [(word, confidence) for word, confidence in heard if word != UNKNOWN]
