"""The only code that differs between the asyncio and the blocking client: how to wait."""

import asyncio
import os
import threading
import time
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

import httpx
from websockets.asyncio import client as asyncio_websockets
from websockets.sync import client as blocking_websockets

DEFAULT_URL = "http://127.0.0.1:8000"
CLOSE_SECONDS = 1


class Socket(Protocol):
    async def send(self, frame: str) -> None: ...
    async def receive(self) -> str | bytes: ...
    async def close(self) -> None: ...


class Transport(ABC):
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float) -> None:
        address = httpx.URL(url.strip().rstrip("/"))
        if address.scheme not in ("http", "https") or not address.host or address.query or address.userinfo:
            raise ValueError(f"expected a URL like {DEFAULT_URL} or https://host/prefix")
        key = (os.environ.get("DEIXIS_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("an API key is one line of ASCII")
        self.url, self.timeout, self.retry_for = str(address), timeout, retry_for
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http_options: dict[str, Any] = {"headers": self.headers, "timeout": timeout}
        self._socket_options: dict[str, Any] = {
            "uri": f"ws{self.url.removeprefix('http')}/v1/stream",
            "additional_headers": self.headers,
            "compression": None,
            "max_size": None,
            "open_timeout": timeout,
            "close_timeout": CLOSE_SECONDS,
        }

    @abstractmethod
    async def request(self, method: str, path: str, **options: Any) -> httpx.Response: ...

    @abstractmethod
    async def connect(self) -> Socket: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    def lock(self) -> AbstractAsyncContextManager[None]: ...

    @abstractmethod
    async def close(self) -> None: ...


class AsyncioTransport(Transport):
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float) -> None:
        super().__init__(url, api_key, timeout, retry_for)
        self._http = httpx.AsyncClient(**self._http_options)

    async def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        return await self._http.request(method, self.url + path, **options)

    async def connect(self) -> Socket:
        return AsyncioSocket(await asyncio_websockets.connect(**self._socket_options), self.timeout)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return asyncio.Lock()

    async def close(self) -> None:
        await self._http.aclose()


class AsyncioSocket:
    def __init__(self, connection: asyncio_websockets.ClientConnection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout

    async def send(self, frame: str) -> None:
        await self._connection.send(frame)

    async def receive(self) -> str | bytes:
        async with asyncio.timeout(self._timeout):
            return await self._connection.recv()

    async def close(self) -> None:
        await self._connection.close()


class BlockingTransport(Transport):
    """Its coroutines block and never suspend, so they run without an event loop."""

    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float) -> None:
        super().__init__(url, api_key, timeout, retry_for)
        self._http = httpx.Client(**self._http_options)

    async def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        return self._http.request(method, self.url + path, **options)

    async def connect(self) -> Socket:
        return BlockingSocket(blocking_websockets.connect(**self._socket_options).__enter__(), self.timeout)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return ThreadLock()

    async def close(self) -> None:
        self._http.close()


class BlockingSocket:
    def __init__(self, connection: blocking_websockets.ClientConnection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout

    async def send(self, frame: str) -> None:
        self._connection.send(frame)

    async def receive(self) -> str | bytes:
        return self._connection.recv(self._timeout)

    async def close(self) -> None:
        self._connection.close()


class ThreadLock:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    async def __aenter__(self) -> None:
        self._lock.acquire()

    async def __aexit__(self, *exception: object) -> None:
        self._lock.release()
