"""What all kinds of question need of a world: their subject, and the attributes that they ask about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import UnseenError
from deixis.models.open_en.matcher import NO, YES
from deixis.models.open_en.meaning import Link, Meaning, Mention, Operation, Reference, Role
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.selection import Selector
from deixis.models.open_en.traits import alike
from deixis.models.open_en.worlds import World

NONE, NEITHER = "none", "neither"


class Finding(NamedTuple):
    answer: str | None
    found: list[int]


class Answerer(Selector):
    def __init__(self, scene: OpenScene, memory: Memory, world: World, meaning: Meaning) -> None:
        super().__init__(scene, memory, world, meaning.predicate[Role.ATTRIBUTE])
        self.meaning, self.predicate = meaning, meaning.predicate
        self.is_question = meaning.operation != Operation.DESCRIPTION
        self.is_group = False
        """Whether what was found is "them", however few."""

    def may_point_back(self, pronoun: Mention) -> bool:
        """In "is the cup bigger than the thing behind it", and not in "is the cup behind it"."""
        if self.topic or any(pronoun is link for link in self.predicate.links):
            return False
        return self.is_question and pronoun.link not in (Link.SUBJECT, Link.PLUS)

    def take_topic(self) -> None:
        """It is "it" or "they" in the rest of the utterance."""
        if self.meaning.topic:
            self.topic = self.existing(self.meaning.topic)
            ids = self.ids(self.topic)
            touched = self.memory.touched | dict.fromkeys(ids, self.memory.turn)
            it = ids[0] if len(ids) == 1 else None
            self.memory = replace(self.memory, it=it, them=ids, found=ids, touched=touched)

    def existing(self, mention: Mention) -> list[int]:
        """ "The two cubes" says how many there are. If there are not, it means something else."""
        found, number = self.select(mention), mention.number or 0
        if 1 < number < len(found) and self.is_question and not mention.linked(Link.PLUS):
            found = [] if mention[Role.TWIN] else self._matching(found, number)
        if len(found) < max(number, 1):
            raise NoReferentError
        return found

    def subject(self, fallback: Reference = Reference.IT) -> list[int]:
        """Where none is named, it is what the last turn found, or for some questions everything."""
        if self.meaning.subject:
            return self.existing(self.meaning.subject)
        if fallback == Reference.ALL:
            return self.topic or self.present
        if fallback == Reference.IT and self.memory.found:
            return self.existing(Mention(reference=Reference.ALL, ids=self.memory.found))
        return self.existing(Mention(reference=fallback))

    def tallied(self, mention: Mention | None) -> list[int]:
        """For a question to which there may be none."""
        self.is_group = True
        is_plain = mention and mention.is_singular and not mention.links
        if mention is None or (is_plain and self.meaning.operation == Operation.COUNT):
            raise NoReferentError  # "the number of the bus" is no count
        try:
            return self.select(mention)
        except NoReferentError:
            if is_plain and mention.reference != Reference.IT:
                return []  # can you see the cube?
            raise

    def names(self) -> list[str]:
        """The attributes asked for, or else what things are."""
        worn = self.meaning.subject[Role.WORN] if self.meaning.subject and self.asked else ()
        own = worn and self.matcher.attribute(f"{worn[0].text} {self.asked[0].text}")  # vest_color
        names = [own] if own else self.attributes(self.asked) or [self.scene.noun or "label"]
        if names[0] not in self.matcher.values:
            raise UnseenError("what things are")
        return names

    def known_values(self, found: Sequence[int], names: list[str]) -> list[tuple[str, ...]]:
        """Things that have no such attribute are passed over, unless all are."""
        for name in names:
            having = [index for index in found if index in self.matcher.values[name]]
            if found and not having:
                raise self._unseen()
            found = having
        values = [self.values(index, names) for index in self._as_one(found, names)]
        if any(None in own for own in values):
            raise self._unseen()
        return values  # type: ignore[return-value]

    def _as_one(self, found: Sequence[int], names: list[str]) -> Sequence[int]:
        """Things that look alike are misjudged together, so the least sure of them stands for each."""
        if len(found) < 2 or len(names) != 1 or len({self.matcher.likeliest(at, *names) for at in found}) > 1:
            return found
        values = (self.matcher.values[names[0]][index] for index in found)
        chances = [value[0][0] if isinstance(value, list) else 1 for value in values]
        return [found[chances.index(min(chances))]] * len(found)

    def truth(self, holds: bool, found: list[int]) -> Finding:
        return Finding(YES if holds != self.predicate.negated else NO, found)

    def said_as(self, mention: Mention, index: int, unlike: Mention | None = None) -> str:
        """The scene's own word for what the mention says of the object, and `unlike` does not."""
        others = {match.facts for group in (self.matches(unlike) if unlike else ()) for _, match in group}
        for term, match in (pair for group in self.matches(mention) for pair in group):
            if match.facts not in others:
                is_own = match.attributes and match.attributes[0] in self.matcher.values
                value = self.value(index, match.attributes[0]) if is_own else None
                return term.text if value in (None, YES, NO) or term.negated else str(value)
        return self.matcher.likeliest(index, self.scene.noun) or NEITHER

    def _matching(self, found: list[int], number: int) -> list[int]:
        """Of three cubes, "the two cubes" are two that are alike, or alike in what is asked for."""
        self.factors.add("miscounted")
        asked = self.attributes(self.asked) if self.meaning.operation == Operation.VALUE else []
        for names in filter(None, (asked, self.looks())):
            if len(groups := [group for group in alike(self, found, names) if len(group) >= number]) == 1:
                return groups[0]
        return []

    def _unseen(self) -> UnseenError:
        return UnseenError(self.asked[0].text if self.asked else "what things are")
