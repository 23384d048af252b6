"""The keys of a scene's objects as users spell them, and the ids among them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeVar

from deixis.models.errors import InputError
from deixis.models.text import normalise

Value = TypeVar("Value")
Fields = Mapping[str, Any]
"""An object's values by the meaning of their keys. Each is `Spellings`, unless its key is that meaning."""

MAX_ID_LENGTH = 128
MAX_KEYS = 1024
MAX_NAME_LENGTH = 1024
"""Only so much of a key or value is compared with known words, since normalising text is slow."""
ID_WORDS = frozenset({"id", "uid", "uuid", "guid", "identifier"})
IDS_OF_OBJECTS = frozenset({"", "track", "tracker", "tracking", "object", "obj", "instance"})
IDS_OF_OTHER_THINGS = frozenset(
    {"class", "cls", "category", "label", "type", "image", "frame", "scene", "camera", "sensor", "parent"}
)
"""What may come before such a word: `track_id` tells objects apart, and `class_id` does not."""
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class Spellings(dict[str, Any]):
    """What an object says of one thing, under each key that means it."""


@lru_cache(MAX_KEYS)
def key_name(key: str) -> str:
    """One spelling for `track_id`, `trackId` and `Track ID`. The key has at most MAX_NAME_LENGTH letters."""
    return normalise(key if key.islower() else CAMEL_HUMP.sub(" ", key))


@contextmanager
def mistakes_in(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise InputError("bad_scene", f"{place}: {error}") from None


def read_each(read: Callable[..., Value], *columns: Iterable[Any]) -> list[Value]:
    """Like `map` over the objects, and a mistake names its object."""
    done: list[Value] = []
    try:
        done.extend(map(read, *columns))
    except (ValueError, OverflowError) as error:
        raise InputError("bad_scene", f"objects[{len(done)}]: {error}") from None
    return done


def gather(entries: Sequence[Any], meaning: Callable[[str], str] = key_name) -> Sequence[Fields]:
    for index, entry in enumerate(entries):
        if not isinstance(entry, (dict, Mapping)):
            raise InputError("bad_scene", f"objects[{index}]: expected an object, in {{braces}}")
    keys = set().union(*entries)
    if len(keys) > MAX_KEYS:
        raise InputError("bad_scene", f"the scene has {len(keys)} different keys; the limit is {MAX_KEYS}")
    names = {key: meaning(str(key)[:MAX_NAME_LENGTH]) for key in keys}
    if not (respelt := {name for key, name in names.items() if key != name}):
        return entries
    gathered: list[dict[str, Any]] = [{} for _ in entries]
    for fields, entry in zip(gathered, entries, strict=True):
        for key, value in entry.items():
            if (name := names[key]) in respelt:
                fields.setdefault(name, Spellings())[key] = value
            else:
                fields[name] = value
    return gathered


def spellings_of(fields: Fields, name: str) -> Mapping[str, Any]:
    if name not in fields:
        return {}
    return given if isinstance(given := fields[name], Spellings) else {name: given}


def agreed(field: Any, read: Callable[[Any], Any] = lambda given: given) -> Any:
    """The one value that all its spellings give. A null says nothing."""
    if type(field) is not Spellings:
        return None if field is None else read(field)
    first, value = None, None
    for key, given in field.items():
        if given is None:
            continue
        if first is None:
            first, value = key, read(given)
        elif read(given) != value:
            raise ValueError(f"{first!r:.40} and {key!r:.40} disagree; give one of them")
    return value


def read_ids(objects: Sequence[Fields], attributes: Collection[str] = ()) -> list[str]:
    """Every object's id, or its index where none has one. What was said of an object follows its id, so
    anything that may have been meant as one is used or refused."""
    ids = read_each(agreed, [fields.get("id") for fields in objects], repeat(_read_id))
    if ids.count(None) == len(ids) and (names := _other_id_names(objects, attributes)):
        others = (
            Spellings(pair for name in names for pair in spellings_of(fields, name).items())
            for fields in objects
        )
        ids = read_each(agreed, others, repeat(_read_id))
    if (distinct := set(ids)) <= {None}:
        return list(map(str, range(len(ids))))
    if None in distinct:
        advice = "give every object an id, or none"
        raise InputError("bad_scene", f"objects[{ids.index(None)}]: id is missing; {advice}")
    if len(distinct) < len(ids):
        index = next(index for index, id in enumerate(ids) if ids.index(id) < index)
        raise InputError("bad_scene", f"objects[{index}]: the id {ids[index]!r} is used twice")
    return ids


@lru_cache(MAX_KEYS)
def names_an_id(name: str) -> bool:
    """Whether `read_ids` takes the key of this `key_name` for the object's id."""
    return _owner_of_id(name) in IDS_OF_OBJECTS


def _other_id_names(objects: Sequence[Fields], attributes: Collection[str]) -> list[str]:
    keys = {name: fields for fields in objects for name in fields}
    owners = {name: _owner_of_id(name) for name in keys if name not in attributes}
    names = [name for name, owner in owners.items() if owner in IDS_OF_OBJECTS]
    for name, owner in owners.items():
        if not names and owner and owner not in attributes and owner.split()[-1] not in IDS_OF_OTHER_THINGS:
            advice = 'if it tells them apart, send it as "id"; if not, add "id": null'
            key = min(spellings_of(keys[name], name))
            raise InputError("bad_scene", f"objects have {key!r:.40} but no id: {advice}")
    return names


def _owner_of_id(name: str) -> str | None:
    """Gives "track" for "track id" or "trackid", "" for "uuid", and None for a name of no id."""
    owner, _, last = name.rpartition(" ")
    if last in ID_WORDS:
        return owner
    return name[:-2] if name.endswith("id") and name[:-2] in IDS_OF_OBJECTS else None


def _read_id(given: Any) -> str:
    """A tracker may give its integers as floats."""
    if type(given) is int or (isinstance(given, float) and given.is_integer()):
        given = str(int(given))
    if not isinstance(given, str) or len(given) > MAX_ID_LENGTH:
        raise ValueError(f"id must be an integer or a string of at most {MAX_ID_LENGTH} characters")
    return given
