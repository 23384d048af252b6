"""Reading a request within its limits."""

from collections.abc import Callable
from io import BytesIO
from typing import TypeVar

from pydantic import BaseModel
from starlette.requests import Request

from deixis.service.errors import Refusal
from deixis.service.inputs import parse_json, validate
from deixis.service.settings import Settings
from deixis.service.threads import run_by_size

Body = TypeVar("Body", bound=BaseModel)

MAX_KEY_LENGTH = 128


async def read_json(request: Request, schema: type[Body], settings: Settings) -> Body:
    """The content type is ignored: curl's default is wrong, and other origins are stopped at the door."""
    body = await read_body(request, settings.max_body_bytes)
    return await run_by_size(len(body), lambda: validate(schema.model_validate, parse_json(body, settings)))


async def read_body(request: Request, limit: int, on_growth: Callable[[int], None] | None = None) -> bytes:
    body = BytesIO()  # joining the chunks at the end would copy them all at once
    _check_size(int(header(request, b"content-length") or 0), limit)
    async for chunk in request.stream():
        _check_size(size := body.tell() + len(chunk), limit)
        if on_growth:
            on_growth(size)
        body.write(chunk)
    request.scope["body_size"] = body.tell()
    return body.getvalue()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal("too_large", f"this request may have at most {limit} bytes")


def client_of(request: Request) -> str:
    """Its address, as the nearest proxy saw it. A client can lie, so it serves only for taking turns."""
    forwarded = header(request, b"x-forwarded-for").rpartition(",")[2].strip()
    return forwarded or (request.client.host if request.client else "")


def idempotency_key(request: Request) -> str | None:
    key = header(request, b"idempotency-key")
    if len(key) > MAX_KEY_LENGTH:
        raise Refusal("bad_request", f"Idempotency-Key may have at most {MAX_KEY_LENGTH} characters")
    return key or None


def header(request: Request, name: bytes) -> str:
    """From the dict that the gateway has made."""
    value: bytes = request.scope["header_values"].get(name, b"")
    return value.decode("latin-1")
