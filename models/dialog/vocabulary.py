"""From words to indices, forgiving typos."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from deixis.models.text import normalise, split_tokens

PADDING, UNKNOWN, QUESTION, CAPTION = range(4)
FIRST_WORD = 4


def split_sentence(text: str) -> list[str]:
    return split_tokens(normalise(text))


def nearest_spelling(word: str, known: Sequence[str], slips: int) -> str | None:
    """Swapped letters are the likeliest slip, and then a dropped one: "gren" is green, not grey."""
    matches = process.extract(word, known, scorer=OSA.distance, score_cutoff=slips)
    best = min(
        matches,
        key=lambda match: (match[1], sorted(word) != sorted(match[0]), -fuzz.ratio(word, match[0])),
        default=None,
    )
    return best[0] if best else None


class Vocabulary:
    def __init__(self, words: Sequence[str], not_typos: Iterable[str] = ()) -> None:
        """`words` has the commonest first. `not_typos` are real words one slip away from them: wall, ball."""
        self.words = list(words)
        self.not_typos = frozenset(not_typos)
        self._indices = {word: index for index, word in enumerate(self.words, FIRST_WORD)}
        self._guess = lru_cache(maxsize=20_000)(self._guess_index)

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def encode(self, words: Iterable[str], caption: bool = False) -> list[int]:
        """A mark that tells captions from questions, then an index per word."""
        indices = self._indices
        return [CAPTION if caption else QUESTION, *(indices.get(w) or self._guess(w[:40]) for w in words)]

    def intended(self, word: str) -> str | None:
        """The known word that `word` would be a typo of."""
        if len(word) < 3 or not word.isalpha() or word in self.not_typos:
            return None
        return nearest_spelling(word, self.words, 2 if len(word) >= 6 else 1)

    def _guess_index(self, word: str) -> int:
        intended = self.intended(word)
        return self._indices[intended] if intended else UNKNOWN

    def dump(self) -> bytes:
        return json.dumps({"words": self.words, "not_typos": sorted(self.not_typos)}).encode()

    @classmethod
    def load(cls, content: bytes) -> Self:
        return cls(**json.loads(content))
