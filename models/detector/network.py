"""The detector's two networks: one proposes where objects are, the other reads each up close."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.models.detector.camera import HEIGHT
from deixis.models.detector.windows import CROP_SIZE, GEOMETRY_OUTPUTS, TYPICAL_RADIUS


def convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def normalised(pixels: Tensor) -> Tensor:
    """Bytes [B, H, W, 3] to floats [B, 3, H, W] around the floor's brightness."""
    return (pixels.permute(0, 3, 1, 2).float() - 112) / 48


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(convolution(width, width), convolution(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class Finder(nn.Module):
    """A heat map of object centres, hidden ones too, from the picture at half size (CenterNet)."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            convolution(3, 16, 2, kernel=4), convolution(16, 32, 2), convolution(32, 32)
        )
        self.middle = nn.Sequential(convolution(32, 64, 2), Residual(64))
        self.coarse = nn.Sequential(convolution(64, 96, 2), Residual(96))
        self.from_coarse = convolution(96, 64, kernel=1)
        self.from_middle = nn.Sequential(convolution(64, 64), convolution(64, 32, kernel=1))
        self.merge = convolution(32, 32)
        self.cells = nn.Conv2d(32, 4, 1)
        self.familiar = nn.Linear(96, 1)
        with torch.no_grad():
            self.cells.state_dict()["bias"][0] = -4  # nearly every cell is empty

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Reads bytes [B, H, W, 3].

        Returns, for each cell, the logit of a centre, its offset (x, y) and the log of the object's
        radius [B, 4, H/4, W/4]; and the logit that this is the right kind of picture at all [B].
        """
        fine = self.fine(normalised(picture))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = middle + functional.interpolate(self.from_coarse(coarse), scale_factor=2)
        fine = fine + functional.interpolate(self.from_middle(middle), scale_factor=2)
        cells = self.cells(self.merge(fine))
        return cells.float(), self.familiar(coarse.mean((2, 3)))[:, 0].float()


class Reader(nn.Module):
    """Reads the object that a window is centred on and sized for, even when another covers it."""

    def __init__(self, values: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            convolution(3, 32, 2, kernel=4),
            convolution(32, 32),
            convolution(32, 64, 2),
            Residual(64),
            convolution(64, 96, 2),
            Residual(96),
            convolution(96, 128, 2),
            nn.Flatten(),
            nn.Linear(128 * (CROP_SIZE // 16) ** 2, 256, bias=False),
            nn.BatchNorm1d(256),
        )
        self.perspective = nn.Linear(2, 256)
        self.head = nn.Linear(256, GEOMETRY_OUTPUTS + values)

    def forward(self, crops: Tensor, windows: Tensor) -> Tensor:
        """Bytes [N, S, S, 3] and their windows [N, 3] to readings [N, GEOMETRY_OUTPUTS + values]."""
        # Every crop is scaled to its object, so true size shows only in the radius and the row.
        place = torch.stack([windows[:, 1] / HEIGHT - 0.5, (windows[:, 2] / TYPICAL_RADIUS).log()], 1)
        features = self.trunk(normalised(crops)) + self.perspective(4 * place)
        with torch.autocast(crops.device.type, enabled=False):  # sub-pixel outputs need float32
            readings: Tensor = self.head(functional.relu(features.float()))
        return readings


class DetectorNetwork(nn.Module):
    """Both networks, which train together so that the reader learns from the finder's mistakes."""

    def __init__(self, values: int) -> None:
        super().__init__()
        self.finder = Finder()
        self.reader = Reader(values)
