"""`WS /v1/stream` on bare ASGI: one reply to each frame, in order."""

import asyncio
from contextlib import suppress
from time import perf_counter
from typing import Any

import orjson
from starlette.types import Receive, Scope, Send

from deixis.models.errors import InputError
from deixis.schemas import CLOSE_BUSY, CLOSE_IDLE, CLOSE_RESTART
from deixis.service import metrics
from deixis.service.context import Context
from deixis.service.errors import Refusal, internal_error
from deixis.service.logs import log, log_failure
from deixis.service.stream.frame import apply_frame
from deixis.service.stream.session import Session

RESTARTING = "the server is restarting; reconnect and replay"
FRAMES_IN_A_ROW = 8  # not every frame waits for anything, and a client may have sent thousands


class Connection:
    __slots__ = ("context", "frames", "receive", "request_id", "send", "session", "silent_since")

    def __init__(self, context: Context, receive: Receive, send: Send, request_id: str) -> None:
        self.context, self.receive, self.send, self.request_id = context, receive, send, request_id
        self.session: Session | None = None
        self.frames = 0
        self.silent_since: float | None = None  # None unless it is waiting for a frame

    async def converse(self) -> None:
        while not self.context.draining:
            self.silent_since = perf_counter()
            message = await self.receive()
            if message["type"] != "websocket.receive" or self.silent_since is None:
                return  # the client has left, or `close` came first
            self.silent_since, started = None, perf_counter()
            reply = await self._answer(message.get("text"))
            reply["seq"] = self.frames
            await self.say(reply)
            self.frames += 1
            metrics.FRAME_SECONDS.observe(perf_counter() - started)
            if self.frames % FRAMES_IN_A_ROW == 0:
                await asyncio.sleep(0)
        await self.close(CLOSE_RESTART, RESTARTING)

    async def say(self, reply: dict[str, Any]) -> None:
        await self.send({"type": "websocket.send", "text": orjson.dumps(reply).decode()})

    async def close(self, code: int, reason: str) -> None:
        self.silent_since = None
        with suppress(OSError, RuntimeError):  # it has been closed already
            await self.send({"type": "websocket.close", "code": code, "reason": reason})

    async def _answer(self, text: str | None) -> dict[str, Any]:
        try:
            self.session, reply = await apply_frame(self.context, self.session, text)
        except InputError as error:
            return _error_frame(error)
        except Exception as error:
            log_failure(error, request_id=self.request_id)
            return _error_frame(internal_error())
        if reply["final"] and reply.get("declined"):
            metrics.DECLINES.labels(reply["declined"]["code"]).inc()
        return reply


class Streams:
    """The open connections of one worker."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._open: set[Connection] = set()
        self._closing: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._open)

    async def serve(self, scope: Scope, receive: Receive, send: Send, request_id: str) -> None:
        settings = self._context.settings
        connection = Connection(self._context, receive, send, request_id)
        await receive()
        subprotocol = "bearer" if "bearer" in scope["subprotocols"] else None
        headers = [(b"x-request-id", request_id.encode())]
        await send({"type": "websocket.accept", "subprotocol": subprotocol, "headers": headers})
        if len(self._open) >= settings.max_streams:
            # After the handshake, because a browser cannot read why one failed.
            error = Refusal(
                "too_many_streams", f"the limit of {settings.max_streams} open streams is reached"
            )
            await connection.say({"seq": None, **_error_frame(error)})
            return await connection.close(CLOSE_BUSY, error.message)
        self._open.add(connection)
        metrics.OPEN_STREAMS.inc()
        try:
            await connection.converse()
        finally:
            self._open.remove(connection)
            metrics.OPEN_STREAMS.dec()
            if settings.access_log:
                log("stream", request_id=request_id, frames=connection.frames)

    def close_idle(self) -> None:
        """One sweep a second is cheaper than a timer for each frame."""
        limit = self._context.settings.stream_idle_seconds
        self._close_silent(limit, CLOSE_IDLE, f"idle: no frame came for {limit} s")

    def close_for_restart(self) -> None:
        """The busy ones close themselves, after their reply."""
        self._close_silent(0, CLOSE_RESTART, RESTARTING)

    def _close_silent(self, seconds: float, code: int, reason: str) -> None:
        cutoff = perf_counter() - seconds
        for connection in self._open:
            if connection.silent_since is not None and connection.silent_since <= cutoff:
                connection.silent_since = None
                task = asyncio.create_task(connection.close(code, reason))
                self._closing.add(task)
                task.add_done_callback(self._closing.discard)


def _error_frame(error: InputError) -> dict[str, Any]:
    metrics.ERRORS.labels(error.code).inc()
    return {"type": "error", "code": error.code, "message": error.message}
