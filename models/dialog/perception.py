"""From an image to a dialog's scene: objects from a detector, or the paper's grid from a ResNet."""

from dataclasses import replace

import numpy as np
from PIL import Image

from deixis.models.bundle import Bundle
from deixis.models.detector.image import open_image
from deixis.models.detector.runner import Detector
from deixis.models.dialog.settings import Settings
from deixis.models.domain import Domain
from deixis.models.runtime import Device, Graph
from deixis.models.scene import Scene, encode_objects

DETECTOR_FOLDER, GRID_GRAPH = "detector", "grid.onnx"
GRID_SIDE, GRID_PIXELS = 14, 224


class ObjectEyes:
    def __init__(self, bundle: Bundle, device: Device) -> None:
        self.domain = bundle.manifest.domain
        self.detector = Detector(Bundle.open(bundle.folder / DETECTOR_FOLDER), device)

    def perceive(self, image: bytes, max_pixels: int) -> Scene:
        return encode_objects(self.detector.detect(image, max_pixels), self.domain)

    def warm_up(self) -> None:
        self.detector.warm_up()


class GridEyes:
    def __init__(self, graph: bytes, domain: Domain, device: Device) -> None:
        self.graph, self.empty = Graph(graph, device), encode_objects([], domain)

    def perceive(self, image: bytes, max_pixels: int) -> Scene:
        picture = open_image(image, max_pixels).resize((GRID_PIXELS, GRID_PIXELS), Image.Resampling.BICUBIC)
        (grid,) = self.graph({"pixels": np.asarray(picture)})
        return replace(self.empty, grid=grid)

    def warm_up(self) -> None:
        self.graph({"pixels": np.zeros((GRID_PIXELS, GRID_PIXELS, 3), np.uint8)})


def open_eyes(bundle: Bundle, settings: Settings, device: Device) -> ObjectEyes | GridEyes | None:
    if settings.grid_channels:
        return GridEyes(bundle.read(GRID_GRAPH), bundle.manifest.domain, device)
    return ObjectEyes(bundle, device) if (bundle.folder / DETECTOR_FOLDER).is_dir() else None
