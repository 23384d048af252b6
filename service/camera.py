"""Reading the next frame of a scene, for dialogs and streams alike."""

from operator import mul
from typing import Any

from deixis import schemas
from deixis.models.dialog.model import AnyScene, DialogModel
from deixis.models.resolver.runner import Resolver
from deixis.models.scene_keys import MAX_NAME_LENGTH, key_name, names_an_id
from deixis.models.tracking import Tracks, retire, track
from deixis.service.inputs import scene_for
from deixis.service.settings import Settings

SIDES = ("width", "height")


def next_frame(
    model: DialogModel | Resolver, last: AnyScene, tracks: Tracks, given: schemas.Scene, settings: Settings
) -> tuple[Any, Tracks]:
    """In a frame without ids, each object takes the id that it had in `last`, or a new one."""
    scene = scene_for(model, given, settings)
    if _has_ids(given):
        return scene, retire(last.objects, tracks)
    ids, tracks = track(
        _at_the_size_of(model.perception.store(scene), model.perception.store(last)), tracks, scene.objects
    )
    renamed = {entry["id"]: id for entry, id in zip(scene.objects, ids, strict=True)}
    if list(renamed) != ids:
        scene = model.perception.restore(_rename(model.perception.store(scene), renamed))
    return scene, tracks


def _at_the_size_of(scene: dict[str, Any], last: dict[str, Any]) -> list[dict[str, Any]]:
    """The objects of `last`. A still and a video frame show one view in different numbers of pixels."""
    across, down = (scene[side] / last[side] if side in scene and side in last else 1 for side in SIDES)
    objects: list[dict[str, Any]] = last["objects"]
    if across == down == 1:
        return objects
    return [
        entry | {"box": list(map(mul, entry["box"], (across, down) * 2))} if "box" in entry else entry
        for entry in objects
    ]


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
