"""Static word vectors, for labels that no dictionary ties to a word: "pan" for a skillet."""

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
CACHED_PHRASES, CACHED_SCENES = 4096, 64


class WordVectors:
    def __init__(self, words: Sequence[str], table: NDArray[np.int8]) -> None:
        self._rows, self._table = {word: row for row, word in enumerate(words)}, table
        self.width: int = table.shape[1]
        self.of = lru_cache(CACHED_PHRASES)(self._of)
        self.stack = lru_cache(CACHED_SCENES)(self._stack)

    def _of(self, phrase: str) -> Floats:
        """Of length 1, or 0 if no word is known. The last word says most."""
        rows = [self._rows[word] for word in phrase.split() if word in self._rows]
        total = self._table[rows].sum(0, np.float32) + 0.5 * self._table[rows[-1:]].sum(0, np.float32)
        vector: Floats = total / max(float(np.linalg.norm(total)), 1)
        return vector

    def _stack(self, phrases: tuple[str, ...]) -> Floats:
        """[len(phrases), width]."""
        return np.array(list(map(self.of, phrases)), np.float32).reshape(-1, self.width)

    def dump(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), words=" ".join(self._rows).encode(), table=self._table)
        return file.getvalue()

    @classmethod
    def load(cls, content: bytes) -> Self:
        arrays = np.load(io.BytesIO(content))
        return cls(arrays["words"].item().decode().split(), arrays["table"])
