"""Reading the next frame of a scene, for dialogs and streams alike."""

import math
from typing import Any

from deixis import schemas
from deixis.models.dialog.model import DialogModel
from deixis.models.resolver.runner import Resolver
from deixis.models.scene_keys import MAX_NAME_LENGTH, key_name, names_an_id
from deixis.models.tracking import Tracks, retire, track
from deixis.service.inputs import scene_for
from deixis.service.settings import Settings


def next_frame(
    model: DialogModel | Resolver, last: Any, tracks: Tracks, given: schemas.Scene, settings: Settings
) -> tuple[Any, Tracks]:
    """In a frame without ids, each object takes the id that it had in `last`, or a new one."""
    scene = scene_for(model, given, settings)
    if _has_ids(given):
        return scene, retire(last.objects, tracks)
    zoom = _zoom(model.perception.store(last), model.perception.store(scene))
    ids, tracks = track(last.objects, tracks, scene.objects, zoom)
    renamed = {entry["id"]: id for entry, id in zip(scene.objects, ids, strict=True)}
    if list(renamed) != ids:
        scene = model.perception.restore(_rename(model.perception.store(scene), renamed))
    return scene, tracks


def _zoom(last: dict[str, Any], frame: dict[str, Any]) -> float:
    """A frame of another shape, such as a widened window, is not the last one at another resolution."""
    sides = [stored.get(side, 0) for side in ("width", "height") for stored in (frame, last)]
    if min(sides) < 1:
        return 1
    across, down = sides[0] / sides[1], sides[2] / sides[3]
    return float(across) if math.isclose(across, down, rel_tol=0.03) else 1


def _has_ids(given: schemas.Scene) -> bool:
    """A scene that has been read has an id on every object or on none."""
    first = given.objects[0] if given.objects else {}
    return first.get("id") is not None or any(
        value is not None and names_an_id(key_name(key[:MAX_NAME_LENGTH])) for key, value in first.items()
    )


def _rename(stored: dict[str, Any], ids: dict[str, str]) -> dict[str, Any]:
    renamed = stored | {"objects": [entry | {"id": ids[entry["id"]]} for entry in stored["objects"]]}
    if relations := stored.get("relations"):
        renamed["relations"] = [[ids[one], relation, ids[other]] for one, relation, other in relations]
    return renamed
