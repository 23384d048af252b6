"""The pinhole camera that ties pixels to places on the ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Floats = NDArray[np.float64]

WIDTH, HEIGHT = 480, 320
CENTRE = np.array([WIDTH / 2, HEIGHT / 2])
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Camera:
    """A level camera that looks at the origin. With K eyes, results gain a first axis of K."""

    eye: Floats  # [3] or [K, 3]
    focal_length: float  # in pixels

    @cached_property
    def axes(self) -> Floats:
        """Right, down and forward, as rows."""
        forward = -self.eye / np.linalg.norm(self.eye, axis=-1, keepdims=True)
        right = np.cross(forward, UP)
        right /= np.linalg.norm(right, axis=-1, keepdims=True)
        return np.stack([right, np.cross(forward, right), forward], axis=-2)

    def project(self, points: Floats) -> Floats:
        """Points [N, 3] to their pixel's x and y, and their depth: [N, 3]."""
        seen = (points - self.eye[..., None, :]) @ self.axes.mT
        depths = seen[..., 2:]
        return np.concatenate([CENTRE + self.focal_length * seen[..., :2] / depths, depths], axis=-1)

    def rays(self, pixels: Floats) -> Floats:
        """Pixels [N, 2] to the directions [N, 3] in which they look."""
        across, forward = self.axes[..., :2, :], self.axes[..., 2:, :]
        return np.asarray((pixels - CENTRE) @ across / self.focal_length + forward)

    def unproject(self, pixels: Floats, heights: Floats) -> Floats:
        """The points [N, 3] that pixels [N, 2] show, given their heights [N] over the ground."""
        eye, rays = self.eye[..., None, :], self.rays(pixels)
        return np.asarray(eye + rays * (heights[:, None] - eye[..., 2:]) / rays[..., 2:])

    def on_ground(self, points: Floats) -> Floats:
        """How far points [..., 3] are to the right of the origin, and toward one eye: [..., 2]."""
        right = self.axes[0]
        return np.stack([points @ right, points @ np.cross(right, UP)], axis=-1)


class Stage(BaseModel):
    """The set-up that a detector's pictures come from. It is the `settings` of the bundle."""

    description: str
    """Completes "this model reads ...", for a user whose image was refused."""
    eye: tuple[float, float, float]
    eye_jitter: float = 0
    """How far the eye may be from there, along each axis."""
    focal_length: float
    margin: float = 0
    """How far apart any two objects usually are, both from left to right and in depth."""
    size_attribute: str
    half_heights: dict[str, float]
    """For each value of that attribute."""

    @property
    def camera(self) -> Camera:
        return Camera(np.array(self.eye), self.focal_length)
