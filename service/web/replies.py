"""HTTP replies, and how the OpenAPI document describes them."""

from typing import Any

import orjson
from pydantic import BaseModel
from starlette.responses import JSONResponse, Response

from deixis.models.errors import InputError
from deixis.schemas import ErrorReply
from deixis.service import metrics
from deixis.service.errors import status_of

ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "Refused; nothing has changed"},
    "503": {"model": ErrorReply, "description": "The store is full or not answering"},
}


class JsonReply(JSONResponse):
    def render(self, content: object) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_UTC_Z)


def error_reply(error: InputError, status: int | None = None) -> Response:
    metrics.ERRORS.labels(error.code).inc()
    status = status or status_of(error)
    return JsonReply(
        {"error": {"code": error.code, "message": error.message}}, status, ERROR_HEADERS.get(status)
    )


def takes(*schemas: type[BaseModel], idempotent: bool = False, **forms: dict[str, Any]) -> dict[str, Any]:
    """OpenAPI for a route that reads its own body, so as to bound it and to ignore its content type."""
    first, *others = ({"$ref": f"#/components/schemas/{schema.__name__}"} for schema in schemas)
    content = {"application/json": {"schema": {"anyOf": [first, *others]} if others else first}}
    content |= {f"multipart/{kind.replace('_', '-')}": {"schema": form} for kind, form in forms.items()}
    key = {
        "name": "Idempotency-Key",
        "in": "header",
        "description": "A retry with the same key gets the first reply, and adds nothing",
        "schema": {"type": "string", "maxLength": 128},
    }
    return {"requestBody": {"required": True, "content": content}, "parameters": [key] if idempotent else []}
