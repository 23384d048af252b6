"""The trained half of perception: an encoded scene as CAM-MAC's knowledge base.

Shapes: B scenes, F features after the first three (present, x, y), N objects or cells, D the width.
"""

from itertools import chain, cycle, islice

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from deixis.models.perception.grid import GRID_SIDE
from deixis.models.scene import LEVEL


class ObjectStem(nn.Module):
    """An element for each object, after an empty one.

    Attention cannot count objects, but it can share itself between them and a constant, as it does with a
    grid's background. The empty element also stands for "none".
    """

    ranks: Tensor

    def __init__(self, features: int, max_objects: int, width: int) -> None:
        super().__init__()
        self.register_buffer("ranks", torch.arange(float(max_objects)), persistent=False)
        inputs = 3 + features + 5 * max_objects
        self.embed = nn.Linear(inputs, width, bias=False)
        if (
            inputs < width
        ):  # each feature starts in a place of its own, and the identity fills those left over
            identity = range(inputs - max_objects, inputs)
            sources = list(islice(chain(range(inputs), cycle(identity)), width))
            self.embed.weight.data = 1.5 * torch.eye(inputs)[sources]

    def forward(self, scene: Tensor) -> tuple[Tensor, Tensor]:
        """[B, 3 + F, N] -> present [B, 1 + N], elements [B, 1 + N, D]."""
        present = scene[:, 0]
        one_hot = (places_in_line(scene).unsqueeze(-1) == self.ranks).flatten(2).to(scene.dtype)
        objects = F.pad(torch.cat([scene[:, 1:].transpose(1, 2), one_hot], -1), (1, 0))
        empty = F.pad(torch.ones_like(objects[:, :1, :1]), (0, objects.shape[2] - 1))
        return F.pad(present, (1, 0), value=1.0), self.embed(torch.cat([empty, objects], 1))


def places_in_line(scene: Tensor) -> Tensor:
    """[B, N, 5]: how many objects lie beyond each on its four sides, and its place from the left.

    In the last, depth breaks ties, which gives each object an identity that the memory can hold.
    """
    present, x, y = scene[:, :1], scene[:, 1], scene[:, 2]
    keys = torch.stack([-x, x, y, -y, -x - 100 * LEVEL * y], 1)
    beyond = (keys.unsqueeze(2) > keys.unsqueeze(3) + LEVEL).to(scene.dtype)
    return (beyond * present.unsqueeze(1)).sum(-1).transpose(1, 2)


class GridStem(nn.Module):
    """MAC's two convolutions over a ResNet's grid."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        first, second = (nn.Conv2d(inputs, width, 3, padding=1) for inputs in (2 + features, width))
        self.layers = nn.Sequential(first, nn.ELU(), second, nn.ELU())

    def forward(self, scene: Tensor) -> tuple[Tensor, Tensor]:
        """[B, 3 + F, N] -> present [B, N], elements [B, N, D]."""
        return scene[:, 0], self.layers(scene[:, 1:].unflatten(2, (GRID_SIDE, -1))).flatten(2).transpose(1, 2)
