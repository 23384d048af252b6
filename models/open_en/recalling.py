"""What the conversation makes of a mention: "it", "the rest", "the small one", "the cube from before"."""

from collections.abc import Collection

from deixis.models.open_en.description import Describer, NoReferentError
from deixis.models.open_en.meaning import Link, Mention, Reference, Role

SINGLED_OUT = "(rank)"
"""Known of what was chosen among its kind, so that after "the left cup", "the right one" is a cup."""


def scope_of(describer: Describer, mention: Mention) -> list[int]:
    """The objects among which the mention's words choose."""
    memory, ids = describer.memory, mention.ids
    if ids is None and mention.reference == Reference.IT:
        if describer.singled and describer.may_point_back(mention):
            return describer.singled[:1]
        ids = (memory.it,) if memory.it else ()
    elif ids is None and mention.reference == Reference.THEM:
        ids = tuple(memory.singled)[-2:] if memory.them is None and len(memory.singled) > 1 else memory.them
        is_opening = describer.is_question and not memory.touched  # how many of these are red?
        if ids is None and not (is_opening or mention[Role.NOUN] or mention.link == Link.AMONG):
            raise NoReferentError
    elif ids is None and mention.reference == Reference.ONES and len(memory.them or ()) > 1:
        ids = memory.them
    if ids is None:
        return describer.present
    describer.leaned.add(memory.turn)
    return describer.indices(ids)


def unmentioned(describer: Describer, mention: Mention, found: list[int]) -> list[int]:
    """For "the other one", "other things" and "the rest". A relation leaves its anchor out by itself."""
    memory, ids = describer.memory, describer.scene.ids
    if not mention[Role.REST] and (
        not mention[Role.OTHER] or any(link.link not in (Link.PLUS, Link.AMONG) for link in mention.links)
    ):
        return found
    describer.leaned.add(memory.turn)
    wanted = 1 if mention.is_singular else mention.number
    if memory.rest and (mention[Role.REST] or (len(memory.rest) == wanted and not mention.has_own_words)):
        return [index for index in found if ids[index] in memory.rest]
    mentioned: Collection[str | None]
    if mention.is_singular:
        fitting = describer.ids(found)
        mentioned = (
            [memory.it] if memory.it in fitting else [id for id in memory.singled if id in fitting][-1:]
        )
    elif (
        wanted
        and not mention.has_own_words
        and len(kin := _kin(describer, found)) == wanted + len(memory.found)
    ):
        found, mentioned = kin, memory.found  # the other two
    elif mention.link not in (Link.SUBJECT, Link.SECOND):
        return found  # behind other things
    else:
        mentioned = {*memory.found, memory.it} if mention.has_own_words else memory.touched
    return [index for index in found if ids[index] not in mentioned and index not in describer.singled]


def recalled(describer: Describer, mention: Mention, found: list[int], is_ranked: bool) -> list[int]:
    """Of several objects that fit a mention of one, those that the conversation favours."""
    is_earlier = bool(mention[Role.EARLIER] or mention[Role.FIRST])
    if mention.link == Link.SUBJECT and (len(describer.topic) > 1 or is_earlier or not is_ranked):
        found = [index for index in found if index in describer.topic] or found
    if is_earlier:
        return _earlier(describer, mention, found)
    if (describer.memory.touched or describer.memory.last) and (
        mention.reference == Reference.FAMILIAR or not is_ranked
    ):
        return _familiar(describer, mention, found, is_ranked)
    return found


def _said_of(describer: Describer, mention: Mention, found: list[int]) -> dict[int, int]:
    """Those of which all the mention's words have been said, with the turn that said the last."""
    known, ids = describer.memory.known, describer.scene.ids
    names = {name for group in describer.matches(mention) for _, match in group for name in match.attributes}
    turns = {index: [known.get((ids[index], name), -1) for name in names] for index in found}
    return {index: max(said, default=0) for index, said in turns.items() if -1 not in said}


def _earlier(describer: Describer, mention: Mention, found: list[int]) -> list[int]:
    memory, ids = describer.memory, describer.scene.ids
    if mention[Role.FIRST]:
        return [index for index in found if ids[index] == memory.first] or found
    if not mention.has_own_words:  # the one before
        before = [id for id in memory.singled if id != memory.it][-1:]
        return [index for index in found if ids[index] in before]
    said = _said_of(describer, mention, found)
    pool = list(said) or [index for index in found if ids[index] in memory.touched] or found
    latest = max(memory.singled.get(ids[index], -1) for index in pool)
    pool = [index for index in pool if memory.singled.get(ids[index], -1) == latest]
    describer.leaned.update(said.get(index, memory.touched.get(ids[index], memory.turn)) for index in pool)
    return pool


def _kin(describer: Describer, found: list[int]) -> list[int]:
    """Those of the kind that the last turn named."""
    memory, ids, noun = describer.memory, describer.scene.ids, describer.scene.noun
    named = [index for index in describer.indices(memory.found) if (ids[index], noun) in memory.known]
    if not memory.found and memory.last and memory.last.subject:
        named = [
            at
            for term in memory.last.subject[Role.NOUN]
            for at in describer.matcher.match(term.text, True).sure
        ]
    kinds = {describer.matcher.likeliest(index, noun) for index in named}
    return [index for index in found if describer.matcher.likeliest(index, noun) in kinds]


def compared_pair(describer: Describer, mention: Mention) -> list[int]:
    """ "Which is lighter?" and "is it cheaper?" are asked of the last two things, if each came alone."""
    memory, words = describer.memory, (term.text for term in mention[Role.MOST])
    if mention.links or len(memory.found) != 1 or len(memory.singled) < 2:
        return []
    is_comparative = any(map(describer.matcher.vocabulary.is_comparative, words))
    return describer.indices(list(memory.singled)[-2:]) if is_comparative else []


def _familiar(describer: Describer, mention: Mention, found: list[int], is_ranked: bool) -> list[int]:
    """ "The cube" is what the last turn called a cube. "The small one" is of its group or kind."""
    memory, ids = describer.memory, describer.scene.ids
    is_familiar, group = mention.reference == Reference.FAMILIAR, set(memory.them or ())
    preferences: list[list[int]] = []
    if is_familiar and (pair := compared_pair(describer, mention)):
        preferences.append(pair)
    elif len(group) > 1 if is_familiar else mention[Role.OTHER]:
        preferences.append([index for index in found if ids[index] in group])
    if is_familiar and (not is_ranked or (memory.it, SINGLED_OUT) in memory.known):
        kin = _kin(describer, found)
        preferences.append([] if is_ranked and len(kin) < 2 else kin)
    if mention.has_own_words and not is_ranked:
        just_meant = [index for index in found if memory.singled.get(ids[index]) == memory.turn]
        preferences.append(list(_said_of(describer, mention, just_meant)))
    for preferred in map(set, preferences):
        if 0 < len(narrowed := [index for index in found if index in preferred]) < len(found):
            describer.leaned.add(memory.turn)
            found = narrowed
    return found
