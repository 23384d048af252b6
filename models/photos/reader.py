"""From photographs to scenes of labelled objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deixis.models.boxes import Floats, areas
from deixis.models.detector.image import Picture
from deixis.models.photos.colours import Colours
from deixis.models.photos.detector import Candidates, Detector

# People do not count a doubtful speck, but may well speak of a large thing that is doubtful.
SHARES_OF_PICTURE, LEAST_SCORES = (0.02, 0.08), (0.5, 0.35)
MAX_OBJECTS = 100


def read_photographs(
    detector: Detector, colours: Colours, pictures: Sequence[Picture], labels: Sequence[str]
) -> list[dict[str, Any]]:
    """A scene for each, in the wire form and without ids."""
    scenes = []
    found = detector.detect([picture.image for picture in pictures], labels)
    for (image, (width, height)), proposals in zip(pictures, found, strict=True):
        seen, scores = likely_objects(Candidates.among(proposals), detector.calibration)
        names = [labels[index] for index in seen.labels]
        columns = {
            "label": names,
            "box": (seen.boxes * np.array([width, height] * 2, float)).round(1).tolist(),
            "score": scores.astype(float).round(3).tolist(),
            "color": colours.of(image, seen.boxes, names, seen.masks),
        }
        objects = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        scenes.append({"objects": objects, "width": width, "height": height, "labels": list(labels)})
    return scenes


def likely_objects(candidates: Candidates, calibration: Sequence[float] | None) -> tuple[Candidates, Floats]:
    """From left to right, with their scores."""
    scores = candidates.scores(calibration)
    least = np.interp(areas(candidates.boxes), SHARES_OF_PICTURE, LEAST_SCORES)
    kept = np.flatnonzero(scores >= least)[:MAX_OBJECTS]
    kept = kept[candidates.boxes[kept, ::2].sum(1).argsort(kind="stable")]
    return candidates.rows(kept), scores[kept]
