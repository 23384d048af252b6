"""How well each object stands to a landmark, and where it ranks among its rivals.

Shapes: A anchors, N objects, R rivals.
"""

import numpy as np

from deixis.models.open_en.geometry import NEXT, SIDES, Array, Geometry, Space, UnseenError
from deixis.models.open_en.meaning import Link
from deixis.models.open_en.orders.wording import Suitability

CONTACTS = (Link.ON, Link.IN, Link.UNDER, Link.AROUND, Link.WITH, Link.COVERED, Link.COVERING)
UPRIGHT = (Link.ABOVE, Link.BELOW)
# As a share of the scene, the distance at which an object suits a relation e times less
REACH_OF_CONTACT, REACH_OF_NEAR, REACH_OF_SIDE = 0.03, 0.04, 0.22
LOOSELY, WRONGLY = 0.15, 0.01  # how often people say a relation that does not quite hold, or is plainly false
HOLDS_LOOSELY, HOLDS_WRONGLY = 0.85, 0.25
SHARPNESS = 3.5  # what an object pays, in nats, for the first rival that outranks it


def related(geometry: Geometry, link: Link, anchors: list[int], weights: Array) -> Suitability:
    """`weights` [A] is how well each anchor suits the landmark's words, with 1 for the best."""
    is_side = link in SIDES or link in NEXT
    if is_side and link not in UPRIGHT and geometry.turns_to_face and len(anchors) > 1:
        each = [
            related(geometry, link, [anchor], weights[at : at + 1]) for at, anchor in enumerate(anchors[:4])
        ]
        return Suitability(*np.max(each, 0))
    degrees = _degrees(geometry, link, anchors)
    is_sideways = is_side and link not in UPRIGHT and not geometry.turns_to_face
    distances = geometry.distances(link if is_sideways else Link.NEAR, anchors)
    reach = REACH_OF_CONTACT if link in CONTACTS else REACH_OF_SIDE if is_sideways else REACH_OF_NEAR
    closeness = np.exp(-distances / (2 * reach if is_side and not is_sideways else reach))
    if link == Link.ACROSS:
        closeness = 1 - closeness
    closeness[range(len(anchors)), anchors] = 0
    is_plain = is_sideways or (link in UPRIGHT and geometry.space != Space.ROOM)
    if degrees is None:
        preference, holds = closeness, np.ones_like(closeness)
    else:
        preference = closeness * (degrees + (WRONGLY if is_plain else LOOSELY))
        is_rough = geometry.turns_to_face or (geometry.space == Space.ROOM and not geometry.has_extents)
        nearly = (
            HOLDS_LOOSELY if is_rough else HOLDS_WRONGLY if is_plain else np.exp(-distances / REACH_OF_SIDE)
        )
        holds = np.maximum(2 * degrees, nearly).clip(HOLDS_WRONGLY, 1)
    holds[range(len(anchors)), anchors] = HOLDS_WRONGLY
    return Suitability((preference * weights[:, None]).max(0), holds[weights > 0.3].max(0, initial=WRONGLY))


def unrelated(geometry: Geometry, link: Link, anchors: list[int], weights: Array) -> Suitability | None:
    degrees = _degrees(geometry, Link.NEAR if link == Link.WITH else link, anchors)
    if degrees is None:
        return None
    free = 1 - (degrees * weights[:, None]).max(0)
    return Suitability(free + WRONGLY, np.maximum(free, HOLDS_WRONGLY))


def _degrees(geometry: Geometry, link: Link, anchors: list[int]) -> Array | None:
    """None where the scene shows no more than how near they are."""
    try:
        return None if link in (Link.WITH, Link.ACROSS, Link.TOWARD) else geometry.degrees(link, anchors)
    except UnseenError:
        return None


def ranked(keys: Array, weights: Array, blur: float, wanted: int = 1) -> Array:
    """[R]: 1 for the rival with the `wanted` highest key, and less the more others stand between."""
    ahead = 0.5 + 0.5 * np.tanh((keys - keys[:, None]) / (2 * blur))  # [R, R]
    misses = abs(ahead @ weights - weights / 2 - (wanted - 1))
    return np.exp(-SHARPNESS * np.minimum(misses, 0.7 + 0.3 * misses))
