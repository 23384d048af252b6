"""Running the network over lines. Streams repeat them: each camera frame rereads the words that stand."""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache

from deixis.models.open_en.reading import Line, Reading, Speller
from deixis.models.runtime import Graph

CACHED_WORDS = 20_000  # about 6 MB


class Pending(NamedTuple):
    lines: Sequence[Line]
    readings: list[Reading | None]
    """Of the lines that have been read before."""
    arrays: Any
    """For the others: the graph's inputs, and after it has run, its outputs."""


class LineReader:
    """Only `run` frees the GIL. Readings are shared, and so are never changed."""

    def __init__(self, speller: Speller, graph: Graph) -> None:
        self.speller, self.graph, self._lock = speller, graph, Lock()
        self._cache: LRUCache[Any, Reading] = LRUCache(CACHED_WORDS, lambda reading: 2 + len(reading.tags))

    def prepare(self, lines: Sequence[Line]) -> Pending:
        with self._lock:
            readings = [self._cache.get(_key(line)) for line in lines]
        new = [line for line, reading in zip(lines, readings, strict=True) if reading is None]
        return Pending(lines, readings, self.speller.encode(new) if new else None)

    def run(self, pending: Pending) -> Pending:
        return pending._replace(arrays=self.graph(pending.arrays)) if pending.arrays else pending

    def finish(self, pending: Pending) -> list[Reading]:
        lines, readings, outputs = pending
        new = [line for line, reading in zip(lines, readings, strict=True) if reading is None]
        read = self.speller.decode(new, outputs) if new else []
        with self._lock:
            self._cache.update(zip(map(_key, new), read, strict=True))
        remaining = iter(read)
        return [reading or next(remaining) for reading in readings]

    def __call__(self, lines: Sequence[Line]) -> list[Reading]:
        return self.finish(self.run(self.prepare(lines)))


def _key(line: Line) -> tuple[object, ...]:
    return line.is_caption, line.is_asked, *line.words, *line.classes
