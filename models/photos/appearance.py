"""What tells things of one kind apart: SigLIP's embedding of each one's part of the picture."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.models.boxes import Floats, areas
from deixis.models.detector.image import Picture
from deixis.models.runtime import Graph

SIDE = 160  # half the work of its own 224. At 112 it takes people for dogs
LEAST_SHARE = 0.04  # of the picture: people seldom describe anything smaller
USUAL_COUNT = 6


class Embedder:
    def __init__(self, graph: Graph, axes: Floats) -> None:
        """`axes` [SigLIP's width, ours] span the most of what words can say."""
        self.graph, self.axes = graph, axes

    def of(self, crops: Sequence[NDArray[np.uint8]]) -> list[list[float]]:
        (embeddings,) = self.graph({"pixels": np.stack(crops)})
        return list((embeddings @ self.axes).astype(float).round(3).tolist())


def rivals_in(scene: dict[str, Any], most: int) -> list[dict[str, Any]]:
    """The most prominent objects that share their label. Embedding one takes a third of DETR's time."""

    def area(entry: dict[str, Any]) -> float:
        return float(areas(np.array([entry["box"]]))[0])

    large = [
        entry for entry in scene["objects"] if area(entry) > LEAST_SHARE * scene["width"] * scene["height"]
    ]
    large.sort(key=lambda entry: -area(entry) * entry["score"])
    return _not_alone(_not_alone(large)[:most])


def _not_alone(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    counts = Counter(entry["label"] for entry in objects)
    return [entry for entry in objects if counts[entry["label"]] > 1]


def crop_of(picture: Picture, box: Sequence[float]) -> NDArray[np.uint8]:
    shares = np.divide(box, 2 * picture.size).clip(0, 1)
    left, top, right, bottom = shares * (2 * picture.image.size)
    return np.asarray(
        picture.image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, (left, top, right, bottom))
    )
