"""What an object is only among others: odd, a twin, of the commonest kind, hidden, or next to its like."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from deixis.models.open_en.description import Describer
from deixis.models.open_en.meaning import Link, Mention, Reference, Role

TRAITS = frozenset({Role.ODD, Role.TWIN, Role.COMMON, Role.TOGETHER, Role.HIDDEN})
FAINT = 0.05  # the least degree that a speaker's word can make up to a whole one


def with_traits(describer: Describer, mention: Mention, found: list[int]) -> list[int]:
    if TRAITS.isdisjoint(mention.words) or not found:
        return found
    if mention[Role.HIDDEN]:
        found = _hidden(describer, mention, found)
    if mention[Role.ODD] or mention[Role.TWIN] or mention[Role.COMMON]:
        describer.factors.add("trait")
        names = describer.attributes(mention[Role.ATTRIBUTE])
        trait = _odd if mention[Role.ODD] else _twins if mention[Role.TWIN] else _commonest
        found = trait(describer, mention, found, names)
    return _together(describer, mention, found) if mention[Role.TOGETHER] else found


def alike(describer: Describer, found: Sequence[int], names: Sequence[str]) -> list[list[int]]:
    """The objects in groups that agree on these attributes. One with none of them is in no group."""
    groups = defaultdict(list)
    for index in found:
        groups[describer.values(index, names)].append(index)
    return [group for values, group in groups.items() if any(values)]


def graded(describer: Describer, mention: Mention, key: object, degrees: dict[int, float]) -> list[int]:
    """Those that count in this world. A speaker who names one thing says that the best of them does."""
    if mention.is_singular and (best := max(degrees.values(), default=0)) > FAINT:
        degrees = {index: degree / best for index, degree in degrees.items()}
    return describer.world.above_threshold(id(key), degrees)


def _hidden(describer: Describer, mention: Mention, found: list[int]) -> list[int]:
    describer.factors.add("hidden")
    covered = describer.degrees(Link.COVERED, describer.present).max(0)[found]
    degrees = 1 - covered if mention[Role.HIDDEN][0].negated else covered
    return graded(describer, mention, mention[Role.HIDDEN], dict(zip(found, degrees.tolist(), strict=True)))


def _odd(describer: Describer, _: Mention, found: list[int], names: list[str]) -> list[int]:
    """Where no attribute is named, alone in one in which the others are most alike."""
    if names:
        return sorted(group[0] for group in alike(describer, found, names) if len(group) == 1)
    groups = {name: alike(describer, found, [name]) for name in describer.looks()}
    lone = {name: [group[0] for group in groups[name] if len(group) == 1] for name in groups}
    variety = {name: len(groups[name]) for name in lone if len(lone[name]) == 1}
    best = [name for name in variety if variety[name] == min(variety.values())]
    asked = [name for term in describer.asked if (name := describer.matcher.attribute(term.text)) in best]
    return sorted({lone[name][0] for name in asked or best})


def _twins(describer: Describer, mention: Mention, found: list[int], names: list[str]) -> list[int]:
    """ "The two matching cubes" are a group of just two, and may differ in one way if none match in all."""
    contrasts, looks = describer.attributes(mention[Role.CONTRAST]), describer.looks()

    def matching(names: list[str]) -> list[list[int]]:
        groups = [
            group
            for group in alike(describer, found, [name for name in names if name not in contrasts])
            if len(group) > 1 and all(len(alike(describer, group, [name])) > 1 for name in contrasts)
        ]
        return [group for group in groups if len(group) == mention.number] or groups

    groups = matching(names or looks)
    if not groups and not names and mention.reference == Reference.ALL:
        describer.factors.add("loose")
        shared = [
            [name for name in looks if name != other] for other in looks if other != describer.scene.noun
        ]
        groups = [group for names in shared for group in matching(names)]
    return sorted({index for group in groups for index in group})


def _commonest(describer: Describer, mention: Mention, found: list[int], names: list[str]) -> list[int]:
    """Where values tie, each is the commonest in a world of its own."""
    names = names or [describer.attribute("kind")]
    tally = Counter(values for index in describer.present if any(values := describer.values(index, names)))
    tied = [values for values, count in tally.items() if count == max(tally.values())]
    if not tied:
        return []
    commonest = describer.world.choose((id(mention), "tie"), [(1 / len(tied), each) for each in tied])
    return [index for index in found if describer.values(index, names) == commonest]


def _together(describer: Describer, mention: Mention, found: list[int]) -> list[int]:
    """ "The two that are side by side" are the tightest group. Otherwise each must have a neighbour."""
    geometry, size = describer.scene.geometry, max(mention.number or 0, 2)
    describer.factors.add("together")
    if len(found) < size:
        return []
    if mention.reference != Reference.ALL:
        degrees = describer.degrees(Link.NEAR, found).max(0)[found].tolist()
        return graded(describer, mention, mention[Role.TOGETHER], dict(zip(found, degrees, strict=True)))
    gaps = geometry.gaps(found)[:, found]
    centre = np.sort(gaps, 1)[:, :size].sum(1).argmin()
    return sorted(found[at] for at in gaps[centre].argsort()[:size])
