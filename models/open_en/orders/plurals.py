"""Which things a plural takes in. That is a matter of logic, so a word that cannot be checked leaves none."""

from dataclasses import replace

from deixis.models.open_en.geometry import Array
from deixis.models.open_en.meaning import (
    LOOSE_LINKS,
    LOOSE_ROLES,
    Link,
    Meaning,
    Mention,
    Operation,
    Reference,
    Role,
)
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.verdict import judge

# What "from" and "with" may mean: the apples from the bowl; or else the bowls with apples
CONTACTS = ((Link.IN, Link.ON), (Link.AROUND, Link.UNDER))


def members(scene: OpenScene, memory: Memory, mention: Mention, scores: Array) -> list[int]:
    """ "The two apples" must be just two, and "two apples" are the likeliest of any number."""
    is_the_rest = (mention[Role.OTHER] or mention[Role.REST]) and not mention.has_own_words
    is_bare = mention[Role.NUMBER] and not (mention.has_own_words or mention.links or is_the_rest)
    is_any = mention.reference == Reference.SOME
    is_counted_here = is_any or is_the_rest
    alone = replace(
        mention,
        reference=Reference.THEM if is_bare else Reference.ALL if is_any else mention.reference,
        words={
            role: terms for role, terms in mention.words.items() if role != Role.NUMBER or not is_counted_here
        },
        links=[_within(link, mention) for link in mention.links if link.link != Link.PLUS],
    )
    found = _fitting(scene, memory, alone)
    if is_the_rest and not (mention[Role.REST] and memory.rest):  # of that kind, and not all else there
        kinds = {name for id, name in zip(scene.ids, scene.names, strict=True) if id in memory.found}
        found = [index for index in found if scene.names[index] in kinds]
    if is_any:
        found = sorted(sorted(found, key=lambda index: -scores[index])[: mention.number])
    return found if mention.number in (None, len(found)) else []


def _within(link: Mention, owner: Mention) -> Mention:
    """In "all the cups but the left one", that one is a cup."""
    if link.link != Link.AMONG or link[Role.NOUN] or link.reference in (Reference.IT, Reference.THEM):
        return link
    return replace(link, words=link.words | {Role.NOUN: list(owner[Role.NOUN])}) if owner[Role.NOUN] else link


def _fitting(scene: OpenScene, memory: Memory, mention: Mention) -> list[int]:
    contact = next((link for link in mention.links if link.link == Link.WITH and not link.negated), None)
    if contact is None:
        return _exactly(scene, memory, mention)
    others = [link for link in mention.links if link is not contact]
    for relations in CONTACTS:
        senses = (replace(mention, links=[*others, replace(contact, link=each)]) for each in relations)
        if found := {index for sense in senses for index in _exactly(scene, memory, sense)}:
            return sorted(found)
    return []


def _exactly(scene: OpenScene, memory: Memory, mention: Mention) -> list[int]:
    if _is_loose(mention):
        return []
    verdict = judge(scene, memory, Meaning(Operation.DESCRIPTION, Mention(), mention))
    return verdict.finding.found if verdict.finding and not verdict.doubt else []


def _is_loose(mention: Mention) -> bool:
    is_loose = mention.link in LOOSE_LINKS or not mention.words.keys().isdisjoint(LOOSE_ROLES)
    return is_loose or any(map(_is_loose, mention.links))
