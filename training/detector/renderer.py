"""Random scenes in the manner of CLEVR, rendered and saved in CLEVR's own layout."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from tqdm import trange

from deixis.models.detector.camera import HEIGHT, WIDTH, Camera
from deixis.training.detector import tracer
from deixis.training.detector.stage import (
    BEHIND,
    EYE,
    EYE_JITTER,
    FOCAL_LENGTH,
    HALF_HEIGHTS,
    MARGIN,
    REACH,
    RIGHT,
)

Record = dict[str, Any]

COLOURS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
BEVELS = {"cube": (0.1, 0.2), "cylinder": (0.04, 0.09), "sphere": (1.0, 1.0)}
LAMPS = [  # position, colour, power, size
    ((11.66, -6.63, 25.82), (1.0, 1.0, 1.0), 0.52, 3.0),
    ((6.45, -2.91, 4.26), (1.0, 0.88, 0.7), 39.0, 0.25),
    ((-1.17, 2.65, 5.82), (1.0, 1.0, 1.0), 12.0, 0.4),
    ((-4.67, -4.01, 3.01), (0.76, 0.82, 1.0), 10.0, 0.25),
]
LEAST_VISIBLE_PIXELS = 70
SAMPLES_ON_SOLIDS = 7
PIXEL_FILTER = ImageFilter.Kernel(
    (3, 3), np.outer([1, 6, 1], [1, 6, 1]).ravel().tolist()
)  # as soft as Blender's
PIXELS = np.stack(np.meshgrid(np.arange(0.5, WIDTH), np.arange(0.5, HEIGHT)), -1, dtype=float).reshape(-1, 2)
COARSE_PIXELS = PIXELS[(PIXELS % 4 == 2.5).all(1)]  # one in 16


def random_objects(rng: np.random.Generator, count: int) -> list[Record]:
    """Up to `count` objects that keep CLEVR's distances, a third of them seeking cover behind another."""
    objects: list[Record] = []
    margin = MARGIN if count <= 11 else MARGIN / 2  # or no more would fit
    for _ in range(count):
        size = str(rng.choice(list(HALF_HEIGHTS)))
        half = HALF_HEIGHTS[size]
        spots = rng.uniform(-REACH, REACH, (200, 2))
        if objects:
            others = np.array([other["3d_coords"] for other in objects])
            if rng.random() < 1 / 3:
                shifts = rng.uniform((-1.1, 0.8), (1.1, 3.0), (100, 2)) @ [RIGHT[:2], BEHIND[:2]]
                spots[:100] = rng.choice(others)[:2] + shifts
            offsets = spots[:, None] - others[:, :2]
            apart = np.linalg.norm(offsets, axis=-1) > others[:, 2] + half + 0.25
            ordered = np.abs(offsets @ np.array([RIGHT[:2], BEHIND[:2]]).T).min(-1) > margin
            spots = spots[(apart & ordered).all(-1) & (np.abs(spots).max(-1) < REACH)]
        if len(spots):
            objects.append(
                {
                    "size": size,
                    "color": str(rng.choice(list(COLOURS))),
                    "material": str(rng.choice(["rubber", "metal"])),
                    "shape": str(rng.choice(list(BEVELS))),
                    "3d_coords": [*spots[0].tolist(), half],
                    "rotation": rng.uniform(0, 360),
                }
            )
    return objects


def as_solids(objects: list[Record], rng: np.random.Generator) -> NDArray[np.void]:
    """Surfaces vary around CLEVR's, so that the real ones are one more variation."""
    solids = []
    for item in objects:
        x, y, half = item["3d_coords"]
        bevel = half * rng.uniform(*BEVELS[item["shape"]])
        is_round = item["shape"] != "cube"
        reach = (half - bevel) * math.sqrt(2 if is_round else 3) + bevel + 0.01
        colour = np.array(COLOURS[item["color"]]) / 255 * rng.uniform(0.92, 1.05)
        if item["material"] == "metal":
            colour = colour ** rng.uniform(1.0, 1.15) * rng.uniform(0.85, 1.05)
            finish = (1.0, rng.uniform(0.4, 0.8), rng.uniform(0.1, 0.28), rng.uniform(0, 0.01))
        else:
            colour = 0.76 * colour + rng.uniform(0, 0.02)
            finish = (rng.uniform(0, 0.15), 0.0, rng.uniform(0.3, 0.6), 0.0)
        turn = math.cos(item["rotation"]), math.sin(item["rotation"])  # CLEVR's are radians
        solids.append((x, y, half, bevel, is_round, *turn, reach, colour, *finish))
    return np.array(solids, tracer.SOLID)


