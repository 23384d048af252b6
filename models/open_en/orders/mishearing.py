"""What may have been said where a recogniser heard these words: a beam search, a word at a time.

A path's score is the log of how much likelier its sounds are here than in English at large. That weighs how
well its words follow one another, whether the scene has them, and how they sound beside what was heard.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from deixis.models.hearing.sounds import rarity_of, sound_of
from deixis.models.hearing.word_pairs import ADJECTIVE, LABEL, OTHER, START, THING, VALUE, word_pairs
from deixis.models.open_en.glossary import Glossary
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.orders.caching import weakly_cached
from deixis.models.open_en.orders.expectations import (
    Phrase,
    Phrases,
    class_of,
    in_any_scene,
    in_scene,
    synonyms_in,
)
from deixis.models.open_en.vocabulary import Vocabulary

BEAM, LONGEST_SPAN = 4, 3
SURE_WORD = 0.5
CACHED_SCENES, CACHED_SPANS, CACHED_BEAMS = 512, 4096, 2048
CLOSE, RARE = 0.2, 10.5  # for a safe mend: the share of features that differ; the heard word's rarity
MEANINGFUL = (WordClass.THING | WordClass.ADJECTIVE | WordClass.QUALITY | WordClass.PROPERTY).value
VERBAL = (WordClass.VERB | WordClass.ING | WordClass.ED | WordClass.ADVERB).value

# In nats, fitted to PocketSphinx. That a span was misheard, by the recogniser's confidence:
IF_SURE, IF_IN_DOUBT, PER_DOUBT, AFTER_A_MEND = -6.5, -0.5, 1.5, 2.0
# That it was a certain phrase, by the features of their sounds and the heard words' rarity and number:
PER_SHARED, PER_DIFFERING, PER_RARITY, PER_WORD, GRAMMAR = 0.62, -0.92, 0.4, -1.0, -1.0
# For a word that counts only as its class, minus the log of that class's share of English:
CLASS_RARITY = {THING: 3.5, ADJECTIVE: 0.5, OTHER: 1.5, LABEL: 4.0, VALUE: 4.0}
LEAST_LIKENESS, WORST_PATH = 0.0, -4.5  # to be tried; to be kept, against the words as they were heard


class Mend(NamedTuple):
    start: int
    stop: int
    said: str
    is_safe: bool
    """To act on: it sounds the same as a word that names nothing, or nearly the same as nonsense."""


Mends = tuple[Mend, ...]
Path = tuple[float, str, Mends]
"""Its score, its last word as `WordPairs` knows it, and its mends."""
Heard = tuple[tuple[str, float], ...]
"""Words with their confidences."""
Alike = tuple[Phrase, float, bool]
"""What may have been said; its score, but for the word before; and whether it is safe."""


class Decoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.pairs = vocabulary, word_pairs()
        grammar, self._synonyms = in_any_scene(self.pairs), synonyms_in(vocabulary)
        self._expected = weakly_cached(CACHED_SCENES)(self._phrases_of)
        self._in_grammar = lru_cache(CACHED_SPANS)(lambda words: [*self._alike(grammar, words, GRAMMAR)])
        self._said = weakly_cached(CACHED_SPANS)(self._may_have_said)
        self._beam = weakly_cached(CACHED_BEAMS)(self._step)

    def mends(
        self, glossary: Glossary, words: Sequence[str], confidences: Sequence[float], only_safe: bool
    ) -> list[tuple[float, Mends]]:
        """Sets of mends, the likeliest first, each with its log odds against the words as they were heard."""
        if only_safe and not any(self._has_a_safe_mend(glossary, word) for word in words):
            return []
        heard = tuple(zip(words, confidences or [1] * len(words), strict=True))
        (literal, _, _), *paths = self._beam(glossary, heard, only_safe)
        return [(score - literal, mends) for score, _, mends in paths]

    def _phrases_of(self, glossary: Glossary) -> Phrases:
        return in_scene(glossary, self._synonyms, self.pairs)

    def _has_a_safe_mend(self, glossary: Glossary, word: str) -> bool:
        return self._names_nothing(word) and any(is_safe for *_, is_safe in self._said(glossary, (word,)))

    def _step(self, glossary: Glossary, heard: Heard, only_safe: bool) -> list[Path]:
        """The words as they were heard, and then the best mended paths."""
        if not heard:
            return [(0, START, ())]
        follows, stop = self.pairs.log_chance, len(heard)
        token, own = self._as_heard(glossary, heard[-1][0])
        before = self._beam(glossary, heard[:-1], only_safe)
        literal, *found = [
            (score + follows(last, token) + own, token, mends) for score, last, mends in before
        ]
        least = literal[0] + WORST_PATH
        for start in range(stop - 1, max(stop - (1 if only_safe else LONGEST_SPAN), 0) - 1, -1):
            words, confidences = zip(*heard[start:], strict=True)
            if not self._may_be_misheard(glossary, words[0], confidences[0]):
                break
            doubt = 1 - sum(confidences) / len(confidences)
            misheard = IF_IN_DOUBT + PER_DOUBT * doubt if doubt else IF_SURE
            before = self._beam(glossary, heard[:start], only_safe)
            for phrase, own, is_safe in self._said(glossary, words):
                for score, last, mends in before:
                    score += misheard + AFTER_A_MEND * bool(mends) + follows(last, phrase.first) + own
                    if score > least and (is_safe or not only_safe):
                        found.append((score, phrase.last, (*mends, Mend(start, stop, phrase.text, is_safe))))
        found.sort(key=itemgetter(0), reverse=True)
        return [literal, *[path for path in found[:BEAM] if path[0] > least]]

    def _as_heard(self, glossary: Glossary, word: str) -> tuple[str, float]:
        """What the word counts as, and its score but for the word before."""
        if word in self.pairs.words and word not in glossary.classes:
            return word, rarity_of(word)
        if expected := self._expected(glossary).by_text.get(word):
            return expected.first, expected.log_chance + rarity_of(word)
        phrase = self.vocabulary.phrase(word)
        token = class_of(phrase.classes | glossary.classes.get(phrase.lemma, 0))
        return token, CLASS_RARITY[token]

    def _may_be_misheard(self, glossary: Glossary, word: str, confidence: float) -> bool:
        """Never a word of the vocabulary ("white"), nor a sure one that fits a thing here ("woman")."""
        if word in glossary.classes or word in self.vocabulary.values:
            return False
        sense = glossary.sense(word, as_noun=True)
        return confidence <= SURE_WORD or not (sense.facts or sense.loose)

    def _may_have_said(self, glossary: Glossary, words: tuple[str, ...]) -> list[Alike]:
        if len(words) == 1 and self.vocabulary.phrase(words[0]).lemma in glossary.classes:
            return []
        return [*self._alike(self._expected(glossary), words, 0), *self._in_grammar(words)]

    def _alike(self, phrases: Phrases, words: tuple[str, ...], bias: float) -> Iterator[Alike]:
        if not (sound := sound_of(" ".join(words))):
            return
        bias += PER_RARITY * sum(map(rarity_of, words)) + PER_WORD * (len(words) - 1)
        for phrase, shared, differing in phrases.alike(sound):
            likeness = bias + PER_SHARED * shared + PER_DIFFERING * differing
            if likeness < LEAST_LIKENESS:
                return
            if (said := phrase.text.split())[0] != words[0] and said[-1] != words[-1]:
                is_safe = len(words) == 1 and self._is_safe(words[0], differing / (2 * shared + differing))
                yield phrase, likeness + phrase.log_chance, is_safe

    def _is_safe(self, word: str, difference: float) -> bool:
        is_nonsense = not self.vocabulary.phrase(word).classes & VERBAL and rarity_of(word) > RARE
        return self._names_nothing(word) and (not difference or (is_nonsense and difference < CLOSE))

    def _names_nothing(self, word: str) -> bool:
        phrase = self.vocabulary.phrase(word)
        return not (phrase.classes & MEANINGFUL or phrase.senses or phrase.entry)
