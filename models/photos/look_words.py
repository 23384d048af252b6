"""Words in the space of objects' embeddings. They are a table, so no text network runs in serving."""

import io
from functools import cache
from typing import NamedTuple

import numpy as np

from deixis.models.boxes import Floats
from deixis.models.bundle import Bundle

SHIPPED, LOOK_WORDS = "photos", "look-words.npz"
WIDTH = 128


class LookWords(NamedTuple):
    vectors: dict[str, Floats]
    axes: Floats
    """[SigLIP's width, WIDTH]"""

    def dump(self) -> bytes:
        table, axes = np.array(list(self.vectors.values()), np.float16), self.axes.astype(np.float16)
        np.savez_compressed(file := io.BytesIO(), words=list(self.vectors), table=table, axes=axes)
        return file.getvalue()

    @classmethod
    def load(cls, bundle: Bundle) -> "LookWords":
        arrays = np.load(io.BytesIO(bundle.read(LOOK_WORDS)))
        table, axes = (arrays[name].astype(np.float32) for name in ("table", "axes"))
        return cls(dict(zip(arrays["words"].tolist(), table, strict=True)), axes)


@cache
def shipped_look_words() -> LookWords:
    return LookWords.load(Bundle.open(SHIPPED))
