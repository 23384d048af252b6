from io import BytesIO

import numpy as np
from PIL import Image

from deixis.models.boxes import overlaps
from deixis.service.web.status_routes import SAMPLES

CAFE, DESK, RENDERING = (SAMPLES / name for name in ("cafe-table.jpg", "desk.jpg", "five-objects.webp"))
ON_THE_DESK = {"laptop": [256, 34, 527, 296], "mouse": [241, 356, 348, 412], "keyboard": [152, 231, 314, 355]}
"""COCO's boxes."""


def saved(image, kind="JPEG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def blank():
    return saved(Image.new("RGB", (640, 480), "white"))


def found_at(scene, label, box, scale=1):
    """The one object with that label whose box is nearly this one."""
    alike = [entry for entry in scene["objects"] if entry["label"] == label]
    fits = overlaps(np.reshape([entry["box"] for entry in alike], (-1, 4)), scale * np.array([box]))[:, 0]
    [found] = [entry for entry, fit in zip(alike, fits, strict=True) if fit > 0.7]
    return found


def ids_on_the_desk(scene, scale=1):
    return {label: found_at(scene, label, box, scale)["id"] for label, box in ON_THE_DESK.items()}
