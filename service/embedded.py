"""The service behind `deixis.Local`: the server's own ASGI application, called without a socket.

Its event loop has a thread to itself, so a caller may be inside another loop, as in a notebook.
"""

import asyncio
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from pydantic import TypeAdapter
from starlette.datastructures import Headers
from starlette.types import Message, Scope

from deixis.errors import DeixisError
from deixis.models.errors import SetupError
from deixis.service import logs
from deixis.service.context import Context
from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.web.gateway import Gateway
from deixis.transport import BlockingWaits, Reply, Socket

TIDY_SECONDS = 1
HANG_UP: Message = {"type": "websocket.disconnect", "code": 1000}


class Call:
    """One request or one stream: the messages between a caller's thread and the application."""

    def __init__(self, loop: asyncio.AbstractEventLoop, process: int, first: Message) -> None:
        self._loop, self._process = loop, process
        self.inbox: asyncio.Queue[Message] = asyncio.Queue()
        self.outbox: SimpleQueue[Message | None] = SimpleQueue()  # None comes last
        self.inbox.put_nowait(first)

    def put(self, message: Message) -> None:
        with suppress(RuntimeError):  # the loop has closed, and the outbox says so
            self._loop.call_soon_threadsafe(self.inbox.put_nowait, message)

    def get(self) -> Message | None:
        if os.getpid() != self._process:  # no thread would answer
            raise DeixisError("a Local does not survive a fork: make one in each process")
        message = self.outbox.get()
        logs.flush()  # mostly nothing; an internal error says that the log has its cause
        return message

    async def send(self, message: Message) -> None:
        self.outbox.put(message)


class Service:
    def __init__(self, options: Mapping[str, Any]) -> None:
        given = {"access_log": False, **options, "api_key": ""}
        with ExitStack() as held:
            if not given.get("data_dir"):
                folder = TemporaryDirectory(prefix="deixis-", ignore_cleanup_errors=True)
                given["data_dir"] = held.enter_context(folder)
            self._context = Context(TypeAdapter(Settings).validate_python(vars(Settings(**given))))
            self._held = held.pop_all()
        self._app: Callable[..., Awaitable[None]] = Gateway(self._context)
        self._calls: dict[Call, asyncio.Task[None]] = {}
        self._stopping, self._is_open, self._admitting = asyncio.Event(), True, threading.Lock()
        started: Future[asyncio.AbstractEventLoop] = Future()
        self.thread = threading.Thread(target=lambda: asyncio.run(self._live(started)), daemon=True)
        self.thread.start()
        self._loop, self._process = started.result(), os.getpid()

    def call(self, scope: Scope, first: Message) -> Call:
        with self._admitting:
            if not self._is_open:
                raise DeixisError("this Local is closed")
            self._loop.call_soon_threadsafe(
                self._begin, scope, call := Call(self._loop, self._process, first)
            )
        return call

    def stop(self) -> None:
        """Calls that have begun get their replies."""
        with self._admitting:
            self._is_open = False
            self._loop.call_soon_threadsafe(self._stopping.set)

    async def _live(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        store = self._context.store
        with self._held:
            try:
                await store.open()
            except Exception as error:
                started.set_exception(error)
                return
            started.set_result(asyncio.get_running_loop())
            stopped = asyncio.create_task(self._stopping.wait())
            while not (await asyncio.wait([stopped], timeout=TIDY_SECONDS))[0]:
                with suppress(Refusal, RuntimeError):  # it has been logged; an exiting Python lends no thread
                    await store.tidy()
            for call in self._calls:
                call.inbox.put_nowait(HANG_UP)
            await asyncio.gather(*self._calls.values())
            await store.close()

    def _begin(self, scope: Scope, call: Call) -> None:
        self._calls[call] = asyncio.create_task(self._serve(scope, call))

    async def _serve(self, scope: Scope, call: Call) -> None:
        with suppress(Exception):  # Starlette raises a failure again once it has been logged and answered
            await self._app(scope, call.inbox.get, call.send)
        del self._calls[call]
        call.outbox.put(None)


class EmbeddedTransport(BlockingWaits):
    """The service stops when the last client, dialog and stream that use this are gone."""

    url, retry_for = "the service in this process", 10

    def __init__(self, settings: Mapping[str, Any]) -> None:
        try:
            self._service = Service(settings)
        except SetupError as error:
            raise DeixisError(str(error)) from None
        self._stop = weakref.finalize(self, self._service.stop)
        self._stop.atexit = False  # what was acknowledged is stored, and a temporary folder removes itself

    async def request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        scope = _scope("http", path, headers, method=method)
        call = self._service.call(scope, {"type": "http.request", "body": body or b""})
        start, *pieces = iter(call.get, None)
        content = b"".join(piece.get("body", b"") for piece in pieces)
        return Reply(start["status"], content, Headers(raw=start["headers"]))

    async def connect(self) -> Socket:
        scope = _scope("websocket", "/v1/stream", {}, subprotocols=[])
        call = self._service.call(scope, {"type": "websocket.connect"})
        call.get()  # it is accepted
        return EmbeddedSocket(call)

    async def close(self) -> None:
        self._stop()
        self._service.thread.join()


class EmbeddedSocket:
    def __init__(self, call: Call) -> None:
        self._call, self._hang_up = call, weakref.finalize(self, call.put, HANG_UP)
        self._hang_up.atexit = False

    async def send(self, frame: str) -> None:
        self._call.put({"type": "websocket.receive", "text": frame})

    async def receive(self) -> str:
        if text := (self._call.get() or {}).get("text"):
            return str(text)
        raise ConnectionResetError

    async def close(self) -> None:
        self._hang_up()


def _scope(kind: str, path: str, headers: Mapping[str, str], **others: object) -> Scope:
    lines = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    return {"type": kind, "path": unquote(path), "query_string": b"", "headers": lines, **others}
