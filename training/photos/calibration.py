"""Fitting a detector's scores, so that each is the chance that its object is really there."""

from collections.abc import Iterable, Sequence

import numpy as np

from deixis.models.boxes import Floats, overlaps
from deixis.models.photos.detector import Candidates
from deixis.training.photos.data import Photograph

LEAST_OVERLAP = 0.5
RIDGE, NEWTON_STEPS = 0.1, 20


def hits(candidates: Candidates, labels: Sequence[str], photograph: Photograph) -> Floats:
    """[N]: 1 for each that is a true object, which no likelier candidate has taken."""
    true_labels = np.array([entry["label"] for entry in photograph.scene["objects"]], str)
    fits = overlaps(candidates.boxes, photograph.true_boxes())
    fits *= np.array(labels)[candidates.labels, None] == true_labels
    found = np.zeros(len(fits))
    for index, row in enumerate(fits):
        if row.max(initial=0) >= LEAST_OVERLAP:
            found[index], fits[:, row.argmax()] = 1, 0
    return found


def fit_calibration(examples: Iterable[tuple[Floats, Floats]]) -> list[float]:
    """A logistic regression, from each photograph's clues to its hits."""
    clues, found = map(np.concatenate, zip(*examples, strict=True))
    weights = np.zeros(clues.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = 1 / (1 + np.exp(-clues @ weights))
        curvature = clues.T * (chances * (1 - chances)) @ clues + RIDGE * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, clues.T @ (chances - found) + RIDGE * weights)
    return list(weights.round(4).tolist())
