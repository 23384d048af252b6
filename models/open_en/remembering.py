"""The memory after a turn."""

from deixis.models.open_en.answering import Answerer, Finding
from deixis.models.open_en.meaning import Link, Meaning, Mention, Operation, Reference, Role
from deixis.models.open_en.memory import Memory, updated


def remember(answerer: Answerer, finding: Finding, turn: int) -> Memory:
    old, ids, found = answerer.memory, answerer.ids, answerer.ids(finding.found)
    one = found[0] if len(found) == 1 else None
    singled = (*ids(answerer.singled), *filter(None, [one]))
    # After a count or a list of several things, or of none, "it" is still what they were related to.
    anchors = singled if answerer.is_group else [id for id in singled if id not in found]
    it = one or (anchors[-1] if anchors else None)
    stays_in_the_group = one in (old.them or ())
    them = found if answerer.is_group or len(found) > 1 else old.them if stays_in_the_group else None
    if one and _is_plural(answerer, finding.found[0]):
        them = found
    if not found and (subject := answerer.meaning.subject):
        them = (
            old.them if subject.reference == Reference.THEM else them
        )  # none of them is red; are they blue?
        it = it or (old.it if subject[Role.OTHER] else None)  # there is nobody else; where is he?
    return Memory(
        it=it,
        them=them,
        found=found,
        rest=_passed_over(answerer, finding),
        last=_to_repeat(answerer),
        turn=turn,
        known=updated(old.known, answerer.stated_by_id(), turn),
        touched=updated(old.touched, (*singled, *found), turn),
        singled=updated(old.singled, singled, turn),
        first=old.first or (it if turn else None),
    )


def _is_plural(answerer: Answerer, index: int) -> bool:
    """Scissors are "they"."""
    label = answerer.matcher.likeliest(index, answerer.scene.noun)
    phrase = answerer.matcher.vocabulary.phrase(label or "thing")
    return not phrase.text.endswith(phrase.head) and phrase.text.endswith("s") and " of " not in phrase.text


def _passed_over(answerer: Answerer, finding: Finding) -> tuple[str, ...]:
    """After "how many cups are red", the rest are the other cups."""
    subject = answerer.meaning.subject
    if subject is None or finding.answer is None:
        return ()
    scope, _ = answerer.resolved.get(id(subject), ([], []))
    if subject.reference == Reference.FAMILIAR and {*answerer.ids(finding.found)} < {
        *(answerer.memory.them or ())
    }:
        scope = answerer.indices(answerer.memory.them or ())
    for noun in subject[Role.NOUN]:
        match = answerer.matcher.match(noun.text, as_noun=True)
        scope = [index for index in scope if index in match.sure]
    return (
        answerer.ids(index for index in scope if index not in finding.found)
        if scope != answerer.present
        else ()
    )


def _to_repeat(answerer: Answerer) -> Meaning | None:
    meaning, subject = answerer.meaning, answerer.meaning.subject
    if meaning.operation == Operation.STATEMENT:
        return None
    if subject:  # it keeps its relations and its rank, so that "and behind?" or "the second?" can change one
        subject = _bound(subject, answerer, keeps_words=bool(subject.links) or subject.is_ranked)
    return Meaning(meaning.operation, _bound(meaning.predicate, answerer), subject, meaning.second)


def _bound(mention: Mention, answerer: Answerer, keeps_words: bool = False) -> Mention:
    """The same mention, with each pronoun and each single thing fixed as what it meant just now."""
    scope, found = answerer.resolved.get(id(mention), (None, []))
    if scope is not None and mention.is_singular and not keeps_words and not mention.linked(Link.PLUS):
        basis = {Role.BASIS: list(mention[Role.BASIS])}
        return Mention(mention.link, Reference.IT, mention.negated, basis, ids=answerer.ids(found))
    is_pronoun = scope is not None and mention.reference in (Reference.IT, Reference.THEM, Reference.ONES)
    ids = answerer.ids(scope or ()) if is_pronoun else mention.ids
    links = [_bound(link, answerer) for link in mention.links]
    return Mention(mention.link, mention.reference, mention.negated, mention.words, links, ids)
