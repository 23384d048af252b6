"""The front door. It guards, times and logs every call, and serves the hot paths without FastAPI.

Those are the routes that read their own body. Through FastAPI, each takes about a third more CPU.
"""

import re
from contextlib import suppress
from random import randbytes
from time import perf_counter

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deixis.service import metrics
from deixis.service.context import Context
from deixis.service.errors import Refusal
from deixis.service.logs import log
from deixis.service.stream.connection import Streams
from deixis.service.web.app import App, reply_to_error
from deixis.service.web.dialog_routes import router
from deixis.service.web.guard import Guard
from deixis.service.web.replies import error_reply

HOT_ROUTES = [route for route in router.routes if isinstance(route, APIRoute) and route.openapi_extra]
REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")
METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS")
EXPOSED_HEADERS = ("Location", "Retry-After", "X-Request-ID")


class Gateway:
    def __init__(self, context: Context) -> None:
        self.streams = Streams(context)
        self._context, self._app, self._guard = context, App(), Guard(context.settings)
        self._prefix = context.settings.prefix
        self._cors = CORSMiddleware(
            self._route, context.settings.origins, METHODS, ["*"], expose_headers=EXPOSED_HEADERS
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = scope["header_values"] = dict(scope["headers"])
        offered = headers.get(b"x-request-id", b"")
        scope["request_id"] = offered.decode() if REQUEST_ID.fullmatch(offered) else randbytes(8).hex()
        scope["context"], scope["root_path"] = self._context, self._prefix
        if self._prefix and not f"{scope['path']}/".startswith(f"{self._prefix}/"):
            scope["path"] = self._prefix + scope["path"]  # a proxy may strip the prefix or leave it
        if scope["type"] == "http":
            await self._observe(scope, receive, send)
        else:
            with suppress(OSError):  # the client left before its reply
                await self._stream(scope, receive, send)

    async def _observe(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status, request_id = perf_counter(), 500, scope["request_id"]

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            await send(message)

        from_allowed_page = self._guard.allows(scope["header_values"].get(b"origin"))
        await (self._cors if from_allowed_page else self._route)(scope, receive, send_with_id)
        self._record(scope, status, perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, since the path holds the dialog's id.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        metrics.REQUEST_SECONDS.labels(method, route, status).observe(seconds)
        if self._context.settings.access_log:
            log(
                "request",
                request_id=scope["request_id"],
                method=method,
                route=route,
                status=status,
                ms=round(seconds * 1000, 2),
            )

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, request = scope["path"][len(self._prefix) :], Request(scope, receive)
        handler: ASGIApp = self._app
        try:
            self._guard.admit(path or "/", scope["header_values"])
            if not path:
                handler = RedirectResponse(f"{self._prefix}/")  # the playground's links are relative
            for route in HOT_ROUTES:
                if route.methods == {scope["method"]} and (found := route.path_regex.fullmatch(path)):
                    scope["route"] = route
                    handler = await route.endpoint(request, *found.groups())
        except Exception as error:
            handler = await reply_to_error(request, error)
        await handler(scope, receive, send)

    async def _stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"][len(self._prefix) :]
        try:
            self._guard.admit(path, scope.pop("header_values"), scope["subprotocols"])
            if path != "/v1/stream":
                raise Refusal("not_found", f"the only WebSocket is {self._prefix}/v1/stream")
        except Refusal as error:
            await error_reply(error)(scope, receive, send)
        else:
            await self.streams.serve(scope, receive, send, scope["request_id"])
