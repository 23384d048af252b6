"""Dialogs of CLEVR-Dialog's kinds, drawn a turn at a time, so that none need be seen twice."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from deixis.models.domain import Domain
from deixis.training.cam_mac.questioner import SIDES, Description, Questioner
from deixis.training.scenes import Objects
from deixis.training.wording import Grammar, plural

ENGLISH = Grammar(Path(__file__).with_name("wording.toml"))
WORDS = [*sorted(ENGLISH.words()), *map(str, range(2, 11))]
UNCLEAR = 0.03  # the share of references that fit no object or several


class Turn(NamedTuple):
    text: str
    answer: str | None
    """None for the caption, and the code for a question to decline."""
    anchor: int | None = None
    found: list[int] | None = None
    """The objects behind the answer. None where the turn is to be declined."""
    counted: bool = False
    """Whether their number matters."""
    lead: list[int] | None = None
    """The objects by which the anchor is found."""


class Reference(NamedTuple):
    words: str
    fitting: list[int]

    @property
    def doubt(self) -> str | None:
        return None if len(self.fitting) == 1 else "ambiguous" if self.fitting else "no_referent"


class Interview:
    """One dialog as it is drawn. A method for each kind of turn gives None where that kind does not fit."""

    def __init__(self, rng: Random, domain: Domain, objects: Objects) -> None:
        self.rng, self.domain, self.questioner = rng, domain, Questioner(objects)
        self.names = list(domain.attributes)
        self.last_asked: str | None = None
        """The attribute that the last turn asked for."""
        self.last_side: tuple[str, int] | None = None
        """The operation and the anchor, if the last turn looked to one side."""
        self._questions: dict[Callable[[], Turn | None], float] = {
            partial(self._value, "it"): 5,
            partial(self._value, "earlier"): 7,
            self._and_value: 22,
            self._and_referent: 22,
            partial(self._neighbour, "it"): 12,
            partial(self._neighbour, "earlier"): 11,
            partial(self._to_the_side, "it"): 5,
            partial(self._to_the_side, "earlier"): 9,
            self._and_side: 10,
            partial(self._alike, "it"): 5,
            partial(self._alike, "earlier"): 9,
            self._with_value: 6,
            self._in_the_group: 7,
            self._others: 5,
            self._all: 1,
            self._outside: 3,
        }

    def caption(self, may_be_idle: bool = True) -> Turn:
        """Few draws of a relation fit, so its weight is far above its share."""
        kinds = self._relation, self._extreme, self._unique, self._several, self._idle
        while not (turn := self.rng.choices(kinds, (250, 25, 15, 10, 3 * may_be_idle))[0]()):
            pass
        return turn

    def question(self) -> Turn:
        kinds, weights = list(self._questions), list(self._questions.values())
        while not (turn := self.rng.choices(kinds, weights)[0]()):
            pass
        return turn

    # Captions

    def _relation(self) -> Turn | None:
        """Two neighbours, of which one is unique by its description."""
        asker, side = self.questioner, self.rng.choice(list(SIDES))
        second = self.rng.choice(asker.everything)
        if len(neighbours := asker.neighbours(second, side)) != 1:
            return None
        first = neighbours[0]
        one, other = self._some_of(first, 1), self._some_of(second, 1)
        ones, others = asker.having(one), asker.having(other)
        pairs = sum(index in ones for anchor in others for index in asker.neighbours(anchor, side))
        if pairs > 1 or min(len(ones), len(others)) > 1:
            return None
        asker.hear([first], dict(one))
        asker.hear([second], dict(other))
        asker.hear([first, second])
        slots = {"one": self._noun(one), "other": self._noun(other), "beside": self._say(f"beside.{side}")}
        return Turn(self._say("caption.relation", **slots), None, first, [second], lead=others)

    def _extreme(self) -> Turn | None:
        side = self.rng.choice([*SIDES, "centre"])
        if not (extremes := self.questioner.extremes(side)):
            return None
        description = self._some_of(self.rng.choice(extremes), self.rng.choice((1, 1, 2)))
        slots = {"extreme": self._say(f"extreme.{side}"), "utmost": self._say(f"utmost.{side}")}
        return self._introduce("extreme", description, self.questioner.having(description, extremes), **slots)

    def _unique(self) -> Turn | None:
        description = self._some_of(self.rng.choice(self.questioner.everything), self.rng.choice((1, 1, 2)))
        return self._introduce("unique", description, self.questioner.having(description))

    def _introduce(self, rule: str, description: Description, found: list[int], **slots: str) -> Turn | None:
        if len(found) != 1:
            return None
        self.questioner.hear(found, dict(description))
        return Turn(self._say(f"caption.{rule}", one=self._noun(description), **slots), None, None, found)

    def _several(self) -> Turn | None:
        description = self._some_of(self.rng.choice(self.questioner.everything), 1)
        if len(found := self.questioner.having(description)) < 2:
            return None
        vague = self.rng.random() < 0.35
        self.questioner.hear(found, () if vague else dict(description))
        slots = {"many": self._noun(description, "nouns"), "count": str(len(found))}
        return Turn(
            self._say("caption.vague" if vague else "caption.count", **slots), None, None, found, True
        )

    def _idle(self) -> Turn:
        """A caption of another kind, or one that fits no single object, makes nothing known."""
        description = tuple(self.rng.sample(self.domain.values, self.rng.randint(1, 2)))
        if len(dict(description)) == len(description) and len(self.questioner.having(description)) != 1:
            return Turn(self._say("caption.unique", one=self._noun(description)), None, None, [])
        return Turn(self._outside().text, None, None, [])

    # Questions for a value

    def _value(self, how: str) -> Turn | None:
        if not (reference := self._refer(how)):
            return None
        rule = "its_value" if how == "it" else "value"
        return self._seek(rule, reference, reference.fitting, self._attribute(reference.fitting))

    def _and_value(self) -> Turn | None:
        if not self.last_asked or not (reference := self._refer("it")):
            return None
        return self._seek("and_value", reference, reference.fitting, self._attribute(reference.fitting))

    def _and_referent(self) -> Turn | None:
        if not self.last_asked or not (reference := self._refer("earlier")):
            return None
        return self._seek("and_referent", reference, reference.fitting, self.last_asked)

    def _neighbour(self, how: str) -> Turn | None:
        if not (reference := self._refer(how)):
            return None
        side = self.rng.choice(list(SIDES))
        found = self.questioner.neighbours(reference.fitting[0], side) if reference.fitting else []
        return self._seek(
            "neighbour", reference, found, self._attribute(found), beside=self._say(f"beside.{side}")
        )

    def _seek(self, rule: str, reference: Reference, found: list[int], name: str, **slots: str) -> Turn:
        attribute = self._say(f"attribute.{name}")
        text = self._say(f"question.{rule}", referent=reference.words, attribute=attribute, **slots)
        if doubt := reference.doubt or (len(found) > 1 and "ambiguous"):
            return Turn(text, doubt)
        self.questioner.hear(found, [name])
        self.last_asked, self.last_side = name if found else None, None
        answer = self.questioner.objects[found[0]][name] if found else "none"
        return Turn(text, answer, reference.fitting[0], found)

    # Questions for a number, or for whether there are any

    def _to_the_side(self, how: str) -> Turn | None:
        if not (reference := self._refer(how)):
            return None
        operation = self._operation()
        rule = "its_side" if how == "it" and self.rng.random() < 0.85 else "side"
        return self._look(operation, f"{operation}.{rule}", reference)

    def _and_side(self) -> Turn | None:
        if not self.last_side:
            return None
        operation, anchor = self.last_side
        return self._look(operation, "question.and_side", Reference("it", [anchor]))

    def _look(self, operation: str, rule: str, reference: Reference) -> Turn:
        side = self.rng.choice(list(SIDES))
        slots = {"side": self._say(f"side.{side}"), "beside": self._say(f"beside.{side}")}
        text = self._say(rule, referent=reference.words, **slots)
        if reference.doubt:
            return Turn(text, reference.doubt)
        (anchor,) = reference.fitting
        turn = self._tally(operation, text, self.questioner.beyond(anchor, side), anchor=anchor)
        self.last_side = operation, anchor
        return turn

    def _alike(self, how: str) -> Turn | None:
        if not (reference := self._refer(how)):
            return None
        operation, name = self._operation(), self.rng.choice(self.names)
        rule = f"{operation}.{'its_like' if how == 'it' else 'like'}"
        text = self._say(rule, referent=reference.words, attribute=self._say(f"attribute.{name}"))
        if reference.doubt:
            return Turn(text, reference.doubt)
        (anchor,) = reference.fitting
        if (anchor, name) not in self.questioner.known and self.rng.random() < 0.6:
            return None
        alike = self.questioner.having(((name, self.questioner.objects[anchor][name]),))
        return self._tally(
            operation, text, [index for index in alike if index != anchor], name, anchor=anchor
        )

    def _with_value(self, rule: str = "attribute", among: list[int] | None = None) -> Turn:
        operation, name = self._operation(), self.rng.choice(self.names)
        description = ((name, self.rng.choice(list(self.domain.attributes[name].values))),)
        text = self._say(
            f"{operation}.{rule}", one=self._noun(description), many=self._noun(description, "nouns")
        )
        return self._tally(operation, text, self.questioner.having(description, among), name)

    def _in_the_group(self) -> Turn | None:
        them = self.questioner.them
        return self._with_value("group", them) if len(them) > (self.rng.random() < 0.8) else None

    def _others(self) -> Turn:
        operation, asker = self._operation(), self.questioner
        others = [index for index in asker.everything if index not in asker.touched]
        return self._tally(operation, self._say(f"{operation}.other"), others)

    def _all(self) -> Turn:
        return self._tally("count", self._say("count.all"), list(self.questioner.everything))

    def _tally(
        self, operation: str, text: str, found: list[int], *stated: str, anchor: int | None = None
    ) -> Turn:
        self.questioner.hear(found, stated, anchor)
        self.last_asked = self.last_side = None
        answer = str(len(found)) if operation == "count" else "yes" if found else "no"
        return Turn(text, answer, anchor, found, counted=True)

    def _outside(self) -> Turn:
        rng, side = self.rng, self.rng.choice(list(SIDES))
        if rng.random() < 0.15:
            return Turn(" ".join(rng.choices(WORDS, k=rng.randint(1, 8))), "out_of_domain")
        one, many, others = (
            self._some_of(rng.choice(self.questioner.everything), n) for n in (rng.randint(1, 2), 1, 1)
        )
        _, adjective = rng.choice(
            [pair for pair in self.domain.values if pair[0] != self.domain.noun] or self.domain.values
        )
        slots = {rule: self._say(f"{rule}.{side}") for rule in ("side", "beside", "utmost", "extreme")} | {
            "one": self._noun(one),
            "many": self._noun(many, "nouns"),
            "others": self._noun(others, "nouns"),
            "adjective": self._say(f"adjective.{adjective}"),
            "attribute": self._say(f"attribute.{rng.choice(self.names)}"),
            "count": str(rng.randint(2, 10)),
        }
        return Turn(self._say("outside.question", **slots), "out_of_domain")

    # Parts of turns

    def _refer(self, how: str) -> Reference | None:
        """ "It", or "the earlier X": the one object that is known to be X."""
        asker, may_be_unclear = self.questioner, self.rng.random() < UNCLEAR
        if how == "it":
            reference = Reference(self._say("it"), [] if asker.it is None else [asker.it])
            return reference if may_be_unclear or not reference.doubt else None
        options = (
            self.domain.values
            if may_be_unclear
            else sorted((name, asker.objects[index][name]) for index, name in asker.known)
        )
        for name, value in self.rng.sample(options, min(len(options), 6)):
            if len(fitting := asker.known_as(name, value)) == 1 or may_be_unclear:
                return Reference(f"{self._say('earlier')} {self._noun(((name, value),))}", fitting)
        return None

    def _attribute(self, found: list[int]) -> str:
        """Mostly one that is not yet known."""
        unknown = [name for name in self.names if found and (found[0], name) not in self.questioner.known]
        return self.rng.choice(unknown if unknown and self.rng.random() < 0.9 else self.names)

    def _operation(self) -> str:
        return "count" if self.rng.random() < 0.65 else "exist"

    def _some_of(self, index: int, count: int) -> Description:
        return tuple(
            (name, self.questioner.objects[index][name])
            for name in self.rng.sample(self.names, min(count, len(self.names)))
        )

    def _noun(self, description: Description, number: str = "noun") -> str:
        values = {name: value for name in self.names for named, value in description if named == name}
        head = self._say(f"{number}.{values.pop(str(self.domain.noun), 'any')}")
        return " ".join([*(self._say(f"adjective.{value}") for value in values.values()), head])

    def _say(self, rule: str, **slots: str) -> str:
        """The grammar has CLEVR's synonyms. Another domain's attributes and values go by their names."""
        if rule in ENGLISH:
            return ENGLISH.say(self.rng, rule, **slots)
        kind, _, word = rule.partition(".")
        return plural(word) if kind == "nouns" else word
