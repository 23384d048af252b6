"""A small path tracer for rounded solids on a floor, compiled by Numba.

It knows only convex solids, one floor and a few lamps. That is what makes it several times faster than
a general renderer: a ray is intersected in a few Newton steps, and samples are spent on the solids.
"""

import math
from random import random
from random import seed as seed_random
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Vector = tuple[float, float, float]

FLOOR, SKY = -1, -2
BLACK = (0.0, 0.0, 0.0)
UP = (0.0, 0.0, 1.0)
BOUNCES = 3

SOLID = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("half", "f8"),  # half of the height and of the width
        ("bevel", "f8"),  # radius of the edges; equal to `half`, it makes a ball
        ("round", "?"),  # a circle from above, else a square
        ("cos", "f8"),
        ("sin", "f8"),
        ("reach", "f8"),  # radius of the bounding sphere
        ("colour", "f8", 3),
        ("gloss", "f8"),  # share of the light that is reflected as by a metal
        ("polish", "f8"),  # share of that reflection that is sharp
        ("roughness", "f8"),  # of the rest
        ("dents", "f8"),
    ]
)
LAMP = np.dtype([("position", "f8", 3), ("power", "f8", 3), ("size", "f8"), ("far", "?")])


class Studio(NamedTuple):
    """The floor and the backdrop that rises from it."""

    behind: Vector  # the direction in which the backdrop stands
    albedo: float
    backdrop: float  # its radiance
    backdrop_distance: float
    ambient: float


compiled = njit(fastmath=True, error_model="numpy")
inlined = njit(fastmath=True, error_model="numpy", forceinline=True)


@inlined
def vector(values: NDArray[np.float64]) -> Vector:
    return values[0], values[1], values[2]


@inlined
def along(start: Vector, step: Vector, times: float) -> Vector:
    return start[0] + times * step[0], start[1] + times * step[1], start[2] + times * step[2]


@inlined
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def unit(a: Vector) -> Vector:
    return along(BLACK, a, 1 / math.sqrt(dot(a, a) + 1e-18))


@inlined
def ramp(value: float) -> float:
    value = min(max(value, 0.0), 1.0)
    return value * value * (3 - 2 * value)


@inlined
def surface(solid: np.void, point: Vector) -> tuple[float, Vector]:
    """The distance from a point to a solid, and the normal at the solid's nearest point."""
    x, y, z = point[0] - solid["x"], point[1] - solid["y"], point[2] - solid["half"]
    core = solid["half"] - solid["bevel"]
    if solid["round"]:
        outside = max(1 - core / math.sqrt(x * x + y * y + 1e-18), 0.0)
        x, y = x * outside, y * outside
    else:
        cos, sin = solid["cos"], solid["sin"]
        u, v = cos * x + sin * y, cos * y - sin * x
        u, v = u - min(max(u, -core), core), v - min(max(v, -core), core)
        x, y = cos * u - sin * v, sin * u + cos * v
    z -= min(max(z, -core), core)
    length = math.sqrt(x * x + y * y + z * z + 1e-18)
    return length - solid["bevel"], along(BLACK, (x, y, z), 1 / length)


@inlined
def cast(solids: NDArray[np.void], origin: Vector, ray: Vector, own: int) -> tuple[int, float]:
    """What a ray that leaves solid `own` hits first, and how far away."""
    nearest, distance = (FLOOR, -origin[2] / ray[2]) if ray[2] < -1e-3 else (SKY, 1e4)
    for index in range(len(solids)):
        solid = solids[index]
        centre = along((solid["x"], solid["y"], solid["half"]), origin, -1.0)
        closest = dot(centre, ray)
        chord = solid["reach"] ** 2 - dot(centre, centre) + closest * closest
        if chord < 0 or index == own or closest < -solid["reach"]:
            continue
        travelled = max(closest - math.sqrt(chord), 0.0)
        # Distance to a convex solid is convex along a ray, so Newton's method never oversteps.
        while travelled < distance:
            gap, normal = surface(solid, along(origin, ray, travelled))
            if gap < 1e-3:
                nearest, distance = index, travelled
                break
            approach = -dot(normal, ray)
            if approach < 1e-4:
                break
            travelled += gap / approach
    return nearest, distance


@inlined
def highlight(normal: Vector, halfway: Vector, roughness: float) -> float:
    """The GGX distribution of microfacets."""
    square = roughness * roughness
    return square / (math.pi * (dot(normal, halfway) ** 2 * (square - 1) + 1) ** 2)


@inlined
def glow(solids: NDArray[np.void], studio: Studio, point: Vector, normal: Vector, own: int) -> Vector:
    """Indirect light on a matte surface, estimated without rays and so without noise."""
    level = 0.06 + 0.75 * studio.backdrop * (1 - normal[2]) + 0.02 * dot(normal, studio.behind)
    light = (level, level, level)
    for index in range(len(solids)):
        solid = solids[index]
        offset = along((solid["x"], solid["y"], solid["half"]), point, -1.0)
        square = dot(offset, offset)
        cover = min(dot(offset, normal) * solid["half"] ** 2 / (square * math.sqrt(square)), 1.0)
        if index != own and cover > 0:
            light = along(along(light, light, -cover), vector(solid["colour"]), 0.12 * cover)
    return light


