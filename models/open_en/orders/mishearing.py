"""What a recogniser may have got wrong: words that the scene has no use for, and that sound like its own."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

from deixis.models.hearing.sounds import sound_of
from deixis.models.open_en.geometry import Array
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.meaning import Operation, Role
from deixis.models.open_en.reading import Reading, Speller

IN_ANY_SCENE = "left right front back behind middle between beside closest nearest furthest one thing no"
MAX_VALUES = 512  # of a scene
DESCRIBING = (Role.NOUN, Role.TERM, Role.ASIDE, Role.ATTRIBUTE)
IDLE = (Role.NONE, Role.VOID, Role.EARLIER)
SURE_READING = 0.9  # above this chance, its words of grammar are taken as heard, but for homophones
ALIKE, CLOSE = 0.35, 0.2  # the share of two sounds' features that may differ: for any mend, and a safe one

# What adds to the log odds that one word was said where another was heard, from a study of PocketSphinx.
PER_FEATURE, PER_DIFFERENCE = 0.25, -0.55
HOMOPHONE, LABEL, SYNONYM, SECOND_WORD = 1.5, 1.0, -1.5, -1.5
LEAST_ODDS = 0.04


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


class Expected(NamedTuple):
    """The words that a scene makes likely."""

    words: list[str]
    sounds: list[str]
    lengths: Array
    log_odds: Array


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
        if not (suspects := dict(self._suspects(reading, matcher))):
            return []
        expected = self._expect(matcher)
        suspects = {at: kind for at, kind in suspects.items() if reading.words[at] not in expected.words}
        spans = [range(at, end + 1) for at in suspects for end in (at, at + 1) if end in suspects]
        heard = [" ".join(reading.words[span.start : span.stop]) for span in spans]
        sounds = list(map(sound_of, heard))
        lengths = np.array(list(map(len, sounds)))
        priors = [
            sum(suspects[at].value for at in span) / len(span) + SECOND_WORD * (len(span) - 1)
            for span in spans
        ]
        distances = process.cdist(sounds, expected.sounds, scorer=Indel.distance)  # [spans, words]
        differences = distances / np.add.outer(lengths, expected.lengths)
        log_odds = np.add.outer(PER_FEATURE * lengths + priors, expected.log_odds)
        odds = np.exp(log_odds + np.where(distances, PER_DIFFERENCE * distances, HOMOPHONE))
        return [
            Mend(
                spans[row],
                heard[row],
                expected.words[column],
                odds.item(row, column),
                _is_safe({suspects[at] for at in spans[row]}, differences.item(row, column)),
            )
            for row, column in np.argwhere((odds > LEAST_ODDS) & (differences < ALIKE)).tolist()
        ]

    def _suspects(self, reading: Reading, matcher: Matcher) -> Iterator[tuple[int, Suspect]]:
        """Never a word of the vocabulary: "white" is not "right", even where the scene gives no colours."""
        is_sure = reading.chance > SURE_READING and reading.operation != Operation.OUTSIDE
        for at, (word, tag) in enumerate(zip(reading.words, reading.tags, strict=True)):
            is_idle = tag.role in IDLE and word in self.grammar
            if tag.role not in IDLE and tag.role not in DESCRIBING:
                continue
            if is_idle and is_sure and sound_of(word) not in self._expect(matcher).sounds:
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
            own = list(map(self.vocabulary.phrase, islice(dict.fromkeys(filter(None, texts)), MAX_VALUES)))
            priors = {word: SYNONYM for phrase in own for word in self._synonyms.get(phrase.value, ())}
            priors |= dict.fromkeys(IN_ANY_SCENE.split(), 0)
            priors |= {word: 0 for phrase in own for word in (phrase.text, *phrase.text.split())}
            words, lemma = list(filter(sound_of, priors)), self.vocabulary.lexicon.lemma
            sounds = list(map(sound_of, words))
            log_odds = [
                priors[word] + LABEL * bool(matcher.classes.get(lemma(word), 0) & WordClass.LABEL.value)
                for word in words
            ]
            expected = Expected(words, sounds, np.array(list(map(len, sounds))), np.array(log_odds))
            self._expected[matcher] = expected
        return expected


def _is_safe(suspects: set[Suspect], difference: float) -> bool:
    if suspects == {Suspect.SENSELESS}:
        return difference < CLOSE
    return not difference and Suspect.SENSIBLE not in suspects
