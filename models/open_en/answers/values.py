"""Questions whose answer is a value, a label or a place."""

from collections import Counter
from dataclasses import replace

from deixis.models.open_en.answering import NEITHER, NONE, Answerer, Finding
from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import ENDS, NEXT, SIDES, UnseenError
from deixis.models.open_en.matcher import spell
from deixis.models.open_en.meaning import Link, Mention, Operation, Reference, Role
from deixis.models.open_en.phrasing import place_of, proper_name

SIDE_NAMES = dict(zip(ENDS, ("left", "right", "front", "behind", "above", "below"), strict=True))
ONE_IS_MEANT = {*SIDES, *NEXT, Link.NEAR}  # by "what is behind it", however many are
IDS = (["id"], ["ids"], ["identifier"])
MOST_PLACES = 3  # in one answer


def value(answerer: Answerer) -> Finding:
    subject, asked = answerer.meaning.subject, answerer.asked
    if subject and not (subject.is_singular or subject.reference == Reference.THEM or subject.number):
        found = _whichever(answerer, subject)
    else:
        found = answerer.subject()
    if subject and not (found or asked) and (inside := subject.linked(Link.IN)):
        return _contents(answerer, answerer.anchors(inside))
    if [term.text for term in asked] in IDS:
        return _listed(answerer, list(answerer.ids(found)), found)
    if subject and found and not asked and (people := _who(answerer, subject, found)):
        return _listed(answerer, people, found)
    names = (subject and not asked and _telling_apart(answerer, subject)) or answerer.names()
    values = [(" " if len(found) > 1 else ", ").join(own) for own in answerer.known_values(found, names)]
    if (numbers := answerer.matcher.numbers.get(names[0])) and (
        unit := answerer.in_units(names[0], asked)
    ) != 1:
        values = [spell(numbers[index] / unit) for index in found if index in numbers]
    if subject and found and names == ["label"]:
        _check_that_it_is_news(answerer, subject)
    answerer.stated += [(found, name) for name in names]
    answerer.factors.update(() if asked else ["label"])
    return _listed(answerer, list(dict.fromkeys(values)), found)


def _who(answerer: Answerer, subject: Mention, found: list[int]) -> list[str]:
    """Their names, if people are asked for and each has one."""
    person = answerer.matcher.vocabulary.phrase("person").value
    if all(answerer.matcher.vocabulary.phrase(noun.text).value != person for noun in subject[Role.NOUN]):
        return []
    names = [name for index in found if (name := proper_name(answerer.scene, index))]
    return names if len(names) == len(found) else []


def _contents(answerer: Answerer, containers: list[int]) -> Finding:
    """Of containers in which no object is seen."""
    matcher = answerer.matcher
    if (name := matcher.attribute("contents")) and not matcher.values[name].keys().isdisjoint(containers):
        values = answerer.known_values(containers, [name])
        return _listed(answerer, list(dict.fromkeys(value for (value,) in values)), containers)
    if not matcher.match("closed container", as_noun=True).sure.isdisjoint(containers):
        raise UnseenError("what is inside")
    return _listed(answerer, [], [])


def _listed(answerer: Answerer, values: list[str], found: list[int]) -> Finding:
    answerer.factors.update(["list"] if len(values) != 1 else ())
    return Finding(", ".join(values) or NONE, found)


def _whichever(answerer: Answerer, subject: Mention) -> list[int]:
    """For "what is behind it" and "which are red", to which "none" is an answer."""
    found, links = answerer.select(subject), {link.link for link in subject.links if not link.negated}
    if found:
        is_one = subject.reference == Reference.SOME and links & ONE_IS_MEANT
        return [answerer.pick(subject, found)] if is_one else found
    if links == {Link.BETWEEN} and subject.reference == Reference.SOME:
        one = replace(subject, reference=Reference.ONE)  # which takes the relation more loosely
        if found := answerer.fitting(one, answerer.present):
            return [answerer.pick(subject, found)]
    if answerer.asked and links.isdisjoint(NEXT):
        raise NoReferentError
    is_exact = subject.has_own_words and all(
        match.is_exact for group in answerer.matches(subject) for _, match in group
    )
    if answerer.scene.labels and not is_exact:
        raise UnseenError("what is there")  # it may be something that the detector does not know
    return []


