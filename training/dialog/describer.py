"""Words for attributes, values and descriptions, whatever the scene."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from deixis.models.domain import Domain
from deixis.training.wording import Grammar, mostly_first, plural

ENGLISH = Grammar(Path(__file__).with_name("english.toml"))
STRANGE = "\ue000"
"""Stands in a sentence for a word that the domain lacks."""


class NotNowError(Exception):
    """The scene, or the dialog so far, gives no occasion for this kind of phrase."""


class Describer:
    def __init__(self, rng: Random, domain: Domain) -> None:
        self.rng, self.domain = rng, domain
        self.attributes = list(domain.attributes)
        self.strange = False
        """Whether descriptions get a word from outside the domain."""

    def say(self, rule: str, **slots: str) -> str:
        return ENGLISH.say(self.rng, rule, **slots)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def attribute_name(self, attribute: str) -> str:
        names = (attribute, *self.domain.attributes[attribute].synonyms)
        return self.rng.choice(names[:2]) if self.chance(0.7) else mostly_first(self.rng, names)

    def word(self, column: int, many: bool = False) -> str:
        if self.strange and self.chance(0.6):
            return STRANGE
        name, value = self.domain.values[column]
        right = self._synonym(name, value, many)
        if not self.chance(0.012):
            return right
        slip = self.rng.choice([other for other in self.domain.attributes[name].values if other != value])
        return self.say("noise.repair", slip=self._synonym(name, slip, many), right=right)

    def _synonym(self, name: str, value: str, many: bool) -> str:
        words = (value, *self.domain.attributes[name].values[value])
        word = self.rng.choice(words[:3]) if self.chance(0.4) else mostly_first(self.rng, words)
        return plural(word) if many else word

    def number(self, number: int) -> str:
        spelled = self.say("number.words").split()
        return spelled[number] if number < len(spelled) and self.chance(0.55) else str(number)

    def is_noun(self, column: int) -> bool:
        return self.domain.values[column][0] == self.domain.noun

    def describe(self, stated: Sequence[int], many: bool = False, head: str | None = None) -> str:
        """ "Big red cube". `head` takes the place of "thing" where no noun is stated."""
        qualities = [column for column in stated if not self.is_noun(column)]
        if qualities and head is None and self.chance(0.04):
            last = self.rng.choice(qualities)
            before = self.describe([column for column in stated if column != last], many)
            return f"{before} {self._afterthought(last, many)}"
        words = list(map(self._adjective, qualities))
        if self.chance(0.2):
            self.rng.shuffle(words)
        if self.chance(0.01):
            words.insert(0, self.say("noise.adjective"))
        if len(words) == 2 and self.chance(0.03):
            words.insert(1, "and")
        for column in filter(self.is_noun, stated):
            if not self.chance(0.15):
                return " ".join([*words, self.word(column, many)])
            words.append(self._adjective(column))
        if words and head is None and self.chance(0.025):  # "the red", "how many small"
            return " ".join(words)
        return " ".join([*words, head or self.say("things" if many else "thing")])

    def predicate(self, stated: Sequence[int], many: bool = False) -> str:
        """What follows "is" or "are": "red", "a red cube", "made of metal"."""
        if not stated:
            raise NotNowError
        name, value = self.domain.values[stated[-1]]
        attribute = self.domain.attributes[name]
        if len(stated) == 1 and value in attribute.adjectives and self.chance(0.3):
            return mostly_first(self.rng, attribute.adjectives[value])
        if any(map(self.is_noun, stated)) or self.chance(0.1):
            description = self.describe(stated, many, self.rng.choice((None, "ones" if many else "one")))
            return description if many else indefinite(description)
        if len(stated) == 1 and self.chance(0.25):
            return f"{self._verb(name)} {self.word(stated[0])}"
        if len(stated) == 2 and self.chance(0.2):
            return f"both {' and '.join(map(self._adjective, stated))}"
        return self.rng.choice((" and ", " and ", " ")).join(map(self._adjective, stated))

    def predicates(self, stated: Sequence[int], denied: bool = False) -> dict[str, str]:
        prefix = "not " * denied
        return {"p": prefix + self.predicate(stated), "ps": prefix + self.predicate(stated, many=True)}

    def indefinites(
        self, stated: Sequence[int], other: bool = False, head: str | None = None
    ) -> dict[str, str]:
        """A description in each form that the grammar has a slot for."""
        one, many = self.describe(stated, head=head), self.describe(stated, True, head and f"{head}s")
        if other:
            another = "a second" if self.chance(0.1) else "another"
            one, many, a_one = f"other {one}", f"other {many}", f"{another} {one}"
        else:
            a_one = indefinite(one)
        if not any(map(self.is_noun, stated)) and self.chance(0.7):
            adjectives = " ".join(map(self._adjective, stated))
            any_one = f"{self.rng.choice(('anything', 'something'))} {'else' * other} {adjectives}"
        else:
            any_one = f"any {one}"
        return {"d": one, "ds": many, "a_d": a_one, "any_d": any_one}

    def _verb(self, attribute: str) -> str:
        """ "What is {} made of" lends its ending to "made of metal". Most attributes have none."""
        return self.rng.choice(self.domain.attributes[attribute].questions or ("",)).partition("{}")[2]

    def _afterthought(self, column: int, many: bool) -> str:
        """What follows the noun: "made of metal", "that is red"."""
        name = self.domain.values[column][0]
        if verb := self._verb(name):
            return f"{verb} {self.word(column)}"
        rule = "refer.that_are" if many else "refer.that_is"
        return self.say(rule, v=self.word(column), attr=self.attribute_name(name))

    def _adjective(self, column: int) -> str:
        name, value = self.domain.values[column]
        attribute = self.domain.attributes[name]
        if value in attribute.adjectives and self.chance(0.8):
            return mostly_first(self.rng, attribute.adjectives[value])
        if attribute.noun:
            return f"{self.word(column)} {name.removesuffix('e')}ed"
        if self.chance(0.03):  # "red-coloured", "shiny-looking"
            named = self.attribute_name(name).removesuffix("e") + "ed"
            return f"{self.word(column)} {self.rng.choice((named, named, 'looking'))}"
        return self.word(column)


def indefinite(description: str) -> str:
    return f"{'an' if description[0] in 'aeiou' else 'a'} {description}"
