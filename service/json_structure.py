"""Bounding JSON before it is parsed. Parsed, it can take thirty times its size, and parsing holds the GIL."""

import codecs
import json
import re
from collections.abc import Iterator

import orjson

from deixis.service import threads
from deixis.service.errors import Refusal
from deixis.service.settings import Settings

BRACKET = re.compile(r"[][{}]")
IMAGE = re.compile(rb'"image"\s*:\s*"')
LONGEST_ESCAPE = len(r"\u002f")


def check_structure(text: str, settings: Settings) -> None:
    max_depth, max_containers = settings.max_json_depth, settings.max_json_containers
    if _containers(text) <= min(max_depth, max_containers):
        return
    outside_strings = "".join(text.replace("\\\\", "").replace('\\"', "").split('"')[::2])
    if _containers(outside_strings) > max_containers:
        raise Refusal("too_large", f"JSON may have {max_containers} lists and objects")
    depth = 0
    for bracket in BRACKET.finditer(outside_strings):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > max_depth:
            raise Refusal("too_deep", f"JSON may be nested {max_depth} levels deep")


def cut_out_image(content: bytes, settings: Settings) -> tuple[bytes, bytes]:
    """JSON that only an image can make so large: what is left with an empty one, and that image's text.

    The text stays bytes, since joining those frees the GIL.
    """
    if not (encoding := json.detect_encoding(content)).startswith("utf-8"):
        content = b"".join(map(str.encode, codecs.iterdecode(threads.pieces(content), encoding)))
    key = IMAGE.search(content, 0, settings.max_body_bytes)
    start = key.end() if key else 0
    end = max(start, content.find(b'"', start)) if key else 0
    if len(content) - (end - start) > settings.max_body_bytes:
        raise too_large(settings)
    return content[:start] + content[end:], b"".join(_unescape(content, start, end))


def too_large(settings: Settings) -> Refusal:
    return Refusal("too_large", f"JSON may have {settings.max_body_bytes} bytes beside its image")


def _containers(text: str) -> int:
    return text.count("[") + text.count("{")


def _unescape(content: bytes, start: int, end: int) -> Iterator[bytes]:
    """In pieces that split no escape."""
    while start < end:
        stop = min(start + threads.PIECE + LONGEST_ESCAPE, end)
        if stop < end and (escape := content.find(b"\\", stop - LONGEST_ESCAPE, stop)) >= 0:
            stop = escape
        try:
            yield orjson.loads(b'"%s"' % content[start:stop]).encode()
        except orjson.JSONDecodeError:
            raise Refusal("bad_json", "expected JSON: the image's text has more than base64 in it") from None
        start = stop
