"""Which of a scene's objects a word fits. It stands apart from the network, which never learns a label.

Labels compete: "the cup" is a mug only while no cup stands beside it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from deixis.models.open_en.colours import name_colour
from deixis.models.open_en.lexicon import WordClass, number_in
from deixis.models.open_en.vocabulary import Phrase, Vocabulary
from deixis.models.scene_keys import key_name

NOT_ATTRIBUTES = frozenset({"id", "x", "y", "box", "position", "extent", "rgb", "score"})
CERTAIN = 0.97
# A detector's scores: below the first an object is not there, and above the second it is.
ABSENT, PRESENT = 0.1, 0.5
MAX_MATCHES = 64  # kept for each scene
YES, NO = "yes", "no"

Fact = tuple[str, str]
"""An attribute and a value."""
Chances = list[tuple[float, str | None]]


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


class Matcher:
    def __init__(
        self,
        objects: Sequence[Mapping[str, Any]],
        noun: str | None,
        labels: list[str] | None,
        vocabulary: Vocabulary,
    ) -> None:
        self.noun, self.labels, self.vocabulary = noun, labels, vocabulary
        self.everything = frozenset(range(len(objects)))
        scores = [(entry.get("score", 1) - ABSENT) / (PRESENT - ABSENT) for entry in objects]
        self.presence = (
            {index: min(max(score, 0), 1) for index, score in enumerate(scores)}
            if min(scores, default=1) < 1
            else {}
        )
        """The chance that each object is there, unless all surely are."""
        self.values: dict[str, dict[int, str | Chances | None]] = {}
        self.numbers: dict[str, dict[int, float]] = {}
        self._truths: set[str] = set()
        self._holders: dict[Fact, list[int]] = {(str(noun), label): [] for label in labels or ()}
        for index, entry in enumerate(objects):
            for name, given in entry.items():
                if name not in NOT_ATTRIBUTES:
                    self._note(index, name, given)
            if "rgb" in entry and entry.get("color") is None:
                self._note(index, "color", name_colour(entry["rgb"]))
        self._phrases = {
            fact: vocabulary.phrase(fact[1]) for fact in self._holders if fact[0] not in self._truths
        }
        self._keys = {
            name: vocabulary.phrase(key_name(name).removeprefix("is ").removeprefix("has "))
            for name in self.values
        }
        self._phrases |= {(name, YES): self._keys[name] for name in self._truths}
        self.ids = {
            vocabulary.phrase(entry["id"]).text.replace(" ", ""): index for index, entry in enumerate(objects)
        }
        self.classes: dict[str, int] = {}
        """What the scene adds to the classes of each lemma."""
        self._mark(WordClass.KEY, (word for key in self._keys.values() for word in (key.lemma, *key.parts)))
        for (name, _), phrase in self._phrases.items():
            is_label = name == noun
            self._mark(
                WordClass.LABEL if is_label else WordClass.VALUE,
                (phrase.lemma, *(phrase.parts if is_label else ())),
            )
            self._mark(WordClass.THING, (phrase.lemma, phrase.head) if is_label else ())  # a remote, a watch
        # The ids "bowl" and "blue-cube" are still descriptions.
        ids = (vocabulary.phrase(entry["id"]) for entry in objects)
        names = [id for id in ids if id.is_code or not self.classes.keys() >= {*(id.parts or [id.lemma])}]
        self._mark(WordClass.ID, {id.text.replace(" ", "") for id in names} - self.classes.keys())
        self._labels = {fact: phrase for fact, phrase in self._phrases.items() if fact[0] == noun}
        self._others = {fact: phrase for fact, phrase in self._phrases.items() if fact[0] != noun}
        self._matches: dict[tuple[str, bool], Match] = {}
        self._named: dict[str, str | None] = {}

    def _note(self, index: int, name: str, given: Any) -> None:
        value: str | Chances | None = given
        if isinstance(given, bool):
            self._truths.add(name)
            value = YES if given else NO
        elif isinstance(given, int | float):
            self.numbers.setdefault(name, {})[index] = given
            value = spell(given)
        elif isinstance(given, dict):
            total = max(sum(given.values()), 1)
            chances: Chances = [(chance / total, text) for text, chance in given.items() if chance > 0]
            chances = sorted([*chances, (1 - sum(given.values()) / total, None)], key=lambda pair: -pair[0])
            value = (
                chances[0][1] if chances[0][0] >= CERTAIN else [pair for pair in chances if pair[0] > 0.01]
            )
        self.values.setdefault(name, {})[index] = value
        for text in [text for _, text in value] if isinstance(value, list) else [value]:
            if text is not None:
                self._holders.setdefault((name, text), []).append(index)

    def _mark(self, found: WordClass, lemmas: Iterable[str]) -> None:
        for lemma in lemmas:
            self.classes[lemma] = self.classes.get(lemma, 0) | found.value

    def words(self) -> list[str]:
        return [
            word for phrase in (*self._phrases.values(), *self._keys.values()) for word in phrase.text.split()
        ]

    def likeliest(self, index: int, name: str | None) -> str | None:
        value = self.values.get(name or "", {}).get(index)
        return next((text for _, text in value if text), None) if isinstance(value, list) else value

    def is_a_flag(self, match: Match) -> bool:
        """Whether the scene has the word only on the objects of which it is true."""
        columns = (self.values.get(name, {}) for name in match.attributes)
        return all(column.get(index) == YES for column in columns for index in match.applies)

    # Words that describe

    def match(self, text: str, as_noun: bool) -> Match:
        if (match := self._matches.get((text, as_noun))) is None:
            match = self._match(self.vocabulary.phrase(text), as_noun)
            if len(self._matches) < MAX_MATCHES:
                self._matches[text, as_noun] = match
        return match

    def _match(self, word: Phrase, as_noun: bool) -> Match:
        is_quality = word.entry is not None and not word.entry.is_noun and word.entry.attribute != "shape"
        if as_noun:
            facts = self._as_label(word) or self._as_value(word, self._others)
        else:  # an orange cup is no orange
            facts = self._as_value(word, self._others) or (set() if is_quality else self._as_label(word))
        if facts:
            is_exact = all(fact[0] != self.noun or self._phrases[fact].value == word.value for fact in facts)
            match = self._fitting(facts, sorted({name for name, _ in facts}))._replace(is_exact=is_exact)
            # A detector that knows stop signs, and sees none, has not shown that there are no signs.
            names = self.vocabulary.values_for(word)
            if not (
                match.sure or match.doubtful or any(self._phrases[fact].value in names for fact in facts)
            ):
                return Match()
        elif as_noun and not is_quality and (absent := self._unmatched_noun(word)):
            return absent
        else:
            match = self._unmatched(word, as_noun)
        if not (akin := self._resembling(word)):
            return match
        is_figurative = word.entry is None or word.entry.value != word.lemma
        loose = akin if is_figurative or not match.applies else frozenset()
        return match._replace(loose=loose, akin=akin, is_figurative=is_figurative)

    def _unmatched_noun(self, word: Phrase) -> Match | None:
        labels = self._labels
        if word.is_code and (parts := {fact for fact, label in labels.items() if word.lemma in label.parts}):
            return self._fitting(parts, [str(self.noun)])._replace(is_exact=False)  # the M6
        above = self.vocabulary.lexicon.above(self.vocabulary.lexicon.senses.get(word.lemma, [])[:1])
        if broader := {fact for fact, label in labels.items() if label.usual_sense in above}:
            return self._fitting(set(), [str(self.noun)])._replace(
                loose=self._fitting(broader, []).sure, is_exact=False
            )
        is_thing = (
            word.classes & WordClass.THING
            or word.is_code
            or word.senses
            or (word.entry and word.entry.is_noun)
        )
        return Match(applies=self.everything) if is_thing and self.labels is None else None

    def _as_label(self, word: Phrase) -> set[Fact]:
        labels = self._labels
        same = {fact for fact, label in labels.items() if label.lemma == word.lemma}
        if same and self.labels is not None:
            return same | {
                fact for fact, label in labels.items() if label.head == word.lemma and not label.is_idiom
            }
        kinds = {fact for fact, label in labels.items() if label.is_kind_of(word)}
        return (
            (same | kinds)
            or self._as_value(word, labels)
            or {fact for fact, label in labels.items() if label.is_called(word)}
        )

    def _as_value(self, word: Phrase, values: dict[Fact, Phrase]) -> set[Fact]:
        same = {fact for fact, value in values.items() if value.lemma == word.lemma}
        if same and (word.entry is None or word.entry.value != word.lemma):
            return same
        wanted = self.vocabulary.values_for(word)
        alike = {fact for fact, value in values.items() if value.value in wanted}
        return (
            same
            | alike
            | {fact for fact, value in values.items() if fact[0] != self.noun and word.lemma in value.parts}
        )

    def _resembling(self, word: Phrase) -> frozenset[int]:
        words = self.vocabulary.resembles.get(word.lemma, ())
        return (
            frozenset.intersection(*(self.match(each, False).sure for each in words))
            if words
            else frozenset()
        )

    def _unmatched(self, word: Phrase, as_noun: bool) -> Match:
        """No value is this word. It may still speak of one attribute, or be part of a label."""
        opposites = {
            *self.vocabulary.lexicon.opposites.get(word.lemma, ()),
            word.lemma.removeprefix("un"),
            f"un{word.lemma}",
        }
        if contrary := {fact for fact, phrase in self._phrases.items() if phrase.lemma in opposites}:
            denied = {(name, NO) for name, _ in contrary if name in self._truths}
            return self._fitting(denied, sorted({name for name, _ in contrary}))
        entries = (self.vocabulary.values.get(value) for value in self.vocabulary.values_for(word))
        keys = {
            key for entry in entries if entry and not entry.is_noun for key in self._keys_for(entry.attribute)
        }
        if keys := keys - self.numbers.keys():
            return self._fitting(set(), sorted(keys))
        if as_noun:
            return Match()
        parts = {fact for fact, label in self._labels.items() if word.lemma in label.parts}
        if not parts and word.classes & (
            WordClass.ADJECTIVE | WordClass.ING | WordClass.ED | WordClass.QUALITY
        ):
            return Match()
        # A pipe wrench is no torque wrench, and a wrench may be one.
        rivals = {
            fact
            for fact, phrase in self._phrases.items()
            if (phrase.parts and fact in self._labels) or (word.is_code and phrase.is_code)
        }
        applies = frozenset(index for fact in rivals for index in self._holders[fact])
        return self._fitting(parts, [str(self.noun)])._replace(applies=applies, is_part=True)

    def _fitting(self, facts: set[Fact], attributes: Sequence[str]) -> Match:
        sure: set[int] = set()
        doubtful: set[int] = set()
        for fact in facts:
            for index in self._holders.get(fact, ()):
                (sure if isinstance(self.values[fact[0]][index], str) else doubtful).add(index)
        columns = [self.values.get(name, {}) for name in attributes]
        applies = self.everything if self.noun in attributes else frozenset().union(*columns)
        unknown = frozenset(index for column in columns for index, value in column.items() if value is None)
        return Match(
            frozenset(facts),
            tuple(attributes),
            frozenset(sure),
            frozenset(doubtful),
            unknown=unknown,
            applies=applies,
        )

    # Words for attributes

    def attribute(self, text: str) -> str | None:
        """The key that "colour", "made", "heavy" or "weigh" asks for."""
        if text in self._named:
            return self._named[text]
        name = next(self._attributes(self.vocabulary.phrase(text)), None)
        if len(self._named) < MAX_MATCHES:
            self._named[text] = name
        return name

    def _attributes(self, word: Phrase) -> Iterator[str]:
        yield from (name for name, key in self._keys.items() if key.lemma == word.lemma)
        yield from (name for name, key in self._keys.items() if word.lemma in key.parts)
        names = [name for name, _ in self.vocabulary.scale_of(word.text)]
        for name in filter(None, (self.vocabulary.attributes.get(word.lemma), *names)):
            yield from self._keys_for(name)

    def _keys_for(self, name: str) -> list[str]:
        """The scene's keys for one of the vocabulary's attributes: by their words, or their values."""
        if name == "label":
            return [self.noun] if self.noun else []
        known = self.vocabulary.attributes
        named = [
            key for key, phrase in self._keys.items() if name in map(known.get, (phrase.lemma, *phrase.parts))
        ]
        by_values = (
            key
            for (key, _), phrase in self._phrases.items()
            if phrase.entry and phrase.entry.attribute == name
        )
        return named or [key for key in dict.fromkeys(by_values) if key != self.noun or name == "shape"]

    def scale(self, text: str) -> dict[int, float] | None:
        """For a word such as "cheap" or "price", a number for each object: more, the more it is so."""
        places = self.vocabulary.scale_of(text)
        for name, place in places:
            for key in self._keys_for(name):
                if measures := self._measures(key):
                    return {index: measure if place >= 0 else -measure for index, measure in measures.items()}
        named, is_reversed = self.attribute(text), places and places[0][1] < 0
        return (self._measures(named) or None) if named and not is_reversed else None

    def _measures(self, key: str) -> dict[int, float]:
        if key in self.numbers:
            return self.numbers[key]
        texts = {index: self.likeliest(index, key) for index in self.values[key]}
        ranks = {text: self._rank(text) for text in set(texts.values()) if text}
        return {index: rank for index, text in texts.items() if (rank := ranks.get(text or "")) is not None}

    def _rank(self, text: str) -> float | None:
        places = self.vocabulary.scale_of(self.vocabulary.phrase(text).text)
        return places[0][1] if places else number_in(text)


def spell(number: float) -> str:
    return f"{number:.12g}"
