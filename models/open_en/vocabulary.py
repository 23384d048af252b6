"""What a model knows of words before it sees a scene: its lexicon, and the words of its domains."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from deixis.models.domain import Attribute, Domain
from deixis.models.open_en.lexicon import Lexicon, WordClass, split_text
from deixis.models.scene_keys import CAMEL_HUMP
from deixis.models.text import normalise, split_words

# Of a domain's "what is {} made of", only "made" says which attribute is asked for.
ASKING = frozenset(["what", "how", "is", "of", "from", "out", "with", "does", "do", "the", "a", "in"])
USUAL_SENSES, CACHED_PHRASES = 2, 4096
OTHER_NAME = re.compile(r",\s|(?<=[a-z]{3})\s?/\s?(?=[A-Za-z]{3})")  # in "cup, mug" and "Glasses/Sunglasses"
NEGATION = re.compile(r"^(?:un|dis|non)(?=\w{3})")
ENDING = re.compile(r"(?<=\w{3})(?:(?<=(\w))\1(?:ed|ing|y)|ed|ing|y|e)$|(?<=\w{3}o)u(?=r)")


class Entry(NamedTuple):
    """A word's meaning in a domain."""

    attribute: str
    value: str
    is_noun: bool


class Phrase(NamedTuple):
    """A word, label, value or key, with all that is known of it."""

    text: str
    lemma: str
    parts: tuple[str, ...]
    """The lemma of each word, if there are several."""
    head: str
    """That of the word which says what it is: "bolt" in "M6 bolt", "bar" in "bar of soap"."""
    classes: int
    entry: Entry | None
    senses: tuple[int, ...]
    broader: frozenset[int]
    is_idiom: bool
    """A hot dog is no dog."""
    also: tuple["Phrase", ...]
    """What else it is: by another of its names, or as "milk carton" is milk."""
    stem: str
    """The same for "open" and "opened", for "rust" and "rusty", and for "flavor" and "flavour"."""
    value: str
    """Its entry's, or else its lemma."""

    @property
    def usual_sense(self) -> int | None:
        return self.senses[0] if self.senses else None

    @property
    def is_code(self) -> bool:
        return any(map(str.isdigit, self.lemma))

    def is_kind_of(self, other: "Phrase") -> bool:
        ends_alike = self.head == other.lemma or (
            other.parts and self.parts[-len(other.parts) :] == other.parts
        )
        if (ends_alike and not self.is_idiom) or not self.broader.isdisjoint(other.senses):
            return True
        return bool(self.also) and any(
            each.lemma == other.lemma or each.is_kind_of(other) for each in self.also
        )

    def is_called(self, other: "Phrase") -> bool:
        """By a synonym, or by a part of its name: a bar of soap is soap, and a teddy bear a bear."""
        return other.lemma in (self.head, *self.parts[-1:]) or not {*self.senses}.isdisjoint(other.senses)


