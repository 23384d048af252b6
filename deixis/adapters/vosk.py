"""Vosk: what `PartialResult()`, `Result()` and `FinalResult()` return, and what vosk-server sends."""

from collections.abc import Iterator

from deixis.adapters.base import Adapter, Message, Words
from deixis.schemas import Event

UNKNOWN = "[unk]"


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


class Vosk(Adapter):
    """A final result ends the utterance. The same one again, with no speech between, is a repeat."""

    _last_final: Final | None = None

    def _translate(self, message: object) -> Iterator[Event]:
        response = Response.read(message)
        final = response.alternatives[0] if response.alternatives else response
        if response.partial is not None:
            if response.partial:
                self._last_final = None
            yield from self._phrase(_heard(response.partial, response.partial_result), final=False)
        elif final.text is not None and final != self._last_final:
            if final.text:
                self._last_final = final
            yield from self._phrase(_heard(final.text, final.result), final=True)


def _heard(text: str, words: tuple[Word, ...]) -> Words:
    heard = [(word.word, word.conf) for word in words] or [(word, None) for word in text.split()]
    return [(word, confidence) for word, confidence in heard if word != UNKNOWN]
