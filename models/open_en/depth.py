"""What boxes in a picture show of depth. Shapes: A anchors and N objects.

Things stand on one ground, so the box that ends lower is the nearer. These are the exceptions. The sizes
at which they set in are from RefCOCO's training descriptions that say "in front" or "in the back".
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis.models.boxes import areas, intersections

UNKNOWN = 0.5
CUT_OFF = 0.97  # of the picture's height: a box that ends lower goes on below the frame
DOUBTFUL, TELLING = 1.35, 1.8  # how many times as large one thing looks as another of its kind
HELD = 0.9  # of a box, within another
FLYING = frozenset({"airplane", "balloon", "bird", "drone", "frisbee", "kite"})


class Depth:
    def __init__(self, objects: Sequence[Mapping[str, Any]], height: float | None) -> None:
        self.boxes = np.array([entry["box"] for entry in objects], float)
        self.areas = areas(self.boxes) + 1e-9
        self.kinds = np.array([str(entry.get("label", index)) for index, entry in enumerate(objects)])
        self.is_cut_off = self.boxes[:, 3] > CUT_OFF * (height or np.inf)
        self.may_fly = np.array([kind.casefold() in FLYING for kind in self.kinds])

    def amended(self, by_edge: NDArray[np.float64], anchors: Sequence[int], sign: int) -> NDArray[np.float64]:
        """[A, N]: how surely each is in front of the anchor, or with a sign of -1, behind it."""
        ratios = self._ratios(anchors)
        degrees = np.where(self._is_held(anchors), 0, np.where(self.is_unknown(anchors), UNKNOWN, by_edge))
        return np.where(np.maximum(ratios, 1 / ratios) > TELLING, ratios**sign > 1, degrees)

    def is_unknown(self, anchors: Sequence[int]) -> NDArray[np.bool_]:
        """[A, N]: the ground is out of sight or may not bear them, or their sizes say otherwise."""
        ratios = self._ratios(anchors)
        unlike = np.maximum(ratios, 1 / ratios)
        is_contrary = (self.boxes[:, 3] - self.boxes[anchors, None, 3]) * (ratios - 1) < 0
        is_groundless = (
            self.is_cut_off & self.is_cut_off[anchors, None] | self.may_fly | self.may_fly[anchors, None]
        )
        unknown: NDArray[np.bool_] = (is_groundless | is_contrary & (unlike > DOUBTFUL)) & (unlike <= TELLING)
        unknown[range(len(anchors)), anchors] = False
        return unknown & ~self._is_held(anchors)

    def _ratios(self, anchors: Sequence[int]) -> NDArray[np.float64]:
        """How many times as large as the anchor each looks, or 1 if it is of another kind."""
        return np.where(
            self.kinds == self.kinds[anchors, None], (self.areas / self.areas[anchors, None]) ** 0.5, 1
        )

    def _is_held(self, anchors: Sequence[int]) -> NDArray[np.bool_]:
        """A cup on a table ends higher than the table does, and is not behind it."""
        shared = intersections(self.boxes[list(anchors)], self.boxes)
        is_within = shared > HELD * np.minimum(self.areas, self.areas[anchors, None])
        is_held: NDArray[np.bool_] = is_within & (self.kinds != self.kinds[anchors, None])
        return is_held
