"""Completing an utterance that leans on the last one: "and the cube?", "how many are not?"."""

from dataclasses import replace

from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.meaning import PREDICATING, Link, Meaning, Mention, Operation, Reference, Role

TALLIES = (Operation.COUNT, Operation.EXIST, Operation.MORE, Operation.FEWER, Operation.EQUAL, Operation.EVEN)
NOT_ANCHORS = (Link.AMONG, Link.PLUS)


def completed(meaning: Meaning, last: Meaning | None, matcher: Matcher) -> Meaning | None:
    """None where it leans on nothing that it fits."""
    subject, old = meaning.subject, last.subject if last else None
    if subject and subject[Role.OPPOSITE]:
        return replace(meaning, subject=_opposite(old)) if old else None
    if meaning.operation != Operation.AGAIN:
        if subject and old and not meaning.topic and _contradicts(subject, old, matcher):
            return replace(meaning, subject=_redescribed(old, subject, matcher))
        return meaning
    if last is None:
        is_the_rest = subject and not subject.is_singular and subject[Role.REST]
        return replace(meaning, operation=Operation.VALUE) if is_the_rest else None
    if subject is None:
        return _with_predicate(meaning.predicate, last, matcher)
    return replace(last, subject=_new_subject(subject, last, matcher))


def _new_subject(said: Mention, last: Meaning, matcher: Matcher) -> Mention:
    """After "what is behind it", "and the cube?" is a new anchor. Otherwise it is a new subject."""
    if (old := last.subject) is None or said[Role.REST]:
        return said
    links = _with_anchor(old, said) if said.is_singular else None
    if last.operation not in TALLIES:
        is_anchor = old.reference != Reference.IT and not last.predicate.words
        return replace(old, links=links) if links and is_anchor else said
    if said.is_singular:
        return replace(old, links=links) if links else replace(said, reference=Reference.SOME)
    return _redescribed(old, said, matcher)


def _contradicts(new: Mention, old: Mention, matcher: Matcher) -> bool:
    """After "are there any matte things", "any metal ones?" is not asked of the matte things."""
    if new.reference != Reference.ONES or new.ids is not None or old.is_singular:
        return False
    asked, said = (
        [matcher.match(term.text, False) for term in each[Role.TERM] if not term.negated]
        for each in (new, old)
    )
    return any(
        one.attributes == other.attributes != () and one.facts.isdisjoint(other.facts)
        for one in asked
        for other in said
    )


def _opposite(subject: Mention) -> Mention:
    """With the last thing said of it negated."""
    if terms := subject[Role.TERM]:
        return replace(
            subject,
            words=subject.words
            | {Role.TERM: [*terms[:-1], terms[-1]._replace(negated=not terms[-1].negated)]},
        )
    if subject.links:
        return replace(
            subject,
            links=[*subject.links[:-1], replace(subject.links[-1], negated=not subject.links[-1].negated)],
        )
    return Mention(Link.SUBJECT, Reference.SOME, links=[replace(subject, link=Link.AMONG, negated=True)])


def _with_anchor(owner: Mention, anchor: Mention) -> list[Mention] | None:
    for at, link in enumerate(owner.links):
        if link.link not in NOT_ANCHORS:
            new = replace(
                anchor,
                link=link.link,
                negated=link.negated,
                words=anchor.words | {Role.BASIS: list(link[Role.BASIS])},
            )
            return [*owner.links[:at], new, *owner.links[at + 1 :]]
    return None


def _with_predicate(said: Mention, last: Meaning, matcher: Matcher) -> Meaning | None:
    """ "And behind?" keeps the anchor, and "and blue?" the other words."""
    in_predicate = last.operation in PREDICATING
    if (owner := last.predicate if in_predicate else last.subject) is None:
        return None
    if said.links:
        new, old = said.links[0], next((link for link in owner.links if link.link not in NOT_ANCHORS), None)
        if old is None and last.operation not in TALLIES and not in_predicate:
            owner = Mention(Link.SUBJECT)
        link = replace(old, link=new.link, words={}) if old and new.reference == Reference.IT else new
        owner = replace(owner, links=[*(other for other in owner.links if other is not old), link])
    elif in_predicate:
        fraction = {role: terms for role, terms in owner.words.items() if role == Role.FRACTION}
        owner = replace(said, negated=owner.negated, words=fraction | said.words)
    elif last.operation in TALLIES:
        owner = _redescribed(owner, said, matcher)
    else:
        return None
    return replace(last, predicate=owner) if in_predicate else replace(last, subject=owner)


def _redescribed(old: Mention, new: Mention, matcher: Matcher) -> Mention:
    """After "how many small red cubes", "blue ones" are small blue cubes, and "balls" any balls."""
    links = new.links or [
        link
        for link in old.links
        if link.link != Link.PLUS and (link.link != Link.AMONG or link.ids is not None)
    ]
    if new[Role.NOUN] or (new.link == Link.SUBJECT and new.reference != Reference.ONES):
        return replace(old, words=new.words, links=links)
    replaced = {name for term in new[Role.TERM] for name in matcher.match(term.text, False).attributes}
    kept = [
        term for term in old[Role.TERM] if replaced.isdisjoint(matcher.match(term.text, False).attributes)
    ]
    kinds = [
        link
        for link in old.links
        if link.link == Link.AMONG and link not in links and matcher.noun not in replaced
    ]
    return replace(
        old, words=old.words | new.words | {Role.TERM: [*kept, *new[Role.TERM]]}, links=[*links, *kinds]
    )
