"""Names for a mean colour."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

# Surfaces as cameras see them, which is duller than the colours of a screen.
EXAMPLES = {
    "black": [(15, 15, 15), (42, 40, 40)],
    "gray": [(90, 90, 90), (128, 128, 128), (168, 168, 168)],
    "white": [(250, 250, 250), (215, 213, 208)],
    "red": [(235, 20, 20), (175, 35, 35), (115, 28, 32)],
    "orange": [(250, 140, 10), (215, 110, 35)],
    "yellow": [(250, 235, 30), (205, 180, 55)],
    "green": [(25, 200, 35), (40, 125, 50), (50, 80, 45), (135, 175, 90)],
    "cyan": [(35, 215, 220), (45, 150, 150)],
    "blue": [(20, 30, 235), (45, 85, 185), (35, 50, 100), (120, 160, 215)],
    "purple": [(130, 35, 185), (95, 45, 110)],
    "pink": [(245, 160, 190), (230, 80, 155)],
    "brown": [(130, 80, 35), (85, 58, 38), (150, 112, 78)],
    "beige": [(210, 190, 155)],
}
NAMES = np.array([name for name, examples in EXAMPLES.items() for _ in examples])
AXES = np.array([[0.2, 0.3, 0.1], [1, -1, 0], [0.4, 0.4, -0.8]])  # lightness, red to green, yellow to blue
POINTS = np.concatenate(list(EXAMPLES.values())) @ AXES.T
BLUR, CONFUSION, NEGLIGIBLE = 6, 25, 0.1


def distances_to(name: str, colours: NDArray[np.float64]) -> NDArray[np.float64]:
    """[N, 3] -> [N]: from each colour to the nearest example of that name."""
    distances: NDArray[np.float64] = np.linalg.norm(
        POINTS[name == NAMES, None] - colours @ AXES.T, axis=2
    ).min(0)
    return distances


@cache
def likeness(name: str, other: str) -> float:
    """How easily one colour is taken for the other, from 0 to 1."""
    if other not in EXAMPLES:
        return 0
    return float(np.exp(-distances_to(name, np.array(EXAMPLES[other], float)).min() / CONFUSION))


def name_colour(rgb: list[float]) -> dict[str, float]:
    distances = np.linalg.norm(POINTS - AXES @ rgb, axis=1)
    weights = np.exp((distances.min() - distances) / BLUR)
    likely = {str(name): float(weights[name == NAMES].max()) for name in NAMES[weights > NEGLIGIBLE]}
    return {name: weight / sum(likely.values()) for name, weight in likely.items()}
