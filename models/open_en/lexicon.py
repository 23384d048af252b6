"""What is known of English words apart from any scene: a table that training makes from WordNet."""

import gzip
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntFlag, auto
from typing import Any, Self

import orjson

from deixis.models.dialog.vocabulary import split_sentence

CARDINALS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
CARDINALS += " sixteen seventeen eighteen nineteen twenty"
ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
NUMBERS = {word: value for words in (CARDINALS, ORDINALS) for value, word in enumerate(words.split())}
NUMBERS |= {
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "hundred": 100,
    "dozen": 12,
    "both": 2,
    "pair": 2,
    "couple": 2,
}
MAX_LETTERS = 40
CURRENCIES = {"$": "dollars", "€": "euros", "£": "quid"}
CURRENCY, DECIMAL = (
    re.compile(r"([$€£]) ?([0-9]+(?:\.[0-9]+)?)"),
    re.compile(r"\b([0-9]{1,15}\.[0-9]{1,15})\b"),
)
THOUSANDS = re.compile(r"(?<![0-9.,])[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])")
DIGITS = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?)(st|nd|rd|th)?")


class WordClass(IntFlag):
    THING = auto()  # a noun for something that one can point at
    NOUN = auto()
    PLURAL = auto()
    ADJECTIVE = auto()
    COMPARATIVE = auto()
    SUPERLATIVE = auto()
    VERB = auto()
    ING = auto()
    ED = auto()
    ADVERB = auto()
    NUMBER = auto()
    ORDINAL = auto()
    CODE = auto()  # letters and digits
    # From the vocabulary
    QUALITY = auto()  # a colour, size or material
    PROPERTY = auto()  # the name of an attribute
    # From the scene
    LABEL = auto()
    VALUE = auto()
    KEY = auto()
    ID = auto()


THINGS = WordClass.THING.value, (WordClass.THING | WordClass.PLURAL).value
ENDINGS = {
    "s": ("", *THINGS),
    "es": ("", *THINGS),
    "ies": ("y", *THINGS),
    "est": ("", WordClass.ADJECTIVE.value, WordClass.SUPERLATIVE.value),
    "iest": ("y", WordClass.ADJECTIVE.value, WordClass.SUPERLATIVE.value),
}
"""What each stands in place of, the class that the stem must have, and the classes of the form."""


@dataclass(frozen=True)
class Lexicon:
    classes: dict[str, int]
    """Every form of every word, the commonest first."""
    lemmas: dict[str, str]
    """For inflected nouns, adjectives and verbs: knives, cheapest, weighs."""
    senses: dict[str, list[int]]
    """For the lemma of a noun, the kinds of thing that it names, the usual one first."""
    broader: list[list[int]]
    """For each sense, those directly above it."""
    opposites: dict[str, list[str]]

    def classes_of(self, word: str) -> int:
        if digits := word[0].isdigit() and DIGITS.fullmatch(word):
            return WordClass.ORDINAL.value if digits[2] else WordClass.NUMBER.value
        if not word.isalpha():
            return WordClass.CODE.value
        return self.classes[word] if word in self.classes else self._guessed(word)[1]

    def lemma(self, phrase: str) -> str:
        """With its last word uninflected, and no spaces: "trash cans" and "trashcan" are one thing."""
        *modifiers, head = phrase.split()
        lemma = self.lemmas.get(head, head) if head in self.classes else self._guessed(head)[0]
        return "".join(modifiers) + lemma

    def _guessed(self, word: str) -> tuple[str, int]:
        """The lemma and classes of a form that is too rare for the table: wrenches, narrowest."""
        for ending, (instead, wanted, form) in ENDINGS.items():
            if (
                word.endswith(ending)
                and self.classes.get(stem := word.removesuffix(ending) + instead, 0) & wanted
            ):
                return stem, form
        return word if len(word) < 3 else word.removesuffix("s"), 0

    def plural(self, phrase: str) -> str:
        """Of the forms that a noun may take, the first that is known."""
        modifiers, space, head = phrase.rpartition(" ")
        if head in self.lemmas or not head.isalpha():
            return phrase
        forms = (
            f"{head}s",
            f"{head}es",
            f"{head[:-1]}ies",
            f"{head[:-1]}ves",
            f"{head[:-2]}ves",
            f"{head[:-2]}en",
        )
        known = (form for form in ("people", "mice", *forms) if self.lemmas.get(form) == head)
        return modifiers + space + next(known, forms[0])

    def above(self, senses: Collection[int], steps: float = math.inf) -> set[int]:
        parents = {parent for sense in senses for parent in self.broader[sense]}
        return parents | self.above(parents, steps - 1) if parents and steps > 1 else parents

    def dump(self) -> bytes:
        return gzip.compress(orjson.dumps(self), mtime=0)

    @classmethod
    def load(cls, content: bytes) -> Self:
        read, seen = cls(**orjson.loads(gzip.decompress(content))), dict[Any, Any]()

        def shared(values: Collection[Any]) -> Iterator[Any]:
            """One object for equal words, and for equal numbers, saves a third of the tables' memory."""
            return map(seen.setdefault, values, values)

        classes, lemmas = (
            dict(zip(shared(table), shared(table.values()), strict=True))
            for table in (read.classes, read.lemmas)
        )
        senses = dict(zip(shared(read.senses), read.senses.values(), strict=True))
        return cls(classes, lemmas, senses, read.broader, read.opposites)


def split_text(text: str) -> list[str]:
    """Words without case or punctuation, but 2.50 stays one word, and "$5" becomes "5 dollars"."""
    if text.isalpha() and text.isascii():
        return [text.lower()]
    text = THOUSANDS.sub(lambda match: match[0].replace(",", ""), text)
    text = CURRENCY.sub(lambda match: f"{match[2]} {CURRENCIES[match[1]]}", text)
    pieces = DECIMAL.split(text)
    return [
        word[:MAX_LETTERS]
        for at, piece in enumerate(pieces)
        for word in ([piece] if at % 2 else split_sentence(piece))
    ]


def number_in(word: str) -> float | None:
    digits = DIGITS.fullmatch(word)
    return float(digits[1]) if digits else NUMBERS.get(word)
