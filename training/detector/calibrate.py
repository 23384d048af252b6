"""Fitting how sure the detector is to how often it is right."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw

from deixis.models.detector.certainty import Calibration, clues
from deixis.models.detector.runner import Detector
from deixis.models.detector.windows import mismatch
from deixis.models.errors import SetupError
from deixis.training.detector.data import Example, ExampleFile

SAME_OBJECT = 1.5  # a mismatch; generous, because a wrong size is one of the mistakes to learn from


def fit_calibration(detector: Detector, examples: Iterable[ExampleFile]) -> Calibration:
    """The weights under which the true values are likeliest. The networks must not have seen `examples`."""
    rows = []
    for picture, example in _pictures(examples):
        if example.objects and (found := detector.read(picture)):
            distances = mismatch(found.windows, example.objects.windows)
            parts = clues(picture, found), example.objects.values[distances.argmin(1)], *found.logits
            rows.append([part[distances.min(1) < SAME_OBJECT] for part in parts])
    if not rows:
        raise SetupError("the detector finds no object in these images")
    evidence, truth, *logits = (torch.from_numpy(np.concatenate(part)) for part in zip(*rows, strict=True))
    weights = torch.zeros(evidence.shape[1], dtype=evidence.dtype, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        sharpness = (evidence @ weights).sigmoid()[:, None]
        losses = [F.cross_entropy(sharpness * part, true) for part, true in zip(logits, truth.T, strict=True)]
        total = torch.stack(losses).sum()
        total.backward()
        return total

    optimiser.step(loss)
    bias, hidden, presence = (round(weight, 3) for weight in weights.tolist())
    return Calibration(bias=bias, hidden=hidden, presence=presence)


def painted_over(example: Example, rng: np.random.Generator) -> Image.Image:
    """Two objects are largely behind a black or gray card: a cover that the networks never trained on."""
    picture, level = example.picture.copy(), int(rng.choice([0, int(rng.integers(60, 256))]))
    for box in rng.permutation(example.objects.boxes)[:2]:
        card, side = box + np.array([-4, -4, 4, 4]), int(rng.integers(4))
        card[side] = box[side] + rng.uniform(0.15, 0.6) * (box[side - 2] - box[side])
        ImageDraw.Draw(picture).rectangle(card.tolist(), (level,) * 3)
    return picture


def _pictures(files: Iterable[ExampleFile]) -> Iterator[tuple[Image.Image, Example]]:
    rng = np.random.default_rng(0)
    for file in files:
        example = file.open()
        yield example.picture, example
        yield painted_over(example, rng), example
