"""From what callers pass to what goes over the wire."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from deixis.schemas import Scene

SceneLike = Scene | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""`{"objects": [...]}`, a CLEVR scene record, or just the list of objects."""


def as_scene(scene: SceneLike) -> Scene:
    return Scene.model_validate({"objects": scene} if isinstance(scene, list | tuple) else scene)


def to_json(message: BaseModel) -> str:
    return message.model_dump_json(exclude_none=True, fallback=_from_array)


def _from_array(value: Any) -> Any:
    """Detectors give NumPy and torch values."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"a scene cannot hold a {type(value).__name__}")
    return value.tolist()
