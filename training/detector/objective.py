"""One training step of both networks."""

import random
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from deixis.models.detector.camera import HEIGHT, WIDTH, Floats
from deixis.models.detector.network import DetectorNetwork
from deixis.models.detector.windows import (
    BOX,
    CELL,
    CORRECTION,
    PRESENCE,
    TYPICAL_RADIUS,
    Sightings,
    correction,
    covered_shares,
    cut,
    logit_columns,
    mismatch,
    overview,
    peaks,
)
from deixis.models.domain import Domain
from deixis.training.detector.augment import UNKNOWN, clutter, recoloured, varied
from deixis.training.detector.data import Example, ExampleFile
from deixis.training.loop import DEVICE

PICTURES, REAL_PICTURES, CROPS = 11, 2, 80  # in a batch, besides one picture of clutter
PEAK_WIDTH = 7.0  # pixels
HIT, MISS = 0.5, 0.8  # a window with a mismatch in between is trained as neither
CELL_CENTRES = CELL * (np.stack(np.meshgrid(np.arange(WIDTH // CELL), np.arange(HEIGHT // CELL))) + 0.5)


@dataclass
class DetectorObjective:
    network: DetectorNetwork
    domain: Domain
    rendered: list[ExampleFile]
    real: list[ExampleFile]
    bfloat16: bool

    def __call__(self, seeds: random.Random, progress: float) -> dict[str, Tensor]:
        rng = np.random.default_rng(seeds.getrandbits(63))
        examples = [varied(self.draw(slot < REAL_PICTURES, rng), rng) for slot in range(PICTURES)]
        nothing = Sightings(np.empty((0, 3)), np.empty((0, 4)), examples[0].objects.values[:0])
        examples.append(Example(clutter(rng), nothing))

        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=self.bfloat16):
            cells, familiar = self.network.finder(tensor(np.stack([overview(e.picture) for e in examples])))
        figures = finder_losses(cells, examples)
        is_scene = (torch.arange(len(examples), device=DEVICE) < PICTURES).float()
        figures["familiar"] = F.binary_cross_entropy_with_logits(familiar, is_scene)
        figures |= self.reader_losses(examples, cells.detach().cpu().numpy(), rng)
        return {"loss": torch.stack(list(figures.values())).sum(), **figures}

    def draw(self, real: bool, rng: np.random.Generator) -> Example:
        if self.rendered and not (real and self.real):
            return self.rendered[rng.integers(len(self.rendered))].open()
        example = self.real[rng.integers(len(self.real))].open()
        if rng.random() < 0.3:
            return recoloured(example, list(self.domain.attributes).index("color"), rng)
        return example

    def reader_losses(
        self, examples: list[Example], cells: NDArray[np.float32], rng: np.random.Generator
    ) -> dict[str, Tensor]:
        proposed = [propose(e.objects, own, rng) for e, own in zip(examples, cells, strict=True)]
        # A weighted draw of CROPS windows: a batch of constant size keeps the convolutions' plans cached.
        keys = [rng.exponential(size=len(weights)) / weights for _, weights in proposed]
        limit = np.sort(np.concatenate(keys))[:CROPS][-1]
        chosen = [windows[key <= limit] for (windows, _), key in zip(proposed, keys, strict=True)]
        crops = np.concatenate([cut(e.picture, own) for e, own in zip(examples, chosen, strict=True)])
        targets = [reader_targets(own, e.objects) for e, own in zip(examples, chosen, strict=True)]
        distance, geometry, values = (tensor(np.concatenate(part)) for part in zip(*targets, strict=True))

        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=self.bfloat16):
            readings = self.network.reader(tensor(crops), tensor(np.concatenate(chosen)))
        near, clear = distance < MISS, (distance < HIT) | (distance > MISS)
        errors = F.smooth_l1_loss(
            readings[:, CORRECTION.start : BOX.stop], geometry, reduction="none", beta=0.05
        )
        attributes = [
            F.cross_entropy(readings[near, columns], value[near], ignore_index=UNKNOWN, reduction="sum")
            for columns, value in zip(logit_columns(self.domain), values.T, strict=True)
        ]
        return {
            "presence": F.binary_cross_entropy_with_logits(
                readings[:, PRESENCE], near.float(), clear.float()
            ),
            "geometry": 0.5 * errors[near].sum() / CROPS,
            "attributes": torch.stack(attributes).sum() / CROPS,
        }


def tensor(array: NDArray[np.generic]) -> Tensor:
    return torch.from_numpy(array.astype(np.float32) if array.dtype == np.float64 else array).to(DEVICE)


def finder_losses(cells: Tensor, examples: list[Example]) -> dict[str, Tensor]:
    target = tensor(np.stack([finder_target(example.objects.windows) for example in examples]))
    heat, objects = target[:, 0], max(sum(len(example.objects) for example in examples), 1)
    # Quality focal loss (Li et al. 2020): the many cells that are already right count for little.
    focus = (cells[:, 0].sigmoid() - heat).square()
    focal = focus * F.binary_cross_entropy_with_logits(cells[:, 0], heat, reduction="none")
    errors = (cells[:, 1:] - target[:, 1:]).abs()
    weight = heat * (heat > 0.2)
    return {
        "heat": 2 * focal.sum() / objects,
        "window": (weight * (0.25 * errors[:, :2].sum(1) + errors[:, 2])).sum() / (weight.sum() + 1),
    }


def finder_target(windows: Floats) -> Floats:
    """The cells [4, H, W] that `peaks` would read as `windows`, with a probability in place of the logit."""
    if not len(windows):
        return np.zeros((4, *CELL_CENTRES.shape[1:]))
    offsets = windows[:, :2, None, None] - CELL_CENTRES  # [N, 2, H, W]
    heat = np.exp(-np.square(offsets).sum(1) / (2 * PEAK_WIDTH**2))
    nearest = windows[heat.argmax(0)].transpose(2, 0, 1)
    return np.stack([heat.max(0), *(nearest[:2] - CELL_CENTRES) / CELL, np.log(nearest[2] / TYPICAL_RADIUS)])


def propose(
    objects: Sightings, cells: NDArray[np.float32], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Windows for the reader, and how much each is worth: most if it is covered or the finder is unsure."""
    found, logits = peaks(cells, least_logit=-2.2, most=len(objects) + 3)
    spread = rng.choice([0.05, 0.12, 0.2, 0.7], (len(objects), 1), p=[0.4, 0.35, 0.15, 0.1])
    noise = spread * rng.normal(size=(len(objects), 3))
    centres, radii = objects.windows[:, :2], objects.windows[:, 2:]
    jittered = np.hstack([centres + radii * noise[:, :2], radii * np.exp(0.6 * noise[:, 2:])])
    worth = 1 + 8 * covered_shares(objects.boxes), np.where(logits < 0, 4, 0.15)
    return np.vstack([jittered, found]), np.hstack(worth)


def reader_targets(windows: Floats, objects: Sightings) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """For each window: the mismatch of the nearest object, that one's correction and box, and its values."""
    count = len(windows)
    if not objects:
        return np.full(count, np.inf), np.zeros((count, 7)), np.zeros((count, objects.values.shape[1]), int)
    distances = mismatch(windows, objects.windows)
    nearest = distances.argmin(1)
    truth = objects.windows[nearest]
    boxes = (objects.boxes[nearest] - np.tile(truth[:, :2], 2)) / truth[:, 2:]
    return distances.min(1), np.hstack([correction(windows, truth), boxes]), objects.values[nearest]
