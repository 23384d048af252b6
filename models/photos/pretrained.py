"""The shipped graphs, joined to their downloaded weights."""

import ctypes
import platform
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture
from deixis.models.photos.colours import Colours
from deixis.models.photos.detector import Detector
from deixis.models.photos.detr import Detr
from deixis.models.photos.owl_vit import OwlVit, clip_tokenizer
from deixis.models.photos.reader import read_photographs
from deixis.models.photos.weights import DETR, OWL_VIT, TENSORS, Weights
from deixis.models.runtime import Device, Graph

SHIPPED = "photos"
DETR_GRAPH, DETR_8_BITS, COLOUR_GRAPH = "detr-floats.onnx", "detr-8-bits.onnx", "colours.onnx"
OWL_VIT_IMAGES, OWL_VIT_TEXTS = "owl-vit-images.onnx", "owl-vit-texts.onnx"


class PhotoSettings(BaseModel):
    classes: dict[str, int]
    """DETR's column for each label."""
    calibrations: dict[str, list[float]] = {}
    usual_colours: dict[str, list[str]] = {}


class Pretrained:
    """Each detector loads when it is first used, and raises SetupError as long as its weights are missing."""

    def __init__(
        self, bundle: Bundle, device: Device = "cpu", folder: Path | None = None, threads: int = 1
    ) -> None:
        self.bundle, self.device, self.folder, self.threads = bundle, device, folder, threads
        self.settings = PhotoSettings.model_validate(bundle.manifest.settings)
        self.everyday_labels = tuple(self.settings.classes)

    def read(self, pictures: Sequence[Picture], labels: Sequence[str] = ()) -> list[dict[str, Any]]:
        labels = labels or self.everyday_labels
        return read_photographs(self._detector_for(labels), self.colours, pictures, labels)

    def _detector_for(self, labels: Sequence[str]) -> Detector:
        """DETR where it knows them all, for it is the quicker and the better."""
        return (
            self.detr if all(label.casefold() in self.settings.classes for label in labels) else self.owl_vit
        )

    @cached_property
    def detr(self) -> Detr:
        [graph] = self._graphs(DETR, DETR_8_BITS if self.device == "cpu" else DETR_GRAPH)
        return Detr(graph, self.settings.classes, self.settings.calibrations.get("detr"))

    @cached_property
    def owl_vit(self) -> OwlVit:
        tokenizer = clip_tokenizer(
            *(OWL_VIT.path(name, self.folder) for name in ("vocab.json", "merges.txt"))
        )
        images, texts = self._graphs(OWL_VIT, OWL_VIT_IMAGES, OWL_VIT_TEXTS)
        return OwlVit(images, texts, tokenizer, self.settings.calibrations.get("owl-vit"))

    @cached_property
    def colours(self) -> Colours:
        return Colours(Graph(self.bundle.read(COLOUR_GRAPH), self.device), self.settings.usual_colours)

    def _graphs(self, weights: Weights, *names: str) -> list[Graph]:
        tensors = weights.path(TENSORS, self.folder)
        graphs = [Graph(self.bundle.read(name), self.device, tensors, self.threads) for name in names]
        if platform.libc_ver()[0] == "glibc":  # which keeps the hundreds of MB that folding the weights took
            ctypes.CDLL(None).malloc_trim(0)
        return graphs