@compiled
def trace(
    solids: NDArray[np.void],
    lamps: NDArray[np.void],
    studio: Studio,
    scatter: NDArray[np.float64],
    origin: Vector,
    ray: Vector,
) -> Vector:
    """The radiance that arrives along one random path. `scatter` holds random unit vectors."""
    radiance, weight, hit = BLACK, (1.0, 1.0, 1.0), SKY
    draw = int(random() * (len(scatter) - 64))
    for bounce in range(BOUNCES):
        hit, distance = cast(solids, origin, ray, hit)
        if hit == SKY:
            backdrop = ramp(2.5 * dot(ray, studio.behind) + 0.6) * ramp(4 * (0.85 - ray[2]))
            return along(radiance, weight, studio.ambient + studio.backdrop * backdrop)
        origin = along(origin, ray, distance)
        normal, gloss, polish, roughness, lit = UP, 0.0, 0.0, 1.0, 1.0
        if hit == FLOOR:
            depth = dot(origin, studio.behind) + 0.05 * (dot(origin, origin))
            lit = 0.52 * ramp((studio.backdrop_distance - depth) / 7)
            weight = along(BLACK, weight, studio.albedo)
        else:
            solid = solids[hit]
            x, y, z = origin
            dents = (math.sin(19 * y + 7 * z), math.sin(17 * z + 9 * x), math.sin(21 * x + 5 * y))
            normal = unit(along(surface(solid, origin)[1], dents, solid["dents"]))
            gloss, polish, roughness = solid["gloss"], solid["polish"], solid["roughness"]
            weight = times(weight, vector(solid["colour"]))

        for lamp in lamps:
            draw += 1
            size = lamp["size"] if hit == FLOOR else 0.0  # only shadows need a lamp's extent
            spot = along(vector(lamp["position"]), vector(scatter[draw]), size)
            offset = along(spot, origin, -1.0)
            light = unit(offset)
            facing = dot(light, normal)
            if facing <= 0 or (bounce < 2 and cast(solids, origin, light, hit)[0] >= 0):
                continue
            reflected = (1 - gloss) * facing / math.pi
            if gloss > 0:
                halfway = unit(along(light, ray, -1.0))
                sharp = highlight(normal, halfway, 0.045 if bounce == 0 else 0.2)
                lobes = polish * sharp + (1 - polish) * highlight(normal, halfway, roughness)
                reflected += gloss * lobes * ramp(5 * facing) / (4 * max(-dot(ray, normal), 0.25))
            if not lamp["far"]:
                reflected *= lit * max(dot(light, unit(spot)), 0.0) / dot(offset, offset)
            radiance = along(radiance, times(weight, vector(lamp["power"])), reflected)

        if gloss < 1:
            return along(radiance, times(weight, glow(solids, studio, origin, normal, hit)), 1.0)
        blur = 0.03 if random() < polish else 1.5 * roughness
        mirrored = along(ray, normal, -2 * dot(ray, normal))
        ray = unit(along(mirrored, vector(scatter[draw + 1]), blur))
    return radiance


@compiled
def expose(
    solids: NDArray[np.void],
    lamps: NDArray[np.void],
    studio: Studio,
    scatter: NDArray[np.float64],
    eye: Vector,
    rays: NDArray[np.float64],
    samples: NDArray[np.int64],
    seed: int,
) -> NDArray[np.float32]:
    """Linear radiance [H, W, 3], from `samples` [H, W] paths around each of `rays` [H, W, 3]."""
    seed_random(seed)
    height, width = samples.shape
    film = np.zeros((height, width, 3), np.float32)
    right, down = vector(rays[0, 1] - rays[0, 0]), vector(rays[1, 0] - rays[0, 0])
    for row in range(height):
        for column in range(width):
            count = samples[row, column]
            total = BLACK
            for sample in range(count):
                # A lattice over the pixel gives smoother edges than random points.
                across, below = (sample + 0.5) / count - 0.5, (sample * 0.618 + 0.5) % 1 - 0.5
                ray = unit(along(along(vector(rays[row, column]), right, across), down, below))
                total = along(total, trace(solids, lamps, studio, scatter, eye, ray), 1 / count)
            for channel in range(3):
                film[row, column, channel] = total[channel]
    return film


@compiled
def first_hits(solids: NDArray[np.void], eye: Vector, rays: NDArray[np.float64]) -> NDArray[np.int64]:
    """The index of the solid that each of `rays` [H, W, 3] meets; negative where there is none."""
    hits = np.empty(rays.shape[:2], np.int64)
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            hits[row, column] = cast(solids, eye, unit(vector(rays[row, column])), SKY)[0]
    return hits
