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
from deixis.models.photos.appearance import USUAL_COUNT, Embedder, crop_of, rivals_in
from deixis.models.photos.colours import Colours
from deixis.models.photos.detector import Detector
from deixis.models.photos.detr import Detr
from deixis.models.photos.look_words import SHIPPED as SHIPPED
from deixis.models.photos.look_words import LookWords
from deixis.models.photos.owl_vit import OwlVit, clip_tokenizer
from deixis.models.photos.reader import read_photographs
from deixis.models.photos.weights import DETR, OWL_VIT, SIGLIP, TENSORS, Weights
from deixis.models.runtime import Device, Graph

DETR_GRAPH, DETR_8_BITS, COLOUR_GRAPH = "detr-floats.onnx", "detr-8-bits.onnx", "colours.onnx"
OWL_VIT_IMAGES, OWL_VIT_TEXTS = "owl-vit-images.onnx", "owl-vit-texts.onnx"
SIGLIP_GRAPH, SIGLIP_8_BITS = "siglip-floats.onnx", "siglip-8-bits.onnx"


class PhotoSettings(BaseModel):
    classes: dict[str, int]
    """DETR's column for each label."""
    calibrations: dict[str, list[float]] = {}
    usual_colours: dict[str, list[str]] = {}


class Pretrained:
    """Each detector loads when it is first used, and raises SetupError as long as its weights are missing."""

    def __init__(
        self,
        bundle: Bundle,
        device: Device = "cpu",
        folder: Path | None = None,
        threads: int = 1,
        looks: int = USUAL_COUNT,
    ) -> None:
        """`looks` is how many objects of a picture may get an embedding."""
        self.looks = looks
        self.bundle, self.device, self.folder, self.threads = bundle, device, folder, threads
        self.settings = PhotoSettings.model_validate(bundle.manifest.settings)
        self.everyday_labels = tuple(self.settings.classes)

    def read(self, pictures: Sequence[Picture], labels: Sequence[str] = ()) -> list[dict[str, Any]]:
        labels = labels or self.everyday_labels
        scenes = read_photographs(self._detector_for(labels), self.colours, pictures, labels)
        self._add_embeddings(scenes, pictures)
        return scenes

    def _add_embeddings(self, scenes: Sequence[dict[str, Any]], pictures: Sequence[Picture]) -> None:
        """A scene is of use without them, so their weights may be left out."""
        pairs = zip(scenes, pictures, strict=True)
        rivals = [(entry, picture) for scene, picture in pairs for entry in rivals_in(scene, self.looks)]
        if rivals and SIGLIP.is_downloaded(self.folder):
            embeddings = self.embedder.of([crop_of(picture, entry["box"]) for entry, picture in rivals])
            for (entry, _), embedding in zip(rivals, embeddings, strict=True):
                entry["siglip"] = embedding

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
    def embedder(self) -> Embedder:
        [graph] = self._graphs(SIGLIP, SIGLIP_8_BITS if self.device == "cpu" else SIGLIP_GRAPH)
        return Embedder(graph, LookWords.load(self.bundle).axes)

    @cached_property
    def colours(self) -> Colours:
        return Colours(Graph(self.bundle.read(COLOUR_GRAPH), self.device), self.settings.usual_colours)

    def _graphs(self, weights: Weights, *names: str) -> list[Graph]:
        tensors = weights.path(TENSORS, self.folder)
        graphs = [Graph(self.bundle.read(name), self.device, tensors, self.threads) for name in names]
        if platform.libc_ver()[0] == "glibc":  # which keeps the hundreds of MB that folding the weights took
            ctypes.CDLL(None).malloc_trim(0)
        return graphs
