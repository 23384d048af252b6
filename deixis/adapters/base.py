"""What all recognisers share: interim guesses at a segment, its final text, and the utterance's end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Self

from pydantic import AliasChoices, AliasGenerator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel, to_pascal

from deixis.schemas import MAX_WORD_LENGTH, End, Event, HeardWord, Hypothesis

Words = Iterable[tuple[str, float | None]]


class Message(BaseModel):
    """The fields that an adapter needs, from JSON text, a dict or an SDK's object, in any of their cases."""

    model_config = ConfigDict(
        from_attributes=True,
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(name, to_camel(name), to_pascal(name))
        ),
    )

    @classmethod
    def read(cls, message: object) -> Self:
        if isinstance(message, str | bytes):
            return cls.model_validate_json(message)
        return cls.model_validate(message)


class Adapter(ABC):
    """Follows one recognition session of one audio channel.

    With `auto_end=False` only `end()` finishes an utterance, as for push-to-talk.
    With `confidences=False` every word counts in full.
    """

    def __init__(self, *, auto_end: bool = True, confidences: bool = True) -> None:
        self._auto_end, self._confidences = auto_end, confidences
        self._interim: list[HeardWord] = []
        self._has_final_words = False
        self._segment_is_spent = False

    def events(self, message: object) -> list[Event]:
        """The events to send, one by one, for a recogniser's message. Often there are none."""
        return list(self._translate(message))

    def end(self) -> list[Event]:
        """Finish the utterance now. What the recogniser still says of the open segment is dropped."""
        heard = bool(self._interim) or self._has_final_words
        self._segment_is_spent |= bool(self._interim)
        self._interim, self._has_final_words = [], False
        return [End()] if heard else []

    @abstractmethod
    def _translate(self, message: object) -> Iterator[Event]: ...

    def _segment(self, heard: Words, final: bool) -> Iterator[Event]:
        """The open segment is now `heard`; `final` closes it."""
        if self._segment_is_spent:
            self._segment_is_spent = not final
            return
        words = [
            HeardWord(word=word[:MAX_WORD_LENGTH], confidence=self._probability(confidence))
            for text, confidence in heard
            for word in text.split()
        ]
        is_news = words != self._interim or (final and bool(words))
        self._interim = [] if final else words
        self._has_final_words |= final and bool(words)
        if is_news:
            yield Hypothesis(words=words, final=final)

    def _pause(self) -> Iterator[Event]:
        """The speaker stopped after the last final segment. Any interim words open the next utterance."""
        if self._auto_end and self._has_final_words:
            self._has_final_words = False
            if self._interim:
                yield Hypothesis(words=[])
            yield End()
            if self._interim:
                yield Hypothesis(words=self._interim)

    def _phrase(self, heard: Words, final: bool) -> Iterator[Event]:
        """For a recogniser that closes a segment only when the speaker pauses."""
        yield from self._segment(heard, final)
        if final:
            yield from self._pause()

    def _probability(self, confidence: float | None) -> float | None:
        # Rounding can carry a posterior just past 1.
        return min(confidence, 1.0) if self._confidences and confidence is not None else None
