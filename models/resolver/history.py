"""The words of one utterance, as a recogniser edits them, and the state saved after each."""

from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, Self, TypeVar

from deixis.models.errors import InputError
from deixis.models.text import normalise

State = TypeVar("State")

MEAN_LENGTH = 128
"""The most characters that the words of a full utterance may have on average."""


class Word(NamedTuple):
    text: str
    """Without case or punctuation: what the model reads."""
    confidence: float
    spoken: str
    """As the recogniser wrote it."""
    id: str | None
    """None for the words of a hypothesis."""

    @classmethod
    def heard(cls, spoken: str, confidence: float | None = None, id: str | None = None) -> Self:
        return cls(normalise(spoken), 1.0 if confidence is None else confidence, spoken, id)

    @property
    def characters(self) -> int:
        return max(len(self.text), len(self.spoken))


class History(Generic[State]):
    """An edit only drops the states that it makes stale. The caller then runs the model:

        while word := history.next_word:
            history.advance(step(history.state, word.text, word.confidence))

    A refused edit raises InputError and changes nothing.
    """

    __slots__ = ("_first", "_states", "characters", "committed", "max_words", "words")

    def __init__(self, initial: State, max_words: int = 1024) -> None:
        self.max_words = max_words
        self.words: list[Word] = []
        self.characters = 0  # in all the words
        self.committed = 0  # how many of the words are final
        self._first = 0
        self._states = [initial]  # _states[i] follows the first _first + i words

    def insert(self, id: str, spoken: str, confidence: float | None = None) -> None:
        word = Word.heard(spoken, confidence, id)
        place = self._find(id)
        if place is None:
            self._replace_from(len(self.words), [word])
        elif self.words[place].text != word.text:
            raise InputError("id_in_use", f"the id {id!r} stands for another word; revoke it or use a new id")

    def revoke(self, id: str) -> None:
        place = self._place_of(id)
        if place < self.committed:
            raise InputError("already_committed", f"the word {id!r} is committed and cannot be revoked")
        self.characters -= self.words.pop(place).characters
        self._rewind(place)

    def commit(self, id: str, confidence: float | None = None) -> None:
        place = self._place_of(id)
        if place < self.committed:
            return
        if confidence is not None and confidence != self.words[place].confidence:
            self.words[place] = self.words[place]._replace(confidence=confidence)
            self._rewind(place)
        self.committed = place + 1
        self._free_committed()

    def hypothesis(self, heard: Iterable[tuple[str, float | None]], final: bool = False) -> None:
        """Replace the uncommitted words by these (word, confidence), keeping the states of the same start."""
        pending = self.words[self.committed :]
        if any(word.id is not None for word in pending):
            raise InputError("words_pending", "commit or revoke the inserted words before a hypothesis")
        words = [word for entry in heard if (word := Word.heard(*entry)).text]
        self._replace_from(self.committed, words)
        same = self.committed
        for old, new in zip(pending, words, strict=False):
            if (old.text, old.confidence) != (new.text, new.confidence):
                break
            same += 1
        self._rewind(same)
        if final:
            self.committed = len(self.words)
            self._free_committed()

    @property
    def state(self) -> State:
        """The state before `next_word`, or after all the words when there is none."""
        return self._states[-1]

    @property
    def next_word(self) -> Word | None:
        """The first word that the model has yet to read."""
        return self.words[self._read] if self._read < len(self.words) else None

    @property
    def unread(self) -> list[Word]:
        return self.words[self._read :]

    def advance(self, state: State) -> None:
        """Save the state after `next_word`."""
        self._states.append(state)
        self._free_committed()

    @property
    def saved_states(self) -> int:
        return len(self._states)

    def copy(self) -> "History[State]":
        """A history to try edits on. The states themselves are shared."""
        twin: History[State] = object.__new__(History)
        twin.words, twin.committed, twin.max_words = self.words.copy(), self.committed, self.max_words
        twin._first, twin._states, twin.characters = self._first, self._states.copy(), self.characters
        return twin

    @property
    def _read(self) -> int:
        """How many words the model has read."""
        return self._first + len(self._states) - 1

    def _find(self, id: str) -> int | None:
        for place, word in enumerate(self.words):
            if word.id == id:
                return place
        return None

    def _place_of(self, id: str) -> int:
        place = self._find(id)
        if place is None:
            raise InputError("unknown_id", f"no word of this utterance has the id {id!r}")
        return place

    def _replace_from(self, place: int, words: list[Word]) -> None:
        characters = self.characters + _characters(words) - _characters(self.words[place:])
        if place + len(words) > self.max_words or characters > MEAN_LENGTH * self.max_words:
            limit = f"{self.max_words} words and {MEAN_LENGTH * self.max_words} characters"
            raise InputError("too_many_words", f"an utterance holds at most {limit}; send end")
        self.words[place:], self.characters = words, characters

    def _rewind(self, place: int) -> None:
        del self._states[place - self._first + 1 :]

    def _free_committed(self) -> None:
        if self.committed > self._first:
            spent = min(self.committed - self._first, len(self._states) - 1)
            del self._states[:spent]
            self._first += spent


def standing(words: Sequence[Word]) -> tuple[str, list[float]]:
    """What may have been said; and if any word is in doubt, a confidence for each piece between spaces."""
    text = " ".join(word.spoken for word in words if word.confidence > 0)
    if all(word.confidence in (0, 1) for word in words):
        return text, []
    return text, [word.confidence for word in words if word.confidence > 0 for _ in word.spoken.split()]


def _characters(words: list[Word]) -> int:
    return sum(word.characters for word in words)
