"""How well each object stands to a landmark. Shapes: A anchors, N objects."""

from typing import NamedTuple

import numpy as np

from deixis.models.open_en.geometry import NEXT, SIDES, Array, Geometry, Space, UnseenError
from deixis.models.open_en.meaning import Link
from deixis.models.open_en.orders.belief import Suitability

CONTACTS = (Link.ON, Link.IN, Link.UNDER, Link.AROUND, Link.WITH, Link.COVERED, Link.COVERING)
UPRIGHT = (Link.ABOVE, Link.BELOW)
STACKED = (*UPRIGHT, Link.ON, Link.UNDER)
IN_COLUMN = 2  # the weight of what is straight above or below, however far
# As a share of the scene, the distance at which an object suits a relation e times less
REACH_OF_CONTACT, REACH_OF_NEAR, REACH_OF_CENTRE, REACH_OF_SIDE = 0.03, 0.04, 0.07, 0.22
LOOSELY, WRONGLY = 0.15, 0.01  # how often people say a relation that does not quite hold, or is plainly false
HOLDS_LOOSELY, HOLDS_WRONGLY = 0.85, 0.25
PLAUSIBLE, FEW = 0.3, 4  # the weight of an anchor that may be meant; how many are taken one by one


class Landmark(NamedTuple):
    anchors: list[int]
    weights: Array
    """[A]: how well each suits the landmark's words. The first is best, with 1."""
    holds: float = 1
    """The chance that they are true of the best."""


def related(geometry: Geometry, link: Link, landmark: Landmark) -> Suitability:
    anchors, weights, _ = landmark
    is_lateral = (link in SIDES or link in NEXT) and link not in UPRIGHT
    if is_lateral and geometry.turns_to_face and len(anchors) > 1:
        each = (Landmark([anchor], weights[at : at + 1]) for at, anchor in enumerate(anchors[:FEW]))
        return Suitability.of_any([related(geometry, link, one) for one in each])
    is_in_line = is_lateral and not geometry.turns_to_face
    distances = geometry.distances(link if is_in_line else Link.NEAR, anchors)
    has_only_centres = geometry.space == Space.ROOM and not geometry.has_extents
    if has_only_centres and link in CONTACTS:
        closeness = _closeness_of_centres(geometry, anchors)
    else:
        closeness = np.exp(-distances / _reach(link, is_in_line))  # [A, N]
    if (degrees := _degrees(geometry, link, anchors)) is None:
        preference, holds = 1 - closeness if link == Link.ACROSS else closeness, np.ones_like(closeness)
    else:
        is_plain = is_in_line or (link in UPRIGHT and geometry.space != Space.ROOM)
        is_rough = geometry.turns_to_face or has_only_centres
        nearly = HOLDS_LOOSELY if is_rough else 0 if is_plain else np.exp(-distances / _slack(link))
        preference = closeness * (degrees + (WRONGLY if is_plain else LOOSELY))
        if link in STACKED and geometry.space == Space.ROOM and geometry.has_extents:
            preference += IN_COLUMN * degrees * (1 - geometry.out_of_line(Link.ABOVE, anchors))
        holds = np.maximum(2 * degrees, nearly).clip(HOLDS_WRONGLY, 1)
    itself = range(len(anchors)), anchors
    preference[itself], holds[itself] = 0, HOLDS_WRONGLY
    return Suitability(
        (preference * weights[:, None]).max(0), holds[weights > PLAUSIBLE].max(0, initial=WRONGLY)
    )


def unrelated(geometry: Geometry, link: Link, landmark: Landmark) -> Suitability | None:
    degrees = _degrees(geometry, Link.NEAR if link == Link.WITH else link, landmark.anchors)
    if degrees is None:
        return None
    free = 1 - (degrees * landmark.weights[:, None]).max(0)
    return Suitability(free + WRONGLY, np.maximum(free, HOLDS_WRONGLY))


def between(geometry: Geometry, one: Landmark, other: Landmark, negated: bool) -> Suitability:
    degrees = geometry.between(one.anchors[: 2 * FEW], other.anchors[: 2 * FEW])
    degrees = 1 - degrees if negated else degrees
    holds = (2 * degrees).clip(HOLDS_LOOSELY if geometry.space == Space.ROOM else HOLDS_WRONGLY, 1)
    distance = sum(geometry.distances(Link.NEAR, side.anchors).min(0) for side in (one, other))
    return Suitability((degrees + 3 * WRONGLY) * (1 if negated else np.exp(-distance / REACH_OF_SIDE)), holds)


def _closeness_of_centres(geometry: Geometry, anchors: list[int]) -> Array:
    """[A, N]. A worktop may reach far from its centre, and a table's position may be on the floor."""
    ground = geometry.seen(anchors)[:, :2] / geometry.unit
    squares = ((ground - ground[anchors, None]) ** 2).sum(-1)
    return 1 / (1 + squares / REACH_OF_CENTRE**2) + 2 * WRONGLY


def _slack(link: Link) -> float:
    """What is beside a bowl is not loosely in it."""
    return REACH_OF_CONTACT if link in (Link.IN, Link.AROUND) else REACH_OF_SIDE


def _reach(link: Link, is_in_line: bool) -> float:
    if link in SIDES or link in NEXT:
        return REACH_OF_SIDE if is_in_line else 2 * REACH_OF_NEAR
    return REACH_OF_CONTACT if link in CONTACTS else REACH_OF_NEAR


def _degrees(geometry: Geometry, link: Link, anchors: list[int]) -> Array | None:
    """None where the scene shows no more than how near they are."""
    try:
        return None if link in (Link.WITH, Link.ACROSS, Link.TOWARD) else geometry.degrees(link, anchors)
    except UnseenError:
        return None
