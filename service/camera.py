"""Reading the next frame of a scene, for dialogs and streams alike."""

from typing import Any

from deixis import schemas
from deixis.models.dialog.model import AnyScene, DialogModel
from deixis.models.resolver.runner import Resolver
from deixis.models.scene_keys import MAX_NAME_LENGTH, key_name, names_an_id
from deixis.models.tracking import Tracks, retire, track
from deixis.service.inputs import scene_for
from deixis.service.settings import Settings


def next_frame(
    model: DialogModel | Resolver, last: AnyScene, tracks: Tracks, given: schemas.Scene, settings: Settings
) -> tuple[Any, Tracks]:
    """In a frame without ids, each object takes the id that it had in `last`, or a new one."""
    scene = scene_for(model, given, settings)
    if _has_ids(given):
        return scene, retire(last.objects, tracks)
    now, before = (model.perception.store(each).get("width") for each in (scene, last))
    ids, tracks = track(last.objects, tracks, scene.objects, zoom=now / before if now and before else 1)
    renamed = {entry["id"]: id for entry, id in zip(scene.objects, ids, strict=True)}
    if list(renamed) != ids:
        scene = model.perception.restore(_rename(model.perception.store(scene), renamed))
    return scene, tracks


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
