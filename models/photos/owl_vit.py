"""OWL-ViT, which looks for whatever the user's words name."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from deixis.models.boxes import Floats, corners
from deixis.models.photos.detector import Proposals
from deixis.models.runtime import Graph

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SIDE, MAX_TOKENS, KEPT_QUERIES = 768, 16, 4096
PROMPT = "a photo of a {}"
START, END = 49_406, 49_407
WORD = r"'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"  # as CLIP splits text


class OwlVit:
    def __init__(
        self, images: Graph, texts: Graph, tokenizer: "Tokenizer", calibration: Sequence[float] | None
    ) -> None:
        self.images, self.texts, self.tokenizer, self.calibration = images, texts, tokenizer, calibration
        self._query = lru_cache(KEPT_QUERIES)(self._embed)

    def detect(self, images: Sequence[Image.Image], labels: Sequence[str]) -> list[Proposals]:
        pixels = np.array([image.resize((SIDE, SIDE), Image.Resampling.BICUBIC) for image in images])
        chances, boxes = self.images({"pixels": pixels, "queries": np.stack(list(map(self._query, labels)))})
        return list(map(Proposals, corners(boxes), chances))

    def _embed(self, label: str) -> Floats:
        tokens = self.tokenizer.encode(PROMPT.format(label.replace("_", " "))).ids[: MAX_TOKENS - 2]
        query: Floats = self.texts({"tokens": np.array([[START, *tokens, END]])})[0][0]
        return query


def clip_tokenizer(vocabulary: Path, merges: Path) -> "Tokenizer":
    from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers  # 3 MB that few servers need

    tokenizer = Tokenizer(models.BPE.from_file(str(vocabulary), str(merges), end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(WORD), "removed", invert=True)
    letters = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, letters])
    return tokenizer
