"""Checking the objects of an open scene. pydantic's core does most of it, since a camera sends so many."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pydantic_core import CoreSchema, SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from deixis.models.domain import Domain
from deixis.models.errors import InputError
from deixis.models.photos.look_words import WIDTH
from deixis.models.scene import ALMOST_ONE, FRAME_MARGIN, MAX_FEATURE, is_number, read_place
from deixis.models.scene_keys import (
    Fields,
    Spellings,
    agreed,
    gather,
    key_name,
    names_an_id,
    read_each,
    read_ids,
    spellings_of,
)
from deixis.models.text import normalise

MAX_ATTRIBUTES = 32
MAX_TEXT, MAX_LIKELY = 128, 8  # the length of a value; how many of a distribution's values are kept
WIDEST_ROOM = 250  # metres
PLACE_KEYS = ("position", "box", "x")  # the first that every object has is used
OTHER_NAMES = {"confidence": "score", "conf": "score", "colour": "color"}
ON_A_PLANE = frozenset({"x", "y", "3d coords"})
NOT_ATTRIBUTES = ON_A_PLANE | {"pixel coords", "features"}


def _first_of(*kinds: CoreSchema) -> CoreSchema:
    return schema.union_schema(list(kinds), mode="left_to_right")


def _as_null(kind: CoreSchema) -> CoreSchema:
    return schema.no_info_after_validator_function(lambda _: None, kind)


def _number(least: int, most: float) -> CoreSchema:
    whole = schema.int_schema(strict=True, ge=least, le=int(most))
    return schema.union_schema([schema.float_schema(strict=True, ge=least, le=most), whole])


def _numbers(length: int, least: int = -int(MAX_FEATURE), most: float = MAX_FEATURE) -> CoreSchema:
    return schema.list_schema(_number(least, most), min_length=length, max_length=length, fail_fast=True)


TEXT = schema.str_schema(strict=True, strip_whitespace=True, min_length=1, max_length=MAX_TEXT)
BLANK = _as_null(schema.str_schema(strict=True, strip_whitespace=True, max_length=0))
NOTHING = schema.nullable_schema(  # a depth camera's NaNs arrive as nulls
    _as_null(schema.list_schema(schema.none_schema(), min_length=3, max_length=3, fail_fast=True))
)
PLAIN: list[CoreSchema] = [
    schema.bool_schema(strict=True),
    schema.int_schema(strict=True, ge=-(2**63), lt=2**63),
]
PLAIN += [schema.float_schema(strict=True, allow_inf_nan=False), BLANK]
MEASURES = {  # a null here says nothing; elsewhere, "unknown"
    "score": (_number(0, ALMOST_ONE), "a number from 0 to 1"),
    "box": (_numbers(4), f"a list of 4 numbers, none beyond ±{MAX_FEATURE:,.0f}"),
    "position": (_numbers(3), f"a list of 3 numbers, none beyond ±{MAX_FEATURE:,.0f}"),
    "extent": (_numbers(3, 0), f"a list of 3 numbers from 0 to {MAX_FEATURE:,.0f}"),
    "rgb": (_numbers(3, 0, 255), "a list of 3 numbers from 0 to 255"),
    "siglip": (_numbers(WIDTH, -1, 1), f"a list of {WIDTH} numbers from -1 to 1"),
}
WANTED = {name: wanted for name, (_, wanted) in MEASURES.items()}
WANTED["label"] = f'a name such as "cup", of at most {MAX_TEXT} characters'
AN_ATTRIBUTE = f"text of at most {MAX_TEXT} characters, a distribution, a finite number or a truth value"
A_DISTRIBUTION = f"a distribution: texts of 1 to {MAX_TEXT} characters, with numbers from 0 to 1, not all 0"
AS_A_BOX = '; send a place as "box": [left, top, right, bottom]'
ADVICE = {
    "box": "",
    "score": '; like "confidence", it says how sure a detector is: rename any other score, say to "rating"',
}


class ObjectReader:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        words = {name: attribute.value_by_word for name, attribute in domain.attributes.items()}
        fields: dict[str, CoreSchema] = dict.fromkeys(("id", "x", "y"), schema.any_schema())
        fields |= {name: _value(words.get(name, {}), name != "label") for name in ("label", *words)}
        fields |= {name: _first_of(measure, NOTHING) for name, (measure, _) in MEASURES.items()}
        optional = {name: schema.typed_dict_field(field, required=False) for name, field in fields.items()}
        whole = schema.typed_dict_schema(optional, extra_behavior="allow", extras_schema=_value({}))
        self._validate = SchemaValidator(whole).validate_python

    def __call__(
        self, given: Sequence[Any], setting: Mapping[str, Any], directions: Any
    ) -> list[dict[str, Any]]:
        entries = gather(given, self._meaning)
        names = set().union(*entries)
        attributes = {name for name in names if not names_an_id(name)}
        ids = read_ids(entries, attributes)
        kept = {name for name in attributes - NOT_ATTRIBUTES if not name.endswith(" id")}
        for name in kept:
            if not 0 < len(name) <= MAX_TEXT:
                index, fields = next(pair for pair in enumerate(entries) if name in pair[1])
                rule = f"a key has 1 to {MAX_TEXT} letters or digits"
                key = min(spellings_of(fields, name))
                raise InputError("bad_scene", f"objects[{index}]: {rule}, unlike {key!r:.40}")
        if entries is not given or names - kept - {"id"}:
            entries = read_each(partial(self._plain, kept, directions), entries)
        objects = read_each(partial(self._read, setting.get("width"), setting.get("height")), ids, entries)
        _check_places(objects)
        if "position" in kept and "viewer" not in setting:
            _check_unit([entry["position"] for entry in objects if "position" in entry])
        return objects

    def _meaning(self, key: str) -> str:
        name = key_name(key)
        return self.domain.attribute_by_word.get(name) or OTHER_NAMES.get(name, name)

    def _plain(self, kept: set[str], directions: Any, fields: Fields) -> dict[str, Any]:
        """With one key for each thing that is kept."""
        plain: dict[str, Any] = read_place(fields, directions) if _is_on_a_plane(fields) else {}
        for name, given in fields.items():
            if name not in kept:
                continue
            if type(given) is not Spellings:
                plain[name] = given
                continue
            key = min(given) if " " in name and name not in self.domain.attributes else name
            plain[key] = (
                agreed(given, partial(self._checked_value, key)) if len(given) > 1 else given[min(given)]
            )
        return plain

    def _checked_value(self, key: str, given: Any) -> Any:
        return self._checked({key: given})[key]

    def _checked(self, plain: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._validate(plain)  # type: ignore[no-any-return]
        except ValidationError as error:
            key = str(error.errors()[0]["loc"][0])
        is_spread = isinstance(plain[key], Mapping) and key not in MEASURES
        wanted = A_DISTRIBUTION if is_spread else WANTED.get(key, AN_ATTRIBUTE)
        advice = ADVICE.get(key, AS_A_BOX * ("box" in key))
        raise ValueError(f"{key:.40} must be {wanted}, not {plain[key]!r:.40}{advice}")

    def _read(self, width: float | None, height: float | None, id: str, plain: Fields) -> dict[str, Any]:
        clean = self._checked({**plain, "id": id})
        if None in clean.values():
            clean = {key: value for key, value in clean.items() if value is not None or key not in MEASURES}
        if len(clean) - 1 > MAX_ATTRIBUTES:
            raise ValueError(f"it has {len(clean) - 1} keys; the limit is {MAX_ATTRIBUTES}")
        if clean.get("score", 1) > 1:
            clean["score"] = 1.0
        if box := clean.get("box"):
            _check_box(box, width, height)
        return clean


def _value(words: Mapping[str, str], may_be_plain: bool = True) -> CoreSchema:
    """`words` has the domain's value for each of its synonyms."""
    text: CoreSchema = TEXT
    if words:
        text = schema.no_info_after_validator_function(
            lambda given: words.get(given) or words.get(normalise(given), given), TEXT
        )
    chances = schema.dict_schema(text, _number(0, ALMOST_ONE), fail_fast=True)
    spread = schema.no_info_after_validator_function(_likeliest, chances)
    return _first_of(text, schema.none_schema(), *(PLAIN if may_be_plain else ()), spread)


