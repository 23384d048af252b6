"""The paper's scenes: a ResNet's features for each cell of a grid. The cells stand in for objects."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from deixis.models.detector.image import Picture
from deixis.models.errors import InputError
from deixis.models.runtime import Device, Graph
from deixis.models.scene import Floats, Scene

GRID_GRAPH = "grid.onnx"
GRID_SIDE, GRID_PIXELS = 14, 224


def scene_of_cells(features: Floats) -> Scene:
    """[cells, channels], row by row."""
    rows, columns = np.divmod(np.arange(len(features), dtype=np.float32), GRID_SIDE)
    centres = (np.stack([columns, rows], 1) + 0.5) / GRID_SIDE
    return Scene([], (), centres, np.zeros((len(features), 0), np.float32), features)


class GridPerception:
    reads_images = is_slow = True

    def __init__(self, resnet: bytes, device: Device) -> None:
        self.resnet = Graph(resnet, device)

    def read(self, record: Mapping[str, Any]) -> Scene:
        raise InputError("bad_scene", "this model reads images only; send an image")

    def perceive(self, picture: Picture) -> Scene:
        square = picture.image.resize((GRID_PIXELS, GRID_PIXELS), Image.Resampling.BICUBIC)
        return self._see(np.asarray(square))

    def store(self, scene: Scene) -> dict[str, Any]:
        features = base64.b64encode(scene.features.astype("<f4").tobytes()).decode()
        return {"objects": [], "grid": [len(scene.features), features]}

    def restore(self, stored: Mapping[str, Any]) -> Scene:
        cells, features = stored["grid"]
        return scene_of_cells(np.frombuffer(base64.b64decode(features), "<f4").reshape(cells, -1))

    def warm_up(self) -> Scene:
        return self._see(np.zeros((GRID_PIXELS, GRID_PIXELS, 3), np.uint8))

    def _see(self, pixels: np.ndarray) -> Scene:
        return scene_of_cells(*self.resnet({"pixels": pixels}))
