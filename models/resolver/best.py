"""The one object to act on. Naming the wrong one costs a robot far more than naming none."""

from collections.abc import Mapping

LEAST_PROBABILITY = 0.5
LEAD = 3  # a network's habits split the score of two objects that fit equally by up to this ratio
LEAST_PROBABILITY_ALONE = 0.9  # an object with no rival has the whole score, even after "the"


def choose_best(scores: Mapping[str, float], no_match: float) -> str | None:
    """The leader, if it is probably meant and far ahead of every other object."""
    if not scores:
        return None
    leader = max(scores, key=scores.__getitem__)
    top, *rivals = sorted(scores.values(), reverse=True)
    probability = top * (1 - no_match)
    if not rivals:
        return leader if probability >= LEAST_PROBABILITY_ALONE else None
    return leader if probability >= LEAST_PROBABILITY and top >= LEAD * rivals[0] else None
