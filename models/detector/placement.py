"""From windows in a picture to places on the ground."""

from itertools import product

import numpy as np

from deixis.models.detector.camera import Camera, Floats, Stage

EYE_GRID = np.array(list(product(np.linspace(-0.8, 0.8, 5), repeat=3)))  # in units of the eye's jitter
RADIUS_ERROR = 0.02  # of the reader's log radius
GAP_ERROR = 0.06  # of the distance between two objects along an axis
MOST_SURPRISE = 12  # a scene may keep no margin at all


class Surveyor:
    """Each object stands on the ground, so its half-height fixes where on its ray its centre is."""

    def __init__(self, stage: Stage) -> None:
        self.margin, self.camera = stage.margin, stage.camera
        self.cameras = Camera(self.camera.eye + stage.eye_jitter * EYE_GRID, stage.focal_length)

    def misfit(self, windows: Floats, heights: Floats) -> float:
        """How far the radii are from what the camera would show. Large for any other viewpoint."""
        centres = self.camera.unproject(windows[:, :2], heights)
        return float(np.median(np.abs(_radius_errors(self.camera, centres, windows))))

    def places(self, windows: Floats, heights: Floats) -> Floats:
        """How far N objects are to the right of the origin, and toward the viewer: [N, 2].

        The eye moves from picture to picture, enough to swap two objects that are far apart along the
        other axis. So this is a mean over K eyes, weighted by how well each explains the radii and
        keeps the objects a margin apart.
        """
        centres = self.cameras.unproject(windows[:, :2], heights)  # [K, N, 3]
        places = self.camera.on_ground(centres)  # [K, N, 2]
        crowding = (self.margin - np.diff(np.sort(places, axis=1), axis=1)).clip(0) / GAP_ERROR
        errors = _radius_errors(self.cameras, centres, windows) / RADIUS_ERROR
        surprise = (crowding**2 / 2).sum((1, 2)).clip(max=MOST_SURPRISE)
        surprise += 2.5 * np.log1p(errors**2 / 4).sum(1)  # Student's t: a covered object's radius is a guess
        return np.asarray(np.average(places, axis=0, weights=np.exp(surprise.min() - surprise)))


def _radius_errors(camera: Camera, centres: Floats, windows: Floats) -> Floats:
    expected = camera.focal_length * centres[..., 2] / camera.project(centres)[..., 2]
    return np.asarray(np.log(windows[:, 2] / np.abs(expected)))
