"""Wire schemas, clients and recogniser adapters."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deixis.blocking import Client, Dialog, Stream
    from deixis.client import AsyncClient, AsyncDialog
    from deixis.detections import scene_from
    from deixis.errors import DeixisError, RefusedError, UnreachableError
    from deixis.local import Local
    from deixis.stream import AsyncStream

__all__ = [
    "AsyncClient",
    "AsyncDialog",
    "AsyncStream",
    "Client",
    "DeixisError",
    "Dialog",
    "Local",
    "RefusedError",
    "Stream",
    "UnreachableError",
    "scene_from",
]


def __getattr__(name: str) -> Any:
    """Imports on first use: the server needs only the schemas, and starts faster without the rest."""
    if name in __all__:
        for home in ("errors", "detections", "stream", "client", "blocking", "local"):
            if found := getattr(import_module(f"deixis.{home}"), name, None):
                globals()[name] = found
                return found
    raise AttributeError(f"module 'deixis' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