def random_lights(rng: np.random.Generator) -> tuple[NDArray[np.void], tracer.Studio]:
    lamps = [
        (
            position + rng.uniform(-1, 1, 3),
            np.multiply(colour, power * rng.uniform(0.8, 1.2)),
            size,
            index == 0,
        )
        for index, (position, colour, power, size) in enumerate(LAMPS)
    ]
    studio = tracer.Studio(
        behind=BEHIND,
        albedo=0.75,
        backdrop=rng.uniform(0.09, 0.16),
        backdrop_distance=rng.uniform(9, 13),
        ambient=rng.uniform(0, 0.02),
    )
    return np.array(lamps, tracer.LAMP), studio


def render(
    objects: list[Record], camera: Camera, rng: np.random.Generator
) -> tuple[Image.Image, list[Record]]:
    """A picture, and the objects in it: those that others would hide are left out of both."""
    eye = tuple(camera.eye)
    rays = camera.rays(PIXELS).reshape(HEIGHT, WIDTH, 3)
    solids = as_solids(objects, rng)
    hits = tracer.first_hits(solids, eye, rays)
    visible = np.bincount(hits[hits >= 0], minlength=len(solids)) >= LEAST_VISIBLE_PIXELS
    solids = solids[visible]

    scatter = rng.normal(size=(4096, 3))
    scatter /= np.linalg.norm(scatter, axis=-1, keepdims=True)
    setup = (solids, *random_lights(rng), scatter, eye)
    near_solid = np.array(Image.fromarray(hits >= 0).convert("L").filter(ImageFilter.BoxBlur(2))) > 0
    film = tracer.expose(*setup, rays, np.where(near_solid, SAMPLES_ON_SOLIDS, 1), int(rng.integers(2**31)))
    image = develop(film, near_solid)
    return image, [item for item, shown in zip(objects, visible, strict=True) if shown]


def develop(film: NDArray[np.float32], near_solid: NDArray[np.bool_]) -> Image.Image:
    """Linear radiance to sRGB. The floor has no fine detail, so the noise in its shadows is blurred."""
    encoded = 1.055 * film.clip(0.0031, 1) ** (1 / 2.4) - 0.055
    image = Image.fromarray((255 * encoded + 0.5).astype(np.uint8))
    image = Image.composite(image, image.filter(ImageFilter.BoxBlur(2)), Image.fromarray(near_solid))
    return image.filter(PIXEL_FILTER)


def mostly_hidden(objects: list[Record], camera: Camera) -> int:
    """How many objects show, but with less than half of themselves."""
    if not objects:
        return 0
    solids = as_solids(objects, np.random.default_rng(0))
    hits = tracer.first_hits(solids, tuple(camera.eye), camera.rays(COARSE_PIXELS)[None])
    visible = 16 * np.bincount(hits[hits >= 0], minlength=len(objects))
    depths = camera.project(np.array([item["3d_coords"] for item in objects]))[:, 2]
    whole = 4 * (camera.focal_length * solids["half"] / depths) ** 2
    return int(((visible > 2 * LEAST_VISIBLE_PIXELS) & (visible < whole / 2)).sum())


def render_scene(seed: int, hardest_of: int = 1) -> tuple[Image.Image, Record]:
    """One random picture and its CLEVR scene record."""
    rng = np.random.default_rng(seed)
    camera = Camera(EYE + rng.uniform(-EYE_JITTER, EYE_JITTER, 3), FOCAL_LENGTH)
    count = rng.integers(0, 17) if rng.random() < 0.15 else rng.integers(7, 12)
    layouts = [random_objects(rng, int(count)) for _ in range(hardest_of)]
    image, objects = render(max(layouts, key=lambda layout: mostly_hidden(layout, camera)), camera, rng)
    for item in objects:
        item["pixel_coords"] = camera.project(np.array([item["3d_coords"]]))[0].tolist()
    directions = {"right": RIGHT, "behind": BEHIND, "front": [-part for part in BEHIND]}
    return image, {"image_filename": f"{seed:08d}.png", "objects": objects, "directions": directions}


def render_folder(folder: Path, count: int, first_seed: int, hardest_of: int) -> None:
    """Writes a `train` split; each picture depends on its own seed alone."""
    (folder / "images/train").mkdir(parents=True, exist_ok=True)
    (folder / "scenes").mkdir(exist_ok=True)
    scenes = []
    try:
        for seed in trange(first_seed, first_seed + count, unit="image"):
            image, scene = render_scene(seed, hardest_of)
            image.save(folder / "images/train" / scene["image_filename"], compress_level=1)
            scenes.append(scene | {"image_index": seed})
    finally:  # an interrupted run keeps what it made
        (folder / "scenes/CLEVR_train_scenes.json").write_text(json.dumps({"scenes": scenes}))
