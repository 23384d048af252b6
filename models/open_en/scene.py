"""Scenes of any objects, as detectors give them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from deixis.models.domain import USUAL_NOUNS, Domain
from deixis.models.errors import InputError
from deixis.models.open_en.geometry import STATED_RELATIONS, Array, Geometry
from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.models.scene import ALMOST_ONE, FRAME_MARGIN, check_count, is_number, read_numbers, read_place
from deixis.models.scene_keys import (
    Fields,
    agreed,
    gather,
    key_name,
    mistakes_in,
    names_an_id,
    read_each,
    read_ids,
    spellings_of,
)
from deixis.models.text import normalise

MAX_OBJECTS, MAX_ATTRIBUTES, MAX_LABELS, MAX_RELATIONS = 256, 32, 2000, 2048
MAX_TEXT, MAX_LIKELY = 128, 8  # the length of a value; how many of a distribution's values are kept
PLACE_KEYS = ("position", "box", "x")  # the first that every object has is used
OTHER_NAMES = {"confidence": "score", "conf": "score", "colour": "color"}
ON_A_PLANE = frozenset({"x", "y", "3d coords"})
NOT_ATTRIBUTES = ON_A_PLANE | {"pixel coords", "features"}
MEASURES = ("box", "position", "extent", "rgb", "score")  # a null here says nothing; elsewhere, "unknown"

Reader = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class OpenScene:
    record: dict[str, Any]
    """As stored: reading it again gives the same scene."""
    vocabulary: Vocabulary
    noun: str | None
    """The attribute that says what an object is."""

    @property
    def labels(self) -> list[str] | None:
        """Every value that it can have, where the scene says."""
        return self.record.get("labels")

    @property
    def objects(self) -> list[dict[str, Any]]:
        objects: list[dict[str, Any]] = self.record["objects"]
        return objects

    @cached_property
    def ids(self) -> tuple[str, ...]:
        return tuple(entry["id"] for entry in self.objects)

    @property
    def nbytes(self) -> int:
        """Of what it works out, beside its record."""
        return self.matcher.nbytes

    # Most of a camera's frames are never asked about, so the rest waits for a question.
    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.objects, self.noun, self.labels, self.vocabulary)

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.record, partial(self.matcher.scale, "large"))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """What each object most likely is, spelt as words are."""
        labels = (self.matcher.likeliest(index, self.noun) for index in range(len(self.objects)))
        return tuple(self.vocabulary.phrase(label or "").text for label in labels)

    @cached_property
    def mean_colours(self) -> Array | None:
        """[N, 3], where every object has one and no name for it."""
        if all("rgb" in entry and entry.get("color") is None for entry in self.objects):
            return np.array([entry["rgb"] for entry in self.objects], float)
        return None


def stored_scene(record: dict[str, Any], domain: Domain, vocabulary: Vocabulary) -> OpenScene:
    """From a record that has been checked."""
    names = set().union(*record["objects"])
    noun = next((name for name in ("label", domain.noun, *USUAL_NOUNS) if name in names), None)
    return OpenScene(record, vocabulary, noun)


def read_open_scene(scene: Mapping[str, Any], domain: Domain, vocabulary: Vocabulary) -> OpenScene:
    [fields] = gather([scene])
    with mistakes_in("scene"):
        given, directions = agreed(fields.get("objects")), agreed(fields.get("directions"))
        record = _read_setting(fields)
    if not isinstance(given, list):
        raise InputError("bad_scene", 'a scene needs a list under "objects"')
    check_count(given, MAX_OBJECTS)
    entries = gather(given, partial(_meaning, domain))
    names = {name for name in set().union(*entries) if not names_an_id(name)}
    readers = {name: _reader(name, record, domain) for name in names - NOT_ATTRIBUTES if name[-3:] != " id"}
    read = partial(_read_object, readers, directions, domain)
    objects = read_each(read, read_ids(entries, names), entries)
    _check_places(objects)
    if "relations" in fields:
        with mistakes_in("relations"):
            if (relations := agreed(fields["relations"])) is not None:
                record["relations"] = _read_relations(relations, {entry["id"] for entry in objects})
    return stored_scene({"objects": objects, **record}, domain, vocabulary)


def has_labels(objects: list[dict[str, Any]]) -> bool:
    return any(key.strip().casefold() == "label" for entry in objects[:MAX_OBJECTS] for key in entry)


def _meaning(domain: Domain, key: str) -> str:
    name = key_name(key)
    return domain.attribute_by_word.get(name) or OTHER_NAMES.get(name, name)


def _read_setting(fields: Fields) -> dict[str, Any]:
    setting: dict[str, Any] = {}
    for side in ("width", "height"):
        if (size := agreed(fields.get(side))) is not None:
            if not is_number(size) or size <= 0:
                raise ValueError(f"{side} must be a number of pixels above 0, not {size!r:.40}")
            setting[side] = size
    if (viewer := agreed(fields.get("viewer"))) is not None:
        is_flat = isinstance(viewer, list) and len(viewer) == 2
        setting["viewer"] = read_numbers([*viewer, 0] if is_flat else viewer, 3, "viewer")
    if (labels := agreed(fields.get("labels"))) is not None:
        labels = list(labels.values()) if isinstance(labels, Mapping) else labels  # by class number
        if not isinstance(labels, list) or len(labels) > MAX_LABELS:
            raise ValueError(f"labels must be a list of at most {MAX_LABELS} texts")
        setting["labels"] = [_read_text(label, "each of labels") for label in labels]
    return setting


def _read_object(
    readers: Mapping[str, Reader], directions: Any, domain: Domain, id: str, fields: Fields
) -> dict[str, Any]:
    clean: dict[str, Any] = {"id": id}
    if not ON_A_PLANE.isdisjoint(fields) and _is_on_a_plane(fields):
        clean |= read_place(fields, directions)
    for name, given in fields.items():
        if not (read := readers.get(name)):
            continue
        if not 0 < len(name) <= MAX_TEXT:
            key = min(spellings_of(fields, name))
            raise ValueError(f"a key has 1 to {MAX_TEXT} letters or digits, unlike {key!r:.40}")
        if (value := agreed(given, read)) is not None or name not in MEASURES:
            is_respelt = " " in name and name not in domain.attributes
            clean[min(spellings_of(fields, name)) if is_respelt else name] = value
    if len(clean) - 1 > MAX_ATTRIBUTES:
        raise ValueError(f"it has {len(clean) - 1} keys; the limit is {MAX_ATTRIBUTES}")
    if isinstance(clean.get("label"), (int, float)):
        raise ValueError(f'label must be a name, such as "cup", and not {clean["label"]!r}')
    return clean


def _is_on_a_plane(fields: Fields) -> bool:
    """Beside a box, x and y may well be its centre in pixels, and are then of no use."""
    x, y = agreed(fields.get("x")), agreed(fields.get("y"))
    if "box" in fields or "position" in fields:
        return all(is_number(share) and -FRAME_MARGIN <= share <= 1 for share in (x, y))
    return x is not None or y is not None or agreed(fields.get("3d coords")) is not None


def _reader(name: str, setting: Mapping[str, Any], domain: Domain) -> Reader:
    match name:
        case "box":
            return partial(_read_box, setting)
        case "position" | "extent" | "rgb":
            return partial(_read_triple, name)
        case "score":
            return _read_score
    return partial(
        _read_attribute, name, domain.attributes[name].value_by_word if name in domain.attributes else {}
    )


def _read_triple(name: str, given: Any) -> list[float]:
    numbers = read_numbers(given, 3, name)
    if (name != "position" and min(numbers) < 0) or (name == "rgb" and max(numbers) > 255):
        raise ValueError(f"{name} must be three numbers from 0{' to 255' * (name == 'rgb')}")
    return numbers


def _read_score(given: Any) -> Any:
    if not is_number(given) or not 0 <= given <= ALMOST_ONE:
        raise ValueError(f"score must be a number from 0 to 1, not {given!r:.40}")
    return given if given <= 1 else 1.0


def _read_attribute(name: str, words: Mapping[str, str], given: Any) -> Any:
    if isinstance(given, str):
        return _read_text(given, name, words) if name == "label" or given.strip() else None
    if isinstance(given, Mapping):
        if not all(is_number(chance) and 0 <= chance <= ALMOST_ONE for chance in given.values()) or not any(
            given.values()
        ):
            raise ValueError(f"the probabilities of {name} must be numbers from 0 to 1, and not all 0")
        likeliest = sorted(given, key=given.__getitem__, reverse=True)[:MAX_LIKELY]
        return {_read_text(text, name, words): given[text] for text in likeliest}
    if isinstance(given, int | float):
        if not math.isfinite(given):
            raise ValueError(f"{name} must be a finite number")
        return given
    advice = (
        'send a place as "box": [left, top, right, bottom]' if "box" in name else "send it as one of those"
    )
    kinds = "text, a distribution, a number or a truth value"
    raise ValueError(f"{name} is a {type(given).__name__}, and an attribute is {kinds}: {advice}")


def _read_text(given: Any, name: str, words: Mapping[str, str] | None = None) -> str:
    if not isinstance(given, str) or not 0 < len(text := given.strip()) <= MAX_TEXT:
        raise ValueError(f"{name} must be text of 1 to {MAX_TEXT} characters, not {given!r:.40}")
    return words.get(normalise(text), text) if words else text


def _read_box(setting: Mapping[str, Any], given: Any) -> list[float]:
    left, top, right, bottom = box = read_numbers(given, 4, "box")
    if right < left or bottom < top:
        raise ValueError(f"box must be [left, top, right, bottom], not {box}; is it [x, y, width, height]?")
    for low, high, side in ((left, right, "width"), (top, bottom, "height")):
        if (size := setting.get(side)) and not -FRAME_MARGIN <= (low + high) / 2 / size <= 1 + FRAME_MARGIN:
            raise ValueError(f"box {box} lies outside the scene's {side} of {size}")
    if setting.get("width", 0) > 16 and 0 < max(box) <= 1:
        raise ValueError(f"box must be in pixels, like the scene's width, and not {box}")
    return box


def _check_places(objects: list[dict[str, Any]]) -> None:
    if objects and not set(PLACE_KEYS).intersection(*objects):
        usual = max(PLACE_KEYS[::-1], key=lambda key: sum(key in entry for entry in objects))
        index = next(index for index, entry in enumerate(objects) if usual not in entry)
        advice = 'give every object a "box", or every one "x" and "y", or every one a "position"'
        raise InputError("bad_scene", f"objects[{index}]: {usual} is missing; {advice}")


def _read_relations(given: Any, ids: set[str]) -> list[list[str]]:
    if not isinstance(given, list) or len(given) > MAX_RELATIONS:
        raise ValueError(f'expected a list of at most {MAX_RELATIONS}, each like ["apple-1", "in", "bowl-2"]')
    relations = []
    for triple in given:
        if not isinstance(triple, list) or len(triple) != 3:
            raise ValueError(
                f'expected an id, a relation and an id, like ["apple-1", "in", "bowl-2"], not {triple!r:.60}'
            )
        one, relation, other = (str(part)[: 2 * MAX_TEXT] for part in triple)
        if strays := {one, other} - ids:
            raise ValueError(f"no object has the id {min(strays)!r:.40}")
        if key_name(relation) not in STATED_RELATIONS:
            raise ValueError(f"{relation!r:.40} is not one of {', '.join(STATED_RELATIONS)}")
        relations.append([one, key_name(relation), other])
    return relations
