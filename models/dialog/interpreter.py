"""From control states to attention over the grounded read unit's options.

Shapes: B dialogs, S steps, V values of all attributes, A attributes, D the width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from deixis.models.dialog.options import NUMBERS, OPERATIONS, STEP_OPTIONS


class Instructions(NamedTuple):
    """Logits or probabilities. models/dialog/options.py names the last axis of each."""

    stated: Tensor  # [B, S, V]
    denied: Tensor  # [B, S, V]
    match: Tensor  # [B, S, options], and so the next five
    scope: Tensor
    link: Tensor
    order: Tensor
    rank: Tensor
    singular: Tensor
    operation: Tensor  # [B, operations]
    attribute: Tensor  # [B, A]: the one that is asked for
    number: Tensor  # [B, numbers]
    compared: Tensor  # [B, A]: the one in which objects are the same or different

    def probabilities(self) -> "Instructions":
        return Instructions(self.stated.sigmoid(), self.denied.sigmoid(), *(x.softmax(-1) for x in self[2:]))


class Interpreter(nn.Module):
    def __init__(self, width: int, steps: int, values: int, attributes: int) -> None:
        super().__init__()
        self.step_sizes = [values, values, *map(len, STEP_OPTIONS)]
        self.turn_sizes = [len(OPERATIONS), attributes, len(NUMBERS), attributes]
        self.step = _two_layers(width, 2 * width, sum(self.step_sizes))
        self.turn = _two_layers(steps * width, width, sum(self.turn_sizes))
        with torch.no_grad():  # a phrase names few of the values
            self.step[-1].get_parameter("bias")[: 2 * values] = -4

    def forward(self, controls: Tensor) -> Instructions:
        """[B, S, D] -> logits."""
        by_step, by_turn = self.step(controls), self.turn(controls.flatten(1))
        return Instructions(*by_step.split(self.step_sizes, -1), *by_turn.split(self.turn_sizes, -1))


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
