import numpy as np
import pytest

from deixis.models.detector.camera import Camera
from deixis.models.detector.placement import Surveyor
from deixis.training.detector.stage import BEHIND, EYE, RIGHT, STAGE

AXES = np.array([RIGHT[:2], np.negative(BEHIND[:2])])


def seen(places, heights, eye):
    x, y, depth = Camera(eye, STAGE.focal_length).project(np.column_stack([places @ AXES, heights])).T
    return np.column_stack([x, y, STAGE.focal_length * heights / depth])


def test_a_moved_eye_does_not_swap_objects():
    places = np.array([[0, -3.3], [0.41, 3.3], [-0.41, -1.5], [0.82, 1.6], [-2.5, 0.2], [2.5, -0.3]])
    heights = np.array([0.35, 0.7, 0.7, 0.35, 0.7, 0.35])
    windows = seen(places, heights, np.add(EYE, (0.5, 0.5, 0)))
    from_a_fixed_eye = Surveyor(STAGE.model_copy(update={"eye_jitter": 0})).places(windows, heights)
    assert from_a_fixed_eye[0, 0] > from_a_fixed_eye[1, 0]
    assert np.array_equal(Surveyor(STAGE).places(windows, heights).argsort(0), places.argsort(0))


@pytest.mark.parametrize("count", [1, 2, 16])
def test_objects_that_keep_no_margin_are_placed_too(count):
    rng = np.random.default_rng(count)
    for _ in range(20):
        places, heights = rng.uniform(-2.5, 2.5, (count, 2)), rng.choice([0.35, 0.7], count)
        windows = seen(places, heights, EYE + rng.uniform(-0.5, 0.5, 3))
        assert Surveyor(STAGE).places(windows, heights) == pytest.approx(places, abs=0.45)
