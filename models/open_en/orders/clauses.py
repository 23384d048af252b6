"""The orders of an utterance, one for each verb. Unlike a question, an order may leave words unchecked."""

from itertools import pairwise
from typing import NamedTuple

from deixis.models.open_en.meaning import VERBS, Link, Meaning, Mention, Operation, Role, Tag, Term, grow
from deixis.models.open_en.reading import Reading

ON_THE_PREDICATE = (Operation.VERIFY, Operation.STATEMENT, Operation.DESCRIPTION, Operation.OUTSIDE)
MAX_CLAUSES = 8


class Clause(NamedTuple):
    meaning: Meaning
    """Its predicate's links say where the subject is to go."""
    action: str | None
    is_step: bool
    """Whether it only serves another order."""
    words: list[str]
    tags: list[Tag]
    owners: list[Link]
    """For each word, the link of the mention that it belongs to."""
    is_new: bool = True
    """Unless it completes or corrects the last order."""

    @property
    def is_forbidden(self) -> bool:
        return self.meaning.predicate.negated


def clauses_of(reading: Reading) -> list[Clause]:
    verbs = [place for place, tag in enumerate(reading.tags, 1) if tag.role in (Role.VERB, Role.STEP)]
    bounds = [1, *verbs[1:MAX_CLAUSES], len(reading.tags) + 1]
    clauses = [_clause(reading, range(start, end)) for start, end in pairwise(bounds)]
    for clause, following in pairwise(clauses):  # to forbid a step is to forbid what it serves
        following.meaning.predicate.negated |= clause.is_forbidden and (
            clause.is_step or not clause.meaning.subject
        )
    return clauses


def _clause(reading: Reading, places: range) -> Clause:
    span = slice(places.start - 1, places.stop - 1)
    words, tags = list(reading.words[span]), reading.tags[span]
    meaning, _, left_out = grow(reading.operation, reading.words, reading.tags, places)
    verbs = [(word, tag) for word, tag in zip(words, tags, strict=True) if tag.role in VERBS]
    predicate = meaning.predicate
    predicate.negated = any(tag.negated for _, tag in verbs)
    predicate.words = {role: terms for role, terms in predicate.words.items() if role not in VERBS}
    subject = meaning.subject = meaning.topic or meaning.subject
    if subject and reading.operation in ON_THE_PREDICATE:  # "the chair is by the door" describes a chair
        subject.links += predicate.links
        for role in list(predicate.words):
            subject.words.setdefault(role, []).extend(predicate.words.pop(role))
        predicate.links = []
    if subject:
        _adopt(subject, reading, [*left_out, *(place for place in reading.passed_over if place in places)])
        subject.links += [link for link in predicate.links if link.link == Link.FACING]
    predicate.links = [link for link in predicate.links if link.link != Link.FACING]
    owners = [
        tag.link if tag.link != Link.NONE or not tag.parent else reading.tags[tag.parent - 1].link
        for tag in tags
    ]
    action = " ".join(word for word, _ in verbs) or None
    return Clause(meaning, action, any(tag.role == Role.STEP for tag in tags), words, tags, owners)


def _adopt(subject: Mention, reading: Reading, places: list[int]) -> None:
    """Words that the tree has no place for still say something of the subject."""
    for place in places:
        subject.words.setdefault(Role.ASIDE, []).append(Term(reading.words[place - 1]))
