"""The load generator. Requests are encoded before the clock starts, and replies parsed after it stops."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import orjson
from websockets.frames import Frame, Opcode

CONTENT_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
HANDSHAKE = (
    b"GET /v1/stream HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


class Exchanges(NamedTuple):
    bodies: list[bytes]
    seconds: list[float]

    @property
    def replies(self) -> list[Any]:
        return [orjson.loads(body) for body in self.bodies]


class HttpClient(asyncio.Protocol):
    """One connection, which sends its next request when the last reply has come."""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport, self._buffer, self._loop = transport, b"", asyncio.get_running_loop()

    def connection_lost(self, error: Exception | None) -> None:
        if not self._done.done():
            self._done.set_exception(ConnectionError("the server hung up"))

    async def open(self) -> None:
        self._done = self._loop.create_future()
        self._done.set_result(Exchanges([], []))

    def play(self, requests: Sequence[bytes], times: Iterable[float] = ()) -> asyncio.Future[Exchanges]:
        """With `times`, none leaves before its own, and one that a late reply holds back counts from it."""
        self._requests, self._times, self._exchanges = iter(requests), iter(times), Exchanges([], [])
        self._done = self._loop.create_future()
        self._send_next()
        return self._done

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        if (body := self._take_reply()) is not None:
            self._exchanges.seconds.append(perf_counter() - self._since)
            self._exchanges.bodies.append(body)
            self._send_next()

    def _send_next(self) -> None:
        if not (request := next(self._requests, None)):
            self._done.set_result(self._exchanges)
        elif (due := next(self._times, None)) and due > perf_counter():
            self._loop.call_later(due - perf_counter(), self._send, request)
        else:
            self._send(request, due)

    def _send(self, request: bytes, due: float | None = None) -> None:
        self._since = due or perf_counter()
        self.transport.write(request)

    def _take_reply(self) -> bytes | None:
        head, found, body = self._buffer.partition(b"\r\n\r\n")
        length = CONTENT_LENGTH.search(head)
        if not found or (length and len(body) < int(length[1])):
            return None
        self._buffer = b""
        return body


class StreamClient(HttpClient):
    async def open(self) -> None:
        await self.play([HANDSHAKE])
        self._take_reply = self._take_frame

    def _take_frame(self) -> bytes | None:
        buffer = self._buffer
        if len(buffer) < 4:
            return None
        start = {126: 4, 127: 10}.get(buffer[1], 2)
        length = int.from_bytes(buffer[2:start]) if start > 2 else buffer[1]
        if len(buffer) < start + length:
            return None
        payload, self._buffer = buffer[start : start + length], buffer[start + length :]
        if buffer[0] & 0x0F != Opcode.PING:
            return payload
        self.transport.write(Frame(Opcode.PONG, payload).serialize(mask=True))
        return self._take_frame()


Client = TypeVar("Client", bound=HttpClient)


@asynccontextmanager
async def connected(kind: type[Client], port: int, count: int) -> AsyncIterator[list[Client]]:
    clients: list[Client] = []
    try:
        for _ in range(count):
            _, client = await asyncio.get_running_loop().create_connection(kind, "127.0.0.1", port)
            await client.open()
            clients.append(client)
        yield clients
    finally:
        for client in clients:
            client.transport.close()


async def open_dialogs(port: int, scenes: Iterable[object]) -> list[str]:
    async with connected(HttpClient, port, 1) as [client]:
        opened = await client.play([post("/v1/dialogs", {"scene": scene}) for scene in scenes])
    return [reply["id"] for reply in opened.replies]


def question(dialog: str, text: str) -> bytes:
    return post(f"/v1/dialogs/{dialog}/turns", {"question": text})


def post(path: str, body: object, content_type: str = "application/json", method: str = "POST") -> bytes:
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


def frame(event: object) -> bytes:
    return Frame(Opcode.TEXT, orjson.dumps(event)).serialize(mask=True)
