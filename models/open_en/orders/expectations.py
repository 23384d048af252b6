"""The words and phrases that a scene makes likely, and which of them sound like what was heard."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Indel

from deixis.models.hearing.sounds import sound_of
from deixis.models.hearing.word_pairs import ADJECTIVE, LABEL, OTHER, THING, VALUE, WordPairs
from deixis.models.open_en.glossary import Glossary
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.vocabulary import Vocabulary

MAX_VALUES, LONGEST_VALUE, MAX_PAIRS = 128, 40, 100  # of a scene; in characters; of a value and a label
COMMON_WORDS, COMMON_PAIRS = 160, 100  # of grammar, that a mend may put in
SYNONYM = 0.2  # how often it is said, against the scene's own word
ALIKE, MAX_ALIKE = 0.5, 8  # the share of two sounds' features that may differ; how many are kept


class Phrase(NamedTuple):
    text: str
    first: str
    last: str
    """Its words, as `WordPairs` knows them."""
    log_chance: float
    """Given the first."""


class Phrases:
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self.by_text = {phrase.text: phrase for phrase in phrases}
        self._phrases = [phrase for text, phrase in self.by_text.items() if sound_of(text)]
        self._sounds = [sound_of(phrase.text) for phrase in self._phrases]

    def alike(self, sound: str) -> Iterator[tuple[Phrase, int, int]]:
        """The closest first, each with how many features both sounds have, and only one has."""
        found = process.extract(
            sound, self._sounds, scorer=Indel.normalized_distance, score_cutoff=ALIKE, limit=MAX_ALIKE
        )
        for other, share, at in found:
            differing = round(share * (features := len(sound) + len(other)))
            yield self._phrases[at], (features - differing) // 2, differing


def in_any_scene(pairs: WordPairs) -> Phrases:
    words = list(islice((word for word in pairs.words if word.isalpha()), COMMON_WORDS))
    common = heapq.nlargest(
        COMMON_PAIRS, product(words, words), key=lambda pair: pairs.counts.get(pair[0], {}).get(pair[1], 0)
    )
    singles = {word: Phrase(word, word, word, 0) for word in words}
    return Phrases([*singles.values(), *(_joined(singles[one], singles[two], pairs) for one, two in common)])


def in_scene(glossary: Glossary, synonyms: Mapping[str, Sequence[str]], pairs: WordPairs) -> Phrases:
    """A recogniser draws the line between words where it likes, so "the cube" and "red cube" are here too."""
    vocabulary, weights = glossary.vocabulary, {LABEL: dict[str, float](), VALUE: dict[str, float]()}
    short = (text for text in glossary.texts if len(text) <= LONGEST_VALUE)
    for value in map(vocabulary.phrase, islice(short, MAX_VALUES)):
        words = weights[LABEL if glossary.classes.get(value.lemma, 0) & WordClass.LABEL.value else VALUE]
        for word in (*synonyms.get(value.value, ()), *value.text.split()):
            words.setdefault(word, SYNONYM)
        words[value.text] = 1
    labels, values = (
        [Phrase(word, token, token, math.log(weight / total)) for word, weight in words.items()]
        for token, words in weights.items()
        for total in [sum(words.values())]
    )
    own_labels, own_values = (
        [each for each in phrases if weights[each.first][each.text] == 1] for phrases in (labels, values)
    )
    the = Phrase("the", "the", "the", 0)
    both = [*product([the], own_labels + own_values), *islice(product(own_values, own_labels), MAX_PAIRS)]
    return Phrases([*values, *labels, *(_joined(one, two, pairs) for one, two in both)])


def synonyms_in(vocabulary: Vocabulary) -> dict[str, list[str]]:
    synonyms = defaultdict(list)
    for word in vocabulary.known:
        for value in vocabulary.values_for(vocabulary.phrase(word)) if word.isalpha() else ():
            synonyms[value].append(word)
    return synonyms


def class_of(classes: int) -> str:
    """What a word of content counts as in `WordPairs`."""
    return next((token for bits, token in CLASSES if classes & bits), OTHER)


CLASSES = (
    (WordClass.LABEL.value, LABEL),
    (WordClass.VALUE.value, VALUE),
    ((WordClass.QUALITY | WordClass.SUPERLATIVE | WordClass.COMPARATIVE).value, ADJECTIVE),
    (WordClass.THING.value, THING),
    (WordClass.ADJECTIVE.value, ADJECTIVE),
)


def _joined(one: Phrase, two: Phrase, pairs: WordPairs) -> Phrase:
    log_chance = one.log_chance + pairs.log_chance(one.last, two.first) + two.log_chance
    return Phrase(f"{one.text} {two.text}", one.first, two.last, log_chance)
