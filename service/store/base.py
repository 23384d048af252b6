"""What the service asks of a store."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from deixis.models.errors import SetupError
from deixis.service.errors import Refusal
from deixis.service.logs import log

FORMAT = 1
REMEMBER_EXPIRED_SECONDS = 7 * 86_400
PATIENCE_SECONDS = 3
MAX_BATCH = 256


class Log(NamedTuple):
    entries: list[bytes]
    expires_at: float


class Store(ABC):
    """Append-only logs of opaque entries. A log's revision is its length, and times are Unix seconds.

    A call that returns has been stored. Any call may raise the refusal `store_unavailable`.
    """

    def __init__(self, max_dialogs: int) -> None:
        self.max_dialogs = max_dialogs

    @abstractmethod
    async def open(self) -> None:
        """Raises SetupError for a store that can never work."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def create(self, id: str, entry: bytes, expires_at: float, key: str | None = None) -> str:
        """Start a log and return `id`, unless a live one was started with `key`: then return that one's."""

    @abstractmethod
    async def append(self, id: str, revision: int, entries: Sequence[bytes], expires_at: float) -> bool:
        """Add all the entries, even none, and move the expiry, if the log is live and at `revision`."""

    @abstractmethod
    async def read(self, id: str, since: int = 0) -> Log:
        """The entries after the first `since`."""

    @abstractmethod
    async def delete(self, id: str) -> None: ...

    @abstractmethod
    async def ping(self) -> None:
        """Make a small write, since a full store still answers reads."""

    @abstractmethod
    async def tidy(self) -> None:
        """Housekeeping, called every second."""

    def _full(self) -> Refusal:
        message = f"the store holds its limit of {self.max_dialogs} dialogs; delete some or let them expire"
        return Refusal("too_many_dialogs", message)


def missing(expired: bool) -> Refusal:
    if expired:
        return Refusal("dialog_expired", "this dialog was idle for too long and has expired; start a new one")
    return Refusal("unknown_dialog", "there is no dialog with this id")


def unavailable(cause: Exception) -> Refusal:
    log("store_unavailable", "error", cause=str(cause))
    return Refusal("store_unavailable", "the dialog store is full or not answering; try again shortly")


def check_format(found: int, where: str) -> None:
    if found != FORMAT:
        raise SetupError(f"{where} has store format {found}, and this Deixis reads format {FORMAT}")
