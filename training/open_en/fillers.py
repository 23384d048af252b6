"""Random words for the grammar's $slots, with the classes that an imagined scene would give them."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import accumulate
from random import Random
from typing import NamedTuple

from deixis.models.open_en.lexicon import CARDINALS, ORDINALS, WordClass
from deixis.models.open_en.meaning import Operation, Role
from deixis.models.open_en.vocabulary import Vocabulary

Filler = tuple[str, int]
Class = WordClass
# As plain numbers, which are many times quicker than flags
LABEL, VALUE, KEY, QUALITY, PROPERTY = map(
    int, (Class.LABEL, Class.VALUE, Class.KEY, Class.QUALITY, Class.PROPERTY)
)
INFLECTED = int(Class.PLURAL | Class.ING | Class.ED | Class.COMPARATIVE | Class.SUPERLATIVE)

THING, DESCRIBES = int(Class.THING), int(Class.QUALITY | Class.ADJECTIVE)
MARKS = {Role.NOUN: LABEL, Role.TERM: VALUE, Role.ID: int(Class.ID), Role.MOST: VALUE}
MARKS |= dict.fromkeys((Role.ATTRIBUTE, Role.BASIS, Role.CONTRAST), KEY)
"""The class that a scene gives a word in that role, if it has the word."""

UNKNOWN, CODES, DIGITS = ["xqz", "xqz xqz"], ["m6"], [*map(str, range(1, 13))]
SHAPES = ["cube", "sphere", "cylinder", "ball", "block", "square", "box", "circle"]
LOOKS = ["shiny", "matte", "metallic", "round", "large", "small", "big", "tiny", "rubber", "metal"]
NAMES = 3 * ["color", "color", "colour", "shape", "shape", "size", "material", "material"]
NAMES += ["finish", "texture", "brand", "price", "weight", "stuff", "surface", "make"]
PARTS = ["six sides", "6 sides", "flat sides", "flat surfaces", "flat top", "right angles", "round sides"]
UNITS = ["dollars", "euros", "grams", "kg", "kilos", "cm", "mm", "degrees", "cents", "g", "pounds", "metres"]
UNITS += ["minutes", "days", "hours", "percent", "litres", "ml", "volts", "inches", "stars", "years"]
DOUBLE_MODIFIERS = [
    "date",
    "help",
    "search",
    "play",
    "stop",
    "time",
    "order",
    "check",
    "close",
    "drop",
    "call",
]
DOUBLE_KEYS = ["state", "use", "place", "time", "date", "order"]
DOUBLE_VALUES = ["on", "off", "open", "full", "empty", "light", "dark", "good", "fine", "real", "solid"]
# Words of grammar that say what it says, and so are no labels
NO_LABELS = set(
    """
    thing object item shape piece one side front back left right middle center centre top bottom rear end
    edge corner number image picture photo scene view group pair rest someone somebody may need way lot don
    type form total material overall background share match stuff part white work location surface pic
    photograph original primary twin sole solid hit array duplicate partner major font
    """.split()  # noqa: SIM905
)
COINCIDENCES = [
    (Class.THING.value, LABEL),
    (Class.THING.value, LABEL),
    ((Class.ADJECTIVE | Class.ADVERB | Class.ED).value, VALUE),
    ((Class.NOUN | Class.ADJECTIVE).value, KEY),
]


class Pool(NamedTuple):
    weight: float
    words: Sequence[str]
    in_scene: float = 0
    """The chance that the scene has a word of it."""


class Slot(NamedTuple):
    mark: int
    """The class that the scene then gives it."""
    pools: list[Pool]
    cumulative_weights: list[float]


class Fillers:
    def __init__(self, vocabulary: Vocabulary, grammar_words: Collection[str]) -> None:
        self.grammar_words, self._classes = grammar_words, cache(vocabulary.classes_of)
        every = {word: self._classes(word) for word in (*vocabulary.lexicon.classes, *vocabulary.known)}
        content = {
            word: found for word, found in every.items() if word not in grammar_words and len(word) > 2
        }

        def having(wanted: int, count: int, without: int = 0, among: dict[str, int] = content) -> list[str]:
            return [
                word for word, found in among.items() if found & wanted == wanted and not found & without
            ][:count]

        things, abstract = having(Class.THING, 4000, INFLECTED), having(Class.NOUN, 2000, INFLECTED)
        adjectives, participles = having(Class.ADJECTIVE, 2000, INFLECTED), having(Class.ED, 1000)
        qualities = having(Class.QUALITY, 1000, INFLECTED, every) + 3 * LOOKS
        properties = having(Class.PROPERTY, 1000, INFLECTED | Class.VERB, every)
        abstracts, gerunds = having(Class.NOUN | Class.PLURAL, 1000), having(Class.ING, 600)
        # Words of grammar are labels too: a can, a screen, a robot.
        doubles = [
            word
            for word in having(Class.THING, 4000, INFLECTED, every)
            if word in grammar_words and word not in NO_LABELS and len(word) > 2
        ]
        cardinals, ordinals = CARDINALS.split(), ORDINALS.split()
        self._slots = {
            "$noun": _slot(
                Class.LABEL,
                (55, things, 0.7),
                (25, SHAPES, 0.85),
                (10, UNKNOWN, 0.85),
                (5, abstract, 1),
                (2, CODES, 0.9),
                (7, doubles, 0.8),
            ),
            "$nouns": _slot(
                Class.LABEL,
                (55, having(Class.THING | Class.PLURAL, 3000), 0.7),
                (30, _plurals(SHAPES[:6]), 0.85),
                (8, UNKNOWN, 0.85),
                (5, abstracts, 1),
                (4, [f"{word}s" for word in doubles if f"{word}s" in every], 0.8),
            ),
            "$label": _slot(Class.LABEL, (6, things, 1), (1, SHAPES, 1), (1, UNKNOWN, 1), (0.5, doubles, 1)),
            "$absent": _slot(0, (3, things, 0), (1, abstract, 0)),
            "$quality": _slot(Class.VALUE, (1, qualities, 0.5)),
            "$mod": _slot(
                Class.LABEL,
                (6, things, 0.6),
                (2, CODES, 0.8),
                (3, abstract, 0.4),
                (1, UNKNOWN, 0.8),
                (1, DOUBLE_MODIFIERS + doubles[:20], 0.5),
            ),
            "$adj": _slot(
                Class.VALUE,
                (58, qualities, 0.75),
                (16, adjectives, 0.7),
                (7, participles, 0.8),
                (3, gerunds, 0.5),
                (6, UNKNOWN, 0.9),
                (2, CODES, 0.8),
                (6, things, 1),
                (2, DOUBLE_VALUES, 1),
            ),
            "$value": _slot(
                Class.VALUE, (3, UNKNOWN, 1), (4, things + abstract, 1), (1, CODES, 1), (1, DIGITS, 1)
            ),
            "$attr": _slot(
                Class.KEY,
                (64, NAMES, 0.85),
                (14, properties, 0.7),
                (15, abstract, 0.8),
                (4, things, 1),
                (3, UNKNOWN, 1),
                (1.5, DOUBLE_KEYS, 1),
            ),
            "$attrs": _slot(Class.KEY, (8, _plurals(NAMES), 0.9), (2, abstracts, 0.9)),
            "$big": _slot(
                Class.VALUE,
                (3, ["big", "large", "small"], 0.6),
                (3, list(filter(vocabulary.scale_of, qualities)), 0.2),
                (1, adjectives[:500], 0),
            ),
            "$est": _slot(
                Class.VALUE,
                (3, ["largest", "smallest", "biggest"], 0.6),
                (2, having(Class.SUPERLATIVE, 150), 0.2),
            ),
            "$er": _slot(
                Class.VALUE,
                (3, ["larger", "smaller", "bigger"], 0.6),
                (2, having(Class.COMPARATIVE, 150), 0.2),
            ),
            "$verb": _slot(
                Class.KEY,
                (3, ["cost", "costs", "weigh", "weighs"], 0.3),
                (3, having(Class.VERB, 800, INFLECTED), 0),
            ),
            "$n": _slot(
                Class.ID, (5, ["two"], 0), (4, cardinals[2:11], 0), (3, DIGITS, 0.6), (0.5, ["one"], 0)
            ),
            "$amount": _slot(Class.ID, (3, [*DIGITS, "2.5"], 0.5), (1, cardinals[1:], 0)),
            "$id": _slot(Class.ID, (4, DIGITS, 0.7), (1, cardinals[2:], 0), (1, CODES, 0.8), (1, UNKNOWN, 1)),
            "$name": _slot(Class.ID, (1, [*UNKNOWN, *CODES], 1), (1, [f"{UNKNOWN[0]} 2"], 1)),
            "$nth": _slot(0, (4, ordinals[1:4], 0), (1, ["2nd", *ordinals[4:]], 0)),
            "$foreign": _slot(0, (5, UNKNOWN[:1], 0), (1, list(every)[:6000], 0)),
        }
        plain = {
            "$unit": UNITS,
            "$parts": PARTS,
            "$sided": ["six sided", "6 sided", "flat sided"],
            "$verbed": participles,
            "$ving": gerunds,
            "$abstract": abstract,
            "$w": list(content)[:6000],
        }
        self._slots |= {name: _slot(0, (1, words, 0)) for name, words in plain.items()}

    def fill(self, rng: Random, slot: str) -> Filler:
        if slot[0] != "$":
            return slot, self._classes(slot) | self._by_chance(rng, slot)
        mark, pools, weights = self._slots[slot]
        (pool,) = rng.choices(pools, cum_weights=weights)
        word = pool.words[int(len(pool.words) * rng.random() ** (1.6 if len(pool.words) > 300 else 1))]
        if mark == VALUE and rng.random() < 0.1:  # a truth value's name, or part of a label
            mark = rng.choice((KEY | VALUE, LABEL))
        classes = self._classes(word) | (mark if rng.random() < pool.in_scene else 0)
        if word[0].isdigit() and rng.random() < 0.25:
            classes |= VALUE
        if mark & (LABEL | VALUE) and rng.random() < 0.15:
            classes ^= QUALITY  # another domain has other qualities
        return word, classes

    def like(self, rng: Random, classes: int) -> Filler:
        """Another word that could stand in the place of one with these classes."""
        is_noun = classes & Class.LABEL or (
            classes & Class.THING and not classes & (Class.QUALITY | Class.VALUE)
        )
        return self.fill(rng, ("$nouns" if classes & Class.PLURAL else "$noun") if is_noun else "$adj")

    def in_role(self, rng: Random, word: str, role: Role, operation: Operation) -> Filler:
        """A word of a tagged sentence, which an imagined scene may have. A declined one's have no roles."""
        classes, is_grammar = self._classes(word), word in self.grammar_words
        if operation == Operation.OUTSIDE and not is_grammar:
            role = Role.TERM if classes & DESCRIBES else Role.NOUN if classes & THING else role
        if role not in MARKS:
            return self.fill(rng, word)
        if role == Role.TERM and classes & QUALITY and rng.random() < 0.4:
            return self.fill(rng, "$adj")
        mark = MARKS[role]
        if role in (Role.NOUN, Role.ID) and rng.random() < 0.15:  # "the Tesla", "SP-204", "the text field"
            mark = rng.choice((VALUE, VALUE, mark | KEY, mark | VALUE))
        if role == Role.TERM and not classes & QUALITY:  # part of a label, or a truth value's name
            mark = rng.choice(
                (VALUE, VALUE, LABEL, LABEL, KEY | VALUE) if classes & THING else (VALUE, VALUE, KEY | VALUE)
            )
        if role == Role.BASIS and classes & INFLECTED and not classes & PROPERTY:
            mark = VALUE
        return word, classes | (mark if rng.random() < (0.5 if is_grammar else 0.7) else 0)

    def _by_chance(self, rng: Random, word: str) -> int:
        """A word of grammar may be one of the scene's too."""
        classes, chance = self._classes(word), rng.random()
        if classes & PROPERTY:
            return KEY * (chance < 0.6)
        if len(word) == 1:  # objects may have the ids a, b and c
            return Class.ID.value * (chance < 0.15)
        if chance > 0.2:
            return 0
        kind, mark = rng.choice(COINCIDENCES)
        return mark if classes & kind or chance < 0.01 else 0


def _slot(mark: int, *pools: tuple[float, Sequence[str], float]) -> Slot:
    return Slot(int(mark), [Pool(*pool) for pool in pools], [*accumulate(pool[0] for pool in pools)])


def _plurals(nouns: list[str]) -> list[str]:
    return [f"{noun}s" for noun in nouns]
