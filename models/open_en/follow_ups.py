"""Completing an utterance that leans on the last one: "and the cube?", "how many are not?"."""

from dataclasses import replace

from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.meaning import (
    PREDICATING,
    Link,
    Meaning,
    Mention,
    Operation,
    Reference,
    Role,
    Term,
)
from deixis.models.open_en.memory import Memory

TALLIES = (Operation.COUNT, Operation.EXIST, Operation.MORE, Operation.FEWER, Operation.EQUAL, Operation.EVEN)
NOT_ANCHORS = (Link.AMONG, Link.PLUS)
THOSE = (Reference.THEM, Reference.ONES)
HOW_MANY_MORE = [(Operation.COUNT, {Role.OTHER}), (Operation.DIFFERENCE, set())]


def completed(meaning: Meaning, memory: Memory, matcher: Matcher) -> Meaning | None:
    """None where it leans on nothing that it fits."""
    subject, last = meaning.subject, memory.last
    if meaning.operation != Operation.AGAIN:
        return meaning if meaning.topic else _going_on(meaning, memory, matcher)
    if last is None:
        stands_alone = subject and (subject[Role.MOST] or (subject[Role.REST] and not subject.is_singular))
        return replace(meaning, operation=Operation.VALUE) if stands_alone else None
    if subject is None:
        return _with_predicate(meaning.predicate, last, matcher)
    if subject[Role.OPPOSITE]:
        return replace(last, subject=_opposite(last.subject)) if last.subject else None
    return replace(last, subject=_new_subject(subject, last, matcher))


def _going_on(meaning: Meaning, memory: Memory, matcher: Matcher) -> Meaning | None:
    """A question of its own, whose subject may leave out what the last one said."""
    operation, subject, last = meaning.operation, meaning.subject, memory.last
    old, roles = last.subject if last else None, set(subject.words if subject else ())
    is_bare = not (subject and subject.links)
    if is_bare and last and last.second and (operation, roles) in HOW_MANY_MORE:
        return Meaning(Operation.DIFFERENCE, Mention(), last.subject, last.second)
    if subject is None:
        return meaning
    if last and last.operation in PREDICATING and len(memory.found) > 1:  # are they all red?
        suited = replace(last.predicate, link=Link.SUBJECT, reference=Reference.ONES, ids=memory.found)
        if Role.OPPOSITE in roles:
            old = suited
        elif is_bare and not roles and (operation, subject.reference) == (Operation.COUNT, Reference.ONES):
            return replace(meaning, subject=suited)  # how many are?
    elif last and last.operation == Operation.VERIFY and Role.OPPOSITE in roles:  # is Ana awake? who isn't?
        old = replace(last.predicate, link=Link.SUBJECT, reference=Reference.SOME)
    if operation == Operation.COUNT and is_bare and roles <= {Role.REST} and _is_stock(memory, matcher):
        return _asking_for("quantity")
    if Role.OPPOSITE in roles:
        return replace(meaning, subject=_opposite(old)) if old else None
    if is_bare and last and not roles and (attribute := _left_unsaid(meaning, last, matcher)):
        return _asking_for(attribute)
    asks_which = operation == Operation.VALUE and is_bare and not (roles or meaning.predicate.words)
    if asks_which and last and last.operation == Operation.VARIETY and subject.reference in THOSE:
        return Meaning(operation, last.predicate, Mention(Link.SUBJECT, Reference.THEM))  # those brands
    if is_bare and not roles and subject.reference in (Reference.ONES, Reference.FAMILIAR):  # which ones?
        ids = (
            memory.them if memory.them is not None else memory.found if operation == Operation.VALUE else None
        )
        return (
            None if ids is None else replace(meaning, subject=Mention(Link.SUBJECT, Reference.THEM, ids=ids))
        )
    if is_bare and roles == {Role.OTHER} and subject.reference == Reference.ONES and old:  # another one
        return replace(meaning, subject=Mention(Link.SUBJECT, words=_kind(old) | subject.words))
    if old and _contradicts(subject, old, matcher):
        return replace(meaning, subject=_redescribed(old, subject, matcher))
    return meaning


def _asking_for(attribute: str) -> Meaning:
    """Of what the last turn found."""
    return Meaning(Operation.VALUE, Mention(words={Role.ATTRIBUTE: [Term(attribute)]}))


