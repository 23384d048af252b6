"""From what callers pass to what goes over the wire."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from deixis.schemas import EVENT, Event, Scene

SceneLike = Scene | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""`{"objects": [...]}`, a CLEVR scene record, or just the list of objects."""


def as_scene(scene: SceneLike) -> Scene:
    if not isinstance(scene, Scene | Mapping | list | tuple):
        advice = "`deixis.scene_from` makes one from a detector's result"
        raise ValueError(f"a scene is a dict or a list of objects, not {type(scene).__name__}; {advice}")
    return Scene.model_validate({"objects": scene} if isinstance(scene, list | tuple) else scene)


def setting_of(scene: Scene | None) -> dict[str, Any]:
    """All but its objects, and the two keys that an event has of its own."""
    extra = scene.model_extra if scene else None
    return {key: value for key, value in (extra or {}).items() if key not in ("type", "utterance")}


def as_event(event: Event | Mapping[str, Any]) -> Event:
    return EVENT.validate_python(event if isinstance(event, BaseModel) else as_plain(event))


def as_plain(value: Any) -> Any:
    return to_jsonable_python(value, fallback=_from_array)


def to_json(message: BaseModel) -> str:
    return message.model_dump_json(exclude_none=True, fallback=_from_array)


def _from_array(value: Any) -> Any:
    """Detectors give NumPy and torch values, and `names.values()`."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Collection):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"a scene cannot hold a {type(value).__name__}")
