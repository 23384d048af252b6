"""Scenes of objects, sent by the user or found in an image by a detector."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture
from deixis.models.detector.runner import Detector
from deixis.models.domain import Domain
from deixis.models.errors import InputError
from deixis.models.runtime import Device
from deixis.models.scene import Scene, encode_objects, read_scene

DETECTOR_FOLDER, SHIPPED_DETECTOR = "detector", "clevr-detector"


@dataclass(frozen=True)
class ObjectPerception:
    domain: Domain
    max_objects: int
    detector: Detector | None
    is_slow = False
    """Whether one turn on such a scene takes milliseconds."""

    @property
    def reads_images(self) -> bool:
        return self.detector is not None

    def read(self, record: Mapping[str, Any]) -> Scene:
        return read_scene(record, self.domain, self.max_objects)

    def perceive(self, picture: Picture) -> Scene:
        if self.detector is None:
            raise InputError("no_detector", "this model reads no images; send a scene")
        return self.read({"objects": self.detector.describe(picture)})

    def store(self, scene: Scene) -> dict[str, Any]:
        return {"objects": scene.objects}

    restore = read

    def warm_up(self) -> Scene:
        if self.detector is not None:
            self.detector.warm_up()
        return encode_objects([], self.domain)


def find_detector(bundle: Bundle, device: Device) -> Detector | None:
    """The bundle's own, or the shipped one if its words fit."""
    if (bundle.folder / DETECTOR_FOLDER).is_dir():
        return Detector(Bundle.open(bundle.folder / DETECTOR_FOLDER), device)
    shipped, domain = shipped_detector(device), bundle.manifest.domain
    return shipped if shipped.domain.values == domain.values and not domain.features else None


@cache
def shipped_detector(device: Device) -> Detector:
    return Detector(Bundle.open(SHIPPED_DETECTOR), device)
