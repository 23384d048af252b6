"""What an utterance means: mentions of objects, and what is asked or ordered of them.

The network gives each word a `Tag`. A word with a link heads a mention, and every other word points at the
head of the mention that it belongs to. "How many red cubes are behind it" is

    count( subject: cubes[noun] red[term] ( behind: it ) )

Words that point at the utterance itself make its predicate: "red" in "is it red", "in the bowl" in "put it in
the bowl".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from deixis.models.open_en.lexicon import number_in


class Operation(StrEnum):
    OUTSIDE = auto()  # not about the scene, or more than a meaning can hold
    STATEMENT = auto()  # a caption
    VALUE = auto()  # what colour is it; what is behind it; which things are green
    WHERE = auto()
    COUNT = auto()
    EXIST = auto()
    BOTH = auto()  # is there a cube and a ball
    VERIFY = auto()  # is it red; are all cubes behind it
    MOSTLY = auto()  # are most cubes red, or more than a third
    PORTION = auto()  # are half of them red
    CHOICE = auto()  # is it red or blue
    SIDE = auto()  # is it left or right of the cube
    AGREE = auto()  # are they the same colour
    DISTINCT = auto()  # is each a different colour
    BALANCED = auto()  # are there as many of each colour
    SHARED = auto()  # what do they have in common; what colour has both a cube and a ball
    VARIETY = auto()  # how many different colours
    COMMONEST = auto()
    RAREST = auto()
    TOTAL = auto()  # what do they cost together
    MORE = auto()  # than the second subject, or than a number
    FEWER = auto()
    EQUAL = auto()
    EVEN = auto()
    MAJORITY = auto()  # are there more cubes or balls
    DIFFERENCE = auto()  # how many more cubes than balls
    AGAIN = auto()  # the last question, with a part replaced: and the cube?
    DESCRIPTION = auto()  # the left one
    COMMAND = auto()


class Role(StrEnum):
    NONE = auto()  # grammar and politeness
    VOID = auto()  # taken back: the first noun in "how many cubes, no, balls"
    NOUN = auto()
    TERM = auto()  # describes: red, M6
    ATTRIBUTE = auto()  # is asked for, or makes things odd or twins: colour, cost
    BASIS = auto()  # of a comparison with this mention: the same *colour* as, *cheaper* than
    CONTRAST = auto()  # in which twins differ: the same shape but different *sizes*
    MOST = auto()  # cheapest, most *expensive*
    NUMBER = auto()  # the *two* cubes
    AMOUNT = auto()  # costs more than *5*
    FRACTION = auto()
    ORDINAL = auto()
    ID = auto()
    WORN = auto()  # in the red *shirt*
    # Only in orders
    VERB = auto()  # opens an order; negated, it forbids
    STEP = auto()  # opens one that only serves another: *open* the drawer and put it in
    PARTICLE = auto()  # pick it *up*
    ASIDE = auto()  # says what no scene shows: the man *bending down*
    CORNER = auto()
    # Places
    LEFT = auto()
    RIGHT = auto()
    FRONT = auto()
    BACK = auto()
    TOP = auto()
    BOTTOM = auto()
    MIDDLE = auto()
    MIDMOST = auto()  # a caption's middle, with at most half of all objects on each side
    APART = auto()  # off by itself
    # Traits
    OTHER = auto()
    REST = auto()
    EARLIER = auto()
    FIRST = auto()  # the first one that I asked about
    ODD = auto()
    TWIN = auto()
    COMMON = auto()
    TOGETHER = auto()  # next to each other
    HIDDEN = auto()
    ONLY = auto()
    OPPOSITE = auto()  # how many are *not*


PLACES = frozenset(list(Role)[list(Role).index(Role.LEFT) : list(Role).index(Role.OTHER)])
RANKS = PLACES | {Role.MOST, Role.ORDINAL}


class Link(StrEnum):
    """How a mention bears on the one that it points at."""

    NONE = auto()
    SUBJECT = auto()
    SECOND = auto()  # what the subject's number is compared with
    TOPIC = auto()  # named first, and "it" or "they" in the rest of the utterance
    PLUS = auto()  # cubes and balls; red or blue
    AMONG = auto()
    SAME = auto()
    DIFFERENT = auto()
    MORE = auto()
    LESS = auto()
    NEAREST = auto()
    FARTHEST = auto()
    TOWARD = auto()  # bring it *to* the sink; which side *of* the cube
    WITH = auto()  # in any contact: holding, riding, from
    # Only in orders
    ACROSS = auto()
    FACING = auto()  # what the speaker looks at, which decides left and right
    # Relations of place, which geometry.py defines
    LEFT = auto()
    RIGHT = auto()
    FRONT = auto()
    BEHIND = auto()
    NEXT_LEFT = auto()  # the next in order, however far away along the other axis
    NEXT_RIGHT = auto()
    NEXT_FRONT = auto()
    NEXT_BEHIND = auto()
    ABOVE = auto()
    BELOW = auto()
    NEAR = auto()
    BETWEEN = auto()
    ON = auto()
    UNDER = auto()
    IN = auto()
    AROUND = auto()  # the bowl with an apple in it
    COVERED = auto()
    COVERING = auto()


class Reference(StrEnum):
    ONE = auto()  # the cube
    FAMILIAR = auto()  # the small one: of those just talked about, if one fits
    SOME = auto()  # a cube, any cubes
    ALL = auto()  # the cubes
    ONES = auto()  # how many are red: of those just talked about, if there are several
    IT = auto()
    THEM = auto()


ORDERS = (Operation.COMMAND, Operation.DESCRIPTION)
# What each operation makes use of. A reading with anything else would drop a word, and is declined.
COMPARISONS = {Operation.MORE, Operation.FEWER, Operation.EQUAL, Operation.MAJORITY, Operation.DIFFERENCE}
NEGATABLE = {Operation.EXIST, Operation.AGREE, Operation.MORE, Operation.FEWER, Operation.EVEN}
PROPORTIONS = (Operation.MOSTLY, Operation.PORTION)
PREDICATING = (Operation.VERIFY, *PROPORTIONS)
WITH_PREDICATE = {*PREDICATING, Operation.AGAIN, Operation.STATEMENT}
OWN_LINKS = {Operation.CHOICE: Link.AMONG, Operation.MAJORITY: Link.AMONG, Operation.SIDE: Link.TOWARD}
OWN_ROLES: dict[Operation, set[Role]] = {
    **{
        Operation(name): {Role.ATTRIBUTE}
        for name in ("value", "choice", "agree", "distinct", "shared", "total", "rarest")
    },
    **{
        Operation(name): {Role.ATTRIBUTE, Role.NUMBER}
        for name in ("more", "fewer", "equal", "commonest", "balanced")
    },
    Operation.VARIETY: {Role.ATTRIBUTE, Role.ODD, Role.TWIN},
    Operation.SIDE: set(PLACES),
}
IDLE = (Role.NONE, Role.VOID)
VERBS = (Role.VERB, Role.STEP, Role.PARTICLE)
LOOSE_ROLES = (*VERBS, Role.ASIDE, Role.CORNER)
ALWAYS_USED = PLACES | {Role.NOUN, Role.TERM, Role.OTHER, Role.EARLIER}
LOOSE_LINKS = (Link.ACROSS, Link.FACING)
PARTS = (Link.SUBJECT, Link.SECOND, Link.TOPIC)
SUPERLATIVES = (Link.NEAREST, Link.FARTHEST)
SINGULAR = frozenset({Reference.ONE, Reference.FAMILIAR, Reference.IT})


class Tag(NamedTuple):
    role: Role = Role.NONE
    negated: bool = False
    link: Link = Link.NONE
    reference: Reference = Reference.SOME
    parent: int = 0
    """The place of a head among the words, from 1. The utterance itself is 0."""


class Term(NamedTuple):
    text: str
    negated: bool = False


@dataclass(slots=True)
class Mention:
    link: Link = Link.NONE
    reference: Reference = Reference.SOME
    negated: bool = False
    words: dict[Role, list[Term]] = field(default_factory=dict)
    links: list["Mention"] = field(default_factory=list)
    ids: tuple[str, ...] | None = None
    """The objects that a pronoun meant when it was said."""

    def __getitem__(self, role: Role) -> Sequence[Term]:
        return self.words.get(role, ())

    def linked(self, link: Link) -> "Mention | None":
        return next((other for other in self.links if other.link == link), None)

    def conjuncts(self) -> Iterator["Mention"]:
        yield self
        for other in self.links:
            if other.link == Link.PLUS:
                yield from other.conjuncts()

    @property
    def is_singular(self) -> bool:
        return self.reference in SINGULAR

    @property
    def is_definite(self) -> bool:
        """Whether the speaker takes it that there is such a thing."""
        return self.reference in SINGULAR or (self.reference == Reference.ALL and Role.NUMBER in self.words)

    @property
    def has_own_words(self) -> bool:
        return Role.NOUN in self.words or Role.TERM in self.words

    @property
    def is_ranked(self) -> bool:
        return not RANKS.isdisjoint(self.words)

    @property
    def number(self) -> int | None:
        """The two of "the two cubes"."""
        return int(number_in(said[0].text) or 0) if (said := self.words.get(Role.NUMBER)) else None


@dataclass(slots=True)
class Meaning:
    operation: Operation
    predicate: Mention
    """Where it is negated, so is the whole: "are there no cubes", "don't touch it"."""
    subject: Mention | None = None
    second: Mention | None = None
    topic: Mention | None = None


def assemble(
    operation: Operation, negated: bool, words: Sequence[str], tags: Sequence[Tag]
) -> Meaning | None:
    """None where the tags make no tree, or leave a word out of it."""
    meaning, mentions, left_out = grow(operation, words, tags, range(1, len(words) + 1))
    subject, predicate = meaning.subject, meaning.predicate
    predicate.negated = negated
    if (
        operation in (Operation.VERIFY, Operation.CHOICE)
        and subject
        and not (predicate.links or predicate.words)
    ):
        # In "is the cube left of the ball", the relation is the question, and no part of the subject.
        subject.links, predicate.links = subject.links[:-1], subject.links[-1:]
    if left_out or not _uses_every_part(meaning):
        return None
    return meaning if all(_uses_every_word(mention, predicate) for mention in mentions) else None


def grow(
    operation: Operation, words: Sequence[str], tags: Sequence[Tag], places: range
) -> tuple[Meaning, list[Mention], list[int]]:
    """The tree of the words at `places`; its mentions; and the places of the words that it leaves out."""
    predicate, left_out = Mention(), []
    mentions = {
        place: Mention(tag.link, tag.reference, tag.negated)
        for place in places
        if (tag := tags[place - 1]).link != Link.NONE
    }
    owners, parts = {0: predicate, **mentions}, dict[Link, Mention]()
    for place in places:
        tag, own = tags[place - 1], mentions.get(place)
        if own and tag.link in PARTS:
            is_placed = parts.setdefault(tag.link, own) is own
        elif own:
            if is_placed := tag.parent in owners and _reaches_a_part(place, tags):
                owners[tag.parent].links.append(own)
        else:
            is_placed = tag.parent in owners or tag.role in IDLE
        if not is_placed:
            left_out.append(place)
        elif tag.role not in IDLE:
            term = Term(words[place - 1], tag.negated and not own)
            (own or owners[tag.parent]).words.setdefault(tag.role, []).append(term)
    for mention in filter(attrgetter("links"), owners.values()):
        _lend_noun(mention, mention.linked(Link.PLUS))
        for at, (link, following) in enumerate(pairwise(mention.links)):
            if link.reference == Reference.FAMILIAR and not link.words and not link.links:
                mention.links[at] = replace(following, link=link.link)  # behind and left of the cube
    subject, second = parts.get(Link.SUBJECT), parts.get(Link.SECOND)
    _lend_noun(subject, second)
    return (
        Meaning(operation, predicate, subject, second, parts.get(Link.TOPIC)),
        [*mentions.values()],
        left_out,
    )


def _uses_every_part(meaning: Meaning) -> bool:
    operation, predicate = meaning.operation, meaning.predicate
    if (meaning.second and operation not in COMPARISONS) or (
        predicate.negated and operation not in NEGATABLE
    ):
        return False
    if operation in WITH_PREDICATE:
        strays = (*LOOSE_ROLES, Role.BASIS, *(Role.FRACTION,) * (operation not in PROPORTIONS))
        return predicate.words.keys().isdisjoint(strays)
    links = [link.link for link in predicate.links]
    return predicate.words.keys() <= OWN_ROLES.get(operation, set()) and links in (
        [],
        [OWN_LINKS.get(operation)],
    )


def _uses_every_word(mention: Mention, predicate: Mention) -> bool:
    if ALWAYS_USED.issuperset(mention.words):
        return mention.link not in LOOSE_LINKS
    is_compared = mention.link in (Link.SAME, Link.DIFFERENT, Link.MORE, Link.LESS)
    names_a_value = any(mention[role] for role in (Role.ODD, Role.TWIN, Role.COMMON, Role.TERM))
    strays = (
        *LOOSE_ROLES,
        Role.FRACTION,
        *(Role.WORN,) * (not (mention[Role.TERM] or predicate[Role.TERM] or predicate[Role.ATTRIBUTE])),
        *(Role.CONTRAST,) * (not mention[Role.TWIN]),
        *(Role.BASIS, Role.AMOUNT) * (not is_compared),
        *(Role.ATTRIBUTE,) * (not names_a_value),
    )
    return mention.link not in LOOSE_LINKS and mention.words.keys().isdisjoint(strays)


def _reaches_a_part(place: int, tags: Sequence[Tag]) -> bool:
    for _ in tags:
        if place == 0 or tags[place - 1].link in PARTS:
            return True
        if tags[place - 1].link == Link.NONE:
            return False
        place = tags[place - 1].parent
    return place == 0


def _lend_noun(first: Mention | None, second: Mention | None) -> None:
    """In "the red and the blue cube" and "more red cubes than blue ones", one noun serves both."""
    if first is None or second is None:
        return
    for bare, other in ((first, second), (second, first)):
        if bare.reference in (Reference.ONES, Reference.FAMILIAR) and not bare[Role.NOUN]:
            bare.reference = Reference.ONE if bare.is_singular else Reference.ALL
            if other[Role.NOUN]:
                bare.words[Role.NOUN] = other.words[Role.NOUN]
