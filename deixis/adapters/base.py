"""What all recognisers share: interim guesses at a segment, its final text, and the utterance's end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from time import monotonic

from deixis.schemas import MAX_WORD_LENGTH, End, Event, HeardWord, Hypothesis

Words = Iterable[tuple[str, float | None]]

MAX_LAG = 3.0
"""Seconds by which a recogniser's first words may follow the speech."""


@dataclass
class LatePhrase:
    """The phrase that follows a release of the button closely. It may belong to either press.

    So it is never committed: `end()` takes it as the utterance, and another phrase or time replaces it.
    """

    deadline: float
    is_owed: bool
    """Whether the last press has had no word yet."""
    words: list[HeardWord] = field(default_factory=list)
    is_complete: bool = False

    def hear(self, words: list[HeardWord], final: bool) -> list[HeardWord]:
        """The whole phrase so far."""
        if not words:
            return self.words
        was_owed, self.is_owed, self.deadline = self.is_owed, False, monotonic() + MAX_LAG
        if not final:
            return self.words + words
        if not was_owed:  # or it came with no interim, which the next command would have had
            self.words = self.words + words
        return self.words


class Adapter(ABC):
    """Follows one recognition session of one audio channel.

    With `auto_end=False` only `end()` finishes an utterance, as for push-to-talk.
    With `confidences=False` every word counts in full.
    """

    def __init__(self, *, auto_end: bool = True, confidences: bool = True) -> None:
        self._auto_end, self._confidences = auto_end, confidences
        self._interim: list[HeardWord] = []
        self._uncommitted: list[HeardWord] = []  # as the server has them
        self._has_final_words = False
        self._is_paused = True
        self._segment_id: object = None
        self._segment_is_spent = False
        self._late: LatePhrase | None = None

    def events(self, message: object) -> list[Event]:
        """The events to send, one by one, for a recogniser's message. Often there are none."""
        return [*self._drop_overdue(), *self._translate(message)]

    def end(self) -> list[Event]:
        """Finish the utterance now. What the recogniser still says of it stays out of the next."""
        events = list(self._drop_overdue())
        heard = bool(self._uncommitted) or self._has_final_words
        may_lag = not self._auto_end and not (heard and self._is_paused)
        self._late = LatePhrase(monotonic() + MAX_LAG, is_owed=not heard) if may_lag else None
        self._segment_is_spent |= bool(self._interim)
        self._interim, self._uncommitted, self._has_final_words = [], [], False
        return [*events, End()] if heard else events

    @abstractmethod
    def _translate(self, message: object) -> Iterator[Event]: ...

    def _segment(self, heard: Words, final: bool) -> Iterator[Event]:
        """The open segment is now `heard`; `final` closes it."""
        words = [
            HeardWord(word=word[:MAX_WORD_LENGTH], confidence=self._probability(confidence))
            for text, confidence in heard
            for word in text.split()
        ]
        if self._segment_is_spent:
            self._segment_is_spent = not final
            return
        self._interim = [] if final else words
        self._is_paused &= not words
        if self._late and self._late.is_complete and words:
            self._late = None
        if self._late:
            yield from self._guess(self._late.hear(words, final))
        elif final and (words or self._uncommitted):
            self._uncommitted = []
            self._has_final_words |= bool(words)
            yield Hypothesis(words=words, final=True)
        else:
            yield from self._guess(words)

    def _pause(self) -> Iterator[Event]:
        """The speaker stopped after the last final segment. Any interim words open the next utterance."""
        self._is_paused = not self._interim
        if self._late and not self._late.is_owed:
            self._late.is_complete = True
        if self._auto_end and self._has_final_words:
            self._has_final_words = False
            yield from self._guess([])
            yield End()
            yield from self._guess(self._interim)

    def _phrase(self, heard: Words, final: bool, id: object = None) -> Iterator[Event]:
        """For a recogniser that closes a segment only when the speaker pauses, and may give it an `id`."""
        if id != self._segment_id and self._segment_is_spent:
            self._abandon_segment()
        self._segment_id = id
        yield from self._segment(heard, final)
        if final:
            yield from self._pause()

    def _abandon_segment(self) -> None:
        """The recogniser has moved on from the segment that `end()` cut short, and will send no final."""
        self._segment_is_spent, self._late = False, None

    def _guess(self, words: list[HeardWord]) -> Iterator[Event]:
        if words != self._uncommitted:
            self._uncommitted = words
            yield Hypothesis(words=words)

    def _drop_overdue(self) -> Iterator[Event]:
        if self._late and not self._interim and monotonic() > self._late.deadline:
            self._late = None
            yield from self._guess([])

    def _probability(self, confidence: float | None) -> float | None:
        # Rounding can carry a posterior just past 1.
        return min(confidence, 1.0) if self._confidences and confidence is not None else None
