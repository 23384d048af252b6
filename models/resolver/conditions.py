"""The conditions that a description can set: the scorer has a gate for each."""

from itertools import product
from math import prod

import numpy as np

from deixis.models.domain import Domain
from deixis.models.resolver.layout import PLACES, SIDES, relation_names, row_counts
from deixis.models.scene import Floats

LANDMARKS = 2
MAX_RANK = 5


def condition_shapes(domain: Domain) -> dict[str, tuple[int, int, int]]:
    """Shaped so that the scorer's products need no reshaping. Role 0 is the target; landmarks follow."""
    relations = (len(relation_names(domain)), LANDMARKS, 1)
    return {
        "allowed": (1, 1 + LANDMARKS, row_counts(domain)["attributes"]),  # the values that each role may have
        "placed": (1, 1 + LANDMARKS, len(PLACES)),  # the end of the scene that each role is sought from
        "related": relations,  # what must hold between the target and each landmark
        "ordered": relations,  # what the target must have most of, such as nearness to a landmark
        "ranked": (1, 1, 1),  # whether the target has a rank in the order of "placed" and "ordered"
        "skipped": (1, 1, MAX_RANK - 1),  # whether that is past the first, past the second...
    }


def no_conditions(domain: Domain) -> dict[str, Floats]:
    """The gates before anything is said: every value is allowed and nothing is asked."""
    return {
        name: np.full(shape, name == "allowed", np.float32)
        for name, shape in condition_shapes(domain).items()
    }


def condition_names(domain: Domain) -> list[tuple[object, ...]]:
    """One for each gate, in their order. Gates of two domains that have one name mean the same."""
    roles, relations = range(1 + LANDMARKS), relation_names(domain)
    return [
        *product(["allowed"], roles, [*(value for _, value in domain.values), *product(["half"], SIDES)]),
        *product(["placed"], roles, PLACES),
        *product(["related", "ordered"], relations, range(LANDMARKS)),
        *product(["rank"], range(MAX_RANK)),
    ]


def condition_sizes(domain: Domain) -> list[int]:
    return [prod(shape) for shape in condition_shapes(domain).values()]
