"""Reading a request within its limits."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel
from starlette.requests import ClientDisconnect, Request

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
    chunks, size, more = [], 0, True
    declared = int(header(request, b"content-length") or 0)
    while more and max(size, declared) <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message["body"])
        size, more = size + len(message["body"]), message["more_body"]
        if on_growth:
            on_growth(size)
    if max(size, declared) > limit:
        raise Refusal("too_large", f"this request may have at most {limit} bytes")
    return b"".join(chunks)


def idempotency_key(request: Request) -> str | None:
    key = header(request, b"idempotency-key")
    if len(key) > MAX_KEY_LENGTH:
        raise Refusal("bad_request", f"Idempotency-Key may have at most {MAX_KEY_LENGTH} characters")
    return key or None


def header(request: Request, name: bytes) -> str:
    """From the dict that the gateway has made."""
    value: bytes = request.scope["header_values"].get(name, b"")
    return value.decode("latin-1")
