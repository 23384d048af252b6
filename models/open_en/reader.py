"""Running the network over lines. It sees no labels, so "where is the cup" is read once for all things."""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache

from deixis.models.open_en.reading import Form, Line, Reading, Speller
from deixis.models.runtime import Graph

CACHED_WORDS = 30_000  # about 6 MB


class Pending(NamedTuple):
    lines: Sequence[Line]
    forms: list[Form]
    known: dict[Form, Reading]
    new: dict[Form, Line]
    arrays: Any
    """For the new forms: the graph's inputs, and after it has run, its outputs."""


class LineReader:
    """Only `run` frees the GIL. Readings are shared, and so are never changed."""

    def __init__(self, speller: Speller, graph: Graph) -> None:
        self.speller, self.graph, self._lock = speller, graph, Lock()
        self._cache: LRUCache[Form, Reading] = LRUCache(CACHED_WORDS, lambda reading: 2 + len(reading.tags))

    def prepare(self, lines: Sequence[Line]) -> Pending:
        forms = list(map(self.speller.form, lines))
        with self._lock:
            known = {form: self._cache[form] for form in forms if form in self._cache}
        new = {form: line for form, line in zip(forms, lines, strict=True) if form not in known}
        return Pending(lines, forms, known, new, self.speller.encode([*new.values()]) if new else None)

    def run(self, pending: Pending) -> Pending:
        return pending._replace(arrays=self.graph(pending.arrays)) if pending.new else pending

    def finish(self, pending: Pending) -> list[Reading]:
        lines, forms, known, new, outputs = pending
        if new:
            read = dict(zip(new, self.speller.decode([*new.values()], outputs), strict=True))
            with self._lock:
                self._cache.update(read)
            known = known | read
        return [known[form].of(line.words) for form, line in zip(forms, lines, strict=True)]

    def __call__(self, lines: Sequence[Line]) -> list[Reading]:
        return self.finish(self.run(self.prepare(lines)))
