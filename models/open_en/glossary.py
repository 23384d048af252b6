"""What words mean among a scene's labels and values, whichever objects have them.

Labels compete: "the cup" is a mug only while no cup stands beside it.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Lock
from typing import NamedTuple, TypeVar

from cachetools import LRUCache, cached

from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.units import UNITS, Unit, unit_among
from deixis.models.open_en.vocabulary import Phrase, Vocabulary
from deixis.models.scene_keys import key_name

Key = TypeVar("Key")
Value = TypeVar("Value")
Fact = tuple[str, str]
"""An attribute and a value."""

YES, NO = "yes", "no"
KEPT_WORDS, LONGEST_PHRASE = 64, 6
SHARED_BYTES, BYTES, PHRASE_BYTES = 32 << 20, 32 << 10, 800  # of all glossaries; of one; of each phrase in it
DESCRIBING = (WordClass.ADJECTIVE | WordClass.ING | WordClass.ED | WordClass.QUALITY).value


class Inventory(NamedTuple):
    """All of a scene that a glossary depends on."""

    noun: str | None
    labels: tuple[str, ...] | None
    values: tuple[tuple[str, frozenset[str]], ...]
    """Each attribute, with the values that objects may have."""
    truths: tuple[str, ...]
    numbers: tuple[str, ...]
    ids: frozenset[str]


class Sense(NamedTuple):
    """The fields are those of a `Match`, with facts in place of objects."""

    facts: frozenset[Fact] = frozenset()
    attributes: tuple[str, ...] = ()
    loose: frozenset[Fact] = frozenset()
    unknown: frozenset[Fact] = frozenset()
    rivals: frozenset[Fact] | None = None
    """If given, the word applies only to objects with one of these."""
    is_absent: bool = False
    """A thing that the scene would show if it were there."""
    resembles: tuple[str, ...] = ()
    is_exact: bool = True
    is_figurative: bool = False


class Glossary:
    def __init__(self, inventory: Inventory, vocabulary: Vocabulary) -> None:
        self.vocabulary, phrase = vocabulary, vocabulary.phrase
        self.noun, labels, values, self._truths, self._numbers, ids = inventory
        self._has_labels = labels is not None
        self._seen = dict(values)
        self._keys = {
            name: phrase(key_name(name).removeprefix("is ").removeprefix("has ")) for name in self._seen
        }
        facts = [(str(self.noun), label) for label in labels or ()]
        facts += [(name, text) for name, texts in values for text in sorted(texts)]
        self._phrases = {fact: phrase(fact[1]) for fact in facts if fact[0] not in self._truths}
        self._phrases |= {(name, YES): self._keys[name] for name in self._truths}
        self._labels = {fact: each for fact, each in self._phrases.items() if fact[0] == self.noun}
        self._others = {fact: each for fact, each in self._phrases.items() if fact[0] != self.noun}
        self.classes: dict[str, int] = {}
        """What the scene adds to the classes of each lemma."""
        self._classify(map(phrase, ids))
        phrases = (*self._phrases.values(), *self._keys.values(), *map(phrase, ids))
        self.longest = min(max([2, *[len(each.parts) + 1 for each in phrases]]), LONGEST_PHRASE)
        """In words, of which one may have been typed as two."""
        self.nbytes = BYTES + PHRASE_BYTES * (len(self._phrases) + len(self._keys) + len(ids))
        self._senses: dict[tuple[str, bool], Sense] = {}
        self._named: dict[str, str | None] = {}

    def _classify(self, ids: Iterable[Phrase]) -> None:
        def mark(found: WordClass, lemmas: Iterable[str]) -> None:
            classes, bit = self.classes, found.value
            for lemma in lemmas:
                classes[lemma] = classes.get(lemma, 0) | bit

        labels = self._labels.values()
        mark(WordClass.KEY, [word for key in self._keys.values() for word in (key.lemma, *key.parts)])
        mark(WordClass.VALUE, [value.lemma for value in self._others.values()])
        mark(WordClass.LABEL, [word for label in labels for word in (label.lemma, *label.parts)])
        mark(WordClass.THING, [word for label in labels for word in (label.lemma, label.head)])  # a remote
        # The ids "bowl" and "blue-cube" are still descriptions.
        names = [id for id in ids if not self.classes.keys() >= {*(id.parts or [id.lemma])} or id.is_code]
        mark(WordClass.ID, {id.text.replace(" ", "") for id in names} - self.classes.keys())

    @property
    def texts(self) -> list[str]:
        """The values that objects have, or may have."""
        return [text for texts in self._seen.values() for text in sorted(texts)]

    def words(self) -> list[str]:
        phrases = (*self._phrases.values(), *self._keys.values())
        return [word for phrase in phrases for word in phrase.text.split()]

    # Words that describe

    def sense(self, text: str, as_noun: bool) -> Sense:
        known = self._senses.get((text, as_noun))
        return known or keep(
            self._senses, (text, as_noun), self._sense(self.vocabulary.phrase(text), as_noun)
        )

    def _sense(self, word: Phrase, as_noun: bool) -> Sense:
        is_quality = word.entry is not None and not word.entry.is_noun and word.entry.attribute != "shape"
        if as_noun:
            facts = self._as_label(word) or self._as_value(word, self._nameable_by(word))
        else:  # an orange cup is no orange
            facts = (
                self._as_value(word, self._others)
                or {fact for fact, value in self._others.items() if value.stem == word.stem}
                or (set() if is_quality else self._as_label(word))
            )
        if facts:
            # A detector that knows stop signs, and sees none, has not shown that there are no signs.
            if not any(value in self._seen.get(name, ()) for name, value in facts):
                names = self.vocabulary.values_for(word)
                if not any(self._phrases[fact].value in names for fact in facts):
                    return Sense()
            is_exact = all(fact[0] != self.noun or self._phrases[fact].value == word.value for fact in facts)
            unknown = self._borderline(word, facts) if as_noun and not self._has_labels else frozenset()
            sense = Sense(
                frozenset(facts) - unknown, _attributes_of(facts), unknown=unknown, is_exact=is_exact
            )
        elif having := self._as_key(word, as_noun):
            return having
        elif as_noun and not is_quality and (absent := self._unmatched_noun(word)):
            return absent
        else:
            sense = self._unmatched(word, as_noun)
        if not (resembles := self.vocabulary.resembles.get(word.lemma)):
            return sense
        is_figurative = word.entry is None or word.entry.value != word.lemma
        return sense._replace(resembles=tuple(resembles), is_figurative=is_figurative)

    def _nameable_by(self, noun: Phrase) -> dict[Fact, Phrase]:
        """ "The apps" are the app icons, sooner than a field that says "search apps"."""
        if not self._labels_with(noun):
            return self._others
        return {fact: value for fact, value in self._others.items() if not value.parts}

    def _as_label(self, word: Phrase) -> set[Fact]:
        labels = self._labels.items()
        same = {fact for fact, label in labels if label.lemma == word.lemma}
        if same and self._has_labels:
            return same | {fact for fact, label in labels if label.head == word.lemma and not label.is_idiom}
        is_among = self.vocabulary.is_among
        if word.lemma in self.vocabulary.groups.get("anything", ()) and not self._has_labels:
            return same or {fact for fact, label in labels if label.head == word.lemma} or set(self._labels)
        return (
            same
            | {
                fact
                for fact, label in labels
                if label.is_kind_of(word) or (not same and is_among(label, word.lemma))
            }
            or self._as_value(word, self._labels)
            or {fact for fact, label in labels if label.is_called(word)}
        )

    def _as_value(self, word: Phrase, values: dict[Fact, Phrase]) -> set[Fact]:
        same = {fact for fact, value in values.items() if value.lemma == word.lemma}
        if same and (word.entry is None or word.entry.value != word.lemma):
            return same
        wanted = self.vocabulary.values_for(word)
        return same | {
            fact
            for fact, value in values.items()
            if value.value in wanted or (word.lemma in value.parts and fact[0] != self.noun)
        }

    def _borderline(self, word: Phrase, facts: set[Fact]) -> frozenset[Fact]:
        """Labels on which people and WordNet may differ: what a device is, or if a candle is a lamp."""
        vocabulary, labels = self.vocabulary, self._labels
        if any(label.lemma == word.lemma for label in labels.values()):
            return frozenset()
        if word.lemma in vocabulary.groups.get("vague", ()):
            others = (fact for fact in labels if fact not in facts)
            return frozenset(fact for fact in others if not vocabulary.is_among(labels[fact], "organism"))
        unnamed = [fact for fact in facts if fact in labels and labels[fact].head != word.lemma]
        if len(unnamed) == len(facts):
            return frozenset()
        parents = {fact: vocabulary.lexicon.above(labels[fact].senses, steps=1) for fact in unnamed}
        return frozenset(fact for fact in unnamed if not parents[fact].isdisjoint(word.senses))

    def _as_key(self, word: Phrase, as_noun: bool) -> Sense | None:
        """ "It has a destination", "it is in stock", or "it has ports"."""
        names = (word.lemma, *self.vocabulary.groups.get(word.lemma, ()))
        for name in self._numbers if as_noun else self._keys:
            if self._keys[name].lemma in (names if name in self._numbers else names[:1]):
                having = frozenset(fact for fact in self._phrases if fact[0] == name and fact[1] != "0")
                return Sense(having, (name,), is_absent=name not in self._numbers)
        return None

    def _as_another_value(self, word: Phrase) -> Sense | None:
        """Strawberry is a flavour, if blueberry is one."""
        others = ((fact, value) for fact, value in self._others.items() if value.senses and not value.entry)
        names = _attributes_of(fact for fact, value in others if self.vocabulary.are_siblings(word, value))
        return Sense(attributes=names) if names else None

    def _unmatched_noun(self, word: Phrase) -> Sense | None:
        labels, lexicon, noun = self._labels.items(), self.vocabulary.lexicon, (str(self.noun),)
        if parts := self._labels_with(word):
            # "The M6" and "the cart" name a bolt and an icon, but a laptop bag may or may not hold a laptop.
            named = frozenset(fact for fact in parts if self._is_short_for(word, self._labels[fact]))
            return Sense(named, noun, unknown=frozenset() if named else parts, is_exact=False)
        above = lexicon.above(lexicon.senses.get(word.lemma, [])[:1])
        if broader := frozenset(fact for fact, label in labels if label.usual_sense in above):
            return self._as_another_value(word) or Sense(attributes=noun, loose=broader, is_exact=False)
        is_a_noun = word.classes & WordClass.THING.value or (word.entry and word.entry.is_noun)
        is_a_thing = is_a_noun or word.is_code or word.senses
        if self._has_labels or not is_a_thing:
            return None
        unknown = frozenset(fact for fact, label in labels if self.vocabulary.may_name(word, label))
        return Sense(unknown=unknown | self._borderline(word, set()), is_absent=True)

    def _is_short_for(self, word: Phrase, label: Phrase) -> bool:
        senses = self.vocabulary.lexicon.senses.get(word.lemma, ())
        is_a_control = label.head in self.vocabulary.groups.get("control", ())
        return not senses or is_a_control or label.usual_sense in senses

    def _unmatched(self, word: Phrase, as_noun: bool) -> Sense:
        """No value is this word. It may still speak of one attribute, or be part of a label."""
        opposites = self.vocabulary.opposites(word)
        if contrary := {fact for fact, phrase in self._phrases.items() if phrase.stem in opposites}:
            denied = frozenset((name, NO) for name, _ in contrary if name in self._truths)
            return Sense(denied, _attributes_of(contrary))
        entries = filter(None, map(self.vocabulary.values.get, self.vocabulary.values_for(word)))
        keys = {key for entry in entries if not entry.is_noun for key in self.keys_for(entry.attribute)}
        if keys := keys.difference(self._numbers):
            return Sense(attributes=tuple(sorted(keys)))
        parts = self._labels_with(word)
        if not parts and (another := self._as_another_value(word)):
            return another
        if as_noun or (not parts and (word.classes & DESCRIBING or (word.parts and not word.is_code))):
            return Sense()
        # A pipe wrench is no torque wrench, and a wrench may be one.
        rivals = frozenset(
            fact
            for fact, phrase in self._phrases.items()
            if (phrase.parts and fact in self._labels) or (word.is_code and phrase.is_code)
        )
        return Sense(parts, (str(self.noun),), rivals=rivals)

    def _labels_with(self, word: Phrase) -> frozenset[Fact]:
        names = {word.lemma, *self.vocabulary.groups.get(word.lemma, ())}
        return frozenset(fact for fact, label in self._labels.items() if not names.isdisjoint(label.parts))

    # Words for attributes

    def attribute(self, text: str) -> str | None:
        """The key that "colour", "made", "heavy" or "weigh" asks for."""
        with suppress(KeyError):
            return self._named[text]
        return keep(self._named, text, next(self._attributes(self.vocabulary.phrase(text)), None))

    def _attributes(self, word: Phrase) -> Iterator[str]:
        yield from (name for name, key in self._keys.items() if key.stem == word.stem)
        yield from (name for name, key in self._keys.items() if word.lemma in key.parts)
        if word.parts:  # "maximum length", for max_length
            *keys, last = (set(self._attributes(self.vocabulary.phrase(part))) for part in word.text.split())
            adds_nothing = word.parts[-1] in self.vocabulary.groups.get("figure", ())
            yield from sorted(last.intersection(*keys) or (set.intersection(*keys) if adds_nothing else ()))
        others = self.vocabulary.groups.get(word.lemma, ())
        yield from (
            name for other in others for name, key in self._keys.items() if other in (key.lemma, *key.parts)
        )
        if unit := UNITS.get(word.lemma):
            yield from (
                name
                for name in self._numbers
                if (own := self.unit_of(name)) and own.measures == unit.measures
            )
        names = [name for name, _ in self.vocabulary.scale_of(word.text)]
        for name in filter(None, (self.vocabulary.attributes.get(word.lemma), *names)):
            yield from self.keys_for(name)

    def is_a_key(self, text: str) -> bool:
        """One that has values, and is not just true or false."""
        lemma = self.vocabulary.phrase(text).lemma
        return any(key.lemma == lemma for name, key in self._keys.items() if name not in self._truths)

    def unit_of(self, key: str) -> Unit | None:
        return unit_among(reversed(self._keys[key].parts or [self._keys[key].lemma]))

    def keys_for(self, name: str) -> list[str]:
        """The scene's keys for one of the vocabulary's attributes: by their words, or their values."""
        if name == "label":
            return [self.noun] if self.noun else []
        known = self.vocabulary.attributes.get
        if named := [
            key for key, each in self._keys.items() if name in map(known, (each.lemma, *each.parts))
        ]:
            return named
        keys = (
            key for (key, _), each in self._phrases.items() if each.entry and each.entry.attribute == name
        )
        return [key for key in dict.fromkeys(keys) if key != self.noun or name == "shape"]


@cached(LRUCache(SHARED_BYTES, lambda glossary: glossary.nbytes), key=lambda *both: both, lock=Lock())
def glossary_of(inventory: Inventory, vocabulary: Vocabulary) -> Glossary:
    """A camera's frames share one, and so do dialogs about like things."""
    return Glossary(inventory, vocabulary)


def keep(cache: dict[Key, Value], key: Key, value: Value) -> Value:
    """A full cache starts afresh. Unlike an LRU cache, a dict is safe in threads and small when empty."""
    if len(cache) >= KEPT_WORDS:
        cache.clear()
    cache[key] = value
    return value


def _attributes_of(facts: Iterable[Fact]) -> tuple[str, ...]:
    return tuple(sorted({name for name, _ in facts}))
