"""The network that names an object's colour. Shapes: N objects, and C cells of each one's box."""

import torch
from torch import Tensor, nn

from deixis.models.photos.colours import COLOURS

TINTS, CLUES, WIDTH = 5, 11, 24
FLOOR = 0.003  # the share of a colour that no cell has


class ColourNetwork(nn.Module):
    """Naming and weighing are apart, so what it learns of red shirts holds for purple ones."""

    def __init__(self) -> None:
        super().__init__()
        self.name = nn.Sequential(nn.Linear(TINTS, WIDTH), nn.Tanh(), nn.Linear(WIDTH, len(COLOURS)))
        self.weigh = nn.Sequential(nn.Linear(CLUES, WIDTH), nn.Tanh(), nn.Linear(WIDTH, 1))
        self.sharpness = nn.Parameter(torch.tensor(1.5))
        self.trust_in_usual = nn.Parameter(torch.tensor(1.0))
        self.bias = nn.Parameter(torch.zeros(len(COLOURS)))

    def forward(self, tints: Tensor, clues: Tensor, usual: Tensor) -> Tensor:
        """Probabilities [N, colours], from [N, C, TINTS], [N, C, CLUES] and [N, colours]."""
        shares = (self.weigh(clues).softmax(1) * self.name(tints).softmax(2)).sum(1)
        logits: Tensor = self.sharpness * (shares + FLOOR).log() + self.trust_in_usual * usual + self.bias
        return logits.softmax(1)
