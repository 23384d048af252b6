"""Scenes of any objects, as detectors give them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from propcache import cached_property  # Python 3.11's makes all scenes wait for one
from pydantic_core import SchemaValidator, ValidationError, core_schema

from deixis.models.domain import USUAL_NOUNS, Domain
from deixis.models.errors import InputError
from deixis.models.open_en.geometry import STATED_RELATIONS, Array, Geometry
from deixis.models.open_en.matcher import Matcher
from deixis.models.open_en.objects import MAX_TEXT, TEXT, ObjectReader
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.models.scene import check_count, is_number, read_numbers
from deixis.models.scene_keys import Fields, agreed, gather, key_name, mistakes_in

MAX_OBJECTS, MAX_LABELS, MAX_RELATIONS = 256, 2000, 2048
LABELS = SchemaValidator(core_schema.list_schema(TEXT, max_length=MAX_LABELS, fail_fast=True))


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
        return tuple([entry["id"] for entry in self.objects])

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
    names = set().union(*record["objects"]) or {"label"}
    noun = next((name for name in ("label", domain.noun, *USUAL_NOUNS) if name in names), None)
    return OpenScene(record, vocabulary, noun)


def read_open_scene(scene: Mapping[str, Any], reader: ObjectReader, vocabulary: Vocabulary) -> OpenScene:
    [fields] = gather([scene])
    with mistakes_in("scene"):
        given, directions = agreed(fields.get("objects")), agreed(fields.get("directions"))
        record = _read_setting(fields)
    if not isinstance(given, list):
        raise InputError("bad_scene", 'a scene needs a list under "objects"')
    check_count(given, MAX_OBJECTS)
    objects = reader(given, record, directions)
    if "relations" in fields:
        with mistakes_in("relations"):
            if (relations := agreed(fields["relations"])) is not None:
                record["relations"] = _read_relations(relations, {entry["id"] for entry in objects})
    return stored_scene({"objects": objects, **record}, reader.domain, vocabulary)


def has_labels(objects: list[dict[str, Any]]) -> bool:
    return any(key.strip().casefold() == "label" for entry in objects[:MAX_OBJECTS] for key in entry)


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
    if (labels := agreed(fields.get("labels"))) is not None:  # or a mapping by class number
        setting["labels"] = _read_labels(list(labels.values()) if isinstance(labels, Mapping) else labels)
    return setting


def _read_labels(given: Any) -> Any:
    try:
        return LABELS.validate_python(given)
    except ValidationError as error:
        wanted = f"a list of at most {MAX_LABELS} texts of 1 to {MAX_TEXT} characters"
        raise ValueError(f"labels must be {wanted}, not {error.errors()[0]['input']!r:.40}") from None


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
