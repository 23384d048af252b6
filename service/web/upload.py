"""The forms in which a new dialog or a frame may arrive: JSON, a multipart form, or a bare image."""

import base64
import hashlib
from collections.abc import Sequence
from io import BytesIO
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from deixis.schemas import MAX_LABELS, NewDialog, NewFrame, Scene
from deixis.service.errors import Refusal
from deixis.service.inputs import is_binary, parse_json, validate
from deixis.service.settings import Settings
from deixis.service.threads import pieces

Fields = TypeVar("Fields", NewDialog, NewFrame)

FRAME_PARTS = {
    "image": {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"},
    "labels": {"type": "string", "description": "with commas between; or one part for each"},
}
FRAME_FORM = {"type": "object", "required": ["image"], "properties": FRAME_PARTS}
FORM = FRAME_FORM | {"properties": FRAME_PARTS | {"caption": {"type": "string"}, "model": {"type": "string"}}}
MAX_PARTS = 2 * MAX_LABELS  # enough for the schema to refuse, with its own message
URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Upload(NamedTuple):
    fields: NewDialog
    """Without its `image`."""
    image: bytes | None

    def digest(self) -> str:
        """The same for a retry, whose multipart boundary may differ."""
        fields = self.fields.model_dump_json(exclude=None if self.fields.labels else {"labels"})
        (digest := hashlib.sha256(fields.encode())).update(self.image or b"")
        return digest.hexdigest()


class Frame(NamedTuple):
    image: bytes
    labels: list[str] | None


def read_upload(body: bytes, content_type: str, settings: Settings) -> Upload:
    upload = check_upload(*_read_body(body, content_type, NewDialog, settings))
    if upload.image is None:
        _check_size(body, settings)
    return upload


def read_frame(body: bytes, content_type: str, settings: Settings) -> Scene | Frame:
    """A scene may have keys of the user's own, so one with `objects` is a scene, whatever its `image`."""
    content, image = _read_body(body, content_type, NewFrame, settings)
    if image is None and not (isinstance(content, dict) and "image" in content and "objects" not in content):
        _check_size(body, settings)
        return validate(Scene.model_validate, content)
    fields, decoded = _validate(NewFrame, content)
    return Frame(image or decoded or b"", _distinct(fields.labels))


def check_upload(content: Any, image: bytes | None = None) -> Upload:
    fields, decoded = _validate(NewDialog, content)
    image = image if decoded is None else decoded
    if (image is None) == (fields.scene is None):
        raise Refusal("bad_request", 'give either "scene" or "image"')
    if fields.labels and image is None:
        raise Refusal("bad_request", '"labels" goes with an image; those of a scene go inside "scene"')
    fields.labels = _distinct(fields.labels)
    return Upload(fields, image)


def split_labels(texts: Sequence[str]) -> list[str]:
    """Each text is a label, or several with commas between."""
    parts = (part for text in texts for part in text.replace("\n", ",").split(",", MAX_PARTS))
    return list(filter(str.strip, parts))


def _validate(schema: type[Fields], content: Any) -> tuple[Fields, bytes | None]:
    """The fields without their image, and that image decoded."""
    text = None
    if isinstance(content, dict) and isinstance(content.get("image"), str | bytes):
        text, content = content["image"], content | {"image": None}
    fields = validate(schema.model_validate, content)
    return fields, None if text is None else _decode_image(text.encode() if isinstance(text, str) else text)


def _distinct(labels: list[str] | None) -> list[str] | None:
    return list({label.casefold(): label for label in labels or ()}.values()) or None


def _check_size(body: bytes, settings: Settings) -> None:
    if len(body) > settings.max_body_bytes:
        raise Refusal("too_large", f"a request without an image has at most {settings.max_body_bytes} bytes")


def _read_body(
    body: bytes, content_type: str, schema: type[BaseModel], settings: Settings
) -> tuple[Any, bytes | None]:
    """Its fields, and its image unless that is among them."""
    kind, options = parse_options_header(content_type)
    if kind == b"multipart/form-data":
        return _read_form(body, options.get(b"boundary"), list(schema.model_fields), settings)
    return ({}, body) if kind.startswith(b"image/") or is_binary(body) else (parse_json(body, settings), None)


def _read_form(
    body: bytes, boundary: bytes | None, names: list[str], settings: Settings
) -> tuple[dict[str, Any], bytes | None]:
    content: dict[str, Any] = {}
    labels: list[bytes] = []

    def add(raw_name: bytes | None, value: bytes, is_file: bool) -> None:
        name = (raw_name or b"").decode(errors="replace")
        if name in content or name not in names or len(labels) > MAX_PARTS:
            raise Refusal("bad_form", f"unexpected part {name!r:.60}; send {', '.join(names)}, once each")
        if name == "labels":
            labels.append(value)
        elif name == "scene":
            content[name] = parse_json(value, settings)
        else:
            content[name] = value if is_file and name == "image" else value.decode("utf-8-sig") or None

    def add_field(field: Field) -> None:
        add(field.field_name, field.value or b"", is_file=False)

    def add_file(file: File) -> None:
        assert isinstance(file.file_object, BytesIO)
        add(file.field_name, file.file_object.getvalue(), is_file=True)

    try:
        # Large parts would otherwise be spooled to disk, and images are never stored.
        config: Any = {"MAX_MEMORY_FILE_SIZE": len(body) + 1}
        parser = FormParser("multipart/form-data", add_field, add_file, boundary=boundary, config=config)
        for piece in pieces(body):
            parser.write(piece)
        parser.finalize()
        if labels:
            texts = [part.decode("utf-8-sig").strip() for part in labels]
            is_json = len(texts) == 1 and texts[0].startswith("[")
            content["labels"] = parse_json(texts[0], settings) if is_json else split_labels(texts)
    except FormParserError:
        raise Refusal(
            "bad_form", "the multipart form is malformed, or its content type has no boundary"
        ) from None
    except UnicodeDecodeError:
        raise Refusal("bad_form", "text parts must be UTF-8, and the image part needs a file name") from None
    return content, content.pop("image") if isinstance(content.get("image"), bytes) else None


def _decode_image(text: bytes) -> bytes:
    start = text.find(b",") + 1 if text.startswith(b"data:") else 0
    digits = b"".join(piece.translate(URL_SAFE, delete=b" \t\r\n=") for piece in pieces(text, start))
    try:
        return b"".join(base64.b64decode(p + b"=" * (-len(p) % 4), validate=True) for p in pieces(digits))
    except ValueError:
        advice = "the server opens no URLs or paths (with curl, write -F image=@FILE)"
        raise Refusal("bad_image", f"image must be a file part, base64 or a data URL; {advice}") from None
