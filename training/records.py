"""Reading a user's own JSON Lines file of scenes with recorded language."""

import gzip
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from deixis.models.domain import RESERVED_KEYS, Domain
from deixis.models.errors import SetupError, first_problem
from deixis.models.scene import spell_value
from deixis.models.scene_keys import agreed, gather, names_an_id, spellings_of
from deixis.models.text import normalise

NAMES_A_SCENE = re.compile(
    "sc[en]|objects|image_filename", re.IGNORECASE
)  # misspelt too: that line is refused
NUMBER = re.compile(r"-?\d+(\.\d+)?")
MAX_FRACTIONS = 16
"""A key with fractions and more values than this is a measurement, such as a score or an angle."""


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
    """The file may be gzipped. A line without a scene has that of the line above."""
    with mistakes_at(str(path)):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = content.decode("utf-8-sig").split("\n")
    records: list[Record] = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            with mistakes_at(place := f"{path}, line {number}"):
                fields = json.loads(line)
                if not isinstance(fields, dict):
                    raise ValueError("each line must hold one JSON object")
            if records and "scene" in records[-1].fields and not any(map(NAMES_A_SCENE.search, fields)):
                fields["scene"] = records[-1].fields["scene"]
            records.append(Record(place, fields))
    if not records:
        raise SetupError(f"{path} is empty")
    return records


def infer_domain(path: Path, records: Sequence[Record]) -> Domain:
    """The domain that the objects under each record's "scene" span, named after the file.

    Says on standard error which keys it leaves out, and why.
    """
    keys: dict[str, SeenKey] = {}
    features = 0
    for record in records:
        with mistakes_at(record.place):
            for fields in gather(_objects(record.fields.get("scene"))):
                if isinstance(vector := agreed(fields.get("features")), list):
                    features = features or len(vector)
                for name in fields:
                    if name not in RESERVED_KEYS and not names_an_id(name):
                        for key, given in spellings_of(fields, name).items():
                            keys.setdefault(normalise(key), SeenKey(key)).add(given)
    attributes = {}
    for seen in keys.values():
        if reason := seen.why_no_attribute():
            print(f'{path}: the model will not see "{seen.key}", which {reason}', file=sys.stderr)
        else:
            attributes[seen.key] = {"values": sorted(seen.values.values())}
    with mistakes_at(str(path)):
        if not attributes and not features:
            raise ValueError('its objects have neither attributes that vary nor "features"')
        name = normalise(path.stem).replace(" ", "-")
        return Domain.model_validate({"name": name, "attributes": attributes, "features": features})


@dataclass
class SeenKey:
    """What the objects of a file hold under one key."""

    key: str
    values: dict[str, str] = field(default_factory=dict)
    """The first spelling of each."""
    has_vectors: bool = False
    has_fractions: bool = False

    def add(self, given: Any) -> None:
        if isinstance(given, list):
            if any(isinstance(part, str) for part in given):
                raise ValueError(f"{self.key} is a list; give one value, a distribution or null")
            self.has_vectors = True
        elif given is not None:
            for value in given if isinstance(given, dict) else [given]:
                word = spell_value(value).strip()
                # Punctuation is part of a number: -1 is not 1.
                self.values.setdefault(word if NUMBER.fullmatch(word) else normalise(word), word)
                self.has_fractions |= isinstance(value, float)

    def why_no_attribute(self) -> str | None:
        if (self.has_vectors and not self.values) or (
            self.has_fractions and len(self.values) > MAX_FRACTIONS
        ):
            return 'holds measurements; put them in "features" if they matter'
        return "never varies" if len(self.values) < 2 else None


def _objects(scene: Any) -> list[Any]:
    objects = agreed(gather([scene])[0].get("objects")) if isinstance(scene, Mapping) else None
    if not isinstance(objects, list):
        raise ValueError('"scene" must be {"objects": [{...}, ...]}')
    return objects
