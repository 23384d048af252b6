"""Deepgram's live API: `Results` and `UtteranceEnd`, or Flux's `TurnInfo`."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from deixis.adapters.base import Adapter, Words
from deixis.adapters.message import Message
from deixis.schemas import Event


class Word(Message):
    word: str
    confidence: float | None = None
    start: float = -inf
    end: float = inf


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
    turn_index: int | None = None
    channel: list[int] | Channel | None = None  # other types of message give channel numbers here
    start: float = 0
    duration: float = 0
    is_final: bool = False
    speech_final: bool = False
    from_finalize: bool = False
    last_word_end: float = inf


class Deepgram(Adapter):
    """`is_final` closes a segment; `speech_final`, `from_finalize` or `UtteranceEnd` ends the utterance.

    So do `max_gap` seconds with no word: noise suppresses `speech_final`, and `UtteranceEnd` is off unless
    the session asks for it.
    """

    def __init__(self, *, auto_end: bool = True, confidences: bool = True, max_gap: float = 1.5) -> None:
        super().__init__(auto_end=auto_end, confidences=confidences)
        self._max_gap = max_gap
        self._last_spoken_from = 0.0  # when the latest final segment with words began
        self._last_word_end = inf  # of the latest final word, until a gap has followed it

    def _translate(self, message: object) -> Iterator[Event]:
        response = Response.read(message)
        if response.type == "Results" and isinstance(response.channel, Channel):
            yield from self._results(response, next(iter(response.channel.alternatives), Alternative()))
        elif response.type == "TurnInfo":
            yield from self._phrase(response.heard(), response.event == "EndOfTurn", response.turn_index)
        # One that names an earlier time, or -1, is about an utterance that has ended already.
        elif response.type == "UtteranceEnd" and response.last_word_end > self._last_spoken_from:
            yield from self._pause()

    def _results(self, response: Response, best: Alternative) -> Iterator[Event]:
        is_pause, until = response.speech_final or response.from_finalize, response.start + response.duration
        if not (response.is_final or is_pause):
            yield from self._silence(until=best.words[0].start if best.words else until)
            yield from self._segment(best.heard(), final=False)
            return
        for run in self._runs(best):
            if run.words:
                yield from self._silence(until=run.words[0].start)
                self._last_word_end = run.words[-1].end
            yield from self._segment(run.heard(), final=True)
        if best.transcript:
            self._last_spoken_from = response.start
        yield from self._pause() if is_pause else self._silence(until)

    def _runs(self, best: Alternative) -> Iterator[Alternative]:
        """A segment is cut by length, so it may hold the end of one utterance and the start of another."""
        first = 0
        for index, (word, following) in enumerate(pairwise(best.words), 1):
            if following.start - word.end >= self._max_gap:
                yield Alternative(words=best.words[first:index])
                first = index
        yield Alternative(transcript=best.transcript, words=best.words[first:])

    def _silence(self, until: float) -> Iterator[Event]:
        if until - self._last_word_end >= self._max_gap:
            self._last_word_end = inf
            yield from self._pause()
