"""What the scorer is told about a scene. None of it depends on the words, so it is worked out once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.domain import Domain
from models.scene import Floats, Scene

PLACES = ("left", "right", "back", "front", "middle")
SIDES = PLACES[:4]
DISTANCES = ("near", "far")
ABSENT = -1e4  # the log-probability of a padding slot
BANDS = 6  # per axis


class Layout(NamedTuple):
    """B scenes, padded to N objects. The last axis is always the object being scored."""

    attributes: Floats  # [B, V, N]
    traits: Floats  # [B, D, N]: presence, each of PLACES, then finer places and how the object stands out
    features: Floats  # [B, F, N]
    relations: Floats  # [B, N, R, N]: how far each of `relation_names` holds toward a landmark


def relation_names(domain: Domain) -> tuple[str, ...]:
    return *DISTANCES, "other", "adjacent", *SIDES, *(f"same {name}" for name in domain.attributes)


def trait_count(domain: Domain) -> int:
    return lay_out([], domain).traits.shape[1]


def attribute_groups(domain: Domain) -> Floats:
    """Which attribute each value belongs to, [A, V]."""
    groups = [[owner == name for owner, _ in domain.values] for name in domain.attributes]
    return np.array(groups, np.float32).reshape(len(domain.attributes), len(domain.values))


def lay_out(scenes: Sequence[Scene], domain: Domain, slots: int = 1) -> Layout:
    batch, size = len(scenes), max([slots, *(len(scene.ids) for scene in scenes)])
    present = np.zeros((batch, size), np.float32)
    positions = np.zeros((batch, 2, size), np.float32)
    attributes = np.zeros((batch, len(domain.values), size), np.float32)
    features = np.zeros((batch, domain.features, size), np.float32)
    for row, scene in enumerate(scenes):
        count = len(scene.ids)
        present[row, :count] = 1
        positions[row, :, :count] = scene.positions.T
        attributes[row, :, :count] = scene.attributes.T
        features[row, :, :count] = scene.features.T

    # Every [B, N, N] below is indexed by landmark, then by object.
    others = present[:, :, None] * present[:, None] * (1 - np.eye(size, dtype=np.float32))
    across, along = (axis[:, None] - axis[:, :, None] for axis in positions.swapaxes(0, 1))
    distance = np.hypot(across, along)
    sides = [across < 0, across > 0, along < 0, along > 0]
    same = [attributes.mT * group @ attributes for group in attribute_groups(domain)]
    far = distance / 1.5
    adjacent = np.clip(2 - distance / 0.2, 0, 1)
    relations = np.stack([1 - far, far, others, adjacent, *sides, *same], 2) * others[:, :, None]

    traits = [ABSENT * (1 - present[:, None]), _places(positions), _rivals(positions, others, same, sides)]
    return Layout(attributes, np.concatenate(traits, 1), features, relations)


def _places(positions: Floats) -> Floats:
    x, y = positions.swapaxes(0, 1) - 0.5
    centres = (np.arange(BANDS, dtype=np.float32)[:, None, None] + 0.5) / BANDS - 0.5
    bands = [np.clip(1 - BANDS * abs(axis - centres), 0, 1) for axis in (x, y)]
    quadrants = [(x * right > 0) & (y * front > 0) for right in (-1, 1) for front in (-1, 1)]
    quadrant_middle = np.clip(1 - BANDS * np.hypot(abs(x) - 0.25, abs(y) - 0.25), 0, 1)
    return np.stack([-x, x, -y, y, -np.hypot(x, y), *bands[0], *bands[1], *quadrants, quadrant_middle], 1)


def _rivals(positions: Floats, others: Floats, same: list[Floats], sides: Sequence[np.ndarray]) -> Floats:
    """Speakers say no more than it takes, so it matters whether an object has look-alikes, and where."""
    half = positions > 0.5
    nearby = (half[:, :, None] == half[:, :, :, None]).all(1)
    alike = np.stack([others, *same, np.prod([others, *same], 0)], 1) * others[:, None]  # [B, A + 2, N, N]
    regions = np.stack([others, nearby, *sides, *(nearby & side for side in sides)], 1)
    counts = alike.transpose(0, 3, 1, 2) @ regions.transpose(0, 3, 2, 1)  # [B, N, kinds, regions]
    batch, size, kinds, region_count = counts.shape
    rivals: Floats = (1 / (1 + counts)).reshape(batch, size, kinds * region_count).mT - 0.5
    return rivals