class Vocabulary:
    """All tables go by `Lexicon.lemma`. Where domains disagree, the first counts."""

    def __init__(self, lexicon: Lexicon, domains: Sequence[Domain]) -> None:
        self.lexicon = lexicon
        self.values: dict[str, Entry] = {}
        self.groups: dict[str, list[str]] = {}
        """Words for several values: fruit."""
        self.resembles: dict[str, list[str]] = {}
        """Words that people may use for things with all of these values: gold, for brown metal."""
        self.attributes: dict[str, str] = {}
        self.known: dict[str, None] = {}
        """Every word above, as it is written."""
        self._ranks: dict[tuple[str, str], float] = {}
        for domain in domains:
            for name, attribute in domain.attributes.items():
                self._learn(self.attributes.get(self._key(name), name), attribute)
        self.phrase = lru_cache(CACHED_PHRASES)(self._phrase)

    def _phrase(self, given: str) -> Phrase:
        names = OTHER_NAME.split(given)
        lexicon, text = self.lexicon, " ".join(split_text(CAMEL_HUMP.sub(" ", given))) or "_"
        words, lemma = text.split(), lexicon.lemma(text)
        parts = tuple(map(lexicon.lemma, words)) if len(words) > 1 else ()
        named = words[: words.index("of", 1)] if "of" in words[1:] else words
        head = lexicon.lemma(next((word for word in reversed(named) if word.isalpha()), named[-1]))
        entry = self.values.get(lemma)
        own = (entry and entry.is_noun and lexicon.senses.get(entry.value)) or lexicon.senses.get(lemma, [])
        of_head = lexicon.senses.get(head, []) if parts else []
        senses = (own or of_head)[:USUAL_SENSES]
        broader = lexicon.above(senses)
        kindred = [
            *of_head[:1],
            *lexicon.above(of_head[:1], steps=1),
        ]  # a fishing boat and a boat are vessels
        is_idiom = bool(own and of_head) and {*own, *broader}.isdisjoint(kindred)
        if not own:  # a pipe wrench is one kind of wrench, and no other word for it
            senses, broader = [], {*senses, *broader}
        return Phrase(
            text,
            lemma,
            parts,
            head,
            self.classes_of(text),
            entry,
            tuple(senses),
            frozenset(broader),
            is_idiom,
            tuple(map(self.phrase, names)) if len(names) > 1 else self._contents(words, head),
            ENDING.sub("", lemma),
            entry.value if entry else lemma,
        )

    def _contents(self, words: list[str], head: str) -> tuple[Phrase, ...]:
        """Of a package of food. A glass bottle is no glass."""
        is_a_portion = head in self.groups.get("portion", ())
        if len(words) < 2 or not (is_a_portion or head in self.groups.get("package", ())):
            return ()
        contents = self.phrase(" ".join(words[words.index("of") + 1 :] if "of" in words else words[:-1]))
        is_food = self.is_among(contents, "food") or self.is_among(contents, "drink")
        return (contents,) if is_food or (is_a_portion and contents.senses) else ()

    def is_among(self, phrase: Phrase, kind: str) -> bool:
        """By WordNet, or by a domain's groups."""
        if phrase.is_kind_of(self.phrase(kind)):
            return True
        members = self.groups.get(kind, ())
        return bool(members) and any(
            each.value in members or (each.head in members and not each.is_idiom)
            for each in (phrase, *phrase.also)
        )

    def may_name(self, word: Phrase, label: Phrase) -> bool:
        """In a rarer sense of either: a drum may be a barrel."""
        senses = self.lexicon.senses.get
        return not {*senses(word.lemma, ())}.isdisjoint(senses(label.lemma) or senses(label.head, ()))

    def are_siblings(self, one: Phrase, other: Phrase) -> bool:
        """Different kinds of one thing: a plumber and an electrician."""
        if {*one.senses}.intersection(other.senses) or one.is_kind_of(other) or other.is_kind_of(one):
            return False
        ones, others = (self.lexicon.above(each.senses, steps=2) for each in (one, other))
        return not ones.isdisjoint(others)

    def values_for(self, word: Phrase) -> set[str]:
        """The values that the word is another name for, or takes in: metal and steel, for "shiny"."""
        values = {word.value, *self.groups.get(word.lemma, ())}
        return values.union(*(self.groups.get(value, ()) for value in values))

    def opposites(self, word: Phrase) -> set[str]:
        """Their stems. Most are no words."""
        found: set[str] = set()
        for lemma in (word.lemma, *self.groups.get(word.lemma, ())):
            bare = NEGATION.sub("", lemma)
            found.update(self.lexicon.opposites.get(lemma, ()), [f"un{lemma}", f"non{lemma}", f"dis{lemma}"])
            found.update(["off" + lemma.removeprefix("on"), "on" + lemma.removeprefix("off")])
            found.update([bare, f"en{bare}"] if bare != lemma else [f"dis{lemma.removeprefix('en')}"])
        return {ENDING.sub("", lemma) for lemma in found}

    def classes_of(self, phrase: str) -> int:
        lemma, classes = self.lexicon.lemma(phrase), self.lexicon.classes_of(phrase.rpartition(" ")[2])
        if lemma in self.attributes:
            classes |= WordClass.PROPERTY.value
        if (entry := self.values.get(lemma)) and not entry.is_noun:
            classes |= WordClass.QUALITY.value
        return classes

    def is_comparative(self, word: str) -> bool:
        return bool(self.classes_of(word) & WordClass.COMPARATIVE.value)

    def scale_of(self, word: str) -> list[tuple[str, float]]:
        """The scales that the word is on, with its place on each from -1 to 1."""
        lemma = self.lexicon.lemma(word)
        entries = (self.values.get(value) for value in (lemma, *self.groups.get(lemma, ())))
        return [
            (entry.attribute, self._ranks[entry[:2]])
            for entry in entries
            if entry and entry[:2] in self._ranks
        ]

    def _learn(self, name: str, attribute: Attribute) -> None:
        asking = (
            word for question in attribute.questions for word in split_words(question) if word not in ASKING
        )
        for word in (name, *attribute.synonyms):
            self.attributes.setdefault(self._key(word), name)
        for rank, value in enumerate(attribute.values):
            entry = self.values.get(self._key(value), Entry(name, self._key(value), attribute.noun))
            for word in (*attribute.words(value), *attribute.comparatives.get(value, ())):
                self.values.setdefault(self._key(word), entry)
            if attribute.scale or attribute.comparatives:
                self._ranks.setdefault(entry[:2], 2 * rank / (len(attribute.values) - 1) - 1)
        for word in asking:
            if self._key(word) not in self.values:
                self.attributes.setdefault(self._key(word), name)
        for word, values in attribute.groups.items():
            self.groups.setdefault(self._key(word), []).extend(map(self._key, values))
        for word, values_ in attribute.resembles.items():
            self.resembles.setdefault(self._key(word), split_words(values_))

    def _key(self, phrase: str) -> str:
        self.known[normalise(phrase)] = None
        return self.lexicon.lemma(normalise(phrase))
