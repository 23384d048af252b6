"""A scene as a picture, with some of its objects marked."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from html import escape
from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from deixis.pictures import DRAWN_SIDE, Picture
from deixis.schemas import SceneObject

MARGIN = 0.08  # around objects that have no frame
DOT = 7  # pixels from the centre of an object that has no size
TAG_HEIGHT = 17
LEAST_CHANCE = 0.05
LEAST_SCORE = 0.5  # a detector's doubtful boxes are drawn only if the reply names them
MAX_LISTED = 12  # more names would hide the picture
MAX_NAMED_ON_BLANK = 40


class Role(NamedTuple):
    name: str
    colour: str
    width: int = 4


# Okabe and Ito's colours, which the colour-blind can tell apart.
TARGET, DESTINATION = Role("target", "#d55e00"), Role("destination", "#0072b2")
CANDIDATE, EVIDENCE = Role("candidate", "#cc79a7"), Role("refers to", "#009e73")
UNMARKED = Role("", "#666666", 1)


class Marks(NamedTuple):
    roles: Mapping[str, Role]
    chances: Mapping[str, float]


def draw(
    objects: Sequence[SceneObject], marks: Marks, size: tuple[float, float] | None, picture: Picture | None
) -> Image.Image:
    """Without a picture, boxes stand on a blank one, and other places are seen from above."""
    boxes, in_pixels = _boxes(objects)
    canvas = None
    if picture and in_pixels:
        with suppress(OSError):  # a file that only the server can decode
            canvas = picture.resized(_fitted(size := size or picture.size))
    corner, extent = (np.zeros(2), np.array(size, float)) if size and in_pixels else _bounds(boxes)
    canvas = canvas or Image.new("RGB", _fitted(extent), "#f4f4f4")
    boxes = (boxes - corner) * DRAWN_SIDE / extent.max()
    centres = boxes.mean(1)
    boxes = np.stack([np.minimum(boxes[:, 0], centres - DOT), np.maximum(boxes[:, 1], centres + DOT)], 1)

    pen, tags = ImageDraw.Draw(canvas), []
    placed = zip(objects, boxes.reshape(-1, 4).tolist(), strict=True)
    for entry, box in sorted(placed, key=lambda pair: pair[0]["id"] in marks.roles):
        role, chance = marks.roles.get(entry["id"], UNMARKED), marks.chances.get(entry["id"], 0)
        matters = role is not UNMARKED or chance >= LEAST_CHANCE
        if matters or entry.get("score", 1) >= LEAST_SCORE:
            pen.rectangle(box, outline="white", width=role.width + 1)  # for a picture of the same colour
            pen.rectangle(box, outline=role.colour, width=role.width)
            if matters or len(objects) <= (MAX_LISTED if picture else MAX_NAMED_ON_BLANK):
                tags.append((_tag(role, _name(entry), chance), box, role))
    _write(canvas, tags[::-1])
    for _, box, role in tags:
        if role is not UNMARKED:  # again, since a neighbour's name may lie on it
            pen.rectangle(box, outline=role.colour, width=role.width)
    return canvas


def _tag(role: Role, name: str, chance: float) -> str:
    """Pillow's own font has only ASCII. Other names are left to the caption."""
    words = [
        f"{role.name}:" if role not in (EVIDENCE, UNMARKED) else "",
        name[:40] if name.isascii() and name.isprintable() else "",
        f"{chance:.0%}" if chance >= LEAST_CHANCE else "",
    ]
    return " ".join(filter(None, words))


def _write(canvas: Image.Image, tags: Sequence[tuple[str, Sequence[float], Role]]) -> None:
    """Each goes above its box or below it, where no earlier one lies. If there is no room, it is left out."""
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(13)
    is_taken = np.zeros((canvas.height, canvas.width), bool)
    for text, box, role in tags:
        width = round(font.getlength(text)) + 6
        left = max(0, min(round(box[0]), canvas.width - width))
        for row in (box[1] - TAG_HEIGHT, box[3]):
            top = max(0, min(round(row), canvas.height - TAG_HEIGHT))
            if text and not (room := is_taken[top : top + TAG_HEIGHT, left : left + width]).any():
                room[:] = True
                pen.rectangle([left, top, left + width, top + TAG_HEIGHT - 1], fill=role.colour)
                pen.text((left + 3, top + 1), text, "white", font)
                break


def as_html(
    drawn: Image.Image, caption: Sequence[str | None], objects: Sequence[SceneObject], marks: Marks
) -> str:
    """The first line of `caption` is its heading."""
    drawn.save(file := BytesIO(), "JPEG", quality=88, subsampling=0)
    heading, *details = (escape(line or "") for line in caption)
    for role in (TARGET, DESTINATION, CANDIDATE, EVIDENCE):
        if names := [f"{_name(e)} ({e['id']})" for e in objects if marks.roles.get(e["id"]) is role]:
            listed = ", ".join(names[:MAX_LISTED]) + ", ..." * (len(names) > MAX_LISTED)
            details.append(f'<span style="color:{role.colour}">&#9632;</span> {role.name}: {escape(listed)}')
    source = f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
    lines = "<br>".join(filter(None, [heading and f"<b>{heading}</b>", *details]))
    # The classes keep a notebook from reading what lies between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><img src="{source}" alt="The scene"'
        f' style="max-width:100%"><p>{lines}</p></div>'
    )


def _boxes(objects: Sequence[SceneObject]) -> tuple[NDArray[np.float64], bool]:
    """[objects, 2 corners, x and y], and whether those are pixels."""
    if all(entry.get("box") for entry in objects):
        return np.array([entry["box"] for entry in objects], float).reshape(-1, 2, 2), True
    if all(entry.get("position") for entry in objects):
        centres = np.array([entry["position"][:2] for entry in objects]) * [1, -1]  # y grows up the page
        halves = np.array([(entry.get("extent") or [0, 0])[:2] for entry in objects]) / 2
        return np.stack([centres - halves, centres + halves], 1), False
    return np.array([[[entry["x"], entry["y"]]] * 2 for entry in objects], float), False


def _bounds(boxes: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The top left corner and the size of a frame around them all."""
    points = boxes.reshape(-1, 2) if len(boxes) else np.zeros((1, 2))
    low, extent = points.min(0), np.ptp(points, axis=0)
    margin = MARGIN * extent.max() or 1
    return low - margin, extent + 2 * margin


def _fitted(size: Sequence[float] | NDArray[np.float64]) -> tuple[int, int]:
    width, height = (max(1, round(float(side) * DRAWN_SIDE / float(max(size)))) for side in size)
    return width, height


def _name(entry: SceneObject) -> str:
    """Its label, or else its attributes; of a distribution, the likeliest."""
    values = [entry["label"]] if entry.get("label") else [entry[key] for key in entry if key != "id"]
    texts = (max(value, key=value.__getitem__) if isinstance(value, dict) else value for value in values)
    return " ".join(text for text in texts if isinstance(text, str))
