"""The words that a generated bundle knows."""

from collections.abc import Iterable

from deixis.models.dialog.options import MAX_NUMBER
from deixis.models.dialog.vocabulary import Vocabulary, split_sentence
from deixis.models.domain import Domain
from deixis.training.dialog.describer import ENGLISH
from deixis.training.wording import common_words, plural


def domain_words(domain: Domain) -> list[str]:
    phrases: list[str] = []
    for name, attribute in domain.attributes.items():
        for value in attribute.values:
            phrases += attribute.words(value)
            if attribute.noun:
                phrases += map(plural, (value, *attribute.values[value]))
        for word in (name, *attribute.synonyms):
            phrases += (word, f"{word}s", f"{word.removesuffix('e')}ed")
        phrases += (word for words in attribute.comparatives.values() for word in words)
        phrases += attribute.questions
    return split_sentence(" ".join(phrases))


def generated_words(domain: Domain) -> list[str]:
    """The domain's own words first: they win when a typo could be one of several."""
    english = ENGLISH.words(
        without=tuple(f"outside.{rule}" for rule in ("chat", "about", "beyond", "foreign"))
    )
    english |= {"hows", "arent", "aren", "another", "else", "itself", "looking", "something", "than"}
    rank = {word: index for index, word in enumerate(common_words())}
    by_frequency = sorted(english, key=lambda word: (rank.get(word, len(rank)), word))
    return [*domain_words(domain), *by_frequency, *map(str, range(MAX_NUMBER + 1))]


def build_vocabulary(words: Iterable[str]) -> Vocabulary:
    trusting = Vocabulary(list(dict.fromkeys(words)))
    known = set(trusting.words)
    # The rarer short words of a frequency list are mostly abbreviations, and typos themselves.
    ranked = enumerate(common_words()[:12_000])
    real = (word for rank, word in ranked if word not in known and (len(word) > 3 or rank < 5_000))
    # An inflection of a known word may as well be read as that word.
    not_typos = [word for word in real if (meant := trusting.intended(word)) and word != f"{meant}s"]
    return Vocabulary(trusting.words, not_typos)
