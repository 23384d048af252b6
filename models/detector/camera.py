"""The pinhole camera that ties pixels to places on the ground."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

Floats = NDArray[np.float64]

WIDTH, HEIGHT = 480, 320
CENTRE = np.array([WIDTH / 2, HEIGHT / 2])


@dataclass(frozen=True)
class Camera:
    """A level camera that looks at the origin."""

    eye: Floats  # [3]
    focal_length: float  # in pixels

    @cached_property
    def axes(self) -> Floats:
        """Right, down and forward, as rows."""
        forward = -self.eye / np.linalg.norm(self.eye)
        right = np.cross(forward, [0.0, 0.0, 1.0])
        right /= np.linalg.norm(right)
        return np.stack([right, np.cross(forward, right), forward])

    def project(self, points: Floats) -> Floats:
        """Points [N, 3] to their pixel's x and y, and their depth: [N, 3]."""
        seen = (points - self.eye) @ self.axes.T
        return np.hstack([CENTRE + self.focal_length * seen[:, :2] / seen[:, 2:], seen[:, 2:]])

    def rays(self, pixels: Floats) -> Floats:
        """Pixels [N, 2] to the directions [N, 3] in which they look."""
        return np.asarray((pixels - CENTRE) @ self.axes[:2] / self.focal_length + self.axes[2])

    def unproject(self, pixels: Floats, heights: Floats) -> Floats:
        """The points [N, 3] that pixels [N, 2] show, given their heights [N] over the ground."""
        rays = self.rays(pixels)
        return np.asarray(self.eye + rays * (heights[:, None] - self.eye[2]) / rays[:, 2:])

    def on_ground(self, points: Floats) -> Floats:
        """How far points [N, 3] are to the right of the origin, and toward the viewer: [N, 2]."""
        right = self.axes[0]
        return np.stack([points @ right, points @ np.cross(right, [0.0, 0.0, 1.0])], axis=1)


class Stage(BaseModel):
    """The set-up that a detector's pictures come from. It is the `settings` of the bundle."""

    description: str
    """Completes "this model reads ...", for a user whose image was refused."""
    eye: tuple[float, float, float]
    focal_length: float
    size_attribute: str
    half_heights: dict[str, float]
    """For each value of that attribute."""

    @property
    def camera(self) -> Camera:
        return Camera(np.array(self.eye), self.focal_length)
