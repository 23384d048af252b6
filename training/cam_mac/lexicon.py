"""The words that a bundle knows, and the real words that are no typos of them."""

from collections.abc import Iterable

from deixis.models.dialog.vocabulary import Vocabulary
from deixis.training.wording import common_words


def build_vocabulary(words: Iterable[str]) -> Vocabulary:
    trusting = Vocabulary(list(dict.fromkeys(words)))
    known = set(trusting.words)
    # The rarer short words of a frequency list are mostly abbreviations, and typos themselves.
    ranked = enumerate(common_words()[:12_000])
    real = (word for rank, word in ranked if word not in known and (len(word) > 3 or rank < 5_000))
    # An inflection of a known word may as well be read as that word.
    not_typos = [word for word in real if (meant := trusting.intended(word)) and word != f"{meant}s"]
    return Vocabulary(trusting.words, not_typos)
