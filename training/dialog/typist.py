"""Sentences as people type or say them: with asides, typos, dropped words and unknown ones."""

import re
from random import Random

from deixis.models.domain import Domain
from deixis.models.text import split_words
from deixis.training.dialog.describer import ENGLISH, STRANGE
from deixis.training.dialog.lexicon import generated_words
from deixis.training.wording import common_words, mistype

ANY_WORD = re.compile(f"[*{STRANGE}]")
DETERMINERS = ("the", "a", "an", "any", "that")  # a strange word in their place would read as a description
FOREIGN = ("de", "es", "fr", "it", "nl", "pl", "pt", "ru", "sv", "tr")
GRAMMATICAL, LIGHT = (
    set(ENGLISH.say(Random(), f"noise.{rule}").split()) for rule in ("grammatical", "light")
)


class Typist:
    def __init__(self, domain: Domain) -> None:
        known = set(generated_words(domain))
        self.strange_words = [word for word in common_words() if word not in known]

    def type(self, rng: Random, text: str, outside: bool) -> str:
        """A question from `outside` the domain may become any words of another language."""
        if outside and rng.random() < 0.08:
            return " ".join(rng.choices(common_words(rng.choice(FOREIGN), 1500), k=rng.randint(2, 9)))
        text = ANY_WORD.sub(lambda _: rng.choice(self.strange_words), text)
        if rng.random() < 0.4:
            return text
        terse = rng.random() < 0.1
        words = [typed for word in split_words(text) for typed in self._word(rng, word, terse)]
        for rule, rate in (("opening", 0.3), ("opening", 0.05), ("closing", 0.15)):
            if rng.random() < rate:
                aside = [ENGLISH.say(rng, f"noise.{rule}")]
                strange = rng.choices(self.strange_words, k=rng.randint(1, 2)) if rng.random() < 0.15 else []
                words = [*strange, *aside, *words] if rule == "opening" else [*words, *aside, *strange]
        return " ".join(words).strip() or text

    def _word(self, rng: Random, word: str, terse: bool) -> list[str]:
        roll = rng.random()
        if terse and word in GRAMMATICAL and roll < 0.8:
            return []
        if word in LIGHT and roll < 0.06:
            return [rng.choice(self.strange_words)] * (roll < 0.02 and word not in DETERMINERS)
        if roll < 0.1 and f"short.{word}" in ENGLISH:
            return [ENGLISH.say(rng, f"short.{word}")]
        if roll > 0.98:
            return [mistype(rng, word) if len(word) > 3 else word]
        if roll > 0.96:
            return [word, ENGLISH.say(rng, "noise.filler") if roll > 0.965 else word]
        return [word]
