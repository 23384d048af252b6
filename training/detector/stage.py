"""CLEVR's camera and floor plan, as fitted to its scene files."""

from deixis.models.detector.camera import Stage

EYE = (7.48113, -6.50764, 5.34367)
EYE_JITTER = 0.5  # along each axis, anew for every image
FOCAL_LENGTH = 525.0
RIGHT = (0.65631, 0.75449, 0.0)
BEHIND = (-0.75449, 0.65631, 0.0)
REACH = 3.0  # objects stand within this of the origin, along both world axes
MARGIN = 0.4  # and at least this far apart, along both RIGHT and BEHIND
HALF_HEIGHTS = {"small": 0.35, "large": 0.7}

STAGE = Stage(
    description="CLEVR-style renderings: cubes, spheres and cylinders on a plain gray floor, "
    "with the whole scene in view",
    eye=EYE,
    eye_jitter=EYE_JITTER,
    focal_length=FOCAL_LENGTH,
    margin=MARGIN,
    size_attribute="size",
    half_heights=HALF_HEIGHTS,
)
