"""Where each object ranks among its rivals: leftmost, second cheapest, nearest to the door.

Shapes: A anchors, R rivals.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from deixis.models.open_en.geometry import Array, Geometry, Space
from deixis.models.open_en.meaning import PLACES, Link, Mention, Role
from deixis.models.open_en.orders.belief import FALSE, Belief
from deixis.models.open_en.orders.placing import Landmark
from deixis.models.open_en.ranking import BLUR

RANKED_PLACES = PLACES | {Role.CORNER}
SIGNS = {Link.NEAREST: -1, Link.FARTHEST: 1}
# In nats for the first rival that outranks an object; and a share of that for each more
SHARPNESS, FURTHER = 3.5, 0.3
COLUMN = 3  # how many times as high as wide
OUTRANKED = 0.005  # for an object that is no rival
BACKGROUND = 0.12  # of the largest rival's area in a picture, below which few people count an object
UNLIKELY_ANCHOR, FAR = 0.1, 10  # shares of the scene: for each nat of an anchor's weight; and beyond all


class Ranking(NamedTuple):
    keys: Array
    """[R]: the highest comes first."""
    blur: float


def by_place(geometry: Geometry, mention: Mention, rivals: list[int]) -> Ranking:
    """With no word of place, in reading order."""
    signs = {role: (-1) ** terms[0].negated for role, terms in mention.words.items() if role in RANKED_PLACES}
    keys = [sign * geometry.toward(role, rivals) for role, sign in signs.items()]
    if not keys:  # along a row, or down a column
        left, top = geometry.toward(Role.LEFT, rivals), geometry.toward(Role.TOP, rivals)
        keys = [top if np.ptp(top) > COLUMN * np.ptp(left) else left]
    return Ranking(reduce(np.add, keys), 2 * BLUR["end"] * len(keys))


def by_distance(geometry: Geometry, link: Mention, landmark: Landmark, rivals: list[int]) -> Ranking:
    (anchors, weights, _), sign = landmark, SIGNS[link.link] * (-1) ** link.negated
    distances = geometry.distances(link.link, anchors) - UNLIKELY_ANCHOR * np.log(weights)[:, None]
    distances[range(len(anchors)), anchors] = FAR if len(anchors) > 1 else -sign * FAR  # never from itself
    return Ranking(sign * distances.min(0)[rivals], BLUR["distance"] / 2)


def by_measure(measures: dict[int, float], negated: bool, is_given: bool, rivals: list[int]) -> Ranking:
    """A number that was given is exact, and one from an extent is not."""
    values = np.array([measures.get(rival, np.nan) for rival in rivals]) * (-1) ** negated
    keys = np.nan_to_num(values / max(np.nanmax(abs(values)), 1e-9), nan=-FAR)
    return Ranking(keys, 1e-6 if is_given else BLUR["looks"])


def rank(belief: Belief, rivals: list[int], rankings: list[Ranking], wanted: int, is_by_size: bool) -> None:
    """The first ranking is asked for its `wanted` place, and the others for their first."""
    counts = np.minimum(3 * belief.weights()[rivals], 1)
    if belief.geometry.space == Space.PICTURE and "kind" in belief.cues and not is_by_size:
        areas = belief.geometry.halves[rivals, :2].prod(1)
        counts *= np.minimum(areas / (BACKGROUND * areas.max()), 1)
    for at, (keys, blur) in enumerate(rankings):
        is_ahead = 0.5 + 0.5 * np.tanh((keys - keys[:, None]) / (2 * blur))  # [R, R]
        misses = abs(is_ahead @ counts - counts / 2 - (0 if at else wanted - 1))
        preference = np.full(len(belief.holds), OUTRANKED)
        preference[rivals] = np.exp(-SHARPNESS * np.minimum(misses, 1 + FURTHER * (misses - 1)))
        belief.prefer("place", preference)
    if wanted > len(rivals):
        belief.doubt(FALSE)
