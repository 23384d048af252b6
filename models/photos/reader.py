"""From photographs to scenes of labelled objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deixis.models.detector.image import Picture
from deixis.models.photos.detector import Candidates, Detector, Proposals

LEAST_SCORE, MAX_OBJECTS = 0.3, 100


def read_photographs(
    detector: Detector, pictures: Sequence[Picture], labels: Sequence[str]
) -> list[dict[str, Any]]:
    """A scene for each, in the wire form and without ids. Its objects go from left to right."""
    found = detector.detect([picture.image for picture in pictures], labels)
    return [_scene(*each, labels, detector) for each in zip(pictures, found, strict=True)]


def _scene(
    picture: Picture, proposals: Proposals, labels: Sequence[str], detector: Detector
) -> dict[str, Any]:
    candidates = Candidates.among(proposals)
    scores = candidates.scores(detector.calibration)
    kept = np.flatnonzero(scores >= LEAST_SCORE)[:MAX_OBJECTS]
    kept = kept[candidates.boxes[kept, ::2].sum(1).argsort(kind="stable")]
    names, boxes = [labels[index] for index in candidates.labels[kept]], candidates.boxes[kept].astype(float)
    objects = [
        {"label": name, "box": (box * (picture.size * 2)).round(1).tolist(), "score": round(score, 3)}
        for name, box, score in zip(names, boxes, scores[kept].tolist(), strict=True)
    ]
    width, height = picture.size
    return {"objects": objects, "width": width, "height": height, "labels": list(labels)}
