"""Boxes in a picture, as arrays [N, 4] of left, top, right and bottom."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]


def corners(boxes: Floats) -> Floats:
    """From centres and sizes [..., 4]."""
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)


def sides(boxes: Floats) -> Floats:
    """Widths and heights [N, 2]."""
    return boxes[:, 2:] - boxes[:, :2]


def areas(boxes: Floats) -> Floats:
    return np.asarray(sides(boxes).prod(1))


def intersections(ones: Floats, others: Floats) -> Floats:
    """Areas [ones, others]."""
    (left, top, right, bottom), (lefts, tops, rights, bottoms) = ones.T[..., None], others.T
    widths = np.minimum(right, rights) - np.maximum(left, lefts)
    heights = np.minimum(bottom, bottoms) - np.maximum(top, tops)
    return np.asarray(np.maximum(widths, 0) * np.maximum(heights, 0))


def overlaps(ones: Floats, others: Floats) -> Floats:
    """Intersection over union [ones, others]."""
    shared = intersections(ones, others)
    return shared / (areas(ones)[:, None] + areas(others) - shared)
