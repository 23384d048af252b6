"""Which word tends to follow which, when people speak of a scene. A word of content stands for its class."""

import gzip
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import orjson

WORD_PAIRS = Path(__file__).with_name("word-pairs.json.gz")
START, LABEL, VALUE = "<start>", "<label>", "<value>"
THING, ADJECTIVE, OTHER = "<thing>", "<adjective>", "<other>"  # words that the scene does not have
LEAST_COUNT = 3  # of a pair that is kept
UNFORESEEN = 0.1  # the share of pairs that go by the second word alone


class WordPairs:
    def __init__(self, counts: dict[str, dict[str, int]]) -> None:
        self.counts = counts
        totals = sum(map(Counter, counts.values()), Counter[str]())
        self.words = {word: count / totals.total() for word, count in totals.most_common()}
        """The commonest first."""
        self._alone = {word: math.log(UNFORESEEN * share) for word, share in self.words.items()}
        self._pairs = {
            first: {
                word: math.log((1 - UNFORESEEN) * count / total + UNFORESEEN * self.words[word])
                for word, count in row.items()
            }
            for first, row in counts.items()
            for total in [sum(row.values())]
        }

    def log_chance(self, first: str, second: str) -> float:
        return self._pairs.get(first, self._alone).get(second) or self._alone[second]


@cache
def word_pairs() -> WordPairs:
    return WordPairs(orjson.loads(gzip.decompress(WORD_PAIRS.read_bytes())))


def write_word_pairs(sentences: Iterable[Sequence[str]], path: Path) -> None:
    counts: dict[str, dict[str, int]] = {}
    pairs = Counter(pair for words in sentences for pair in pairwise([START, *words]))
    for (first, second), count in sorted(pairs.items()):
        if count >= LEAST_COUNT:
            counts.setdefault(first, {})[second] = count
    path.write_bytes(gzip.compress(orjson.dumps(counts), mtime=0))
