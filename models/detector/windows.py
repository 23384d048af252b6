"""Windows, the form in which the two networks speak of an object: (x, y, radius) in pixels.

The centre is that of the whole object, seen or not, and the radius is its apparent half-height.
Training and serving both cut and decode windows here.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.models.boxes import areas, intersections
from deixis.models.detector.camera import WIDTH, Floats
from deixis.models.domain import Domain

CELL = 8  # pixels of the full picture per cell of the heat map
CROP_SIZE = 48  # what the reader sees
CROP_REACH = 1.65  # radii from a crop's centre to its edge
TYPICAL_RADIUS = 26.0

# A reading: is an object there, the correction of the window, the box, then the attributes' logits.
PRESENCE, CORRECTION, BOX, GEOMETRY_OUTPUTS = 0, slice(1, 4), slice(4, 8), 8
CORRECTION_UNIT = 0.2  # radii


@dataclass(frozen=True)
class Sightings:
    """The N objects in a picture, true or detected."""

    windows: Floats  # [N, 3]
    boxes: Floats  # [N, 4]
    values: NDArray[np.int64]  # [N, A], the index of each attribute's value

    def __len__(self) -> int:
        return len(self.windows)


@dataclass(frozen=True)
class Detections(Sightings):
    """With the evidence for them."""

    presence: Floats  # [N], a logit
    logits: list[Floats]  # for each attribute, [N, values]

    @property
    def doubt(self) -> float:
        """The surprise, in nats, if every attribute is right."""
        return float(sum((np.logaddexp.reduce(part, axis=1) - part.max(1)).sum() for part in self.logits))


def logit_columns(domain: Domain) -> list[slice]:
    """Where each attribute is in a reading."""
    ends = np.cumsum([GEOMETRY_OUTPUTS, *(len(entry.values) for entry in domain.attributes.values())])
    return [slice(start, end) for start, end in pairwise(ends.tolist())]


def overview(picture: Image.Image) -> NDArray[np.uint8]:
    """The finder's input."""
    return np.asarray(picture.reduce(2))


def view(image: Image.Image, box: Sequence[float], size: tuple[int, int]) -> Image.Image:
    """The part of an image in `box`, scaled to `size`; black where the box leaves the image."""
    left, top, right, bottom = box
    x, y = math.floor(left), math.floor(top)
    part = image.crop((x, y, math.ceil(right), math.ceil(bottom)))
    return part.resize(size, Image.Resampling.BILINEAR, (left - x, top - y, right - x, bottom - y))


def cut(image: Image.Image, windows: Floats) -> NDArray[np.uint8]:
    """The reader's input for windows [N, 3]: [N, CROP_SIZE, CROP_SIZE, 3]."""
    centres, reach = windows[:, :2], CROP_REACH * windows[:, 2:]
    crops = np.empty((len(windows), CROP_SIZE, CROP_SIZE, 3), np.uint8)
    for index, box in enumerate(np.hstack([centres - reach, centres + reach]).tolist()):
        crops[index] = np.asarray(view(image, box, (CROP_SIZE, CROP_SIZE)))
    return crops


def peaks(cells: NDArray[np.float32], least_logit: float, most: int) -> tuple[Floats, Floats]:
    """The windows [N, 3] and logits [N] of the finder's local maxima in [4, H, W], best first."""
    heat = cells[0]
    around = np.pad(heat, 1, constant_values=-np.inf)
    around = np.maximum(np.maximum(around[:-2], around[1:-1]), around[2:])
    around = np.maximum(np.maximum(around[:, :-2], around[:, 1:-1]), around[:, 2:])
    rows, columns = np.nonzero((heat == around) & (heat > least_logit))
    best = np.argsort(-heat[rows, columns])[:most]
    rows, columns = rows[best], columns[best]
    logits, across, down, scale = cells[:, rows, columns].astype(np.float64)
    radii = TYPICAL_RADIUS * np.exp(scale.clip(-1.2, 1.2))
    centres = CELL * (columns + 0.5 + across), CELL * (rows + 0.5 + down)
    return np.stack([*centres, radii], axis=1), logits


def mirrored(windows: Floats) -> Floats:
    return np.hstack([WIDTH - windows[:, :1], windows[:, 1:]])


def mirrored_boxes(boxes: Floats, width: float) -> Floats:
    left, top, right, bottom = boxes.T
    return np.stack([width - right, top, width - left, bottom], axis=1)


def covered_shares(boxes: Floats) -> Floats:
    """About how much of each box [N, 4] lies behind those that stand nearer: [N]."""
    in_front = boxes[:, 3] > boxes[:, 3:]
    shares = (intersections(boxes, boxes) * in_front).sum(1) / areas(boxes)
    return np.asarray(shares.clip(0, 1))


def correction(windows: Floats, truth: Floats) -> Floats:
    """What the reader should say [N, 3] to turn `windows` into `truth`."""
    shift = (truth[:, :2] - windows[:, :2]) / windows[:, 2:]
    return np.hstack([shift / CORRECTION_UNIT, np.log(truth[:, 2:] / windows[:, 2:]) / CORRECTION_UNIT])


def corrected(windows: Floats, corrections: Floats) -> Floats:
    """The inverse of `correction`."""
    steps = (CORRECTION_UNIT * corrections).clip(-1, 1)
    centres = windows[:, :2] + steps[:, :2] * windows[:, 2:]
    return np.hstack([centres, windows[:, 2:] * np.exp(steps[:, 2:])])


def mismatch(windows: Floats, others: Floats) -> Floats:
    """How far each of N windows is from each of M others, in the other's radii: [N, M]."""
    shift = np.linalg.norm(windows[:, None, :2] - others[:, :2], axis=-1) / others[:, 2]
    distance: Floats = np.hypot(shift, 1.5 * np.log(windows[:, 2:] / others[:, 2]))
    return distance
