"""The keys of a scene's objects as users spell them, and the ids among them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeVar

from deixis.models.errors import InputError
from deixis.models.text import normalise

Value = TypeVar("Value")
Spellings = dict[str, Any]
"""What an object says of one thing, under each key that means it."""
Fields = dict[str, Spellings]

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


def key_name(key: str) -> str:
    """One spelling for `track_id`, `trackId` and `Track ID`."""
    return normalise(key if key.islower() else CAMEL_HUMP.sub(" ", key))


class mistakes_in:  # noqa: N801  (a generator would cost a camera's frame a tenth of its time)
    def __init__(self, place: str) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (ValueError, OverflowError)):
            raise InputError("bad_scene", f"{self.place}: {error}") from None


def gather(entries: Sequence[Any], meaning: Callable[[str], str] = key_name) -> list[Fields]:
    """Each entry's values, by the `meaning` of their keys."""
    for index, entry in enumerate(entries):
        if not isinstance(entry, (dict, Mapping)):
            raise InputError("bad_scene", f"objects[{index}]: expected an object, in {{braces}}")
    keys = set().union(*entries)
    if len(keys) > MAX_KEYS:
        raise InputError("bad_scene", f"the scene has {len(keys)} different keys; the limit is {MAX_KEYS}")
    names = {key: meaning(str(key)[:MAX_NAME_LENGTH]) for key in keys}
    if len(set(names.values())) == len(names):
        return [{names[key]: {key: value} for key, value in entry.items()} for entry in entries]
    gathered: list[Fields] = [{} for _ in entries]
    for fields, entry in zip(gathered, entries, strict=True):
        for key, value in entry.items():
            fields.setdefault(names[key], {})[key] = value
    return gathered


def agreed(spellings: Spellings | None, read: Callable[[Any], Value] = lambda given: given) -> Value | None:
    """The one value that all spellings give. A null says nothing."""
    if not spellings:
        return None
    first, value = None, None
    for key, given in spellings.items():
        if given is None:
            continue
        if first is None:
            first, value = key, read(given)
        elif read(given) != value:
            raise ValueError(f"{first!r:.40} and {key!r:.40} disagree; give one of them")
    return value


def read_ids(objects: Sequence[Fields], attributes: Collection[str] = ()) -> list[str] | None:
    """Every object's id, or None where none has one. What was said of an object follows its id, so
    anything that may have been meant as one is used or refused."""
    names = _id_names(objects, attributes)
    ids: dict[str, None] = {}
    without = None
    for index, fields in enumerate(objects):
        with mistakes_in(f"objects[{index}]"):
            spellings = {key: value for name in names for key, value in fields.get(name, {}).items()}
            if (given := agreed(spellings, _read_id)) is None:
                without = index
            elif given in ids:
                raise ValueError(f"the id {given!r} is used twice")
            else:
                ids[given] = None
    if ids and without is not None:
        raise InputError("bad_scene", f"objects[{without}]: id is missing; give every object an id, or none")
    return list(ids) or None


def names_an_id(name: str) -> bool:
    """Whether `read_ids` takes the key of this `key_name` for the object's id."""
    return _owner_of_id(name) in IDS_OF_OBJECTS


def _id_names(objects: Sequence[Fields], attributes: Collection[str]) -> list[str]:
    if any(value is not None for fields in objects for value in fields.get("id", {}).values()):
        return ["id"]
    keys = {name: spellings for fields in objects for name, spellings in fields.items()}
    owners = {name: _owner_of_id(name) for name in keys if name not in attributes}
    names = [name for name, owner in owners.items() if owner in IDS_OF_OBJECTS]
    for name, owner in owners.items():
        if not names and owner and owner not in attributes and owner.split()[-1] not in IDS_OF_OTHER_THINGS:
            advice = 'if it tells them apart, send it as "id"; if not, add "id": null'
            raise InputError("bad_scene", f"objects have {min(keys[name])!r:.40} but no id: {advice}")
    return names


def _owner_of_id(name: str) -> str | None:
    """Gives "track" for "track id" or "trackid", "" for "uuid", and None for a name of no id."""
    owner, _, last = name.rpartition(" ")
    if last in ID_WORDS:
        return owner
    return name[:-2] if name.endswith("id") and name[:-2] in IDS_OF_OBJECTS else None


def _read_id(given: Any) -> str:
    if isinstance(given, bool) or not isinstance(given, (str, int)) or len(str(given)) > MAX_ID_LENGTH:
        raise ValueError(f"id must be an integer or a string of at most {MAX_ID_LENGTH} characters")
    return str(given)
