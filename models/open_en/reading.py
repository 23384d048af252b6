"""From words to a meaning: the network's inputs, and what its outputs say."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deixis.models.dialog.encoding import pad_words
from deixis.models.dialog.vocabulary import CAPTION, FIRST_WORD, QUESTION, UNKNOWN, nearest_spelling
from deixis.models.hearing.sounds import sound_of
from deixis.models.open_en.glossary import LONGEST_PHRASE
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.meaning import (
    IDLE,
    ORDERS,
    PARTS,
    Link,
    Meaning,
    Operation,
    Reference,
    Role,
    Tag,
    assemble,
)
from deixis.models.open_en.vocabulary import Vocabulary

INPUTS = ("tokens", "classes")
OUTPUTS = ("operation", "role", "negated", "link", "reference", "parent")
AFFIXES = ("un", "non", "dis", "de", "off", "ing", "est")
ASKED = "?"  # opens an utterance that ends in it
LABEL, GRADES = WordClass.LABEL.value, (WordClass.COMPARATIVE | WordClass.SUPERLATIVE).value  # a dresser
MAY_ORDER = (*ORDERS, Operation.AGAIN)
CACHED_TAGS = 4096
BITS = np.arange(len(WordClass))


class Choices(NamedTuple):
    """What a network's outputs stand for. A bundle keeps its own, so it is still read when these grow."""

    operations: tuple[Operation, ...] = tuple(Operation)
    roles: tuple[Role, ...] = tuple(Role)
    links: tuple[Link, ...] = tuple(Link)
    references: tuple[Reference, ...] = tuple(Reference)


class Line(NamedTuple):
    """An utterance as the network takes it. A phrase that the scene or the vocabulary knows is one word."""

    words: list[str]
    classes: list[int]
    is_caption: bool = False
    is_asked: bool = False


class Form(NamedTuple):
    """All that the network sees of a line. The first of each is the mark that opens it."""

    tokens: tuple[int, ...]
    classes: tuple[int, ...]


class Reading(NamedTuple):
    meaning: Meaning | None
    """None where the utterance is not about the scene, or a word of it is not accounted for."""
    chance: float
    tags: list[Tag]
    words: Sequence[str] = ()
    operation: Operation = Operation.OUTSIDE
    ordering: float = 0
    """The chance that it is a command, a description, or a correction of one."""
    passed_over: Sequence[int] = ()
    """The places of words that have no role, though the network does not know them as grammar."""
    mended: Sequence[tuple[str, str]] = ()
    """Words that it takes to be misheard, each with what was said."""

    @property
    def is_order(self) -> bool:
        return self.operation in MAY_ORDER

    def of(self, words: Sequence[str]) -> "Reading":
        """The same tags on other words."""
        if words == self.words:
            return self
        meaning = self.meaning and assemble(self.operation, self.meaning.predicate.negated, words, self.tags)
        return Reading(meaning, self.chance, self.tags, words, *self[4:])


