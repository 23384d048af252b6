"""The forms in which a new dialog may arrive: JSON, a multipart form, or a bare image."""

import base64
import hashlib
from typing import Any, NamedTuple

from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from deixis.schemas import NewDialog
from deixis.service.errors import Refusal
from deixis.service.inputs import is_binary, parse_json, validate
from deixis.service.settings import Settings
from deixis.service.threads import pieces

FORM = {
    "type": "object",
    "required": ["image"],
    "properties": {
        "image": {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"},
        "caption": {"type": "string"},
        "model": {"type": "string"},
    },
}
URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Upload(NamedTuple):
    fields: NewDialog
    """Without its `image`."""
    image: bytes | None

    def digest(self) -> str:
        """The same for a retry, whose multipart boundary may differ."""
        return hashlib.sha256(self.fields.model_dump_json().encode() + (self.image or b"")).hexdigest()


def read_upload(body: bytes, content_type: str, settings: Settings) -> Upload:
    kind, options = parse_options_header(content_type)
    content: Any = {}
    image: bytes | None = None
    if kind == b"multipart/form-data":
        content, image = _read_form(body, options.get(b"boundary"), settings)
    elif kind.startswith(b"image/") or is_binary(body):
        image = body
    else:
        content = parse_json(body, settings)
    upload = check_upload(content, image)
    if upload.image is None and len(body) > settings.max_body_bytes:
        raise Refusal("too_large", f"a request without an image has at most {settings.max_body_bytes} bytes")
    return upload


def check_upload(content: Any, image: bytes | None = None) -> Upload:
    fields = validate(NewDialog.model_validate, content)
    if fields.image is not None:
        image, fields.image = _decode_image(fields.image), None
    if (image is None) == (fields.scene is None):
        raise Refusal("bad_request", 'give either "scene" or "image"')
    return Upload(fields, image)


def _read_form(
    body: bytes, boundary: bytes | None, settings: Settings
) -> tuple[dict[str, Any], bytes | None]:
    content: dict[str, Any] = {}

    def add(raw_name: bytes | None, value: bytes, is_file: bool) -> None:
        name = (raw_name or b"").decode(errors="replace")
        if name in content or name not in NewDialog.model_fields:
            raise Refusal(
                "bad_form", f"unexpected part {name!r:.60}; send image, caption and model, once each"
            )
        if name == "scene":
            content[name] = parse_json(value, settings)
        else:
            content[name] = value if is_file and name == "image" else value.decode("utf-8-sig") or None

    def add_field(field: Field) -> None:
        add(field.field_name, field.value or b"", is_file=False)

    def add_file(file: File) -> None:
        file.file_object.seek(0)
        add(file.field_name, file.file_object.read(), is_file=True)

    try:
        # Large parts would otherwise be spooled to disk, and images are never stored.
        config: Any = {"MAX_MEMORY_FILE_SIZE": len(body) + 1}
        parser = FormParser("multipart/form-data", add_field, add_file, boundary=boundary, config=config)
        parser.write(body)
        parser.finalize()
    except FormParserError:
        raise Refusal(
            "bad_form", "the multipart form is malformed, or its content type has no boundary"
        ) from None
    except UnicodeDecodeError:
        raise Refusal("bad_form", "text parts must be UTF-8, and the image part needs a file name") from None
    return content, content.pop("image") if isinstance(content.get("image"), bytes) else None


def _decode_image(text: str) -> bytes:
    encoded = text.partition(",")[2] if text.startswith("data:") else text
    digits = b"".join(piece.encode().translate(URL_SAFE, delete=b" \t\r\n=") for piece in pieces(encoded))
    try:
        return b"".join(base64.b64decode(p + b"=" * (-len(p) % 4), validate=True) for p in pieces(digits))
    except ValueError:
        advice = "the server opens no URLs or paths (with curl, write -F image=@FILE)"
        raise Refusal("bad_image", f"image must be a file part, base64 or a data URL; {advice}") from None
