"""What the grounded read unit can see of each object: features with no weights of their own.

Shapes: B dialogs, N objects, V values of all attributes. Objects are on the last axis.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from deixis.models.dialog.settings import LEVEL, MARKS


class Layout(NamedTuple):
    """All that depends on the scene alone."""

    present: Tensor  # [B, 1, N]
    values: Tensor  # [B, V, N]
    nouns: Tensor  # [B, V, N]: the values that say what kind of object it is, and 0 for the others
    halves: Tensor  # [B, 4, N]: in the left, right, front and back half
    relations: Tensor  # [B, N, 8 * N]: on each side of an anchor (first axis), and adjacent on that side
    distances: Tensor  # [B, N, N]
    places: Tensor  # [B, N, 5 * N]: behind a rival (first axis) in being left, right, front, back, central


class ObjectMemory(NamedTuple):
    """What the dialog has established about each object."""

    known: Tensor  # [B, V, N]: said to have the value
    marks: Tensor  # [B, MARKS, N]: mentioned at all; "it"; "them"; the last question's subject
    recency: Tensor  # [B, 1, N]

    @classmethod
    def unpack(cls, packed: Tensor) -> "ObjectMemory":
        return cls(*packed.split([packed.shape[1] - MARKS - 1, MARKS, 1], 1))


def toward_each_side(positions: Tensor) -> Tensor:
    """[B, 2, N] -> [B, 4, N]: left, right, front, behind."""
    x, y = positions.split(1, 1)
    return torch.cat([1 - x, x, y, 1 - y], 1)


def beyond(keys: Tensor) -> Tensor:
    """[B, K, N] -> [B, K, N, N]: 1 where the last axis's object has the greater key."""
    return (keys.unsqueeze(2) > (keys + LEVEL).unsqueeze(3)).to(keys.dtype)


def lay_out(present: Tensor, positions: Tensor, values: Tensor, is_noun: Tensor) -> Layout:
    toward = toward_each_side(positions)
    sides = beyond(toward) * present.unsqueeze(1)  # [B, 4, N, N]
    adjacent = (sides - sides @ sides).relu()
    relations = torch.cat([sides, adjacent], 1).transpose(1, 2).flatten(2)
    distances = (positions.unsqueeze(2) - positions.unsqueeze(3)).square().sum(1).sqrt()
    off_centre = (positions - 0.5).square().sum(1, keepdim=True).sqrt()
    central = -sides.sum(-1).amax(1, keepdim=True) - off_centre
    places = torch.cat([sides, beyond(central)], 1).flatten(1, 2).transpose(1, 2)
    halves = (toward > 0.5 + LEVEL).to(values.dtype)
    return Layout(present, values, values * is_noun, halves, relations, distances, places)


def decided(probabilities: Tensor) -> Tensor:
    return (probabilities > 0.5).to(probabilities.dtype)


def alone(sets: Tensor) -> Tensor:
    """[B, K, N] of 0 and 1: the sets that have one member, and nothing of the others."""
    return sets * (sets.sum(-1, keepdim=True) == 1)


def thermometer(counts: Tensor, levels: int) -> Tensor:
    """[B, K, ...] -> [B, levels * K, ...]: whether each count is at least 1, at least 2, and so on."""
    return torch.cat([counts - level if level else counts for level in range(levels)], 1).clamp(0, 1)
