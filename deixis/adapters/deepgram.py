"""Deepgram's live API: `Results` and `UtteranceEnd`, or Flux's `TurnInfo`."""

from collections.abc import Iterator

from deixis.adapters.base import Adapter, Message, Words
from deixis.schemas import Event


class Word(Message):
    word: str
    confidence: float | None = None


class Alternative(Message):
    transcript: str = ""
    words: tuple[Word, ...] = ()

    def heard(self) -> Words:
        return [(word.word, word.confidence) for word in self.words] or [(self.transcript, None)]


class Channel(Message):
    alternatives: tuple[Alternative, ...] = ()


class Response(Alternative):
    """A `TurnInfo` holds its words itself."""

    type: str = "Results"
    event: str | None = None
    channel: list[int] | Channel | None = None  # other types of message give channel numbers here
    start: float = 0
    is_final: bool | None = None
    speech_final: bool | None = None
    from_finalize: bool | None = None
    last_word_end: float = float("inf")


class Deepgram(Adapter):
    """`is_final` closes a segment; `speech_final`, `from_finalize` or `UtteranceEnd` ends the utterance."""

    _last_spoken_from = 0.0  # when the latest final segment with words began

    def _translate(self, message: object) -> Iterator[Event]:
        response = Response.read(message)
        if response.type == "Results" and isinstance(response.channel, Channel):
            best = next(iter(response.channel.alternatives), Alternative())
            is_pause = bool(response.speech_final or response.from_finalize)
            yield from self._segment(best.heard(), final=response.is_final or is_pause)
            if response.is_final and best.transcript:
                self._last_spoken_from = response.start
            if is_pause:
                yield from self._pause()
        elif response.type == "TurnInfo":
            yield from self._phrase(response.heard(), final=response.event == "EndOfTurn")
        # One that names an earlier time, or -1, is about an utterance that has ended already.
        elif response.type == "UtteranceEnd" and response.last_word_end > self._last_spoken_from:
            yield from self._pause()