def _likeliest(chances: dict[str, float]) -> dict[str, float]:
    if not any(chances.values()):
        raise ValueError(A_DISTRIBUTION)
    return {
        text: chances[text] for text in sorted(chances, key=chances.__getitem__, reverse=True)[:MAX_LIKELY]
    }


def _is_on_a_plane(fields: Fields) -> bool:
    """Beside a box, x and y may well be its centre in pixels, and are then of no use."""
    if ON_A_PLANE.isdisjoint(fields):
        return False
    x, y = agreed(fields.get("x")), agreed(fields.get("y"))
    if "box" in fields or "position" in fields:
        return all(is_number(share) and -FRAME_MARGIN <= share <= 1 for share in (x, y))
    return x is not None or y is not None or agreed(fields.get("3d coords")) is not None


def _check_box(box: list[float], width: float | None, height: float | None) -> None:
    left, top, right, bottom = box
    if right < left or bottom < top:
        raise ValueError(f"box must be [left, top, right, bottom], not {box}; is it [x, y, width, height]?")
    if width and abs(left + right - width) > (1 + 2 * FRAME_MARGIN) * width:
        raise ValueError(f"box {box} lies outside the scene's width of {width}")
    if height and abs(top + bottom - height) > (1 + 2 * FRAME_MARGIN) * height:
        raise ValueError(f"box {box} lies outside the scene's height of {height}")
    if right <= 1 and 0 < max(right, bottom) <= 1 and (width or 0) > 16:
        raise ValueError(f"box must be in pixels, like the scene's width, and not {box}")


def _check_unit(positions: list[list[float]]) -> None:
    """A table in millimetres would pass for a hall, with the speaker amid it and "left" turned about."""
    if (
        span := max((max(axis) - min(axis) for axis in zip(*positions, strict=True)), default=0)
    ) > WIDEST_ROOM:
        advice = 'divide millimetres by 1000, or if they are so far apart, give a "viewer"'
        raise InputError("bad_scene", f"positions are in metres, and these span {span:,.0f}: {advice}")


def _check_places(objects: list[dict[str, Any]]) -> None:
    if objects and not set(PLACE_KEYS).intersection(*objects):
        usual = max(PLACE_KEYS[::-1], key=lambda key: sum(key in entry for entry in objects))
        index = next(index for index, entry in enumerate(objects) if usual not in entry)
        advice = 'give every object a "box", or every one "x" and "y", or every one a "position"'
        raise InputError("bad_scene", f"objects[{index}]: {usual} is missing; {advice}")
