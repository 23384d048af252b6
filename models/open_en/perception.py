"""Where the open model's scenes come from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deixis.models.detector.image import Picture
from deixis.models.open_en.objects import ObjectReader
from deixis.models.open_en.scene import OpenScene, read_open_scene, stored_scene
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.models.perception.objects import ObjectPerception

MANY_VALUES = 400


@dataclass(frozen=True)
class OpenPerception:
    vocabulary: Vocabulary
    images: ObjectPerception
    """Has the model's domain, and a detector if one fits that."""
    is_slow = False

    @property
    def reads_images(self) -> bool:
        return self.images.reads_images

    @cached_property
    def _reader(self) -> ObjectReader:
        return ObjectReader(self.images.domain)

    def read(self, record: Mapping[str, Any]) -> OpenScene:
        return _prepared(read_open_scene(record, self._reader, self.vocabulary))

    def restore(self, stored: Mapping[str, Any]) -> OpenScene:
        return _prepared(stored_scene(dict(stored), self.images.domain, self.vocabulary))

    def perceive(self, picture: Picture) -> OpenScene:
        return self.read({"objects": self.images.perceive(picture).objects})

    def store(self, scene: OpenScene) -> dict[str, Any]:
        return scene.record

    def warm_up(self) -> OpenScene:
        return self.read({"objects": self.images.warm_up().objects})


def _prepared(scene: OpenScene) -> OpenScene:
    chances = sum([len(value) for entry in scene.objects for value in entry.values() if type(value) is dict])
    if sum(map(len, scene.objects)) + chances + len(scene.labels or ()) > MANY_VALUES:
        _ = scene.matcher  # now, since a large request is read beside the event loop
    return scene
