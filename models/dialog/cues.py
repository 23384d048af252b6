"""What the grounded read unit can see of each object: features with no weights of their own.

Shapes: B dialogs, N objects, V values of all attributes, A attributes. Objects are on the last axis.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from models.dialog.settings import LEVEL, MARKS

ORDERS = 10
RANKS = 3


class Layout(NamedTuple):
    """All that depends on the scene alone."""

    present: Tensor  # [B, 1, N]
    values: Tensor  # [B, V, N]
    halves: Tensor  # [B, 4, N]: in the left, right, front and back half
    relations: Tensor  # [B, N, R * N]: how each object (last) stands to an anchor (first)
    distances: Tensor  # [B, N, N]
    places: Tensor  # [B, 5, N]: how far left, right, front, back and central


class ObjectMemory(NamedTuple):
    """What the dialog has established about each object."""

    known: Tensor  # [B, V, N]: said to have the value
    marks: Tensor  # [B, MARKS, N]: mentioned at all; "it"; "them"; the last question's subject
    recency: Tensor  # [B, 1, N]

    @classmethod
    def unpack(cls, packed: Tensor) -> "ObjectMemory":
        return cls(*packed.split([packed.shape[1] - MARKS - 1, MARKS, 1], 1))


def relation_count(attributes: int) -> int:
    return 10 + attributes


def toward_each_side(positions: Tensor) -> Tensor:
    """[B, 2, N] -> [B, 4, N]: left, right, front, behind."""
    x, y = positions.split(1, 1)
    return torch.cat([1 - x, x, y, 1 - y], 1)


def beyond(keys: Tensor) -> Tensor:
    """[B, K, N] -> [B, K, N, N]: 1 where the last axis's object has the greater key."""
    return (keys.unsqueeze(2) > (keys + LEVEL).unsqueeze(3)).to(keys.dtype)


def lay_out(present: Tensor, positions: Tensor, values: Tensor, attribute_of: Tensor) -> Layout:
    """`attribute_of` [A, V] marks the values of each attribute."""
    toward = toward_each_side(positions)
    sides = beyond(toward) * present.unsqueeze(1)  # [B, 4, N, N]
    adjacent = (sides - sides @ sides).relu()
    same = (values.transpose(1, 2).unsqueeze(1) * attribute_of.unsqueeze(1)) @ values.unsqueeze(1)
    slots = torch.arange(present.shape[-1], device=present.device)
    itself = (slots == slots.unsqueeze(1)) * present.unsqueeze(1)
    relations = torch.cat([sides, adjacent, same, itself, torch.ones_like(itself)], 1)
    distances = (positions.unsqueeze(2) - positions.unsqueeze(3)).square().sum(1).sqrt()
    off_centre = (positions - 0.5).square().sum(1, keepdim=True).sqrt()
    central = -sides.sum(-1).amax(1, keepdim=True) - off_centre
    halves = (toward > 0.5 + LEVEL).to(values.dtype)
    places = torch.cat([toward, central], 1)
    return Layout(present, values, halves, relations.transpose(1, 2).flatten(2), distances, places)


def decided(probabilities: Tensor) -> Tensor:
    return (probabilities > 0.5).to(probabilities.dtype)


def thermometer(counts: Tensor, levels: int) -> Tensor:
    """[B, K, ...] -> [B, levels * K, ...]: whether each count is at least 1, at least 2, and so on."""
    return torch.cat([counts - level if level else counts for level in range(levels)], 1).clamp(0, 1)
