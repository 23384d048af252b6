"""Whether a picture still has the light and the colours of CLEVR's studio.

The networks read a turned or recoloured picture without a doubt, and wrongly. The floor gives it away, as a
photographer's gray card does: it is even and neutral at the back, and brighter and warmer in front.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.models.detector.camera import Floats

Chroma = NDArray[np.complex128]
"""A colour without its brightness: its angle is the hue, and its length how far it is from gray."""

BLACK, WHITE = 8, 247  # levels beyond these are bars, margins or transparency
LEAST_BRIGHTENING = 1.12  # of the floor from back to front
MOST_UNEVENNESS = 1.07  # of the back from side to side
# Chroma, in levels of 255:
MOST_CAST, LEAST_WARMTH, PALE, COLOURED, VIVID = 8, 1.8, 14, 25, 38
BACK_LEVEL = 105  # at which those hold
# Hues, in degrees:
WARM_HUE, USUAL_WARMTH, FARTHEST_WARMTH = 40, 22, 60
PAINT_HUES, USUAL_PAINT, FARTHEST_PAINT = np.array([2, 34, 56, 110, 178, 225, 284]), 5, 14
MOST_STRAY = 0.2  # of the coloured pixels: metal mixes its neighbours' colours
SMALL_OBJECT = 40  # pixels, at a quarter of the size


def find_fault(picture: Image.Image) -> str | None:
    """What is wrong with the picture, to complete "the image seems to be ...", or None."""
    pixels = np.asarray(picture.reduce(4), np.float64)
    levels = pixels @ np.full(3, 1 / 3)
    shown = (levels > BLACK) & (levels < WHITE)
    rows = np.flatnonzero(shown.mean(1) > 0.25)
    if len(rows) < 20:
        return "too dark or too bright"
    chroma = _chroma(pixels)
    top, bottom = rows[: len(rows) // 8], rows[-len(rows) // 4 :]
    back_level, back = _floor(levels[top][shown[top]], chroma[top][shown[top]])
    front_level, front = _floor(levels[bottom][shown[bottom]], chroma[bottom][shown[bottom]])
    left, *_, right = map(np.median, np.array_split(levels[top].T[shown[top].T], 4))
    if front_level < LEAST_BRIGHTENING * back_level or max(left / right, right / left) > MOST_UNEVENNESS:
        return "on its side, upside down or inverted"
    if abs(back) > MOST_CAST:
        return "tinted, as in sepia"

    exposure = BACK_LEVEL / back_level
    balanced = exposure * (chroma - levels * back / back_level)
    warmth = exposure * (front - front_level * back / back_level)
    has_warmth = abs(warmth) > LEAST_WARMTH
    if _is_faded(np.abs(balanced), has_warmth):
        return "in grayscale, or faded"
    floor_turn = float(_turn(warmth, WARM_HUE)) if has_warmth else 0
    if _hues_are_wrong(balanced[np.abs(balanced) > COLOURED], floor_turn):
        return "in the wrong colours, as when BGR is saved as RGB"
    return None


def _is_faded(strengths: Floats, has_warmth: bool) -> bool:
    """Gray objects stand on a warm floor, and hard compression takes the warmth but leaves vivid paint."""
    if (strengths > VIVID).sum() >= SMALL_OBJECT / 4:
        return False
    return not has_warmth or bool((strengths > PALE).sum() > 2 * SMALL_OBJECT)


def _hues_are_wrong(paint: Chroma, floor_turn: float) -> bool:
    """The floor or the paint is far off, or both are a little: red and green swapped move each by little."""
    turns = _turn(paint[:, None], PAINT_HUES).min(1)
    enough = max(len(paint), SMALL_OBJECT)
    if floor_turn > FARTHEST_WARMTH or (turns > FARTHEST_PAINT).sum() > MOST_STRAY * enough:
        return True
    return floor_turn > USUAL_WARMTH and bool((turns > USUAL_PAINT).sum() > enough / 2)


def _chroma(pixels: Floats) -> Chroma:
    return np.asarray(pixels @ np.exp(2j * np.pi * np.arange(3) / 3))


def _turn(chroma: Chroma | complex, hue: Floats | float) -> Floats:
    """The degrees between the two hues."""
    return np.asarray(np.abs((np.angle(chroma, deg=True) - hue + 180) % 360 - 180))


def _floor(levels: Floats, chroma: Chroma) -> tuple[float, complex]:
    """Medians leave the objects out, and the mean around them is finer than one level."""
    distances = np.abs(chroma - complex(np.median(chroma.real), np.median(chroma.imag)))
    return float(np.median(levels)), complex(chroma[distances <= distances.min() + MOST_CAST].mean())
