"""The next frame of a scene, for dialogs and streams alike: when its turn comes, and reading it."""

import asyncio
import math
from time import perf_counter
from typing import Any

from deixis import schemas
from deixis.models.dialog.model import DialogModel
from deixis.models.resolver.runner import Resolver
from deixis.models.scene_keys import MAX_NAME_LENGTH, key_name, names_an_id
from deixis.models.tracking import Tracks, retire, track
from deixis.service.batcher import Batcher
from deixis.service.inputs import scene_for
from deixis.service.settings import Settings

FRAMES_AT_ONCE = 8  # fewer would share too little of a commit
WORD_STEPS, GIVING_WAY_SECONDS = 4, 0.01  # the turns of the event loop that a word takes; the longest wait


def frame_queue() -> Batcher[None, None]:
    """Frames pass a few at a time, and between them the words that have come meanwhile go all the way.

    On a full core, that more than halves a word's wait.
    """

    async def give_way(frames: list[None]) -> list[None]:
        deadline = perf_counter() + GIVING_WAY_SECONDS
        for _ in range(WORD_STEPS):
            if perf_counter() < deadline:
                await asyncio.sleep(0)
        return frames

    return Batcher("frames", give_way, FRAMES_AT_ONCE)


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
