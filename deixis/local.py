"""The blocking client, with the service in the caller's own process."""

from typing import Any

from deixis.blocking import Client
from deixis.client import AsyncClient
from deixis.transport import Transport


class Local(Client):
    """The calls and replies of `Client`, with no server to start and no port.

    `settings` are the options of `deixis serve`, such as `bundle=["kitchen/"]` or `device="cpu"`.
    Dialogs last until it is closed, unless `data_dir` or `store` names a place for them.
    """

    def __init__(self, **settings: Any) -> None:
        from deixis.service.embedded import EmbeddedTransport  # only a caller of this pays for the service

        self._inner = _Through(EmbeddedTransport(settings))


class _Through(AsyncClient):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
