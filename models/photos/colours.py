"""What colour people would call each object. A small network names its pixels, and weighs them."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from deixis.models.boxes import Floats, areas, sides
from deixis.models.runtime import Graph

COLOURS = ("black", "gray", "white", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")
PEOPLE = frozenset(
    {"person", "people", "human", "man", "woman", "boy", "girl", "child", "kid", "baby", "worker", "player"}
)
GRID, MARGIN = 20, 3  # cells across a box, and around it
THUMBNAIL = 512
LIGHTNESS_BINS, HUE_BINS = 6, 12
UNLIKELY = 0.03
LEVELS = np.arange(256) / 255
LINEAR = np.where(LEVELS > 0.04045, ((LEVELS + 0.055) / 1.055) ** 2.4, LEVELS / 12.92)
TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0178, 0.1095, 0.8728]])
TO_LAB = np.array([[0, 1.16, 0], [5, -5, 0], [0, 2, -2]])

Usual = Mapping[str, Sequence[str]]
"""For some labels, the colours that such things mostly have."""


class Colours:
    def __init__(self, graph: Graph, usual: Usual) -> None:
        self.graph, self.usual = graph, usual

    def of(
        self, image: Image.Image, boxes: Floats, labels: Sequence[str], masks: Floats
    ) -> list[dict[str, float]]:
        """A distribution for each box, the likeliest colour first. For a person, that of their clothes."""
        if not labels:
            return []
        (chances,) = self.graph(evidence_of(image, boxes, labels, masks, self.usual))
        likely = chances * (chances >= UNLIKELY)
        likely /= likely.sum(1, keepdims=True)  # a scene takes what is short of 1 for an unknown colour
        return [
            {COLOURS[at]: round(float(row[at]), 3) for at in np.argsort(-row) if row[at]} for row in likely
        ]


def evidence_of(
    image: Image.Image, boxes: Floats, labels: Sequence[str], masks: Floats, usual: Usual
) -> dict[str, Floats]:
    """The network's inputs. `tints` say what colour each cell of a box is, and `clues` whether it counts."""
    image = image.reduce(max(max(image.size) // THUMBNAIL, 1))
    steps = (np.arange(-MARGIN, GRID + MARGIN) + 0.5) / GRID
    within = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    is_inside = abs(within - 0.5).max(1) < 0.5
    points = boxes[:, None, :2] + within * sides(boxes)[:, None]  # [N, cells and margin, 2]
    columns, rows = np.moveaxis((points * image.size).astype(int).clip(0, np.subtract(image.size, 1)), -1, 0)
    pixels = np.asarray(image)
    lab = to_lab(pixels[rows, columns])
    is_around = ~is_inside & ((points > 0) & (points < 1)).all(-1)
    contrast = np.stack([_contrast(*each, is_inside) for each in zip(lab, is_around, strict=True)])

    lab, (across, down) = lab[:, is_inside], (2 * within[is_inside] - 1).T
    tints = tints_of(lab, _white_in(pixels))
    widths, heights = (sides(boxes) * image.size).T[..., None]
    is_person = np.array([label.casefold().rpartition(" ")[2] in PEOPLE for label in labels])[:, None]
    clues = {
        "the detector's mask": np.stack(list(map(_cropped, masks, boxes))),
        "distance from the middle": abs(across),
        "depth below the middle": down,
        "distance from the middle, upward or downward": abs(down),
        "contrast with the surroundings": contrast,
        "within a smaller box": _is_within_smaller(points[:, is_inside], boxes),
        "lightness": tints[..., 0],
        "chroma": tints[..., 3],
        "is a person": is_person,
        "depth in a person's widths": is_person * ((down + 1) / 2 * heights / widths).clip(max=3),
        "may be skin": is_person * _skin_likeness(lab),
    }
    inputs = {
        "tints": tints,
        "clues": np.stack(np.broadcast_arrays(*clues.values()), axis=-1),
        "usual": [[colour in usual.get(label.casefold(), ()) for colour in COLOURS] for label in labels],
    }
    return {name: np.asarray(values, np.float32) for name, values in inputs.items()}


def to_lab(rgb: np.ndarray) -> Floats:
    """CIELAB in hundreds, from sRGB's bytes [..., 3]. Pillow's own conversion takes longer to set up."""
    xyz = LINEAR[rgb] @ TO_XYZ.T  # white is 1
    lab: Floats = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 4 / 29) @ TO_LAB.T - [0.16, 0, 0]
    return lab


def tints_of(lab: Floats, white: float) -> Floats:
    """[..., 5], each about -1 to 1. In a dim picture, white is whatever is about as light as `white`."""
    lightness, a, b = np.moveaxis(lab, -1, 0)
    relative = (lightness / max(white, 0.3)).clip(max=1.2)
    return np.stack([2 * lightness - 1, 3 * a, 3 * b, 3 * np.hypot(a, b), 2 * relative - 1], axis=-1)


def _white_in(pixels: np.ndarray) -> float:
    """The lightness of a gray as bright as the brightest channels, since the picture may hold no white."""
    level = np.quantile(pixels[::8, ::8].max(-1), 0.97, method="nearest")
    return float(to_lab(np.full(3, level))[0])


def _cropped(mask: Floats, box: Floats) -> Floats:
    """[cells], in deviations from their mean, so that a flat mask says nothing."""
    whole = Image.fromarray(mask.astype(np.float32))
    left, top, right, bottom = box * (2 * whole.size)
    cells = np.array(whole.resize((GRID, GRID), Image.Resampling.BILINEAR, (left, top, right, bottom)))
    return np.ravel((cells - cells.mean()) / (cells.std() + 1e-3))


def _contrast(lab: Floats, is_around: np.ndarray, is_inside: np.ndarray) -> Floats:
    """[cells]: from -1 for a colour that lies mostly around the box, to 1 for one that lies only in it."""
    bins = ((lab + np.array([0, 0.55, 0.55])) * [LIGHTNESS_BINS, HUE_BINS, HUE_BINS]).astype(int)
    keys = np.ravel_multi_index(tuple(bins.T), (LIGHTNESS_BINS, HUE_BINS + 2, HUE_BINS + 2), mode="clip")
    inside, around = (
        np.bincount(keys[part], minlength=keys.max() + 1)[keys[is_inside]] / max(part.sum(), 1)
        for part in (is_inside, is_around)
    )
    return np.asarray((inside - around) / (inside + around + 0.01))


def _is_within_smaller(points: Floats, boxes: Floats) -> np.ndarray:
    """[N, cells]. What lies on a table hides it."""
    x, y, (left, top, right, bottom) = points[..., :1], points[..., 1:], boxes.T
    is_smaller = areas(boxes) < 0.8 * areas(boxes)[:, None, None]
    return np.asarray(((left < x) & (x < right) & (top < y) & (y < bottom) & is_smaller).any(-1))


def _skin_likeness(lab: Floats) -> Floats:
    """Skin of every tone has nearly one hue and a moderate chroma, so lightness is left out."""
    hue, chroma = np.degrees(np.arctan2(lab[..., 2], lab[..., 1])), np.hypot(lab[..., 1], lab[..., 2])
    likeness: Floats = np.exp(-(((hue - 50) / 22) ** 2) - ((chroma - 0.24) / 0.17) ** 2)
    return likeness
