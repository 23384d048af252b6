"""Turning what users send into checked values, for requests, frames and files alike."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import orjson
from pydantic import ValidationError

from deixis import schemas
from deixis.models.dialog.model import DialogModel
from deixis.models.errors import first_problem
from deixis.models.resolver.runner import Resolver
from deixis.models.scene import Scene, check_count
from deixis.models.scene_keys import MAX_KEYS
from deixis.models.text import split_words
from deixis.service.errors import Refusal
from deixis.service.json_structure import check_structure, cut_out_image, too_large
from deixis.service.settings import Settings

Checked = TypeVar("Checked")

COMMENT_STARTS = ("//", "/*", "#")
SNIFFED_BYTES = 1024


def is_binary(content: bytes) -> bool:
    """Whether it starts as an image does. JSON in a wrong encoding is not binary: it has its own error."""
    start = content[:SNIFFED_BYTES].decode(json.detect_encoding(content), errors="replace").lstrip()
    is_text = not {"\0", "\ufffd"}.intersection(start[:-1])  # the last character may have been cut in two
    return not is_text and not start.startswith(("{", "[", *COMMENT_STARTS))


def parse_json(content: bytes | str, settings: Settings) -> Any:
    """In JSON beyond `max_body_bytes`, the value of "image" is bytes."""
    try:
        if isinstance(content, bytes) and len(content) > settings.max_body_bytes:
            return _with_image(*cut_out_image(content, settings), settings)
        text = content.decode(json.detect_encoding(content)) if isinstance(content, bytes) else content
        check_structure(text, settings)
        return orjson.loads(text.removeprefix("\ufeff"))
    except UnicodeDecodeError:
        raise Refusal("bad_json", "expected JSON, and got bytes that are not UTF-8 text") from None
    except orjson.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 20]
        place = f"line {error.lineno}, column {error.colno}, at {rest!r}"
        if not text.strip():
            raise Refusal("bad_json", "expected JSON, but it is empty") from None
        cause = "it cannot have comments" if rest.startswith(COMMENT_STARTS) else error.msg
        raise Refusal("bad_json", f"expected JSON: {cause} ({place})") from None


def _with_image(rest: bytes, image: bytes, settings: Settings) -> Any:
    value = parse_json(rest, settings)
    if image and not (isinstance(value, dict) and value.get("image") == ""):  # the key was another object's
        raise too_large(settings)
    return value | {"image": image} if image else value


def validate(check: Callable[[Any], Checked], value: Any, code: str = "bad_request") -> Checked:
    if not isinstance(value, dict):
        raise Refusal(code, "expected a JSON object, in {braces}")
    if len(value) > MAX_KEYS:  # pydantic would write an error for each
        raise Refusal(code, f"expected a JSON object with at most {MAX_KEYS} keys")
    try:
        return check(value)
    except ValidationError as error:
        raise Refusal(code, f"{first_problem(error):.300}") from None


def scene_for(model: DialogModel | Resolver, scene: schemas.Scene, settings: Settings) -> Scene:
    check_count(scene.objects, min(model.max_objects, settings.max_objects))
    return model.perception.read({**(scene.model_extra or {}), "objects": scene.objects})


def check_length(text: str, settings: Settings) -> None:
    if len(text) > settings.max_words and len(split_words(text)) > settings.max_words:
        raise Refusal("too_many_words", f"a question or caption has at most {settings.max_words} words")
