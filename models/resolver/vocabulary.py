"""Words as the network sees them: the word itself and its character n-grams."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

VOCABULARY = "vocabulary.json"
PIECES = 20  # per word
PADDING, UNKNOWN = 0, 1


class Vocabulary:
    """A word never seen still has the n-grams of its stem, so inflections and typos keep their meaning."""

    def __init__(self, words: Sequence[str], ngrams: Sequence[str]) -> None:
        self.words = {word: row for row, word in enumerate(words, UNKNOWN + 1)}
        self.ngrams = {ngram: row for row, ngram in enumerate(ngrams, UNKNOWN + 1 + len(words))}
        self._encode_short = lru_cache(maxsize=20_000)(self._encode)

    def __len__(self) -> int:
        return UNKNOWN + 1 + len(self.words) + len(self.ngrams)

    @classmethod
    def of(cls, words: Iterable[str], with_ngrams: bool = True) -> Self:
        known = sorted(set(words))
        return cls(known, sorted({ngram for word in known if with_ngrams for ngram in _ngrams(word)}))

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        return cls(**json.loads(content))

    def to_json(self) -> bytes:
        return json.dumps({"words": [*self.words], "ngrams": [*self.ngrams]}, ensure_ascii=False).encode()

    def encode(self, word: str) -> NDArray[np.int64]:
        """Rows of the embedding table, [1, PIECES]. The first is the whole word's."""
        # Only short words are cached, which bounds the cache in bytes.
        return self._encode_short(word) if len(word) <= 2 * PIECES else self._encode(word)

    def _encode(self, word: str) -> NDArray[np.int64]:
        rows = [self.words.get(word, UNKNOWN), *filter(None, map(self.ngrams.get, _ngrams(word)))]
        return np.array([(rows + [PADDING] * PIECES)[:PIECES]], np.int64)


def _ngrams(word: str) -> list[str]:
    marked = f"<{word[: 2 * PIECES]}>"
    return [
        marked[at : at + size] for at in range(len(marked)) for size in (3, 4) if at + size <= len(marked)
    ]
