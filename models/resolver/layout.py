"""What the scorer is told about a scene. None of it depends on the words, so it is worked out once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deixis.models.domain import Domain
from deixis.models.scene import Floats, Scene

PLACES = ("left", "right", "back", "front", "middle")
SIDES = PLACES[:4]
DISTANCES = ("near", "far")
ABSENT = -1e4  # the log-probability of a padding slot
BANDS = 6  # per axis


class Layout(NamedTuple):
    """B scenes, padded to N objects. The last axis is always the object being scored."""

    objects: Floats  # [B, 1, rows, N], with the rows of `row_counts`
    relations: Floats  # [B, R, N, N]: how well each of `relation_names` holds toward each landmark


def row_counts(domain: Domain) -> dict[str, int]:
    return {
        "absent": 1,
        "attributes": len(domain.values) + len(SIDES),
        "places": len(PLACES),
        "traits": 2 * BANDS + 8 + 10 * (len(domain.attributes) + 2),
        "features": domain.features,
    }


def relation_names(domain: Domain) -> tuple[str, ...]:
    return *DISTANCES, "other", "adjacent", *SIDES, *(f"same {name}" for name in domain.attributes)


def attribute_groups(domain: Domain) -> Floats:
    """Which attribute each value belongs to, [A, 1, V]. The scene's halves count as values of two more."""
    names = list(domain.attributes)
    owners = [names.index(name) for name, _ in domain.values] + [-2, -2, -1, -1]
    return np.eye(len(names) + 2, dtype=np.float32)[:, None, owners]


def lay_out(scenes: Sequence[Scene], domain: Domain, slots: int = 1) -> Layout:
    batch, size = len(scenes), max([slots, *(len(scene.ids) for scene in scenes)])
    present = np.zeros((batch, 1, size), np.float32)
    positions = np.zeros((batch, 2, size), np.float32)
    attributes = np.zeros((batch, len(domain.values), size), np.float32)
    features = np.zeros((batch, domain.features, size), np.float32)
    for row, scene in enumerate(scenes):
        count = len(scene.ids)
        present[row, :, :count] = 1
        positions[row, :, :count] = scene.positions.T - 0.5
        attributes[row, :, :count] = scene.attributes.T
        features[row, :, :count] = scene.features.T

    # Every [B, N, N] below is indexed by landmark, then by object.
    x, y = positions.swapaxes(0, 1)
    others = present.mT * present * (1 - np.eye(size, dtype=np.float32))
    across, along = x[:, None] - x[:, :, None], y[:, None] - y[:, :, None]
    distance = np.sqrt(across**2 + along**2)
    sides = np.stack([across < 0, across > 0, along < 0, along > 0], 1)
    same = [attributes.mT * group[:, : -len(SIDES)] @ attributes for group in attribute_groups(domain)[:-2]]
    adjacent = np.clip(2 - distance / 0.2, 0, 1)
    relations = [1 - distance / 1.5, distance / 1.5, others, adjacent, *sides.swapaxes(0, 1), *same]

    places = np.stack([-x, x, -y, y, -np.hypot(x, y)], 1)
    halves = np.clip(0.5 + 10 * places[:, : len(SIDES)], 0, 1) * present
    traits = [_regions(x, y), _rivals(positions, others, same, sides)]
    objects = np.concatenate([ABSENT * (1 - present), attributes, halves, places, *traits, features], 1)
    return Layout(objects[:, None], np.stack(relations, 1) * others[:, None])


def _regions(x: Floats, y: Floats) -> Floats:
    """Where an object stands: on each axis, in which band and quadrant, and how near a middle."""
    centres = (np.arange(BANDS, dtype=np.float32)[:, None, None] + 0.5) / BANDS - 0.5
    bands = [band for axis in (x, y) for band in np.clip(1 - BANDS * abs(axis - centres), 0, 1)]
    quadrants = [(x * right > 0) & (y * front > 0) for right in (-1, 1) for front in (-1, 1)]
    middles = [np.clip(1 - BANDS * np.hypot(abs(x) - at, abs(y) - at), 0, 1) for at in (0.08, 0.25)]
    return np.stack([*bands, *quadrants, *middles, 2 * x, 2 * y], 1)


def _rivals(positions: Floats, others: Floats, same: list[Floats], sides: np.ndarray) -> Floats:
    """Speakers say no more than it takes, so it matters whether an object has look-alikes, and where."""
    half = positions > 0
    nearby = (half[:, :, None] == half[:, :, :, None]).all(1, keepdims=True)
    alike = np.stack([others, *same, np.prod([others, *same], 0)], 1) * others[:, None]
    regions = np.concatenate([others[:, None], nearby, sides, nearby & sides], 1)
    counts = alike.transpose(0, 3, 1, 2).copy() @ regions.transpose(0, 3, 2, 1).copy()  # [B, N, kind, region]
    rivals: Floats = (1 / (1 + counts)).reshape(*counts.shape[:2], -1).mT - 0.5
    return rivals
