"""What a detector of photographs has to do, and how its proposals become distinct objects."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Floats = NDArray[np.floating]

LEAST_CHANCE, MAX_PROPOSALS = 0.02, 200
SAME_OBJECT, SAME_BOX = 0.7, 0.85  # the overlap of duplicates: with one label, and with any two
TINY = 1e-4


class Proposals(NamedTuple):
    boxes: Floats
    """[N, 4]: left, top, right and bottom, as shares of the picture."""
    chances: Floats
    """[N, labels]"""


class Detector(Protocol):
    @property
    def calibration(self) -> Sequence[float] | None:
        """The weights of a candidate's `clues`, or None to take its chance as its score."""

    def detect(self, images: Sequence[Image.Image], labels: Sequence[str]) -> list[Proposals]:
        """Duplicates and unlikely boxes may be among them."""


class Candidates(NamedTuple):
    """Distinct objects, the likeliest first."""

    boxes: Floats
    labels: NDArray[np.intp]
    chances: Floats

    @classmethod
    def among(cls, proposals: Proposals) -> "Candidates":
        boxes, chances = proposals.boxes.clip(0, 1), proposals.chances.max(1)
        order = np.argsort(-chances, kind="stable")[:MAX_PROPOSALS]
        order = order[(chances[order] >= LEAST_CHANCE) & (boxes[order, 2:] > boxes[order, :2]).all(1)]
        boxes, labels = boxes[order], proposals.chances[order].argmax(1)
        is_duplicate = overlaps(boxes, boxes) > np.where(labels == labels[:, None], SAME_OBJECT, SAME_BOX)
        kept: list[int] = []
        for index in range(len(order)):
            if not is_duplicate[index, kept].any():
                kept.append(index)
        return cls(boxes, labels, chances[order]).rows(np.array(kept, int))

    def rows(self, which: NDArray[np.intp] | NDArray[np.bool_]) -> "Candidates":
        return Candidates(self.boxes[which], self.labels[which], self.chances[which])

    def clues(self) -> Floats:
        """[N, 6]: what tells whether each one is really there, apart from the likelier ones of its kind."""
        chances = self.chances.clip(TINY, 1 - TINY)
        is_rival = np.tril(self.labels == self.labels[:, None], -1)
        held = intersections(self.boxes, self.boxes) / areas(self.boxes)[:, None]
        clues = {
            "bias": np.ones(len(chances)),
            "logit": np.log(chances / (1 - chances)),
            "size": np.log(areas(self.boxes) + TINY),
            "overlap with a rival": (overlaps(self.boxes, self.boxes) * is_rival).max(1, initial=0),
            "share within a rival": (held * is_rival).max(1, initial=0),
            "lag behind a rival": (np.log(chances / chances[:, None]) * is_rival).max(1, initial=0),
        }
        return np.stack(list(clues.values()), axis=1)

    def scores(self, calibration: Sequence[float] | None) -> Floats:
        return self.chances if calibration is None else 1 / (1 + np.exp(-self.clues() @ calibration))


def corners(boxes: Floats) -> Floats:
    """From centres and sizes [..., 4]."""
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)


def areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(1))


def intersections(ones: Floats, others: Floats) -> Floats:
    """Areas [ones, others]."""
    sides = np.minimum(ones[:, None, 2:], others[:, 2:]) - np.maximum(ones[:, None, :2], others[:, :2])
    return np.asarray(sides.clip(0).prod(-1))


def overlaps(ones: Floats, others: Floats) -> Floats:
    """Intersection over union [ones, others]."""
    shared = intersections(ones, others)
    return shared / (areas(ones)[:, None] + areas(others) - shared)
