"""uvicorn's connections, with two bounds that they lack and without three system calls that they waste."""

import asyncio
from http import HTTPStatus
from time import monotonic

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from deixis.service.errors import Refusal
from deixis.service.web.replies import error_reply

MAX_HEAD_BYTES = 1 << 16


class HeadWithBody:
    """A reply's transport, which sends its head and its body as one packet where uvicorn sends two."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.close, self.is_closing = transport, transport.close, transport.is_closing
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""


class BoundedHttp(HttpToolsProtocol):
    """Bounds a request's head, and notes when it began so that the worker can bound its time."""

    receiving_since: float | None = None
    _head_bytes: int | None = 0  # None while a body is arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.receiving_since = monotonic()

    def data_received(self, data: bytes) -> None:
        self.receiving_since = self.receiving_since or monotonic()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > MAX_HEAD_BYTES:
            self.refuse(Refusal("headers_too_large", f"headers may have at most {MAX_HEAD_BYTES} bytes"))

    def on_headers_complete(self) -> None:
        self._head_bytes, earlier = None, self.cycle
        super().on_headers_complete()
        # Other heads may have no body to wait for: a HEAD's, and "100 Continue".
        if self.cycle is not earlier and self.scope["method"] == "POST" and not self.expect_100_continue:
            self.cycle.transport = HeadWithBody(self.transport)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        self.receiving_since, self._head_bytes = None, 0
        super().on_message_complete()

    def refuse(self, error: Refusal) -> None:
        if self.transport.is_closing():
            return
        if self.cycle is None or self.cycle.response_complete or not self.cycle.response_started:
            reply = error_reply(error)
            lines = [
                f"HTTP/1.1 {reply.status_code} {HTTPStatus(reply.status_code).phrase}",
                "connection: close",
            ]
            lines += [f"{name}: {value}" for name, value in reply.headers.items()]
            self.transport.write("\r\n".join([*lines, "", ""]).encode() + reply.body)
        self.transport.close()


class EagerWebSocket(WebSocketsSansIOProtocol):
    """Stops reading when frames queue up, where uvicorn stops and starts again for each one."""

    def send_receive_event_to_app(self) -> None:
        if self.read_paused or not self.queue.empty():
            super().send_receive_event_to_app()
        else:
            self.read_paused = True  # so that uvicorn finds nothing to stop
            super().send_receive_event_to_app()
            self.read_paused = False
