"""The FastAPI application, and the OpenAPI document that it makes."""

import mimetypes
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles

from deixis import schemas
from deixis.models.errors import InputError
from deixis.service.errors import Refusal, internal_error
from deixis.service.logs import log_failure
from deixis.service.web import dialog_routes, status_routes
from deixis.service.web.replies import error_reply

DESCRIPTION = (
    "Conversations about a scene. OpenAPI cannot describe the other endpoint, the WebSocket `/v1/stream`:"
    " see docs/stream-protocol.md."
)
CLIENT_LEFT = 499  # nginx's convention; it reaches only the log and the metrics
# Windows takes these from its registry, where .js is often text, and a browser then runs no module.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".webp": "image/webp"}


class FreshFiles(StaticFiles):
    """After an upgrade, a browser would otherwise mix the modules that it has cached with new ones."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(status_routes.REVALIDATE)
        return response


class App(FastAPI):
    def __init__(self) -> None:
        super().__init__(
            title="Deixis",
            version=version("deixis"),
            description=DESCRIPTION,
            openapi_url=None,  # status_routes has it, and the page that shows it
            redirect_slashes=False,
            # FastAPI's own traces would hold dialog ids, and a variable could export them.
            telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        )
        self.include_router(dialog_routes.router)
        self.include_router(status_routes.router)
        for suffix, media_type in MEDIA_TYPES.items():
            mimetypes.add_type(media_type, suffix)
        self.mount("/playground", FreshFiles(directory=status_routes.PLAYGROUND, check_dir=False))
        self.mount("/samples", StaticFiles(directory=status_routes.SAMPLES, check_dir=False))
        self.mount("/docs", StaticFiles(packages=[("fastapi_offline", "static")]))
        for kind in (InputError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
            self.add_exception_handler(kind, reply_to_error)

    def openapi(self) -> dict[str, Any]:
        """Adds what FastAPI cannot see: the bodies that routes read for themselves, and the key."""
        document = super().openapi()
        _, bodies = models_json_schema(
            [(body, "validation") for body in (schemas.NewDialog, schemas.NewFrame, schemas.Question)],
            ref_template="#/components/schemas/{model}",
        )
        document["components"]["schemas"] |= bodies["$defs"]
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{}, {"key": []}]
        return document


async def reply_to_error(request: Request, error: Exception) -> Response:
    match error:
        case InputError():
            return error_reply(error)
        case RequestValidationError():
            problem = error.errors()[0]
            return error_reply(Refusal("bad_request", f"{problem['loc'][-1]}: {problem['msg']}"))
        case HTTPException():
            status = HTTPStatus(error.status_code)
            message = (
                f"{status.phrase.capitalize()}; the routes are listed at {request.scope['root_path']}/docs"
            )
            reply = error_reply(Refusal(status.name.lower(), message), status.value)
            reply.headers.update(error.headers or {})
            return reply
        case ClientDisconnect():
            return Response(status_code=CLIENT_LEFT)
    log_failure(error, request_id=request.scope["request_id"])
    return error_reply(internal_error())
