"""Running the network over lines. It sees no labels, so "where is the cup" is read once for all things."""

from collections.abc import Sequence
from threading import Lock
from typing import Any, NamedTuple

from cachetools import LRUCache

from deixis.models.open_en.reading import Form, Line, Reading, Speller
from deixis.models.runtime import Graph

CACHED_WORDS = 20_000  # about 4 MB
GROUP = 16  # lines of like length that run together, since padding costs as words do


class Pending(NamedTuple):
    lines: Sequence[Line]
    forms: list[Form]
    known: dict[Form, Reading]
    groups: list[dict[Form, Line]]
    """The forms that are new."""
    arrays: list[Any]
    """For each group: the graph's inputs, and after it has run, its outputs."""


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
        by_length = sorted(new.items(), key=lambda pair: len(pair[0].tokens))
        groups = [dict(by_length[start : start + GROUP]) for start in range(0, len(new), GROUP)]
        return Pending(
            lines, forms, known, groups, [self.speller.encode([*each.values()]) for each in groups]
        )

    def run(self, pending: Pending) -> Pending:
        return pending._replace(arrays=list(map(self.graph, pending.arrays)))

    def finish(self, pending: Pending) -> list[Reading]:
        lines, forms, known, groups, arrays = pending
        for group, outputs in zip(groups, arrays, strict=True):
            read = dict(zip(group, self.speller.decode([*group.values()], outputs), strict=True))
            with self._lock:
                self._cache.update(read)
            known = known | read
        return [known[form].of(line.words) for form, line in zip(forms, lines, strict=True)]

    def __call__(self, lines: Sequence[Line]) -> list[Reading]:
        return self.finish(self.run(self.prepare(lines)))
