"""The orders of an utterance, one for each verb. Unlike a question, an order may leave words unchecked."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from deixis.models.open_en.meaning import (
    IDLE,
    VERBS,
    Link,
    Meaning,
    Mention,
    Operation,
    Reference,
    Role,
    Tag,
    Term,
    grow,
)
from deixis.models.open_en.reading import Reading

DESCRIBING = (Operation.VERIFY, Operation.STATEMENT, Operation.DESCRIPTION, Operation.OUTSIDE)
OPENING = (Role.VERB, Role.STEP)
MAX_CLAUSES = 8
DEFINITE = frozenset(
    {"the", "all", "both", "these", "those", "my", "your", "our", "his", "her", "their", "s"}
)


class Clause(NamedTuple):
    meaning: Meaning
    """Its predicate's links say where the subject is to go."""
    action: str | None
    is_step: bool
    """Whether it only serves another order."""
    words: Sequence[str]
    tags: list[Tag]
    offset: int
    """How many words stand before it."""
    is_new: bool = True
    """Unless it completes or corrects the last order."""

    @property
    def is_forbidden(self) -> bool:
        return self.meaning.predicate.negated

    def owners(self) -> list[Link]:
        """For each word, the link of the mention that it belongs to."""
        links = {place: tag.link for place, tag in enumerate(self.tags, self.offset + 1)}
        return [links.get(tag.parent, tag.link) if tag.link == Link.NONE else tag.link for tag in self.tags]


def bearing_words(reading: Reading) -> list[tuple[object, ...]]:
    """Readings that agree in these have the same clauses, but for their words of grammar."""
    no_link = Link.NONE
    if Role.NUMBER in [tag.role for tag in reading.tags]:  # where an article counts
        return list(zip(reading.words, reading.tags, strict=True))
    return [
        (place, word, tag) if tag.link != no_link else (place, word, tag.role, tag.negated, tag.parent)
        for place, (word, tag) in enumerate(zip(reading.words, reading.tags, strict=True), 1)
        if tag.link != no_link or tag.role not in IDLE or place in reading.passed_over
    ]


def clauses_of(reading: Reading) -> list[Clause]:
    verbs = [place for place, tag in enumerate(reading.tags, 1) if tag.role in OPENING]
    bounds = [1, *verbs[1:MAX_CLAUSES], len(reading.tags) + 1]
    clauses = [_clause(reading, range(start, end)) for start, end in pairwise(bounds)]
    for clause, following in pairwise(clauses):  # to forbid a step is to forbid what it serves
        following.meaning.predicate.negated |= clause.is_forbidden and (
            clause.is_step or not clause.meaning.subject
        )
    return clauses


def _has_a_bare_number(mention: Mention, words: Sequence[str]) -> bool:
    """The network often tags "take two tomatoes" as it does "take the two tomatoes"."""
    numbers = [number.text for number in mention[Role.NUMBER] if number.text in words]
    return bool(numbers) and DEFINITE.isdisjoint(words[: words.index(numbers[0]) + 1])


def _clause(reading: Reading, places: range) -> Clause:
    span = slice(places.start - 1, places.stop - 1)
    words, tags = reading.words[span], reading.tags[span]
    meaning, _, left_out = grow(reading.operation, reading.words, reading.tags, places)
    subject, said = meaning.topic or meaning.subject, meaning.predicate
    is_described = reading.operation in DESCRIBING  # "the chair is by the door"
    goals = [link for link in said.links if link.link != Link.FACING and not (subject and is_described)]
    if subject:
        subject.links += [link for link in said.links if link not in goals]
        for role in [role for role in said.words if role not in VERBS]:
            subject.words.setdefault(role if is_described else Role.ASIDE, []).extend(said[role])
        for place in (*left_out, *filter(places.__contains__, reading.passed_over)):
            subject.words.setdefault(Role.ASIDE, []).append(Term(reading.words[place - 1]))
        is_ordered = reading.operation == Operation.COMMAND and subject.reference == Reference.ALL
        if is_ordered and _has_a_bare_number(subject, words):
            subject.reference = Reference.SOME
    verbs = [at for at, tag in enumerate(tags) if tag.role in VERBS]
    predicate = Mention(negated=any(tags[at].negated for at in verbs), links=goals)
    action, is_step = " ".join([words[at] for at in verbs]), Role.STEP in [tags[at].role for at in verbs]
    return Clause(
        Meaning(reading.operation, predicate, subject), action or None, is_step, words, tags, span.start
    )
