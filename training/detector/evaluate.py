"""Scoring a detector against true scenes."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import combinations, product
from typing import Any

from PIL import ExifTags, Image, ImageEnhance, ImageOps

from deixis.models.detector.image import open_image
from deixis.models.detector.runner import Detector
from deixis.models.errors import InputError, SetupError
from deixis.models.scene import read_scene
from deixis.training.clevr import LabelledImage

Objects = list[dict[str, Any]]
Variant = Callable[[Image.Image], bytes]

SAME_PLACE = 0.12  # of the ground's width: about one unit, as near as two objects ever stand


def saved(image: Image.Image, kind: str = "PNG", **options: Any) -> bytes:
    file = BytesIO()
    image.save(file, kind, compress_level=1, **options)
    return file.getvalue()


def _turned(image: Image.Image) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(image.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=90)


def _channels(order: str) -> Variant:
    return lambda image: saved(Image.merge("RGB", [image.getchannel(channel) for channel in order]))


VARIANTS: dict[str, Variant] = {
    "JPEG, quality 75": lambda image: saved(image, "JPEG"),
    "WebP, quality 80": lambda image: saved(image, "WEBP"),
    "RGBA": lambda image: saved(image.convert("RGBA")),
    "rotated by EXIF": _turned,
    "half the size": lambda image: saved(ImageOps.scale(image, 0.5)),
    "four times the size": lambda image: saved(ImageOps.scale(image, 4)),
    "large rotated JPEG": lambda image: _turned(ImageOps.scale(image, 8)),
    "squashed to a square": lambda image: saved(image.resize((224, 224))),
    "padded to a square": lambda image: saved(ImageOps.pad(image, (480, 480), color="white")),
    "padded to 16:9": lambda image: saved(ImageOps.pad(image, (640, 360))),
}
SPOILED: dict[str, Variant] = {
    "grayscale": lambda image: saved(image.convert("L")),
    "grayscale, as RGB JPEG": lambda image: saved(image.convert("L").convert("RGB"), "JPEG"),
    "faded": lambda image: saved(ImageEnhance.Color(image).enhance(0.15)),
    "sepia": lambda image: saved(ImageOps.colorize(image.convert("L"), "black", "white", mid="#a08060")),
    "inverted": lambda image: saved(ImageOps.invert(image)),
    **{f"channels as {order}": _channels(order) for order in ("BGR", "RBG", "GRB", "GBR", "BRG")},
    "turned left": lambda image: saved(image.transpose(Image.Transpose.ROTATE_90)),
    "turned right": lambda image: saved(image.transpose(Image.Transpose.ROTATE_270)),
    "upside down": lambda image: saved(image.transpose(Image.Transpose.ROTATE_180)),
}
"""Copies that no longer show the truth, and should be refused."""


@dataclass
class Score:
    figures: dict[str, float] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)
    objects: int = 0
    refused: int = 0
    unsure: int = 0
    """How many attributes were given as distributions."""
    sure_and_wrong: int = 0
    milliseconds: float = 0
    """The median processor time of an image, decoding included."""


def score(detector: Detector, images: Sequence[LabelledImage], variant: Variant | None = None) -> Score:
    """A scene is right when its objects, all their attributes, and their order along both axes are.

    A distribution counts as its likeliest value.
    """
    if not images:
        raise SetupError("there are no images to score")
    result, seconds = Score(), []
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for image in images:
        try:
            file = image.path.read_bytes()
        except OSError as error:
            raise SetupError(f"cannot read {image.path}: {error}") from None
        file = variant(open_image(file)) if variant else file
        started = time.thread_time()
        try:
            found = detector.detect(file)
        except InputError:
            found = []
            result.refused += 1
        seconds.append(time.thread_time() - started)

        truth = read_scene(image.record, detector.domain, len(image.record["objects"])).objects
        checks = compare(found, truth, list(detector.domain.attributes))
        for name, _, passed in checks:
            outcomes[name].append(passed)
        outcomes["scenes right"].append(all(passed for _, _, passed in checks))
        for (seen, true), name in product(match(found, truth), detector.domain.attributes):
            result.unsure += not isinstance(seen[name], str)
            result.sure_and_wrong += isinstance(seen[name], str) and seen[name] != true[name]
        result.mistakes += [f"{image.path.name}: {what}" for _, what, passed in checks if not passed]
        result.objects += len(truth)
    result.figures = {name: statistics.fmean(passes) for name, passes in outcomes.items()}
    result.milliseconds = 1000 * statistics.median(seconds)
    return result


def compare(found: Objects, truth: Objects, attributes: list[str]) -> list[tuple[str, str, bool]]:
    """A scene's checks: the figure that each counts toward, what failing means, and whether it passed."""

    def words(item: dict[str, Any]) -> str:
        return " ".join(likeliest(item[name]) for name in attributes)

    pairs = match(found, truth)
    checks = [
        ("recall", f"missed the {words(item)}", any(item is true for _, true in pairs)) for item in truth
    ]
    checks += [
        ("precision", f"made up a {words(item)}", any(item is seen for seen, _ in pairs)) for item in found
    ]
    checks += [
        (name, f"took the {words(true)} for {seen[name]}", likeliest(seen[name]) == true[name])
        for (seen, true), name in product(pairs, attributes)
    ]
    for ((seen, true), (other_seen, other_true)), axis in product(combinations(pairs, 2), "xy"):
        same_order = (seen[axis] - other_seen[axis]) * (true[axis] - other_true[axis]) > 0
        checks.append(
            (
                f"order in {axis}",
                f"swapped the {words(true)} and the {words(other_true)} in {axis}",
                same_order,
            )
        )
    return checks


def likeliest(attribute: str | dict[str, float]) -> str:
    return attribute if isinstance(attribute, str) else max(attribute, key=attribute.__getitem__)


def match(found: Objects, truth: Objects) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Pairs by place alone, the nearest first."""
    distances = sorted(
        (math.dist((seen["x"], seen["y"]), (true["x"], true["y"])), row, column)
        for (row, seen), (column, true) in product(enumerate(found), enumerate(truth))
    )
    pairs: dict[int, int] = {}
    for distance, row, column in distances:
        if distance < SAME_PLACE and row not in pairs and column not in pairs.values():
            pairs[row] = column
    return [(found[row], truth[column]) for row, column in pairs.items()]
