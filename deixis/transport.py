"""The only code that differs between the asyncio and the blocking client: how to wait.

Each has its own HTTP library: one that serves both, httpx, spends more on a turn than the server does.
"""

import asyncio
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import urllib3
from websockets.asyncio import client as asyncio_websockets
from websockets.exceptions import ConnectionClosed, InvalidHandshake
from websockets.sync import client as blocking_websockets

DEFAULT_URL = "http://127.0.0.1:8000"
CLOSE_SECONDS = 1
CONNECTIONS = 100
BROKEN_LINK = (aiohttp.ClientError, urllib3.exceptions.HTTPError, ConnectionClosed, InvalidHandshake, OSError)


class Reply(NamedTuple):
    status: int
    content: bytes
    headers: Mapping[str, str]


class Socket(Protocol):
    async def send(self, frame: str) -> None: ...
    async def receive(self) -> str | bytes: ...
    async def close(self) -> None: ...


class Transport(ABC):
    url: str
    retry_for: float

    @abstractmethod
    async def request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Reply: ...

    @abstractmethod
    async def connect(self) -> Socket: ...

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    def lock(self) -> AbstractAsyncContextManager[None]: ...

    @abstractmethod
    async def close(self) -> None: ...


class BlockingWaits(Transport):
    """Its coroutines block and never suspend, so they run without an event loop."""

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return ThreadLock()


class NetworkTransport(Transport):
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float) -> None:
        address = urlsplit(url.strip().partition("#")[0].rstrip("/"))
        if (
            address.scheme not in ("http", "https")
            or not address.hostname
            or address.query
            or address.username
        ):
            raise ValueError(f"expected a URL like {DEFAULT_URL} or https://host/prefix")
        key = (os.environ.get("DEIXIS_API_KEY", "") if api_key is None else api_key).strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError("an API key is one line of ASCII")
        self.url, self.timeout, self.retry_for = address.geturl(), timeout, retry_for
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        self._socket_options: dict[str, Any] = {
            "uri": f"ws{self.url.removeprefix('http')}/v1/stream",
            "additional_headers": self.headers,
            "proxy": self._proxy,
            "compression": None,
            "max_size": None,
            "open_timeout": timeout,
            "close_timeout": CLOSE_SECONDS,
        }


class AsyncioTransport(NetworkTransport):
    _http: aiohttp.ClientSession | None = None  # it can only be made inside a running loop

    async def request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        self._http = self._http or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=CONNECTIONS),
            headers=self.headers,
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(self.timeout),
        )
        async with self._http.request(
            method, self.url + path, data=body, headers=headers, allow_redirects=False
        ) as reply:
            return Reply(reply.status, await reply.read(), reply.headers)

    async def connect(self) -> Socket:
        return AsyncioSocket(await asyncio_websockets.connect(**self._socket_options), self.timeout)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def lock(self) -> AbstractAsyncContextManager[None]:
        return asyncio.Lock()

    async def close(self) -> None:
        if self._http:
            await self._http.close()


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


class BlockingTransport(NetworkTransport, BlockingWaits):
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float) -> None:
        super().__init__(url, api_key, timeout, retry_for)
        options: dict[str, Any] = {"maxsize": CONNECTIONS, "retries": False, "timeout": timeout}
        self._http = urllib3.PoolManager(**options)
        if self._proxy:
            login = urllib3.make_headers(proxy_basic_auth=urllib3.util.parse_url(self._proxy).auth)
            self._http = urllib3.ProxyManager(self._proxy, proxy_headers=login, **options)

    async def request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        headers = self.headers | headers
        reply = self._http.urlopen(method, self.url + path, redirect=False, body=body, headers=headers)
        return Reply(reply.status, reply.data, reply.headers)

    async def connect(self) -> Socket:
        return BlockingSocket(blocking_websockets.connect(**self._socket_options).__enter__(), self.timeout)

    async def close(self) -> None:
        self._http.clear()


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
