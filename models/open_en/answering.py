"""What a meaning comes to in one world: an answer, and the objects behind it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import ENDS, NEXT, SIDES, UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.matcher import NO, YES, spell
from deixis.models.open_en.meaning import Link, Meaning, Mention, Operation, Reference, Role
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.phrasing import place_of
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.selection import Selector
from deixis.models.open_en.worlds import World

NONE, NEITHER = "none", "neither"
SIDE_NAMES = dict(zip(ENDS, ("left", "right", "front", "behind", "above", "below"), strict=True))
ADJACENT = {side: link for link, side in NEXT.items()}
MOST_PLACES = 3  # in one answer


class Finding(NamedTuple):
    answer: str | None
    found: list[int]


class Answerer(Selector):
    """A method for each operation, under its name."""

    def __init__(self, scene: OpenScene, memory: Memory, world: World, meaning: Meaning) -> None:
        super().__init__(scene, memory, world, meaning.predicate[Role.ATTRIBUTE])
        self.meaning, self.predicate = meaning, meaning.predicate
        self.is_group = False
        """Whether what was found is "them", however few."""

    def answer(self) -> Finding:
        if topic := self.meaning.topic:
            ids = self.ids(self._existing(topic))
            self.memory = replace(self.memory, it=ids[0] if len(ids) == 1 else None, them=ids, found=ids)
        finding: Finding = getattr(self, f"_{self.meaning.operation}")()
        return finding

    # Subjects

    def _existing(self, mention: Mention) -> list[int]:
        """ "The two cubes" says how many there are. If there are fewer, it means something else."""
        found, numbers = self.select(mention), [number_in(term.text) or 0 for term in mention[Role.NUMBER]]
        if len(found) < max([1, *numbers]):
            raise NoReferentError
        return found

    def _subject(self, fallback: Reference = Reference.IT) -> list[int]:
        """Where none is named, it is what the last turn found, or for some questions everything."""
        if self.meaning.subject:
            return self._existing(self.meaning.subject)
        if fallback == Reference.ALL:
            return self.present
        is_implied = fallback == Reference.IT and self.memory.found
        return self._existing(
            Mention(reference=Reference.ALL, ids=self.memory.found)
            if is_implied
            else Mention(reference=fallback)
        )

    def _tallied(self, mention: Mention | None) -> list[int]:
        self.is_group = True
        if mention is None or (
            mention.is_singular and self.meaning.operation == Operation.COUNT and not mention.links
        ):
            raise NoReferentError  # "the number of the bus" is no count
        try:
            return self.select(mention)
        except NoReferentError:
            if mention.is_singular and not mention.links and mention.reference != Reference.IT:
                return []  # can you see the cube?
            raise

    def _names(self) -> list[str]:
        """The attributes asked for, or else what things are."""
        names = [self.attribute(term.text) for term in self.asked] or [self.scene.noun or "label"]
        if names[0] not in self.matcher.values:
            raise UnseenError("what things are")
        return list(dict.fromkeys(names))

    def _known_values(self, found: Sequence[int], names: list[str]) -> list[tuple[str, ...]]:
        """Things that have no such attribute are passed over, unless all are."""
        having = [index for index in found if all(index in self.matcher.values[name] for name in names)]
        values = [self.values(index, names) for index in having]
        if (found and not values) or any(None in own for own in values):
            raise UnseenError(self.asked[0].text if self.asked else "what things are")
        return values  # type: ignore[return-value]

    def _truth(self, holds: bool, found: list[int]) -> Finding:
        return Finding(YES if holds != self.predicate.negated else NO, found)

    # Values

    def _value(self) -> Finding:
        subject = self.meaning.subject
        is_open = subject and not subject.is_singular and subject.reference != Reference.THEM
        found = (
            self._whichever(subject) if subject and is_open and not subject[Role.NUMBER] else self._subject()
        )
        names = self._names() if self.asked or not subject else self._telling_apart(subject) or self._names()
        values = [(" " if len(found) > 1 else ", ").join(own) for own in self._known_values(found, names)]
        if subject and names == ["label"]:
            self._check_that_it_is_news(subject, found)
        self.stated += [(found, name) for name in names]
        self.factors.update(() if self.asked else ["label"])
        return Finding(", ".join(dict.fromkeys(values)) or NONE, found)

    def _whichever(self, subject: Mention) -> list[int]:
        """For "what is behind it" and "which are red", to which "none" is an answer."""
        found, links = self.select(subject), {link.link for link in subject.links if not link.negated}
        if not found and self.asked and links.isdisjoint(NEXT):
            raise NoReferentError
        if not found and not subject[Role.NOUN] and not subject[Role.TERM] and self.scene.labels:
            raise UnseenError("what is there")  # it may be something that the detector does not know
        if found and subject.reference == Reference.SOME and links & {*SIDES, *NEXT, Link.NEAR}:
            return [self.pick(subject, found)]
        self.factors.update(["list"] if len(found) != 1 else ())
        return found

    def _telling_apart(self, subject: Mention) -> list[str]:
        """Of "the red cube or the blue cube", the answer is the colour."""
        choices = subject.linked(Link.AMONG)
        if choices is None or not choices.linked(Link.PLUS):
            return []
        groups = [self.resolved[id(each)][1] for each in choices.conjuncts()]
        named = [name for group in self.matches(choices) for _, match in group for name in match.attributes]
        return [
            name
            for name in named
            if all(groups) and len({self.value(group[0], name) for group in groups}) > 1
        ][:1]

    def _check_that_it_is_news(self, subject: Mention, found: list[int]) -> None:
        """ "What kind of dog is it?" is not answered by "dog"."""
        is_bare = (
            subject.is_singular and not subject.links and subject.words.keys() <= {Role.NOUN, Role.EARLIER}
        )
        for noun in subject[Role.NOUN] if self.asked or is_bare else ():
            match = self.matcher.match(noun.text, as_noun=True)
            if found and (match.is_exact or match.loose):
                raise UnseenError(f"what kind of {noun.text} it is")

    def _where(self) -> Finding:
        if len(found := self._subject()) > MOST_PLACES:
            found = [self.pick(Mention(), found)]  # so that it asks which
        self.factors.add("where")
        return Finding(", ".join(dict.fromkeys(place_of(self.scene, index) for index in found)), found)

    def _choice(self) -> Finding:
        found, options = self._subject(), self.predicate.linked(Link.AMONG)
        if options is None:
            raise NoReferentError
        for option in options.conjuncts():
            if self.select_alone(option, found) == found:
                return Finding(self._said_as(option, found[0]), found)
        return Finding(NEITHER, found)

    def _said_as(self, mention: Mention, index: int, unlike: Mention | None = None) -> str:
        """The scene's own word for what the mention says of the object."""
        others = {match.facts for group in (self.matches(unlike) if unlike else ()) for _, match in group}
        own = [
            (term, match)
            for group in self.matches(mention)
            for term, match in group
            if match.facts not in others
        ]
        if not own:
            return self.matcher.likeliest(index, self.scene.noun) or NEITHER
        term, match = own[0]
        value = self.value(index, match.attributes[0]) if match.attributes else None
        return term.text if value in (None, YES, NO) or term.negated else str(value)

    def _side(self) -> Finding:
        found, geometry = self._subject(), self.scene.geometry
        places = [place for place in ENDS if self.predicate[place]] or [Role.LEFT]
        places += [Role.RIGHT] * (places == [Role.LEFT])
        anchor = self.predicate.linked(Link.TOWARD)
        for place in places:
            if anchor:
                is_there = geometry.degrees(ENDS[place], self._existing(anchor))[:, found].min() > 0.5
            else:
                is_there = (
                    geometry.toward(place, self.present)[[self.present.index(index) for index in found]].min()
                    > 0
                )
            if is_there:
                return Finding(SIDE_NAMES[place], found)
        return Finding(NEITHER, found)

    def _shared(self) -> Finding:
        found = self._subject(Reference.THEM)
        columns = [{self.value(index, name) for index in found} for name in self.looks()]
        self.factors.add("list")
        return Finding(
            ", ".join(value for column in columns if len(column) == 1 for value in column if value) or NONE,
            found,
        )

    def _total(self) -> Finding:
        found, numbers = self._subject(Reference.ALL), self.matcher.numbers.get(self._names()[0], {})
        if not numbers.keys() >= set(found):
            raise UnseenError("a number for each of them")
        return Finding(spell(sum(numbers[index] for index in found)), found)

    def _commonest(self, sign: int = 1) -> Finding:
        found, names = self._subject(Reference.ALL), self._names()
        tally = Counter(self._known_values(found, names))
        numbers = [number_in(term.text) for term in self.predicate[Role.NUMBER]]
        if not tally:
            raise NoReferentError
        wanted = next(
            (count for count in numbers if count in tally.values()),
            sign * max(sign * count for count in tally.values()),
        )
        tied = [value for value, count in tally.items() if count == wanted]
        found = [index for index in found if self.values(index, names) in tied]
        self.stated += [(found, name) for name in names]
        self.factors.update(["list"] if len(tied) > 1 else ())
        return Finding(", ".join(map(" ".join, tied)), found)

    def _rarest(self) -> Finding:
        return self._commonest(-1)

    # Numbers

    def _count(self) -> Finding:
        found = self._tallied(self.meaning.subject)
        return Finding(str(len(found)), found)

    def _variety(self) -> Finding:
        found = self._tallied(self.meaning.subject) if self.meaning.subject else self.present
        return Finding(str(len(set(self._known_values(found, self._names())))), found)

    def _lead(self) -> tuple[int, list[int], list[int]]:
        """By how many the subject outnumbers a number, the second subject, or else all the other things."""
        found = self._tallied(self.meaning.subject)
        if numbers := self.predicate[Role.NUMBER]:
            return len(found) - int(number_in(numbers[0].text) or 0), found, []
        others = (
            self._tallied(self.meaning.second)
            if self.meaning.second
            else [index for index in self.present if index not in found]
        )
        return len(found) - len(others), found, others

    def _more(self, sign: int = 1) -> Finding:
        lead, found, others = self._lead()
        return self._truth((lead > 0) - (lead < 0) == sign, sorted({*found, *others}))

    def _fewer(self) -> Finding:
        return self._more(-1)

    def _equal(self) -> Finding:
        return self._more(0)

    def _difference(self) -> Finding:
        lead, found, others = self._lead()
        return Finding(str(abs(lead)), sorted({*found, *others}))

    def _majority(self) -> Finding:
        (lead, found, others), first, second = self._lead(), self.meaning.subject, self.meaning.second
        if lead == 0 or first is None or second is None:
            return Finding(NEITHER, sorted({*found, *others}))
        winner, loser, found = (first, second, found) if lead > 0 else (second, first, others)
        return Finding(self._said_as(winner, found[0], loser), found)

    # Yes or no

    def _exist(self) -> Finding:
        found = self._tallied(self.meaning.subject)
        return self._truth(bool(found), found)

    def _suited(self, found: list[int]) -> list[int]:
        predicate = self.predicate
        if not (predicate.links or predicate.words.keys() - {Role.ATTRIBUTE}):
            raise NoReferentError
        if (
            predicate.words.keys() & {Role.ODD, Role.COMMON, Role.MOST, Role.ORDINAL}
            or predicate.linked(Link.NEAREST)
            or predicate.linked(Link.FARTHEST)
            or (predicate[Role.TWIN] and len(found) == 1)
        ):
            return [
                index for index in self.fitting(predicate, self.present) if index in found
            ]  # among all things
        suited = self.fitting(predicate, found)
        self.note(predicate, suited)
        return suited

    def _verify(self) -> Finding:
        found = self._subject()
        suited = self._suited(found)
        is_any = self.meaning.subject is not None and self.meaning.subject.reference == Reference.SOME
        return self._truth(bool(suited) if is_any else suited == found, found)

    def _mostly(self) -> Finding:
        found = self._subject(Reference.THEM)
        return self._truth(2 * len(self._suited(found)) > len(found), found)

    def _kinds(self) -> tuple[int, list[int]]:
        found = self._subject(Reference.THEM)
        if not self.asked:
            return len({self.values(index, self.looks()) for index in found}), found
        if len(values := self._known_values(found, self._names())) < min(len(found), 2):
            raise UnseenError(self.asked[0].text)
        return len(set(values)), found

    def _agree(self) -> Finding:
        kinds, found = self._kinds()
        return self._truth(kinds == 1, found)

    def _distinct(self) -> Finding:
        kinds, found = self._kinds()
        return self._truth(kinds == len(found), found)

    # What is not a question

    def _statement(self) -> Finding:
        """A caption says what there is. "A cube behind a ball" is the pair of neighbours, if one fits."""
        if (subject := self.meaning.subject) is None:
            raise NoReferentError
        side = next((link for link in subject.links if link.link in ADJACENT), None)
        if subject.reference == Reference.SOME and side:
            found, anchors = self.select_alone(replace(subject, links=[])), self.anchors(side)
            for link in (ADJACENT[side.link], side.link) if found and anchors else ():
                rows, columns = self.scene.geometry.degrees(link, anchors)[:, found].round().nonzero()
                if len(rows):
                    self.stated, one, anchor = [], found[columns[0]], anchors[rows[0]]
                    self.note(side, [anchor])
                    self.note(subject, [one])
                    self.singled.append(anchor)
                    return Finding(None, [one])
            raise NoReferentError
        is_placed = subject.reference == Reference.SOME and subject.words.keys() & {
            *ENDS,
            Role.MIDDLE,
            Role.MIDMOST,
        }
        found = self.select(replace(subject, reference=Reference.ONE) if is_placed else subject)
        self.fitting(self.predicate, found)
        self.note(self.predicate, found)
        if subject.reference == Reference.ALL and not subject[Role.NUMBER]:
            self.stated = []  # "several red things" does not say which
        return Finding(None, found)

    def _description(self) -> Finding:
        subject = self.meaning.subject
        found = self._subject()
        if subject and subject.reference == Reference.SOME and not subject.linked(Link.PLUS):
            self.singled.append(found[0])
            return Finding(None, found[:1])  # any will do
        return Finding(None, found)
