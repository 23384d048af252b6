"""How sure to be of an object's attributes. The reader alone is too sure of what it can hardly see."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from pydantic import BaseModel

from deixis.models.detector.camera import Floats
from deixis.models.detector.lighting import BLACK
from deixis.models.detector.windows import Detections, covered_shares

SURE = 0.98
DIGITS = 3


class Calibration(BaseModel):
    """The weights of an object's `clues`. The defaults are those of the shipped networks."""

    bias: float = -0.592
    hidden: float = -1.454
    presence: float = 0.136

    def probabilities(self, picture: Image.Image, objects: Detections) -> list[Floats]:
        """For each attribute [N, values]: a softmax whose temperature rises as less shows of the object."""
        weights = np.array([self.bias, self.hidden, self.presence])
        temperatures = 1 + np.exp(-clues(picture, objects) @ weights)
        cooled = [logits / temperatures[:, None] for logits in objects.logits]
        return [np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)) for logits in cooled]


def clues(picture: Image.Image, objects: Detections) -> Floats:
    """[N, 3]: one, the share of the box that is covered, black or outside the picture, and the presence."""
    black = [(np.asarray(picture.crop(box).convert("L")) < BLACK).mean() for box in objects.boxes.tolist()]
    hidden = (covered_shares(objects.boxes) + black).clip(max=1)
    return np.stack([np.ones(len(objects)), hidden, objects.presence], axis=1)


def report(values: Sequence[str], probabilities: Floats) -> str | dict[str, float]:
    """The wire form of an attribute: its value where that is sure, or else a distribution."""
    ranked = sorted(zip(probabilities.tolist(), values, strict=True), reverse=True)
    if ranked[0][0] >= SURE:
        return ranked[0][1]
    return {value: rounded for probability, value in ranked if (rounded := round(probability, DIGITS))}
