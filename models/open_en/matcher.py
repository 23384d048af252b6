"""Which of a scene's objects a word fits. It stands apart from the network, which never learns a label."""

import weakref
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from propcache import cached_property

from deixis.models.open_en.colours import name_colour
from deixis.models.open_en.glossary import NO as NO
from deixis.models.open_en.glossary import YES as YES
from deixis.models.open_en.glossary import Fact, Glossary, Inventory, Sense, glossary_of, keep
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.vocabulary import Vocabulary

NOT_ATTRIBUTES = frozenset({"id", "x", "y", "box", "position", "extent", "rgb", "score", "siglip"})
CERTAIN = 0.97
# A detector's scores: below the first an object is not there, and above the second it is.
ABSENT, PRESENT = 0.1, 0.5
BYTES, OBJECT_BYTES = 8 << 10, 400  # with its matches
QUICK_BYTES = 256 << 10  # a glossary of this size is made again within milliseconds
SMALL = 24  # objects and facts, of a match that scenes share
NOBODY = frozenset[int]()

Chances = list[tuple[float, str | None]]

_shared_set = lru_cache(1024)(
    frozenset[int]
)  # small scenes have the same few, and each takes up to 728 bytes


class Match(NamedTuple):
    facts: frozenset[Fact] = frozenset()
    """An object fits if it has one of these."""
    attributes: tuple[str, ...] = ()
    """Those that the word speaks of, even if no object fits."""
    sure: frozenset[int] = frozenset()
    doubtful: frozenset[int] = frozenset()
    """They fit or not, as their distribution falls."""
    loose: frozenset[int] = frozenset()
    """They may fit, and the scene cannot say: a person, for "man"."""
    akin: frozenset[int] = frozenset()
    """They do not fit, but people may call them so: a cylinder, for "round"."""
    unknown: frozenset[int] = frozenset()
    """Their attribute is null."""
    applies: frozenset[int] = frozenset()
    """The scene says something of them on this."""
    is_exact: bool = True
    is_part: bool = False
    """Of a label: "M6", of "M6 bolt"."""
    is_figurative: bool = False
    """Whether the word is no value in its own right, so that the loose ones are what it means: "gold"."""

    def widened(self) -> "Match":
        return self._replace(sure=self.sure | self.akin)


_shared_match = lru_cache(4096)(Match)  # which spares an idle dialog a tenth of its memory


