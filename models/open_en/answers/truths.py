"""Questions whose answer is yes or no."""

from fractions import Fraction

from deixis.models.open_en.answering import Answerer, Finding
from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import UnseenError
from deixis.models.open_en.lexicon import number_in
from deixis.models.open_en.meaning import SUPERLATIVES, Link, Operation, Reference, Role
from deixis.models.open_en.recalling import compared_pair

AMONG_ALL = frozenset({Role.ODD, Role.COMMON, Role.MOST, Role.ORDINAL})  # hold of a thing only among others
DENOMINATORS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4}


def exist(answerer: Answerer) -> Finding:
    found = answerer.tallied(answerer.meaning.subject)
    return answerer.truth(bool(found), found)


def both(answerer: Answerer) -> Finding:
    if (subject := answerer.meaning.subject) is None:
        raise NoReferentError
    parts = [(answerer.select_alone(part), part.number or 1) for part in subject.conjuncts()]
    answerer.is_group = True
    holds = all(len(found) >= number for found, number in parts)
    return answerer.truth(holds, sorted({index for found, _ in parts for index in found}))


def _suited(answerer: Answerer, found: list[int]) -> list[int]:
    """Those of which the predicate is true."""
    predicate = answerer.predicate
    if not (predicate.links or predicate.words.keys() - {Role.ATTRIBUTE, Role.FRACTION, Role.WORN}):
        raise NoReferentError
    if (
        not AMONG_ALL.isdisjoint(predicate.words)
        or any(link.link in SUPERLATIVES for link in predicate.links)
        or (predicate[Role.TWIN] and len(found) == 1)
    ):
        pair = compared_pair(answerer, predicate)
        rivals = pair if {*found} < {*pair} else answerer.present
        return sorted(set(found).intersection(answerer.fitting(predicate, rivals)))
    suited = answerer.fitting(predicate, found)
    answerer.note(predicate, suited)
    return suited


def verify(answerer: Answerer) -> Finding:
    subject, found = answerer.meaning.subject, answerer.subject()
    suited = _suited(answerer, found)
    is_any = subject is not None and subject.reference == Reference.SOME
    return answerer.truth(bool(suited) if is_any else len(suited) == len(found), found)


def portion(answerer: Answerer) -> Finding:
    """Whether it is true of a fraction of them, or of more. Unless it is said, the fraction is a half."""
    *above, below = [term.text for term in answerer.predicate[Role.FRACTION]] or ["half"]
    if (denominator := DENOMINATORS.get(below.removesuffix("s"))) is None:
        raise UnseenError(below)
    wanted = Fraction(int(number_in(above[0]) or 1) if above else 1, denominator)
    found = answerer.subject(Reference.THEM)
    share = Fraction(len(_suited(answerer, found)), len(found))
    is_mostly = answerer.meaning.operation == Operation.MOSTLY
    return answerer.truth(share > wanted if is_mostly else share == wanted, found)


def agreement(answerer: Answerer) -> Finding:
    """Whether they are all the same, or all different."""
    subject, found = answerer.meaning.subject, answerer.subject(Reference.THEM)
    if subject and subject.is_singular and len(found) == 1:
        # "Is the thing behind the cube the same colour?" compares the two.
        landmarks = (link for link in subject.links if link.link not in (Link.PLUS, Link.AMONG))
        found = sorted({*found, *(anchor for link in landmarks for anchor in answerer.anchors(link))})
        if len(found) == 1:
            raise NoReferentError
    if answerer.asked:
        if len(values := answerer.known_values(found, answerer.names())) < min(len(found), 2):
            raise UnseenError(answerer.asked[0].text)
        kinds = len(set(values))
    else:
        kinds = len({answerer.values(index, answerer.looks()) for index in found})
        if kinds == 1 < len(found) and answerer.looks() == ["label"]:
            raise UnseenError("what they look like")
    return answerer.truth(
        kinds == (1 if answerer.meaning.operation == Operation.AGREE else len(found)), found
    )
