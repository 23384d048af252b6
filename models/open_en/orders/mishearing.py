"""What a recogniser may have got wrong: words that the scene has no use for, and that sound like its own."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import islice
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rapidfuzz import process
from rapidfuzz.distance import Indel

from deixis.models.hearing.sounds import sound_of
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.meaning import Operation, Role
from deixis.models.open_en.reading import Reading, Speller

IN_ANY_SCENE = "left right front back behind middle between beside closest nearest furthest one thing no"
MAX_VALUES, LONGEST_VALUE = 256, 40  # of a scene; in characters
CACHED_SPANS = 128
DESCRIBING = (Role.NOUN, Role.TERM, Role.ASIDE, Role.ATTRIBUTE)
IDLE = (Role.NONE, Role.VOID, Role.EARLIER)
SURE_READING = 0.9  # above this chance, its words of grammar are taken as heard, but for homophones
ALIKE, CLOSE = 0.35, 0.2  # the share of two sounds' features that may differ: for any mend, and a safe one

# What adds to the log odds that one word was said where another was heard, from a study of PocketSphinx.
PER_FEATURE, PER_DIFFERENCE = 0.25, -0.55
HOMOPHONE, LABEL, SYNONYM, SECOND_WORD = 1.5, 1.0, -1.5, -1.5
LEAST_ODDS, LEAST_FOR_GRAMMAR = 0.04, 0.25  # the second, to make anything but a label of a word of grammar


class Suspect(Enum):
    """A kind of heard word, with its log odds."""

    SENSELESS = 0.0  # "the red cuba"
    GRAMMAR = -1.5  # "the great thing"
    SENSIBLE = -1.6  # "the bowl", where there is none
    PARTICLE = -2.0  # "the grey you"


class Mend(NamedTuple):
    places: range
    heard: str
    said: str
    odds: float
    """Against the words as they were heard."""
    is_safe: bool
    """To act on: it makes sense of nonsense that is close, or of a word of grammar that sounds the same."""


@dataclass(frozen=True, eq=False)
class Expected:
    """The words that a scene makes likely."""

    priors: dict[str, float]
    """Their log odds."""
    sounds: dict[str, str]
    homophones: frozenset[str]
    """The same sounds, to look one up."""


class SoundAlikes:
    def __init__(self, speller: Speller) -> None:
        self.vocabulary, self.grammar = speller.vocabulary, speller.indices
        self._expected: WeakKeyDictionary[Matcher, Expected] = WeakKeyDictionary()
        self._synonyms: dict[str, list[str]] = defaultdict(list)
        for word in self.vocabulary.known:
            for value in self.vocabulary.values_for(self.vocabulary.phrase(word)):
                self._synonyms[value].append(word)

    def mends(self, reading: Reading, matcher: Matcher) -> list[Mend]:
        """For single words, and for pairs."""
        suspects = dict(self._suspects(reading, matcher))
        spans = [range(at, end + 1) for at in suspects for end in (at, at + 1) if end in suspects]
        return [
            Mend(span, heard, *found)
            for span in spans
            for heard in [" ".join(reading.words[span.start : span.stop])]
            for found in _alike(heard, tuple(suspects[at] for at in span), self._expect(matcher))
        ]

    def _suspects(self, reading: Reading, matcher: Matcher) -> Iterator[tuple[int, Suspect]]:
        """Never a word of the vocabulary: "white" is not "right", even where the scene gives no colours."""
        is_sure = reading.chance > SURE_READING and reading.operation != Operation.OUTSIDE
        is_sure |= not any(tag.role in DESCRIBING for tag in reading.tags)  # "could you", so far
        for at, (word, tag) in enumerate(zip(reading.words, reading.tags, strict=True)):
            is_idle = tag.role in IDLE and word in self.grammar
            if tag.role not in IDLE and tag.role not in DESCRIBING:
                continue
            if is_idle and is_sure and sound_of(word) not in self._expect(matcher).homophones:
                continue
            phrase = self.vocabulary.phrase(word)
            if phrase.entry or phrase.lemma in matcher.classes or phrase.lemma in self.vocabulary.attributes:
                continue
            if is_idle:
                yield at, Suspect.GRAMMAR if phrase.classes else Suspect.PARTICLE
                continue
            match = matcher.match(word, tag.role == Role.NOUN)
            if not (match.sure or match.doubtful or match.loose):
                is_adjective = tag.role != Role.NOUN and phrase.classes & WordClass.ADJECTIVE
                is_sensible = is_adjective or phrase.classes & WordClass.THING or phrase.senses
                yield at, Suspect.SENSIBLE if is_sensible else Suspect.SENSELESS

    def _expect(self, matcher: Matcher) -> Expected:
        if (expected := self._expected.get(matcher)) is None:
            texts = (matcher.likeliest(at, name) for name, column in matcher.values.items() for at in column)
            short = dict.fromkeys(text for text in texts if text and len(text) <= LONGEST_VALUE)
            own = list(map(self.vocabulary.phrase, islice(short, MAX_VALUES)))
            priors = {word: SYNONYM for phrase in own for word in self._synonyms.get(phrase.value, ())}
            priors |= dict.fromkeys(IN_ANY_SCENE.split(), 0)
            priors |= {word: 0 for phrase in own for word in (phrase.text, *phrase.text.split())}
            sounds = {word: sound for word in priors if (sound := sound_of(word))}
            for word in sounds:
                if matcher.classes.get(self.vocabulary.lexicon.lemma(word), 0) & WordClass.LABEL.value:
                    priors[word] += LABEL
            expected = Expected(priors, sounds, frozenset(sounds.values()))
            self._expected[matcher] = expected
        return expected


@lru_cache(CACHED_SPANS)
def _alike(heard: str, suspects: tuple[Suspect, ...], expected: Expected) -> list[tuple[str, float, bool]]:
    """What may have been said, with its odds and whether it is safe. A stream asks again at each word."""
    if not expected.priors.keys().isdisjoint(heard.split()) or not (sound := sound_of(heard)):
        return []
    prior = fmean(each.value for each in suspects) + SECOND_WORD * (len(suspects) - 1)
    is_grammar, found = {*suspects} <= {Suspect.GRAMMAR, Suspect.PARTICLE}, []
    for other, difference, word in process.extract(
        sound, expected.sounds, scorer=Indel.normalized_distance, score_cutoff=ALIKE, limit=None
    ):
        likeness = PER_DIFFERENCE * Indel.distance(sound, other) if difference else HOMOPHONE
        odds = math.exp(prior + expected.priors[word] + PER_FEATURE * len(sound) + likeness)
        if odds > (LEAST_FOR_GRAMMAR if is_grammar and expected.priors[word] < LABEL else LEAST_ODDS):
            found.append((word, odds, _is_safe({*suspects}, difference)))
    return found


def _is_safe(suspects: set[Suspect], difference: float) -> bool:
    if suspects == {Suspect.SENSELESS}:
        return difference < CLOSE
    return not difference and Suspect.SENSIBLE not in suspects
