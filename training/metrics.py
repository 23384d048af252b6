"""Measures that more than one model is scored by."""

from collections.abc import Sequence

import numpy as np


def calibration_error(confidences: Sequence[float], correct: Sequence[bool], bins: int = 10) -> float:
    """Expected calibration error, over bins of equal width."""
    confidence = np.asarray(confidences, float)
    bin_of = np.minimum((confidence * bins).astype(int), bins - 1)
    gaps = np.bincount(bin_of, weights=confidence - np.asarray(correct, float))
    return float(np.abs(gaps).sum() / len(confidence))
