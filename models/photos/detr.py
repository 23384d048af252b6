"""DETR, which knows COCO's 80 kinds of everyday things."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.models.boxes import corners
from deixis.models.photos.detector import Proposals
from deixis.models.runtime import Graph

CELL, CELLS = 32, 300  # the backbone's stride; a picture is scaled to as many cells as 640 by 480 has
MAX_ASPECT = 6  # a longer panorama is squeezed


class Detr:
    def __init__(self, graph: Graph, classes: Mapping[str, int], calibration: Sequence[float] | None) -> None:
        self.graph, self.classes, self.calibration = graph, classes, calibration

    def detect(self, images: Sequence[Image.Image], labels: Sequence[str]) -> list[Proposals]:
        """Pictures of one shape run together. Padding others to it would change what is found in them."""
        columns = [self.classes[label.casefold()] for label in labels]
        batches: dict[tuple[int, ...], dict[int, NDArray[np.uint8]]] = defaultdict(dict)
        for index, pixels in enumerate(map(pixels_of, images)):
            batches[pixels.shape][index] = pixels
        found: dict[int, Proposals] = {}
        for batch in batches.values():
            chances, boxes, masks = self.graph({"pixels": np.stack(list(batch.values()))})
            proposals = map(Proposals, corners(boxes), chances[..., columns], masks)
            found |= dict(zip(batch, proposals, strict=True))
        return [found[index] for index in range(len(images))]


def pixels_of(image: Image.Image) -> NDArray[np.uint8]:
    aspect = min(max(image.width / image.height, 1 / MAX_ASPECT), MAX_ASPECT)
    size = CELL * round(math.sqrt(CELLS * aspect)), CELL * round(math.sqrt(CELLS / aspect))
    return np.asarray(image.resize(size, Image.Resampling.BILINEAR))
