"""Reading a scene as users send it, and encoding it for the networks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis.models.domain import RESERVED_KEYS, Attribute, Domain
from deixis.models.errors import InputError
from deixis.models.scene_keys import (
    MAX_NAME_LENGTH,
    Fields,
    Spellings,
    agreed,
    gather,
    key_name,
    mistakes_in,
    read_each,
    read_ids,
)
from deixis.models.text import normalise

Floats = NDArray[np.float32]

CLEVR_GROUND_WIDTH = 9
FRAME_MARGIN = 0.25
"""How far x and y may lie outside 0 to 1, as the centre of a box at the edge does."""
ALMOST_ONE = 1.001
"""A probability in 16 or 32 bits may be rounded past 1."""
MAX_FEATURE = 1e6
LEVEL = 1e-5
"""Places that differ by less are level: neither is left of the other."""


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
    [record] = gather([scene])
    with mistakes_in("scene"):
        given, directions = agreed(record.get("objects")), agreed(record.get("directions"))
    if not isinstance(given, list):
        raise InputError("bad_scene", 'a scene needs a list under "objects"')
    check_count(given, max_objects)
    entries = gather(given, partial(_meaning, domain))
    read = partial(_read_object, domain, directions)
    return encode_objects(read_each(read, read_ids(entries, domain.attributes), entries), domain)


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


def spell_value(given: Any) -> str:
    """As text, and 2.0 as 2: JSON does not tell them apart."""
    return str(int(given) if isinstance(given, float) and given.is_integer() else given)[:MAX_NAME_LENGTH]


def _meaning(domain: Domain, key: str) -> str:
    if key in domain.attributes:
        return key
    if (name := key_name(key)) in RESERVED_KEYS:
        return name
    return domain.attribute_by_word.get(normalise(key), name)


def _read_object(domain: Domain, directions: Any, id: str, fields: Fields) -> dict[str, Any]:
    clean: dict[str, Any] = {"id": id, **read_place(fields, directions)}
    for name, attribute in domain.attributes.items():
        if name not in fields:
            raise ValueError(f"{name} is missing; give a value, a distribution or null")
        read = partial(_read_attribute, name=name, attribute=attribute)
        clean[name] = agreed(_without_homonyms(fields[name], name, attribute), read)
    if domain.features:
        clean["features"] = read_numbers(agreed(fields.get("features")), domain.features, "features")
    if (box := agreed(fields.get("box"))) is not None:
        clean["box"] = read_numbers(box, 4, "box")
    return clean


def read_place(fields: Fields, directions: Any) -> dict[str, float]:
    place = {"x": agreed(fields.get("x")), "y": agreed(fields.get("y"))}
    if "x" not in fields and "3d coords" in fields:
        if not isinstance(directions, Mapping):
            raise ValueError('"3d_coords" needs the "directions" of its CLEVR scene record')
        point = read_numbers(agreed(fields["3d coords"]), 3, "3d_coords")
        place = {
            axis: 0.5 + float(np.dot(point, read_numbers(directions.get(way), 3, way))) / CLEVR_GROUND_WIDTH
            for axis, way in (("x", "right"), ("y", "front"))
        }
    for axis, side in (("x", "width"), ("y", "height")):
        if not is_number(given := place[axis]) or not -FRAME_MARGIN <= given <= 1 + FRAME_MARGIN:
            advice = f"; divide pixels by the image's {side}" if is_number(given) and given > 0 else ""
            raise ValueError(f"{axis} must be a number from 0 to 1, not {given!r:.40}{advice}")
        place[axis] = float(given)
    return place


def _without_homonyms(spellings: Any, name: str, attribute: Attribute) -> Any:
    """Beside `"material": "metal"`, the key of `"surface": "table"` is the user's own, and no synonym."""
    if not isinstance(spellings, Spellings) or spellings.get(name) is None:
        return spellings
    kept = Spellings({name: spellings[name]})
    for key, given in spellings.items():
        with suppress(ValueError):
            _read_attribute(given, name, attribute)
            kept[key] = given
    return kept


def _read_attribute(given: Any, name: str, attribute: Attribute) -> str | dict[str, float]:
    if isinstance(given, str) and given in attribute.values:
        return given
    if not isinstance(given, Mapping):
        return _read_value(given, name, attribute)
    if not all(is_number(probability) and 0 <= probability <= ALMOST_ONE for probability in given.values()):
        raise ValueError(f"the probabilities of {name} must be numbers from 0 to 1")
    if not any(given.values()):
        raise ValueError(f"the probabilities of {name} are all 0; give null for an unknown value")
    distribution: dict[str, float] = {}
    for word, probability in given.items():
        value = _read_value(word, name, attribute)
        distribution[value] = min(distribution.get(value, 0.0) + probability, 1.0)
    return distribution


def _read_value(given: Any, name: str, attribute: Attribute) -> str:
    word = str(given) if str(given) in attribute.values else spell_value(given)
    value = word if word in attribute.values else attribute.value_by_word.get(normalise(word))
    if value is None or isinstance(given, list):
        raise ValueError(f"{name} cannot be {given!r:.40}; it is one of {', '.join(attribute.values)}")
    return value


def read_numbers(given: Any, length: int, name: str) -> list[float]:
    if not isinstance(given, (list, Sequence)) or len(given) != length or not all(map(is_number, given)):
        raise ValueError(f"{name} must be a list of {length} numbers, none beyond ±{MAX_FEATURE:,.0f}")
    return list(given)


def is_number(given: Any) -> bool:
    return isinstance(given, (float, int)) and type(given) is not bool and abs(given) <= MAX_FEATURE
