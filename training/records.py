"""Reading a user's own JSON Lines file of scenes with recorded language."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deixis.models.domain import RESERVED_KEYS, Domain
from deixis.models.errors import SetupError, first_problem
from deixis.models.text import normalise


@dataclass(frozen=True)
class Record:
    place: str
    fields: dict[str, Any]


@contextmanager
def mistakes_at(place: str) -> Iterator[None]:
    """Report a validation or input error as a mistake at `place` in the user's file."""
    try:
        yield
    except ValidationError as error:
        raise SetupError(f"{place}: {first_problem(error)}") from None
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at column {error.colno}; each line must hold one whole JSON object"
        raise SetupError(f"{place}: {cause}") from None
    except UnicodeDecodeError:
        raise SetupError(f"{place}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, ValueError) as error:
        raise SetupError(f"{place}: {error}") from None


def read_records(path: Path) -> list[Record]:
    with mistakes_at(str(path)):
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    records = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            with mistakes_at(place := f"{path}, line {number}"):
                fields = json.loads(line)
                if not isinstance(fields, dict):
                    raise ValueError("each line must hold one JSON object")
            records.append(Record(place, fields))
    if not records:
        raise SetupError(f"{path} is empty")
    return records


def infer_domain(path: Path, records: Sequence[Record]) -> Domain:
    """The domain that the objects under each record's "scene" span, named after the file."""
    spellings: dict[str, dict[str, str]] = {}
    features = 0
    for record in records:
        scene = record.fields.get("scene")
        objects = scene.get("objects") if isinstance(scene, Mapping) else None
        if not isinstance(objects, list) or not all(isinstance(entry, dict) for entry in objects):
            raise SetupError(f'{record.place}: "scene" must be {{"objects": [{{...}}, ...]}}')
        for entry in objects:
            if isinstance(entry.get("features"), list):
                features = features or len(entry["features"])
            for name, given in entry.items():
                if name not in RESERVED_KEYS and isinstance(given, str | int | dict):
                    for value in map(str, given if isinstance(given, dict) else [given]):
                        spellings.setdefault(name, {}).setdefault(normalise(value), value.strip())
    # An attribute that never varies tells no two objects apart.
    attributes = {
        name: {"values": sorted(seen.values())} for name, seen in spellings.items() if len(seen) > 1
    }
    with mistakes_at(str(path)):
        if not attributes and not features:
            raise ValueError('its objects have neither attributes that vary nor "features"')
        name = normalise(path.stem).replace(" ", "-")
        return Domain.model_validate({"name": name, "attributes": attributes, "features": features})
