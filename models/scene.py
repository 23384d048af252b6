"""Reading a scene as users send it, and encoding it for the networks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis.models.domain import Attribute, Domain
from deixis.models.errors import InputError
from deixis.models.text import normalise

Floats = NDArray[np.float32]

CLEVR_GROUND_WIDTH = 9
MAX_ID_LENGTH = 128
MAX_FEATURE = 1e6


@dataclass(frozen=True, slots=True)
class Scene:
    """N objects of one domain."""

    objects: list[dict[str, Any]]
    """As sent back to users and stored: reading them again gives the same scene."""
    ids: tuple[str, ...]
    positions: Floats  # [N, 2], x and y
    attributes: Floats  # [N, V], a probability for each of the domain's values
    features: Floats  # [N, F]


def read_scene(scene: Mapping[str, Any], domain: Domain, max_objects: int) -> Scene:
    """Check and encode `{"objects": [...]}` or a CLEVR scene record. It may be empty."""
    given = scene.get("objects")
    if not isinstance(given, list):
        raise InputError("bad_scene", 'a scene needs a list under "objects"')
    check_count(given, max_objects)
    objects: dict[str, dict[str, Any]] = {}
    for index, entry in enumerate(given):
        try:
            clean = _read_object(entry, index, domain, scene.get("directions"))
            if objects.setdefault(clean["id"], clean) is not clean:
                raise ValueError(f"the id {clean['id']!r} is used twice")
        except (ValueError, OverflowError) as error:
            raise InputError("bad_scene", f"objects[{index}]: {error}") from None
    return encode_objects(list(objects.values()), domain)


def check_count(objects: Sequence[object], limit: int) -> None:
    if len(objects) > limit:
        raise InputError("too_many_objects", f"the scene has {len(objects)} objects; the limit is {limit}")


def encode_objects(objects: list[dict[str, Any]], domain: Domain) -> Scene:
    """Encode objects that are known to be clean. An attribute of None makes its values equally likely."""
    attributes = np.zeros((len(objects), len(domain.values)), np.float32)
    columns = domain.columns
    for row, entry in enumerate(objects):
        for name, attribute in domain.attributes.items():
            value = entry[name]
            if isinstance(value, str):
                attributes[row, columns[name, value]] = 1
                continue
            # What a distribution leaves over goes to the values that it does not name.
            given = value or {}
            unnamed = [other for other in attribute.values if other not in given]
            total = sum(given.values())
            scale = 1 / total if total > 1 or not unnamed else 1
            for other, probability in given.items():
                attributes[row, columns[name, other]] = probability * scale
            for other in unnamed:
                attributes[row, columns[name, other]] = max(1 - total, 0) / len(unnamed)
    positions = np.array([(entry["x"], entry["y"]) for entry in objects], np.float32).reshape(-1, 2)
    features = np.array([entry.get("features", ()) for entry in objects], np.float32)
    ids = tuple(entry["id"] for entry in objects)
    return Scene(objects, ids, positions, attributes, features.reshape(len(objects), domain.features))


def _read_object(entry: Any, index: int, domain: Domain, directions: Any) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        raise ValueError("expected an object with x, y and attributes")
    clean = {"id": _read_id(entry.get("id"), index), **_read_place(entry, directions)}
    for name, attribute in domain.attributes.items():
        key = name if name in entry else _find_key(entry, name, domain)
        clean[name] = _read_attribute(entry[key], name, attribute)
    if domain.features:
        clean["features"] = _read_numbers(entry.get("features"), domain.features, "features")
    if entry.get("box") is not None:
        clean["box"] = _read_numbers(entry["box"], 4, "box")
    return clean


def _read_id(given: Any, index: int) -> str:
    if given is None:
        return str(index)
    if isinstance(given, bool) or not isinstance(given, str | int) or len(str(given)) > MAX_ID_LENGTH:
        raise ValueError(f"id must be an integer or a string of at most {MAX_ID_LENGTH} characters")
    return str(given)


def _read_place(entry: Mapping[str, Any], directions: Any) -> dict[str, float]:
    if "x" not in entry and "3d_coords" in entry:
        if not isinstance(directions, Mapping):
            raise ValueError('"3d_coords" needs the "directions" of its CLEVR scene record')
        point = _read_numbers(entry["3d_coords"], 3, "3d_coords")
        entry = {
            axis: 0.5 + float(np.dot(point, _read_numbers(directions.get(way), 3, way))) / CLEVR_GROUND_WIDTH
            for axis, way in (("x", "right"), ("y", "front"))
        }
    for axis in "xy":
        if not _is_number(entry.get(axis)) or not 0 <= entry[axis] <= 1:
            raise ValueError(f"{axis} must be a number from 0 to 1, not {entry.get(axis)!r:.40}")
    return {"x": float(entry["x"]), "y": float(entry["y"])}


def _find_key(entry: Mapping[str, Any], name: str, domain: Domain) -> str:
    for key in entry:
        if domain.attribute_by_word.get(normalise(key)) == name:
            return key
    raise ValueError(f"{name} is missing; give a value, a distribution or null")


def _read_attribute(given: Any, name: str, attribute: Attribute) -> str | dict[str, float] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping):
        return _read_value(given, name, attribute)
    if not all(_is_number(probability) and 0 <= probability <= 1 for probability in given.values()):
        raise ValueError(f"the probabilities of {name} must be numbers from 0 to 1")
    if not any(given.values()):
        raise ValueError(f"the probabilities of {name} are all 0; give null for an unknown value")
    distribution: dict[str, float] = {}
    for word, probability in given.items():
        value = _read_value(word, name, attribute)
        distribution[value] = min(distribution.get(value, 0.0) + probability, 1.0)
    return distribution


def _read_value(given: Any, name: str, attribute: Attribute) -> str:
    word = str(given)
    value = word if word in attribute.values else attribute.value_by_word.get(normalise(word))
    if value is None or isinstance(given, list):
        raise ValueError(f"{name} cannot be {given!r:.40}; it is one of {', '.join(attribute.values)}")
    return value


def _read_numbers(given: Any, length: int, name: str) -> list[float]:
    if not isinstance(given, Sequence) or len(given) != length or not all(map(_is_number, given)):
        raise ValueError(f"{name} must be a list of {length} numbers, none beyond ±{MAX_FEATURE:,.0f}")
    return list(given)


def _is_number(given: Any) -> bool:
    return isinstance(given, int | float) and not isinstance(given, bool) and math.fabs(given) <= MAX_FEATURE
