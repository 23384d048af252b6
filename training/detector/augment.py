"""What happens to pictures on their way to a server, and pictures of the wrong kind."""

import string
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from deixis.models.detector.camera import CENTRE, HEIGHT, WIDTH
from deixis.models.detector.windows import Sightings, mirrored, mirrored_boxes, view
from deixis.training.detector.data import Example

Generator = np.random.Generator

UNKNOWN = -1  # a value that is not trained on
SIZE = (WIDTH, HEIGHT)
FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


def varied(example: Example, rng: Generator) -> Example:
    if rng.random() < 0.5:
        example = _mirrored(example)
    return _reframed(Example(_degraded(example.picture, rng), example.objects), rng)


def recoloured(example: Example, column: int, rng: Generator) -> Example:
    """Swapped channels make new objects of the few real ones, except for the attribute in `column`."""
    channels = example.picture.split()
    picture = Image.merge("RGB", [channels[index] for index in rng.permutation(3)])
    values = example.objects.values.copy()
    values[:, column] = UNKNOWN
    return Example(picture, Sightings(example.objects.windows, example.objects.boxes, values))


def _mirrored(example: Example) -> Example:
    objects = example.objects
    windows, boxes = mirrored(objects.windows), mirrored_boxes(objects.boxes, WIDTH)
    return Example(ImageOps.mirror(example.picture), Sightings(windows, boxes, objects.values))


def _degraded(picture: Image.Image, rng: Generator) -> Image.Image:
    if rng.random() < 0.2:
        scale = rng.uniform(0.4, 0.7)
        picture = picture.resize((round(WIDTH * scale), round(HEIGHT * scale)), FILTERS[rng.integers(3)])
    if rng.random() < 0.25:
        file = BytesIO()
        picture.save(file, "JPEG", quality=int(rng.integers(45, 95)))
        picture = Image.open(file)
    if rng.random() < 0.5:
        gains = rng.uniform(0.88, 1.12) * rng.uniform(0.98, 1.02, (3, 1))
        levels = 112 * gains * (np.arange(256) / 112) ** rng.uniform(0.88, 1.12)
        picture = picture.point(levels.clip(0, 255).round().astype(int).ravel().tolist())
    return picture.resize(SIZE, Image.Resampling.BICUBIC)


def _reframed(example: Example, rng: Generator) -> Example:
    """Shifted or zoomed a little, and at times between the black bars of another aspect ratio."""
    picture, objects = example.picture, example.objects
    zoom, corner = 1.0, rng.integers(-12, 13, 2) * (rng.random() < 0.6)
    if rng.random() < 0.15:
        zoom = rng.uniform(0.87, 1.1)
        corner = corner + CENTRE * (1 - 1 / zoom)
    picture = view(picture, [*corner, *(corner + 2 * CENTRE / zoom)], SIZE)
    windows, boxes = (objects.windows - (*corner, 0)) * zoom, (objects.boxes - (*corner, *corner)) * zoom
    if rng.random() < 0.08:
        axis = rng.integers(2)
        room = CENTRE[axis] - np.abs(windows[:, axis] - CENTRE[axis]).max(initial=0)
        bar = int(np.clip(room, 0, rng.uniform(0, CENTRE[axis] / 3)))
        border = (0, bar) if axis else (bar, 0)
        picture = ImageOps.expand(ImageOps.crop(picture, border), border)
    return Example(picture, Sightings(windows, boxes, objects.values))


def clutter(rng: Generator) -> Image.Image:
    """A picture with nothing to recognise: blotches at all scales, flat shapes, text, or nothing."""

    def colour() -> tuple[int, ...]:
        return tuple((rng.uniform(0, 255) + vividness * rng.normal(size=3)).clip(0, 255).astype(int).tolist())

    vividness = rng.choice([0, 15, 40, 90])
    picture = Image.new("RGB", SIZE, colour() if rng.random() < 0.6 else (int(rng.integers(90, 256)),) * 3)
    draw = ImageDraw.Draw(picture)
    for _ in range(rng.choice([0, 3, 8, 30, 150])):
        centre, reach = rng.uniform((0, 0), SIZE), np.exp(rng.uniform(1.5, 4.5) + rng.normal(0, 0.4, 2))
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape([*(centre - reach), *(centre + reach)], colour())
    for _ in range(rng.choice([0, 0, 0, 8])):
        words = "".join(rng.choice(list(string.ascii_letters + " " * 9), 25))
        draw.text(tuple(rng.uniform((0, 0), SIZE)), words, colour(), font_size=rng.integers(8, 30))
    if rng.random() < 0.4:
        picture = picture.filter(ImageFilter.BoxBlur(rng.uniform(0, 5)))
    for _ in range(rng.choice([0, 1, 2, 3])):
        rows = int(np.exp(rng.uniform(0.7, 5.7)))
        blotches = Image.fromarray(rng.integers(256, size=(rows, rows * 3 // 2, 3), dtype=np.uint8))
        if rng.random() < 0.6:
            blotches = blotches.convert("L").convert("RGB")
        picture = Image.blend(picture, blotches.resize(SIZE, Image.Resampling.BILINEAR), rng.random() ** 2)
    return picture
