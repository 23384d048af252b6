"""The blocking client: the asyncio client's code on a transport that never suspends.

It needs no event loop, works inside a running one, and may be shared between threads.
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from deixis.client import AsyncClient, AsyncDialog
from deixis.schemas import SceneObject
from deixis.stream import AsyncStream
from deixis.transport import DEFAULT_URL, BlockingTransport

Inner = TypeVar("Inner")
Given = TypeVar("Given")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Facade(Generic[Inner]):
    def __init__(self, inner: Inner) -> None:
        self._inner = inner


def _finish(coroutine: Coroutine[Any, Any, Result]) -> Result:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: Result = finished.value
        return result
    raise AssertionError("a blocking transport never suspends")


def _adapted(
    method: Callable[Concatenate[Inner, Arguments], Given], convert: Callable[[Given], Result]
) -> Callable[Concatenate[Facade[Inner], Arguments], Result]:
    """The inner object's method, with its signature and docstring, and its result converted."""

    @wraps(method)
    def call(self: Facade[Inner], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return convert(method(self._inner, *args, **kwargs))

    return call


def _blocking(
    method: Callable[Concatenate[Inner, Arguments], Coroutine[Any, Any, Result]],
) -> Callable[Concatenate[Facade[Inner], Arguments], Result]:
    return _adapted(method, _finish)


class Stream(Facade[AsyncStream]):
    """Each call sends one frame and returns its reply. A lost connection is reopened and replayed."""

    start = _blocking(AsyncStream.start)
    insert = _blocking(AsyncStream.insert)
    revoke = _blocking(AsyncStream.revoke)
    commit = _blocking(AsyncStream.commit)
    hypothesis = _blocking(AsyncStream.hypothesis)
    set_scene = _blocking(AsyncStream.set_scene)
    end = _blocking(AsyncStream.end)
    send = _blocking(AsyncStream.send)
    close = _blocking(AsyncStream.close)

    def __enter__(self) -> Self:
        _finish(self._inner.__aenter__())
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def objects(self) -> list[SceneObject]:
        return self._inner.objects

    @property
    def words(self) -> list[str]:
        return self._inner.words


class Dialog(Facade[AsyncDialog]):
    ask = _blocking(AsyncDialog.ask)
    set_scene = _blocking(AsyncDialog.set_scene)
    read = _blocking(AsyncDialog.read)
    undo = _blocking(AsyncDialog.undo)
    delete = _blocking(AsyncDialog.delete)
    stream = _adapted(AsyncDialog.stream, Stream)

    def __init__(self, inner: AsyncDialog) -> None:
        super().__init__(inner)
        self.id, self.model = inner.id, inner.model

    @property
    def objects(self) -> list[SceneObject]:
        return self._inner.objects


def _dialog(opening: Coroutine[Any, Any, AsyncDialog]) -> Dialog:
    return Dialog(_finish(opening))


class _NeverSuspending(AsyncClient):
    _transport_type = BlockingTransport


class Client(Facade[AsyncClient]):
    """Takes the same arguments as `AsyncClient`."""

    models = _blocking(AsyncClient.models)
    create_dialog = _adapted(AsyncClient.create_dialog, _dialog)
    open_dialog = _adapted(AsyncClient.open_dialog, _dialog)
    stream = _adapted(AsyncClient.stream, Stream)
    close = _blocking(AsyncClient.close)

    def __init__(
        self, url: str = DEFAULT_URL, api_key: str | None = None, timeout: float = 30, retry_for: float = 10
    ) -> None:
        super().__init__(_NeverSuspending(url, api_key, timeout, retry_for))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