class Speller:
    """The words that the network knows, and the way from an utterance to its inputs."""

    def __init__(self, grammar_words: Sequence[str], vocabulary: Vocabulary, choices: Choices) -> None:
        self.vocabulary, self.choices = vocabulary, choices
        self._tag = lru_cache(CACHED_TAGS)(self._tag_of)
        self._orders = np.array([each in MAY_ORDER for each in choices.operations], np.float32)
        self.indices = {word: index for index, word in enumerate(grammar_words, FIRST_WORD)}
        known = [word for phrase in vocabulary.known for word in phrase.split()]
        grades = [word for word, lemma in vocabulary.lexicon.lemmas.items() if lemma in vocabulary.values]
        self._spellings = list(dict.fromkeys([*known, *grades, *grammar_words]))
        self._own, self._english = set(self._spellings), vocabulary.lexicon.classes
        self._phrases = {vocabulary.lexicon.lemma(phrase) for phrase in vocabulary.known if " " in phrase}
        self._openers = {phrase.split()[0] for phrase in vocabulary.known if " " in phrase}

    def line(
        self, words: list[str], matcher: Matcher, is_caption: bool = False, is_asked: bool = False
    ) -> Line:
        phrase, glossary = self.vocabulary.phrase, matcher.glossary
        in_scene = glossary.classes
        words = [word if word in self._own else self._intended(word, matcher) for word in words]
        phrases = list(map(phrase, words))
        line, start = Line([], [], is_caption, is_asked), 0
        while start < len(words):
            end, joined = start + 1, words[start]
            longest = LONGEST_PHRASE if joined in self._openers else glossary.longest
            for last in range(start + 1, min(start + longest, len(words))):
                lemma = joined + phrases[last].lemma
                if lemma in self._phrases or (
                    lemma in in_scene and not self._is_grammar(words[start : last + 1], lemma)
                ):
                    end = last + 1
                joined += words[last]
            found = phrases[start] if end == start + 1 else phrase(" ".join(words[start:end]))
            line.words.append(found.text)
            classes = found.classes | in_scene.get(found.lemma, 0) | in_scene.get(found.value, 0)
            line.classes.append(
                classes & ~GRADES if classes & LABEL and found.text == found.lemma else classes
            )
            start = end
        return line

    def _is_grammar(self, words: list[str], lemma: str) -> bool:
        """ "Car pet" is a carpet, but "is land" is no island."""
        return lemma in self.vocabulary.lexicon.classes and any(
            len(word) < 4 and word in self.indices for word in words
        )

    def _intended(self, word: str, matcher: Matcher) -> str:
        if word in self._english or len(word) < 3 or not word.isalpha():
            return word
        if self.vocabulary.lexicon.lemma(word) in matcher.classes:
            return word
        stems = (word.removeprefix(affix).removesuffix(affix) for affix in AFFIXES)
        if (
            sound_of(word)
            or self.vocabulary.lexicon.classes_of(word)
            or any(len(stem) > 2 and self._is_real(stem) for stem in stems)
        ):
            return word  # "uninspected" is rare, but no slip for "inspected"
        return (
            nearest_spelling(word, [*matcher.words(), *self._spellings], 2 if len(word) >= 7 else 1) or word
        )

    def unknown_words(self, line: Line) -> list[str]:
        unknown = (word for word, found in zip(line.words, line.classes, strict=True) if not found)
        return [word for word in dict.fromkeys(unknown) if not self._is_real(word)]

    def _is_real(self, word: str) -> bool:
        return word in self._own or word in self._english

    def form(self, line: Line) -> Form:
        index = self.indices.get
        mark = CAPTION if line.is_caption else index(ASKED, QUESTION) if line.is_asked else QUESTION
        return Form((mark, *[index(word, UNKNOWN) for word in line.words]), (0, *line.classes))

    def encode(self, lines: Sequence[Line]) -> dict[str, NDArray[np.generic]]:
        tokens, classes = map(pad_words, zip(*map(self.form, lines), strict=True))
        return dict(zip(INPUTS, (tokens, (classes[..., None] >> BITS & 1).astype(np.float32)), strict=True))

    def decode(self, lines: Sequence[Line], outputs: Sequence[NDArray[np.float32]]) -> list[Reading]:
        """The likeliest tags. A reading's chance is that of all the choices that bear on its meaning."""
        *outputs, parents = outputs
        is_head = outputs[3].argmax(-1) != self.choices.links.index(Link.NONE)
        is_head[:, 0] = True
        outputs.append(np.where(is_head[:, None], parents, 0))
        choices = zip(*(output.argmax(-1).tolist() for output in outputs), strict=True)
        chances = zip(*(output.max(-1).tolist() for output in outputs), strict=True)
        return list(map(self._reading, lines, choices, chances, (outputs[0] @ self._orders).tolist()))

    def _reading(self, line: Line, choices: tuple, chances: tuple, ordering: float) -> Reading:  # type: ignore[type-arg]
        (operation, *fields), (chance, *by_word) = choices, chances
        opening, *tagged = map(self._tag, *(field[: len(line.words) + 1] for field in fields))
        tags, passed_over, no_role = [], [], Role.NONE
        for place, (word, (tag, counted)) in enumerate(zip(line.words, tagged, strict=True), 1):
            tags.append(tag)
            for field in counted:
                chance *= by_word[field][place]
            # The network knows what it may pass over. Any other word must have a part in the meaning.
            if tag.role is no_role and word not in self.indices:
                passed_over.append(place)
        chance *= by_word[1][0]
        kind = self.choices.operations[operation]
        is_whole = kind not in (Operation.OUTSIDE, Operation.COMMAND) and not passed_over
        meaning = assemble(kind, opening[0].negated, line.words, tags) if is_whole else None
        return Reading(meaning, chance, tags, line.words, kind, min(ordering, 1), passed_over)

    def _tag_of(
        self, role: int, negated: int, link: int, reference: int, parent: int
    ) -> tuple[Tag, tuple[int, ...]]:
        names = self.choices
        tag = Tag(names.roles[role], bool(negated), names.links[link], names.references[reference], parent)
        return tag, bearing(tag.role, tag.link)


def bearing(role: Role, link: Link) -> tuple[int, ...]:
    """The fields of a tag that bear on the meaning."""
    if link != Link.NONE:
        return (0, 2, 3) if link in PARTS else (0, 1, 2, 3, 4)
    return (0, 2) if role in IDLE else (0, 1, 2, 4)