def _is_stock(memory: Memory, matcher: Matcher) -> bool:
    """Whether the last turn found one thing that stands for several, so that "how many?" asks for a key."""
    is_measured = memory.last and memory.last.subject and _measure_of(memory.last.subject, matcher)
    return len(memory.found) == 1 and not is_measured and matcher.attribute("quantity") in matcher.numbers


def _left_unsaid(meaning: Meaning, last: Meaning, matcher: Matcher) -> str | None:
    """ "How many?" after "who has the most goals?"; and "what is it?" after "does it have a shortcut?"."""
    if meaning.predicate.words or not (meaning.subject and last.subject):
        return None
    asks = meaning.operation, meaning.subject.reference
    if asks == (Operation.COUNT, Reference.ONES) and last.subject.is_singular:
        return _measure_of(last.subject, matcher)
    if asks == (Operation.VALUE, Reference.IT) and last.operation == Operation.VERIFY:
        return next(
            filter(matcher.glossary.is_a_key, (term.text for term in last.predicate[Role.TERM])), None
        )
    return None


def _measure_of(mention: Mention, matcher: Matcher) -> str | None:
    """The "goals" of "the most goals", and not the "cheapest" that stands for a price."""
    words = (term.text for term in mention[Role.MOST] if not matcher.vocabulary.scale_of(term.text))
    return next((word for word in words if matcher.attribute(word) in matcher.numbers), None)


def _other_extreme(said: Mention, old: Mention, matcher: Matcher) -> dict[Role, list[Term]] | None:
    """After "the highest resistance", "and the lowest?" is not about height."""
    vocabulary, measure = matcher.vocabulary, _measure_of(old, matcher)
    lemmas = {vocabulary.phrase(term.text).lemma for terms in said.words.values() for term in terms}
    for group in ("utmost", "least"):
        if measure and lemmas <= {*vocabulary.groups[group]}:
            return {Role.MOST: [Term(measure, negated=group == "least")]}
    return None


def _kind(mention: Mention) -> dict[Role, list[Term]]:
    return {role: terms for role, terms in mention.words.items() if role in (Role.NOUN, Role.TERM)}


def _new_subject(said: Mention, last: Meaning, matcher: Matcher) -> Mention:
    """After "what is behind it", "and the cube?" is a new anchor. Otherwise it is a new subject."""
    if (old := last.subject) is None or said[Role.REST]:
        return said
    if old.is_ranked and said.is_ranked and not said.has_own_words:  # the heaviest box; and the lightest?
        kept = old.words if said.words.keys() == {Role.ORDINAL} else _kind(old)
        words = _other_extreme(said, old, matcher) or said.words
        return replace(old, words=kept | words, links=said.links or old.links)
    links = _with_anchor(old, said) if said.is_singular else None
    if last.operation not in TALLIES:
        is_alike = said.links and not (said.has_own_words or old.has_own_words)  # and the one below it?
        is_anchor = old.reference != Reference.IT and not (last.predicate.words or is_alike)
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
        link = new
        if old and new.reference == Reference.IT:
            link = replace(old, link=new.link, negated=new.negated, words={})
        elif old and new[Role.AMOUNT]:  # heavier than 5 kg; and over 8?
            link = replace(new, words=new.words | {Role.BASIS: [*new[Role.BASIS], *old[Role.BASIS]]})
        owner = replace(owner, links=[*(other for other in owner.links if other is not old), link])
    elif in_predicate:
        fraction = {role: terms for role, terms in owner.words.items() if role == Role.FRACTION}
        owner = replace(said, negated=owner.negated, words=fraction | said.words)
    elif last.operation in TALLIES or (owner[Role.TERM] and not (owner.is_singular or last.predicate.words)):
        owner = _redescribed(owner, said, matcher)
    else:
        return Meaning(Operation.VERIFY, said) if said[Role.TERM] else None  # what is it? fragile?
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
    matches = ((term, matcher.match(term.text, False)) for term in old[Role.TERM])
    # A word that nothing had is given up too: "is anything going to Paris?", "to Madrid?"
    kept = [
        term
        for term, match in matches
        if replaced.isdisjoint(match.attributes) and (match.facts or match.loose)
    ]
    kinds = [
        link
        for link in old.links
        if link.link == Link.AMONG and link not in links and matcher.noun not in replaced
    ]
    return replace(
        old, words=old.words | new.words | {Role.TERM: [*kept, *new[Role.TERM]]}, links=[*links, *kinds]
    )
