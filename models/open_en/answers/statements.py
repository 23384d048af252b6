"""What is no question, but says which objects are meant."""

from dataclasses import replace

from deixis.models.open_en.answering import Answerer, Finding
from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import ENDS, NEXT
from deixis.models.open_en.meaning import Link, Mention, Reference, Role

ADJACENT = {side: link for link, side in NEXT.items()}
PLACES_FOR_ONE = frozenset({*ENDS, Role.MIDMOST})


def statement(answerer: Answerer) -> Finding:
    """A caption says what there is."""
    if (subject := answerer.meaning.subject) is None:
        raise NoReferentError
    # A caption's middle is CLEVR-Dialog's.
    words = dict(subject.words)
    if Role.MIDDLE in words:
        words[Role.MIDMOST] = words.pop(Role.MIDDLE)
    subject = replace(subject, words=words)
    is_new = subject.reference == Reference.SOME
    if is_new and (side := next((link for link in subject.links if link.link in ADJACENT), None)):
        return Finding(None, [_neighbour(answerer, subject, side)])
    is_placed = is_new and not PLACES_FOR_ONE.isdisjoint(subject.words)
    found = answerer.select(replace(subject, reference=Reference.ONE) if is_placed else subject)
    answerer.fitting(answerer.predicate, found)
    answerer.note(answerer.predicate, found)
    if subject.reference == Reference.ALL and not subject.number:
        answerer.stated = []  # "several red things" does not say which
    return Finding(None, found)


def _neighbour(answerer: Answerer, subject: Mention, side: Mention) -> int:
    """ "A cube behind a ball" is the pair of neighbours, if one fits, and else any pair."""
    found, anchors = answerer.select_alone(replace(subject, links=[])), answerer.anchors(side)
    for link in (ADJACENT[side.link], side.link) if found and anchors else ():
        rows, columns = answerer.scene.geometry.degrees(link, anchors)[:, found].round().nonzero()
        if len(rows):
            answerer.stated, one, anchor = [], found[int(columns[0])], anchors[int(rows[0])]
            answerer.note(side, [anchor])
            answerer.note(subject, [one])
            answerer.singled.append(anchor)
            return one
    raise NoReferentError


def description(answerer: Answerer) -> Finding:
    subject, found = answerer.meaning.subject, answerer.subject()
    if subject and subject.reference == Reference.SOME and not subject.linked(Link.PLUS):
        return Finding(None, [answerer.pick(subject, found[:1])])  # any will do
    return Finding(None, found)
