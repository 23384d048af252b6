"""From an image file to objects, on ONNX Runtime."""

from typing import Any

import numpy as np
from PIL import Image, ImageOps

from deixis.models.bundle import Bundle
from deixis.models.detector.camera import HEIGHT, WIDTH, Floats, Stage
from deixis.models.detector.certainty import Calibration, report
from deixis.models.detector.image import MAX_PIXELS, Picture, open_picture
from deixis.models.detector.lighting import find_fault
from deixis.models.detector.placement import Surveyor
from deixis.models.detector.windows import (
    BOX,
    CORRECTION,
    PRESENCE,
    Detections,
    corrected,
    cut,
    logit_columns,
    mirrored,
    mirrored_boxes,
    mismatch,
    overview,
    peaks,
)
from deixis.models.errors import InputError
from deixis.models.runtime import Device, Graph
from deixis.models.scene import CLEVR_GROUND_WIDTH

FINDER, READER = "finder.onnx", "reader.onnx"
MAX_OBJECTS, MAX_PROPOSALS = 16, 24
LEAST_PROPOSAL = -2.2  # a logit: the finder may be generous, because the reader checks
SAME_OBJECT = 0.7  # the mismatch under which two windows are one object
MAX_MISFIT = 0.2  # the camera's jitter alone gives up to 0.1
MAX_ASPECT = 4
# In choosing a framing, as doubt: a wrong one may cut objects off, or stretch one into several that misfit.
LOST_OBJECT, MISFIT = 0.2, 10


class UnfamiliarError(InputError):
    """The image is of another kind than the detector reads, and not merely a poor one of that kind."""


class Detector:
    """Thread-safe."""

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        self.finder = Graph(bundle.path(FINDER), device)
        self.reader = Graph(bundle.path(READER), device)
        self.stage = Stage.model_validate(bundle.manifest.settings)
        self.calibration = Calibration.model_validate(bundle.manifest.settings.get("calibration", {}))
        self.surveyor = Surveyor(self.stage)
        self.domain = bundle.manifest.domain
        self.columns = logit_columns(self.domain)
        self.values = {name: list(attribute.values) for name, attribute in self.domain.attributes.items()}
        self.size_column = list(self.values).index(self.stage.size_attribute)
        sizes = self.values[self.stage.size_attribute]
        self.half_heights = np.array([self.stage.half_heights[size] for size in sizes])

    def warm_up(self) -> None:
        picture = Image.new("RGB", (WIDTH, HEIGHT))
        Image.init()  # Pillow would load its decoders on the first request
        self.finder({"picture": overview(picture)[None]})
        self._inspect(picture, np.full((MAX_OBJECTS, 3), 30.0))

    def detect(self, image: bytes, max_pixels: int = MAX_PIXELS) -> list[dict[str, Any]]:
        """The objects in an image file, from left to right, in the wire form."""
        return self.describe(open_picture(image, max_pixels))

    def describe(self, given: Picture) -> list[dict[str, Any]]:
        upright, full_size = given
        candidates = []
        for size in _framings(upright.width / upright.height):
            corner = (np.array([WIDTH, HEIGHT]) - size) // 2
            picture = Image.new("RGB", (WIDTH, HEIGHT))
            picture.paste(
                upright.resize(size, Image.Resampling.BICUBIC, reducing_gap=2), tuple(corner.tolist())
            )
            if not (objects := self.read(picture)):
                continue
            misfit = self.surveyor.misfit(objects.windows, self._heights(objects))
            if misfit < MAX_MISFIT:
                scale = np.divide(full_size, size)
                boxes = ((objects.boxes - np.tile(corner, 2)) * np.tile(scale, 2)).clip(0, full_size * 2)
                cost = objects.doubt + MISFIT * misfit - LOST_OBJECT * len(objects)
                candidates.append((cost, picture, objects, boxes))
        if not candidates:
            raise self._refusal(UnfamiliarError, "found nothing recognisable in the image")
        _, picture, objects, boxes = min(candidates, key=lambda candidate: candidate[0])
        if fault := find_fault(picture):
            raise self._refusal(InputError, f"the image seems to be {fault}")
        return self._report(picture, objects, boxes)

    def read(self, picture: Image.Image) -> Detections | None:
        """The objects in a picture of WIDTH by HEIGHT, surest first."""
        cells, familiar = self.finder({"picture": overview(picture)[None]})
        windows, logits = peaks(cells[0], LEAST_PROPOSAL, MAX_PROPOSALS if familiar[0] > 0 else 0)
        if not len(windows):
            return None
        # The second look is better centred, and mirrored so that its mistakes are not the first one's.
        windows, first = self._inspect(picture, windows)
        again, second = self._inspect(ImageOps.mirror(picture), mirrored(windows))
        second[:, BOX] = mirrored_boxes(second[:, BOX], width=0)
        windows, readings = (windows + mirrored(again)) / 2, (first + second) / 2

        presence = readings[:, PRESENCE] + 2 * logits
        kept = _distinct(windows, presence)
        windows, readings = windows[kept], readings[kept]
        boxes = np.tile(windows[:, :2], 2) + readings[:, BOX] * windows[:, 2:]
        scores = [readings[:, columns] for columns in self.columns]
        values = np.stack([part.argmax(1) for part in scores], axis=1)
        return Detections(windows, boxes, values, presence[kept], scores)

    def _refusal(self, kind: type[InputError], cause: str) -> InputError:
        return kind("nothing_recognised", f"{cause}; this model reads {self.stage.description}")

    def _inspect(self, picture: Image.Image, windows: Floats) -> tuple[Floats, Floats]:
        """Better windows, and the readings."""
        (readings,) = self.reader({"crops": cut(picture, windows), "windows": windows.astype(np.float32)})
        return corrected(windows, readings[:, CORRECTION]), readings

    def _heights(self, objects: Detections) -> Floats:
        return self.half_heights[objects.values[:, self.size_column]]

    def _report(self, picture: Image.Image, objects: Detections, boxes: Floats) -> list[dict[str, Any]]:
        ground = self.surveyor.places(objects.windows, self._heights(objects))
        places = (0.5 + ground / CLEVR_GROUND_WIDTH).clip(0, 1)
        probabilities = self.calibration.probabilities(picture, objects)
        described = []
        for index, row in enumerate(places[:, 0].argsort()):
            x, y = places[row].round(4).tolist()
            named = zip(self.values.items(), probabilities, strict=True)
            attributes = {name: report(values, part[row]) for (name, values), part in named}
            described.append(
                {"id": str(index), "x": x, "y": y, **attributes, "box": boxes[row].round(1).tolist()}
            )
        return described


def _framings(aspect: float) -> list[tuple[int, int]]:
    """The sizes at which an image of this shape may show the scene undistorted and at the trained scale."""
    if abs(aspect * HEIGHT / WIDTH - 1) < 0.02:
        return [(WIDTH, HEIGHT)]
    if not 1 / MAX_ASPECT < aspect < MAX_ASPECT:
        return []
    # It was squashed, or it has another height, or another width.
    return [(WIDTH, HEIGHT), (WIDTH, round(WIDTH / aspect)), (round(HEIGHT * aspect), HEIGHT)]


def _distinct(windows: Floats, scores: Floats) -> list[int]:
    """The windows that hold an object, best first, one for each."""
    distances = mismatch(windows, windows)
    kept: list[int] = []
    for index in np.argsort(-scores).tolist():
        if scores[index] > 0 and (distances[index, kept] > SAME_OBJECT).all():
            kept.append(index)
    return kept[:MAX_OBJECTS]
