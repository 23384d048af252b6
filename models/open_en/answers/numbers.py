"""Questions of how many and how much."""

from collections import Counter
from collections.abc import Sequence

from deixis.models.open_en.answering import NEITHER, Answerer, Finding
from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import UnseenError
from deixis.models.open_en.matcher import spell
from deixis.models.open_en.meaning import Link, Mention, Operation, Reference, Role, Term

SIGNS = {Operation.MORE: 1, Operation.FEWER: -1, Operation.EQUAL: 0}


def count(answerer: Answerer) -> Finding:
    found = answerer.tallied(subject := answerer.meaning.subject)
    return (subject and _quantity(answerer, subject, found)) or Finding(str(len(found)), found)


def _quantity(answerer: Answerer, subject: Mention, found: list[int]) -> Finding | None:
    """ "How many are in stock?" and "how many ports are there?" ask for a key's number."""
    matcher = answerer.matcher
    for role in (Role.NOUN, Role.TERM):
        for term in subject[role]:
            name = matcher.attribute(term.text)
            if name not in matcher.numbers or matcher.match(term.text, role == Role.NOUN).attributes != (
                name,
            ):
                continue
            if subject.reference == Reference.ONES and len(answerer.memory.found) == 1:
                found = answerer.indices(answerer.memory.found)
            if term.negated or (
                role == Role.TERM and len({matcher.likeliest(at, matcher.noun) for at in found}) > 1
            ):
                return None
            return _sum(answerer, name, found, [])
    return None


def _sum(answerer: Answerer, name: str, found: list[int], units: Sequence[Term]) -> Finding:
    if not (numbers := answerer.matcher.numbers.get(name, {})).keys() >= set(found):
        raise UnseenError("a number for each of them")
    return Finding(spell(sum(numbers[index] for index in found) / answerer.in_units(name, units)), found)


def even(answerer: Answerer) -> Finding:
    found = answerer.tallied(answerer.meaning.subject)
    return answerer.truth(len(found) % 2 == 0, found)


def total(answerer: Answerer) -> Finding:
    """With no subject, it is of the things just found if they are several."""
    answerer.asked = answerer.asked or answerer.last_measure()
    found = answerer.subject(Reference.THEM if len(answerer.memory.them or ()) > 1 else Reference.ALL)
    return _sum(answerer, answerer.names()[0], found, answerer.asked)


def _spread(answerer: Answerer) -> tuple[list[int], list[int]]:
    """How many things there are of each value that is asked about, and those things."""
    subject = answerer.meaning.subject
    found = answerer.tallied(subject) if subject else answerer.subject(Reference.ALL)
    names = answerer.names()
    for noun in subject[Role.NOUN] if subject and names == [answerer.scene.noun] else ():
        if answerer.matcher.match(noun.text, as_noun=True).is_exact:
            raise UnseenError(f"what kinds of {noun.text} there are")
    return list(Counter(answerer.known_values(found, names)).values()), found


def variety(answerer: Answerer) -> Finding:
    """Of all values, of those that only one thing has, or of those that several have."""
    counts, found = _spread(answerer)
    if answerer.predicate[Role.ODD] or answerer.predicate[Role.TWIN]:
        counts = [count for count in counts if (count == 1) == bool(answerer.predicate[Role.ODD])]
    return Finding(str(len(counts)), found)


def balanced(answerer: Answerer) -> Finding:
    counts, found = _spread(answerer)
    return answerer.truth(len(set(counts)) == 1 and answerer.predicate.number in (None, counts[0]), found)


def _lead(answerer: Answerer) -> tuple[int, list[int], list[int]]:
    """By how many the subject outnumbers a number, the second subject, or else all the other things."""
    meaning, number = answerer.meaning, answerer.predicate.number
    if number is not None and answerer.asked:
        counts, found = _spread(answerer)
        return len(counts) - number, found, []
    found = answerer.tallied(meaning.subject)
    if number is not None:
        return len(found) - number, found, []
    if meaning.second:
        others = answerer.tallied(meaning.second)
    elif meaning.operation in (Operation.MORE, Operation.FEWER) and not answerer.asked:
        answerer.factors.add("uncompared")
        others = sorted(set(answerer.present).difference(found))
    else:
        raise NoReferentError
    return len(found) - len(others), found, others


def comparison(answerer: Answerer) -> Finding:
    lead, found, others = _lead(answerer)
    holds = (lead > 0) - (lead < 0) == SIGNS[answerer.meaning.operation]
    return answerer.truth(holds, sorted({*found, *others}))


def difference(answerer: Answerer) -> Finding:
    lead, found, others = _lead(answerer)
    return Finding(str(abs(lead)), sorted({*found, *others}))


def majority(answerer: Answerer) -> Finding:
    """Of two subjects, or of the options in "are most cubes red or blue"."""
    meaning = answerer.meaning
    if options := answerer.predicate.linked(Link.AMONG):
        among = answerer.subject(Reference.ALL)
        rivals = [(option, answerer.select_alone(option, among)) for option in options.conjuncts()]
    else:
        rivals = [(part, answerer.tallied(part)) for part in (meaning.subject, meaning.second) if part]
    if len(rivals) < 2:
        raise NoReferentError
    (winner, found), (loser, others), *_ = sorted(rivals, key=lambda rival: -len(rival[1]))
    if len(found) == len(others):
        answerer.factors.add("neither")
        return Finding(NEITHER, sorted({*found, *others}))
    return Finding(answerer.said_as(winner, found[0], loser), found)
