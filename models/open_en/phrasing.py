"""Words for a reply: names that tell objects apart, their places, and a gloss of what was understood."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from deixis.models.open_en.geometry import Space, UnseenError
from deixis.models.open_en.lexicon import ORDINALS
from deixis.models.open_en.matcher import NO, YES
from deixis.models.open_en.meaning import Link, Meaning, Mention, Operation, Reference, Role
from deixis.models.open_en.scene import OpenScene

MOST_NAMED = 6
ROOMY = 6  # in a picture, a container with that many times a thing's area more likely just stands behind it
PREPOSITIONS = {
    Link.LEFT: "left of",
    Link.RIGHT: "right of",
    Link.FRONT: "in front of",
    Link.NEAR: "next to",
    Link.TOWARD: "to",
    Link.PLUS: "and",
    Link.SAME: "same as",
    Link.DIFFERENT: "different from",
    Link.MORE: "more than",
    Link.LESS: "less than",
    Link.NEAREST: "nearest to",
    Link.FARTHEST: "farthest from",
    Link.COVERED: "hidden by",
    Link.COVERING: "hiding",
    Link.AROUND: "holding",
}
APOLOGIES = {
    "out_of_domain": "I cannot answer that.",
    "no_referent": "I see nothing that fits.",
    "unsure": "I am not sure.",
}
LITERAL = {
    Role.NOUN,
    Role.TERM,
    Role.ATTRIBUTE,
    Role.ID,
    Role.MOST,
}  # in a gloss, as they were said
LITERAL |= {Role.NUMBER, Role.FRACTION, Role.AMOUNT, Role.ORDINAL}
DETERMINERS = {
    Reference.ONE: "the",
    Reference.FAMILIAR: "the",
    Reference.SOME: "any",
    Reference.ALL: "all",
    Reference.ONES: "such",
}


def preposition(link: Link) -> str:
    return PREPOSITIONS.get(link) or link.replace("_", " ")


def proper_name(scene: OpenScene, index: int) -> str | None:
    """Of a person or an animal, unless another has it too."""
    matcher = scene.matcher
    if scene.noun == "name" or not (name := matcher.likeliest(index, "name")):
        return None
    is_unique = [*matcher.values["name"].values()].count(name) == 1
    return name if is_unique and index in matcher.match("organism", as_noun=True).sure else None


def name_of(scene: OpenScene, index: int) -> str:
    """ "The red mug", or where no attribute tells it from its like, "the second mug from the left"."""
    matcher = scene.matcher
    if own_name := proper_name(scene, index):
        return own_name
    noun = matcher.likeliest(index, scene.noun)
    rivals = [
        other
        for other in matcher.everything
        if other != index and matcher.likeliest(other, scene.noun) == noun
    ]
    words = [noun or "thing"]
    for name in sorted(matcher.values, key=lambda name: name != "color"):
        value = matcher.likeliest(index, name)
        alike = [other for other in rivals if matcher.likeliest(other, name) == value]
        if (
            len(alike) < len(rivals)
            and len(words) < 3
            and value not in (None, NO)
            and name not in matcher.numbers
        ):
            words.insert(0, name if value == YES else str(value))
            rivals = alike
    if not rivals:
        return f"the {' '.join(words)}"
    own, *others = scene.geometry.toward(Role.LEFT, [index, *rivals]).tolist()
    rank = 1 + sum(other > own for other in others)
    if rank in (1, len(rivals) + 1):
        return f"the {'left' if rank == 1 else 'right'}{'most' * (len(rivals) > 1)} {' '.join(words)}"
    return (
        f"the {(ORDINALS.split()[rank : rank + 1] or [f'number {rank}'])[0]} {' '.join(words)} from the left"
    )


def place_of(scene: OpenScene, index: int) -> str:
    """What holds it, or else its side of its nearest neighbour."""
    geometry = scene.geometry
    matcher, label = scene.matcher, scene.matcher.likeliest(index, scene.noun)
    containers, creatures = (matcher.match(kind, as_noun=True).sure for kind in ("container", "organism"))
    for link, inverse in ((Link.IN, Link.AROUND), (Link.ON, Link.UNDER)):
        with suppress(UnseenError):
            holders = (geometry.degrees(inverse, [index])[0] > 0.7).nonzero()[0].tolist()
            if geometry.space == Space.PICTURE:  # where any smaller box within another may seem to be held
                holders = [
                    at for at in holders if at not in creatures and matcher.likeliest(at, scene.noun) != label
                ]
                ratios = geometry.halves[:, :2].prod(1) / geometry.halves[index, :2].prod()
                holders = [at for at in holders if ratios[at] > 1]
                holders = [
                    at for at in holders if link == Link.ON or (at in containers and ratios[at] < ROOMY)
                ]
            if holders:
                return f"{link} {name_of(scene, min(holders, key=lambda at: geometry.halves[at].prod()))}"
    gaps = geometry.gaps([index])[0]
    gaps[index] = float("inf")
    if len(gaps) == 1:
        left = geometry.toward(Role.LEFT, [index])[0]
        return "in the middle" if abs(left) < 0.15 else "on the left" if left > 0 else "on the right"
    neighbour = int(gaps.argmin())
    points = geometry.seen([neighbour])
    right, front, _ = points[index] - points[neighbour]
    side = (
        (Link.RIGHT if right > 0 else Link.LEFT)
        if abs(right) >= abs(front)
        else Link.FRONT
        if front > 0
        else Link.BEHIND
    )
    return f"{preposition(side)} {name_of(scene, neighbour)}"


def names_of(scene: OpenScene, found: Sequence[int], conjunction: str = "and") -> str:
    """Each by name if they are few, and else how many there are of each kind."""
    if len(found) <= MOST_NAMED:
        names = [name_of(scene, index) for index in found]
    else:
        kinds = Counter(
            scene.matcher.likeliest(index, scene.noun) or "thing" for index in found
        ).most_common()
        names = [
            f"{count} {kind if count == 1 else scene.vocabulary.lexicon.plural(kind)}"
            for kind, count in kinds[: 2 * MOST_NAMED]
        ]
        names += ["more"] * (len(kinds) > len(names))
    return f" {conjunction} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def sentence(scene: OpenScene, meaning: Meaning, answer: str, found: Sequence[int]) -> str:
    match meaning.operation:
        case Operation.VALUE if not found:
            return "Nothing."
        case Operation.VALUE if not meaning.predicate[Role.ATTRIBUTE]:
            text = names_of(scene, found) + (f", {place_of(scene, found[0])}" if len(found) == 1 else "")
        case Operation.WHERE if len(found) == 1:
            text = f"{name_of(scene, found[0])} is {answer}"
        case Operation.COUNT:
            text = "there is one" if answer == "1" else f"there are {'none' if answer == '0' else answer}"
        case _:
            text = answer
    return f"{text[0].upper()}{text[1:]}."


def question_back(scene: OpenScene, candidates: Sequence[int]) -> str:
    if len(candidates) > MOST_NAMED:
        return f"Which one do you mean? There are {names_of(scene, candidates)}."
    return f"Do you mean {names_of(scene, candidates, 'or')}?"


def gloss(meaning: Meaning) -> str:
    """As in "count: any red cubes (behind it)"."""
    predicate = meaning.predicate
    asked = " ".join(
        term.text for role in (Role.VERB, Role.ATTRIBUTE, Role.NUMBER) for term in predicate[role]
    )
    head = f"{'not ' * predicate.negated}{meaning.operation} {asked}".strip()
    parts = [_gloss(mention) for mention in (meaning.topic, meaning.subject, meaning.second) if mention]
    said = _words(predicate, without=(Role.VERB, Role.ATTRIBUTE, Role.NUMBER)) + list(
        map(_link, predicate.links)
    )
    return f"{head}: {'; '.join(filter(None, [*parts, ' '.join(said)]))}".rstrip(": ")


def _gloss(mention: Mention) -> str:
    words = _words(mention, without=(Role.NOUN, Role.BASIS)) + [term.text for term in mention[Role.NOUN]]
    if mention.reference in (Reference.IT, Reference.THEM):
        words.append(mention.reference)
    elif not mention[Role.AMOUNT]:
        words = [
            DETERMINERS[mention.reference],
            *words,
            *([] if mention[Role.NOUN] else ["thing" if mention.is_singular else "things"]),
        ]
    return " ".join([*words, *map(_link, mention.links)])


def _link(link: Mention) -> str:
    basis = "".join(f"{term.text}: " for term in link[Role.BASIS])
    return f"({'not ' * link.negated}{basis}{preposition(link.link)} {_gloss(link)})"


def _words(mention: Mention, without: Sequence[Role]) -> list[str]:
    return [
        "not " * term.negated + (term.text if role in LITERAL else role)
        for role, terms in mention.words.items()
        if role not in without
        for term in terms
    ]