class Matcher:
    def __init__(
        self,
        objects: Sequence[Mapping[str, Any]],
        noun: str | None,
        labels: list[str] | None,
        vocabulary: Vocabulary,
    ) -> None:
        self.noun, self.labels, self.vocabulary, self._objects = noun, labels, vocabulary, objects
        self.everything = _shared_set(range(len(objects)))
        self.presence: dict[int, float] = {}
        """The chance that each object is there, unless all surely are."""
        if min(scores := [entry.get("score", 1) for entry in objects], default=1) < PRESENT:
            shares = ((score - ABSENT) / (PRESENT - ABSENT) for score in scores)
            self.presence = {index: min(max(share, 0), 1) for index, share in enumerate(shares)}
        self.values: dict[str, dict[int, str | Chances | None]] = {}
        self.numbers: dict[str, dict[int, float]] = {}
        self._truths: tuple[str, ...] = ()
        for index, entry in enumerate(objects):
            for name, given in entry.items():
                if name not in NOT_ATTRIBUTES:
                    self._note(index, name, given)
            if "rgb" in entry and entry.get("color") is None:
                self._note(index, "color", name_colour(entry["rgb"]))
        self._matches: dict[tuple[str, bool], Match] = {}
        glossary = self._find_glossary()
        self._held = glossary if glossary.nbytes > QUICK_BYTES else None
        self.nbytes = BYTES + OBJECT_BYTES * len(objects) + (glossary.nbytes if self._held else 0)

    def _note(self, index: int, name: str, given: Any) -> None:
        value: str | Chances | None
        if given is None or isinstance(given, str):
            value = given
        elif isinstance(given, bool):
            value = YES if given else NO
            self._truths += () if name in self._truths else (name,)
        elif isinstance(given, dict):
            value = _chances(given)
        else:
            value = spell(given)
            self.numbers.setdefault(name, {})[index] = given
        self.values.setdefault(name, {})[index] = value

    @property
    def glossary(self) -> Glossary:
        """Held weakly unless it is large, so that idle dialogs take little memory."""
        return self._glossary() or self._find_glossary()

    def _find_glossary(self) -> Glossary:
        inventory = Inventory(
            self.noun,
            None if self.labels is None else tuple(self.labels),
            tuple([(name, _texts_in(column)) for name, column in self.values.items()]),
            self._truths,
            tuple(self.numbers),
            frozenset([entry["id"] for entry in self._objects]),
        )
        glossary = glossary_of(inventory, self.vocabulary)
        self._glossary = weakref.ref(glossary)
        return glossary

    @property
    def classes(self) -> dict[str, int]:
        return self.glossary.classes

    @cached_property
    def ids(self) -> dict[str, int]:
        """Spelt as words are, without spaces."""
        spelt = (self.vocabulary.phrase(entry["id"]).text for entry in self._objects)
        return {text.replace(" ", ""): index for index, text in enumerate(spelt)}

    def words(self) -> list[str]:
        return self.glossary.words()

    def attribute(self, text: str) -> str | None:
        return self.glossary.attribute(text)

    def likeliest(self, index: int, name: str | None) -> str | None:
        value = self.values.get(name or "", {}).get(index)
        return next((text for _, text in value if text), None) if isinstance(value, list) else value

    def is_a_flag(self, match: Match) -> bool:
        """Whether the scene has the word only on the objects of which it is true."""
        columns = (self.values.get(name, {}) for name in match.attributes)
        return all(column.get(index) == YES for column in columns for index in match.applies)

    def match(self, text: str, as_noun: bool) -> Match:
        known = self._matches.get((text, as_noun))
        return known or keep(self._matches, (text, as_noun), self._match(self.glossary.sense(text, as_noun)))

    def _match(self, sense: Sense) -> Match:
        columns = [self.values[name] for name in sense.attributes if name in self.values]
        if sense.rivals is not None:
            applies = frozenset.union(*self._holders(sense.rivals))
        elif sense.is_absent or self.noun in sense.attributes:
            applies = self.everything
        else:
            applies = _shared_set(tuple([index for column in columns for index in column]))
        if sense.is_absent and not columns:
            columns = [self.values.get(self.noun or "", {})]
        unknown = [index for column in columns for index, value in column.items() if value is None]
        unknown += self._holders(sense.unknown)[0] if sense.unknown else ()
        loose = akin = NOBODY
        if sense.loose:
            loose, _ = self._holders(sense.loose)
        elif sense.resembles:
            akin = frozenset.intersection(*(self.match(word, False).sure for word in sense.resembles))
            loose = akin if sense.is_figurative or not applies else NOBODY
        is_small = len(sense.facts) + len(self._objects) <= SMALL
        return (_shared_match if is_small else Match)(
            sense.facts,
            sense.attributes,
            *self._holders(sense.facts),
            loose,
            akin,
            _shared_set(tuple(unknown)),
            applies,
            sense.is_exact,
            is_part=sense.rivals is not None,
            is_figurative=sense.is_figurative and bool(akin),
        )

    def _holders(self, facts: frozenset[Fact]) -> tuple[frozenset[int], frozenset[int]]:
        """The objects that surely have one of these, and those that may."""
        sure, doubtful = [], []
        for name in {name for name, _ in facts}.intersection(self.values):
            for index, value in self.values[name].items():
                if not isinstance(value, list):
                    if (name, value) in facts:
                        sure.append(index)
                elif any((name, text) in facts for _, text in value):
                    doubtful.append(index)
        return _shared_set(tuple(sure)), _shared_set(tuple(doubtful))

    def scale(self, text: str) -> dict[int, float] | None:
        """For a word such as "cheap" or "price", a number for each object: more, the more it is so."""
        places = self.vocabulary.scale_of(text)
        for name, place in places:
            for key in self.glossary.keys_for(name):
                if measures := self._measures(key):
                    return {index: measure if place >= 0 else -measure for index, measure in measures.items()}
        named, is_reversed = self.attribute(text), places and places[0][1] < 0
        return (self._measures(named) or None) if named and not is_reversed else None

    def _measures(self, key: str) -> dict[int, float]:
        if key in self.numbers:
            return self.numbers[key]
        texts = {index: self.likeliest(index, key) for index in self.values.get(key, ())}
        ranks = {text: self._rank(text) for text in set(texts.values()) if text}
        return {index: rank for index, text in texts.items() if (rank := ranks.get(text or "")) is not None}

    def _rank(self, text: str) -> float | None:
        places = self.vocabulary.scale_of(self.vocabulary.phrase(text).text)
        return places[0][1] if places else number_in(text)


def _chances(given: Mapping[str, float]) -> str | Chances | None:
    """What a distribution leaves over is the chance of an unknown value."""
    named = sum(given.values())
    total = max(named, 1)
    chances: Chances = [(chance / total, text) for text, chance in given.items()]
    chances = sorted([*chances, (1 - named / total, None)], key=lambda pair: -pair[0])
    return chances[0][1] if chances[0][0] >= CERTAIN else [pair for pair in chances if pair[0] > 0.01]


def _texts_in(column: Mapping[int, str | Chances | None]) -> frozenset[str]:
    sure = [value for value in column.values() if isinstance(value, str)]
    possible = [text for value in column.values() if isinstance(value, list) for _, text in value if text]
    return frozenset(sure + possible)


def spell(number: float) -> str:
    return f"{number:.12g}"
