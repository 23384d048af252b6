"""uvicorn's HTTP connection with two bounds that it lacks, through asyncio's and httptools' callbacks.

uvicorn's other parser, h11, would need less help, and take a third more CPU for a turn.
"""

import asyncio
import re
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from deixis.service.errors import Refusal
from deixis.service.web.replies import error_reply

MAX_HEAD_BYTES = 1 << 16
END_OF_HEAD = re.compile(rb"\n\r?\n")
# Java's client and `curl --http2` offer h2c. A server may ignore that, but httptools would drop the body.
OTHER_UPGRADE = re.compile(rb"\r\nupgrade:(?![ \t]*websocket)[^\r\n]*", re.IGNORECASE)


class BoundedHttp(HttpToolsProtocol):
    """Bounds the size of a request's head, and the time that the request takes to arrive."""

    def __init__(self, request_seconds: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._seconds = request_seconds
        self._timer: asyncio.TimerHandle | None = None
        self._held: bytes | None = b""  # the start of a head; None while the parser is within a request
        self._head_bytes = 0  # since the last piece of a body, so that trailers count too

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._client = transport
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data if self._held is None else self._with_whole_head(self._held + data))
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse("headers_too_large", f"headers may have at most {MAX_HEAD_BYTES} bytes")
        elif self._head_bytes or self._held is None:
            self._start_timer()

    def on_message_begin(self) -> None:
        self._held = None
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._held, self._head_bytes = b"", 0
        self._stop_timer()
        super().on_message_complete()

    def _with_whole_head(self, data: bytes) -> bytes:
        if end := END_OF_HEAD.search(data):
            return OTHER_UPGRADE.sub(b"", data[: end.start()]) + data[end.start() :]
        if not data[:1].isupper():  # no method, as from a client that speaks TLS: the parser answers at once
            return data
        self._held = data
        return b""

    def _start_timer(self) -> None:
        loop, late = asyncio.get_running_loop(), f"the request did not arrive within {self._seconds} s"
        self._timer = self._timer or loop.call_later(self._seconds, self._refuse, "request_timeout", late)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _refuse(self, code: str, message: str) -> None:
        if not self._client.is_closing():
            reply = error_reply(Refusal(code, message))
            lines = [f"HTTP/1.1 {reply.status_code} {HTTPStatus(reply.status_code).phrase}"]
            lines += [f"{name}: {value}" for name, value in reply.headers.items()]
            self._client.write("\r\n".join([*lines, "connection: close", "", ""]).encode() + reply.body)
            self._client.close()
