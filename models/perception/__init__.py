"""Where a fixed-vocabulary model's knowledge base comes from: objects, or the paper's grid."""

from deixis.models.bundle import Bundle
from deixis.models.perception.grid import GRID_GRAPH, GridPerception
from deixis.models.perception.objects import ObjectPerception, find_detector
from deixis.models.runtime import Device


def open_perception(bundle: Bundle, device: Device) -> ObjectPerception | GridPerception:
    manifest = bundle.manifest
    if GRID_GRAPH in manifest.checksums:
        return GridPerception(bundle.read(GRID_GRAPH), device)
    return ObjectPerception(manifest.domain, manifest.limits["objects"], find_detector(bundle, device))
