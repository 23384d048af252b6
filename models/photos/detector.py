"""What a detector of photographs has to do, and how its proposals become distinct objects."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.models.boxes import Floats, areas, intersections, overlaps

LEAST_CHANCE, MAX_PROPOSALS = 0.02, 200
# The overlap of duplicates: with one label; with one label and one box within the other; with any labels
SAME_OBJECT, SAME_IF_NESTED, SAME_BOX = 0.6, 1 / 3, 0.85
NESTED = 0.85  # of the smaller box
SURE = 0.9  # a calf in front of a cow is nested too, but leaves the detector in no doubt
TINY = 1e-4


class Proposals(NamedTuple):
    boxes: Floats
    """[N, 4]: left, top, right and bottom, as shares of the picture."""
    chances: Floats
    """[N, labels]"""
    masks: Floats | None = None
    """[N, rows, columns] over the picture, at any scale: higher where the object is."""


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
    masks: Floats

    @classmethod
    def among(cls, proposals: Proposals) -> "Candidates":
        boxes, chances = proposals.boxes.clip(0, 1), proposals.chances.max(1)
        masks = np.zeros((len(boxes), 1, 1)) if proposals.masks is None else proposals.masks
        order = np.argsort(-chances, kind="stable")[:MAX_PROPOSALS]
        order = order[(chances[order] >= LEAST_CHANCE) & (boxes[order, 2:] > boxes[order, :2]).all(1)]
        return cls(boxes, proposals.chances.argmax(1), chances, masks).rows(order)._merged()

    def rows(self, which: NDArray[np.intp]) -> "Candidates":
        return Candidates(self.boxes[which], self.labels[which], self.chances[which], self.masks[which])

    def _merged(self) -> "Candidates":
        """Of two nested boxes, either may be the truer, so each moves the one that stays by its odds."""
        groups: dict[int, list[int]] = {}
        for index, is_same in enumerate(self._duplicates().tolist()):
            groups.setdefault(next((first for first in groups if is_same[first]), index), []).append(index)
        boxes, odds = self.boxes.copy(), self._odds()
        for first, group in groups.items():
            boxes[first] = odds[group] @ boxes[group] / odds[group].sum()
        return self._replace(boxes=boxes.clip(0, 1)).rows(np.array(list(groups), int))

    def _duplicates(self) -> NDArray[np.bool_]:
        """[N, N]"""
        sizes = areas(self.boxes)
        is_nested = intersections(self.boxes, self.boxes) > NESTED * np.minimum(sizes, sizes[:, None])
        limits = np.where(is_nested & (self.chances[:, None] < SURE), SAME_IF_NESTED, SAME_OBJECT)
        return overlaps(self.boxes, self.boxes) > np.where(
            self.labels == self.labels[:, None], limits, SAME_BOX
        )

    def _odds(self) -> Floats:
        return np.asarray(self.chances / (1 - self.chances).clip(TINY))

    def clues(self) -> Floats:
        """[N, 6]: what tells whether each one is really there, apart from the likelier ones of its kind."""
        chances, sizes = self.chances, np.log(areas(self.boxes) + TINY)
        is_rival = np.tril(self.labels == self.labels[:, None], -1)
        clues = {
            "bias": np.ones(len(chances)),
            "logit": np.log(self._odds()),
            "size": sizes,
            "size, squared": sizes**2,
            "overlap with a rival": (overlaps(self.boxes, self.boxes) ** 2 * is_rival).max(1, initial=0),
            "lag behind a rival": (np.log(chances / chances[:, None]) * is_rival).max(1, initial=0),
        }
        return np.stack(list(clues.values()), axis=1)

    def scores(self, calibration: Sequence[float] | None) -> Floats:
        return self.chances if calibration is None else 1 / (1 + np.exp(-self.clues() @ calibration))
