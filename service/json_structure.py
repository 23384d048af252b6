"""Bounding JSON before it is parsed, since parsed it can take thirty times its size."""

import re
from collections.abc import Iterator

from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.threads import pieces

BRACKET = re.compile(r"[][{}]")


def check_structure(text: str, settings: Settings) -> None:
    max_bytes, max_depth = settings.max_body_bytes, settings.max_json_depth
    max_containers = settings.max_json_containers
    if len(text) <= max_bytes and _containers(text) <= min(max_depth, max_containers):
        return
    size = depth = containers = 0
    for piece in _outside_strings(text):
        size += len(piece)
        if size > max_bytes:
            raise Refusal("too_large", f"JSON may have {max_bytes} bytes beside its image")
        for bracket in BRACKET.findall(piece):
            depth += 1 if bracket in "[{" else -1
            if depth > max_depth:
                raise Refusal("too_deep", f"JSON may be nested {max_depth} levels deep")
        containers += _containers(piece)
        if containers > max_containers:
            raise Refusal("too_large", f"JSON may have {max_containers} lists and objects")


def _containers(text: str) -> int:
    return text.count("[") + text.count("{")


def _outside_strings(text: str) -> Iterator[str]:
    """The text in pieces, with about one quote in place of each string."""
    in_string, open_escape = False, ""
    for raw in pieces(text):
        piece = (open_escape + raw).replace("\\\\", "").replace('\\"', "")
        open_escape = "\\" if piece.endswith("\\") else ""
        parts = piece.split('"')
        yield '"'.join(parts[in_string::2])
        in_string ^= len(parts) % 2 == 0
