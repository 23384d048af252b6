"""Labelled pictures, from folders in CLEVR's layout."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from deixis.models.detector.camera import HEIGHT, WIDTH, Floats
from deixis.models.detector.image import open_image
from deixis.models.detector.runner import Detector
from deixis.models.detector.windows import Sightings
from deixis.models.domain import Domain
from deixis.models.errors import InputError, SetupError
from deixis.training.clevr import read_images
from deixis.training.detector.stage import STAGE

CAMERA = STAGE.camera
MAX_DOUBT = 0.35  # a teacher's guesses would only entrench its mistakes


@dataclass(frozen=True)
class Example:
    picture: Image.Image
    objects: Sightings


@dataclass(frozen=True)
class ExampleFile:
    """Decoded anew each time: all of CLEVR's pictures would fill 40 GB of memory."""

    path: Path
    objects: Sightings

    def open(self) -> Example:
        return Example(read_picture(self.path), self.objects)


def read_examples(folder: Path, domain: Domain) -> list[ExampleFile]:
    """The `train` split."""
    images = tqdm(read_images(folder, "train").values(), f"reading {folder.name}", disable=None)
    return [ExampleFile(image.path, true_sightings(image.record, domain)) for image in images]


def label_examples(folder: Path, teacher: Detector) -> list[ExampleFile]:
    """The PNG files of a folder that `teacher` is sure of, with what it sees as their labels."""
    readings = {path: teacher.read(read_picture(path)) for path in sorted(folder.glob("*.png"))}
    if not readings:
        raise SetupError(f"there are no PNG files in {folder}")
    return [ExampleFile(path, found) for path, found in readings.items() if found and found.doubt < MAX_DOUBT]


def read_picture(path: Path) -> Image.Image:
    try:
        picture = open_image(path.read_bytes())
    except (OSError, InputError) as error:
        raise SetupError(f"cannot read {path}: {error}") from None
    if picture.size != (WIDTH, HEIGHT):
        raise SetupError(f"{path} is {picture.width}x{picture.height}; training needs {WIDTH}x{HEIGHT}")
    return picture


def true_sightings(record: dict[str, Any], domain: Domain) -> Sightings:
    objects = record["objects"]
    x, y, depth = np.array([item["pixel_coords"] for item in objects]).reshape(-1, 3).T
    radii = STAGE.focal_length * np.array([item["3d_coords"][2] for item in objects]) / depth
    values = [
        [list(attribute.values).index(item[name]) for name, attribute in domain.attributes.items()]
        for item in objects
    ]
    return Sightings(
        np.stack([x, y, radii], axis=1),
        np.array([_box(item) for item in objects]).reshape(-1, 4),
        np.array(values, np.int64).reshape(-1, len(domain.attributes)),
    )


def _box(item: dict[str, Any]) -> Floats:
    """CLEVR has no boxes: project the outline with the mean camera, then move it to the known centre."""
    centre, (x, y, depth) = np.array(item["3d_coords"]), item["pixel_coords"]
    if item["shape"] == "sphere":
        outline = np.vstack([CAMERA.axes[:2], -CAMERA.axes[:2]])
    else:
        corners, reach = (4, 1.35) if item["shape"] == "cube" else (16, 1.0)
        angles = item["rotation"] + np.pi * (0.25 + 2 * np.arange(2 * corners) / corners)
        outline = np.stack([reach * np.cos(angles), reach * np.sin(angles), np.repeat([-1, 1], corners)], 1)
    seen = CAMERA.project(np.vstack([centre, centre + centre[2] * outline]))
    pixels = (x, y) + (seen[1:, :2] - seen[0, :2]) * seen[0, 2] / depth
    return np.hstack([pixels.min(0), pixels.max(0)])
