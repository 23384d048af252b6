"""What the service asks of a store."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from deixis.models.errors import SetupError
from deixis.service.errors import Refusal
from deixis.service.logs import log

FORMAT = 2
REMEMBER_EXPIRED_SECONDS = 7 * 86_400
PATIENCE_SECONDS = 3
MAX_BATCH = 256
PAGE, FULL_PAGE_BYTES = 128, 1 << 20


class Version(NamedTuple):
    """What a dialog holds. A count alone would not do: a store restored from a backup counts again."""

    revision: int = 0
    """The length of its log."""
    log: str = ""
    """A digest of the entries. A log of format 1 has none."""
    scene: str = ""
    """A digest of its live scene, if it has one."""

    def after(self, entries: Sequence[bytes], scene: bytes = b"") -> "Version":
        revision = self.revision + len(entries)
        return Version(revision, _digest(entries, self.log), _digest([scene]) if scene else self.scene)


class Page(NamedTuple):
    """Some of a log's entries, and the rest of the dialog at that moment."""

    entries: list[bytes]
    version: Version
    scene: bytes
    expires_at: float


class Store(ABC):
    """For each dialog an append-only log, and a live scene that the next replaces. Both are opaque.

    Times are Unix seconds. A call that returns has been stored, and any may raise `store_unavailable`.
    """

    def __init__(self, max_dialogs: int) -> None:
        self.max_dialogs = max_dialogs
        self._stalled_at = 0.0

    @abstractmethod
    async def open(self) -> None:
        """Raises SetupError for a store that can never work."""

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def create(self, id: str, entry: bytes, expires_at: float, key: str | None = None) -> str:
        """Start a log and return `id`, unless a live one was started with `key`: then return that one's."""

    @abstractmethod
    async def write(
        self,
        id: str,
        version: Version,
        entries: Sequence[bytes],
        scene: bytes,
        expires_at: float,
        any_scene: bool = False,
    ) -> Version | None:
        """If the dialog is at `version`, add any entries, set any scene, and move the expiry.

        With `any_scene` only the log need be at `version`. Returns `version.after(entries, scene)`, or None.
        """

    @abstractmethod
    async def upgrade(self, id: str, revision: int, entries: Sequence[bytes], scene: bytes) -> None:
        """Replace a log of format 1, all at once, if it still is one and at `revision`."""

    @abstractmethod
    async def read(self, id: str, since: int = 0, count: int = PAGE) -> Page:
        """Up to `count` entries after the first `since`. It may stop once they have FULL_PAGE_BYTES."""

    @abstractmethod
    async def delete(self, id: str) -> None:
        """It works on a full store too."""

    @abstractmethod
    async def ping(self) -> None:
        """Make a small write, since a full store still answers reads."""

    @abstractmethod
    async def tidy(self) -> None:
        """Housekeeping, called every second."""

    def refuse_if_stalled(self, since: float) -> None:
        """Whoever queued behind a call that timed out has waited long enough. `since` is monotonic."""
        if self._stalled_at > since:
            raise unavailable("a call ahead of this one timed out")

    def _stalled(self, cause: Exception) -> Refusal:
        self._stalled_at = time.monotonic()
        return unavailable(cause)

    def _full(self) -> Refusal:
        message = f"the store holds its limit of {self.max_dialogs} dialogs; delete some or let them expire"
        return Refusal("too_many_dialogs", message)


def missing(expired_at: float) -> Refusal:
    if expired_at > time.time() - REMEMBER_EXPIRED_SECONDS:
        return Refusal("dialog_expired", "this dialog was idle for too long and has expired; start a new one")
    return Refusal("unknown_dialog", "there is no dialog with this id")


def unavailable(cause: Exception | str) -> Refusal:
    log("store_unavailable", "error", cause=str(cause))
    return Refusal("store_unavailable", "the dialog store is full or not answering; try again shortly")


def check_format(found: int, where: str) -> None:
    if found > FORMAT:
        raise SetupError(f"{where} has store format {found}, and this Deixis reads formats up to {FORMAT}")


def _digest(entries: Iterable[bytes], digest: str = "") -> str:
    for entry in entries:
        digest = hashlib.blake2b(entry, digest_size=8, salt=digest.encode()).hexdigest()
    return digest