def _telling_apart(answerer: Answerer, subject: Mention) -> list[str]:
    """Of "the red cube or the blue cube", the answer is the colour."""
    choices = subject.linked(Link.AMONG)
    if choices is None or not choices.linked(Link.PLUS):
        return []
    groups = [answerer.resolved[id(each)][1] for each in choices.conjuncts()]
    named = (name for group in answerer.matches(choices) for _, match in group for name in match.attributes)
    for name in filter(answerer.matcher.values.__contains__, named if all(groups) else ()):
        if len({answerer.value(group[0], name) for group in groups}) > 1:
            return [name]
    return []


def _check_that_it_is_news(answerer: Answerer, subject: Mention) -> None:
    """ "What kind of dog is it?" is not answered by "dog"."""
    is_bare = subject.is_singular and not subject.links and subject.words.keys() <= {Role.NOUN, Role.EARLIER}
    for noun in subject[Role.NOUN] if answerer.asked or is_bare else ():
        match = answerer.matcher.match(noun.text, as_noun=True)
        if match.is_exact or match.loose:
            raise UnseenError(f"what kind of {noun.text} it is")


def where(answerer: Answerer) -> Finding:
    if len(found := answerer.subject()) > MOST_PLACES:
        found = [answerer.pick(Mention(), found)]  # so that it asks which
    answerer.factors.add("where")
    return Finding(", ".join(dict.fromkeys(place_of(answerer.scene, index) for index in found)), found)


def choice(answerer: Answerer) -> Finding:
    found, options = answerer.subject(), answerer.predicate.linked(Link.AMONG)
    if options is None:
        raise NoReferentError
    for option in options.conjuncts():
        if answerer.select_alone(option, found) == found:
            return Finding(answerer.said_as(option, found[0]), found)
    answerer.factors.add("neither")
    return Finding(NEITHER, found)


def side(answerer: Answerer) -> Finding:
    found, geometry, present = answerer.subject(), answerer.scene.geometry, answerer.present
    places = [place for place in ENDS if answerer.predicate[place]]
    anchor = answerer.predicate.linked(Link.TOWARD)
    for place in places if len(places) > 1 else (Role.LEFT, Role.RIGHT):
        if anchor:
            is_there = geometry.degrees(ENDS[place], answerer.existing(anchor))[:, found].min() > 0.5
        else:
            is_there = geometry.toward(place, present)[list(map(present.index, found))].min() > 0
        if is_there:
            return Finding(SIDE_NAMES[place], found)
    answerer.factors.add("neither")
    return Finding(NEITHER, found)


def shared(answerer: Answerer) -> Finding:
    """What some things have in common."""
    subject = answerer.meaning.subject
    if answerer.asked and subject and subject.linked(Link.PLUS):
        return _of_each(answerer, list(subject.conjuncts()))
    found, names = answerer.subject(Reference.THEM), answerer.attributes(answerer.asked) or answerer.looks()
    columns = [{answerer.value(index, name) for index in found} for name in names]
    return _listed(answerer, [own for column in columns if len(column) == 1 for own in column if own], found)


def _of_each(answerer: Answerer, parts: list[Mention]) -> Finding:
    """The colour in which there is both "a cube and two balls"."""
    names, groups = answerer.names(), [answerer.select_alone(part) for part in parts]
    tallies = [Counter(answerer.known_values(group, names)) for group in groups]
    common = list(tallies[0])
    for part, tally in zip(parts, tallies, strict=True):
        common = [own for own in common if tally[own] >= (part.number or 1)]
    if not all(groups):
        raise NoReferentError
    found = {index for group in groups for index in group if answerer.values(index, names) in common}
    return _listed(answerer, list(map(" ".join, common)), sorted(found))


def commonest(answerer: Answerer) -> Finding:
    """Or the rarest, or the one that there are so many of."""
    found, names = answerer.subject(Reference.ALL), answerer.names()
    if not (tally := Counter(answerer.known_values(found, names))):
        raise NoReferentError
    wanted = answerer.predicate.number
    if wanted not in tally.values():
        answerer.factors.update(["miscounted"] if wanted else ())
        wanted = (min if answerer.meaning.operation == Operation.RAREST else max)(tally.values())
    tied = [own for own, count in tally.items() if count == wanted]
    found = [index for index in found if answerer.values(index, names) in tied]
    answerer.stated += [(found, name) for name in names]
    return _listed(answerer, list(map(" ".join, tied)), found)
