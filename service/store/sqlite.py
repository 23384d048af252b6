"""The default store: one SQLite file, which the workers of one host share."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from deixis.models.errors import SetupError
from deixis.service.batcher import Batcher
from deixis.service.store import base
from deixis.service.store.base import Log, Store

Result = TypeVar("Result")
Write = Callable[[Connection], Any]

SCHEMA = Path(__file__).with_name("schema.sql")
EXPIRY_BATCH = 100


class SqliteStore(Store):
    """Writes that wait together share one transaction.

    Without `fsync` a commit only hands its pages to the operating system. That outlives the process,
    and takes less time than a hop to a thread, so it runs on the event loop.
    """

    def __init__(self, path: Path, max_dialogs: int, fsync: bool = False) -> None:
        super().__init__(max_dialogs)
        self._path = path
        self._fsync = fsync
        self._writes: Batcher[Write, Any] = Batcher("store", self._commit_when_free, base.MAX_BATCH)

    async def open(self) -> None:
        try:
            prepare(self._path)
            self._reader, self._checkpointer = _connect(self._path), _connect(self._path)
            self._writer = _connect(self._path, timeout=0)
            self._writer.execute(f"PRAGMA synchronous = {'FULL' if self._fsync else 'NORMAL'}")
            # `tidy` checkpoints in a thread. This one, on the loop, only bounds the file under steady load.
            self._writer.execute("PRAGMA wal_autocheckpoint = 16000")
        except sqlite3.Error as error:
            raise SetupError(f"cannot use the store {self._path}: {error}") from None

    async def close(self) -> None:
        for connection in (self._reader, self._checkpointer, self._writer):
            connection.close()

    async def create(self, id: str, entry: bytes, expires_at: float, key: str | None = None) -> str:
        def write(db: Connection) -> str | None:
            _expire(db)
            db.execute(
                "UPDATE dialogs SET creation_key = NULL WHERE creation_key = ? AND expires_at <= ?",
                (key, time.time()),
            )
            if earlier := db.execute("SELECT id FROM dialogs WHERE creation_key = ?", (key,)).fetchone():
                return str(earlier[0])
            if db.execute("SELECT dialogs FROM totals").fetchone()[0] >= self.max_dialogs:
                return None
            added = db.execute("INSERT INTO dialogs VALUES (NULL, ?, ?, 1, ?)", (id, key, expires_at))
            db.execute("INSERT INTO entries VALUES (?, 0, ?)", (added.lastrowid, entry))
            return id

        if created := await self._write(write):
            return created
        raise self._full()

    async def append(self, id: str, revision: int, entries: Sequence[bytes], expires_at: float) -> bool:
        def write(db: Connection) -> bool:
            moved = db.execute(
                "UPDATE dialogs SET revision = ?, expires_at = ?"
                " WHERE id = ? AND revision = ? AND expires_at > ?",
                (revision + len(entries), expires_at, id, revision, time.time()),
            )
            if not moved.rowcount:
                return False
            for position, entry in enumerate(entries, revision):
                db.execute(
                    "INSERT INTO entries VALUES ((SELECT number FROM dialogs WHERE id = ?), ?, ?)",
                    (id, position, entry),
                )
            return True

        return await self._write(write)

    async def read(self, id: str, since: int = 0) -> Log:
        try:
            rows = self._reader.execute(
                "SELECT expires_at, entry FROM dialogs LEFT JOIN entries ON dialog = number AND position >= ?"
                " WHERE id = ? ORDER BY position",
                (since, id),
            ).fetchall()
            if rows and rows[0][0] > time.time():
                return Log([entry for _, entry in rows if entry is not None], rows[0][0])
            rows = (
                rows or self._reader.execute("SELECT expired_at FROM expired WHERE id = ?", (id,)).fetchall()
            )
        except sqlite3.Error as error:
            raise base.unavailable(error) from None
        raise base.missing(expired=bool(rows) and rows[0][0] > time.time() - base.REMEMBER_EXPIRED_SECONDS)

    async def delete(self, id: str) -> None:
        await self._write(lambda db: db.execute("DELETE FROM dialogs WHERE id = ?", (id,)).rowcount)

    async def ping(self) -> None:
        await self._write(lambda db: db.execute("UPDATE totals SET pings = pings + 1").rowcount)

    async def tidy(self) -> None:
        while await self._write(_expire) == EXPIRY_BATCH:
            pass
        try:
            await asyncio.to_thread(self._checkpointer.executescript, "PRAGMA wal_checkpoint(PASSIVE)")
        except sqlite3.Error as error:
            raise base.unavailable(error) from None

    def _write(self, write: Callable[[Connection], Result]) -> Awaitable[Result]:
        return self._writes.submit(write)

    async def _commit_when_free(self, writes: list[Write]) -> list[Any]:
        """Waits for other workers here, because SQLite's own wait would stop the event loop."""
        deadline = time.monotonic() + base.PATIENCE_SECONDS
        while True:
            try:
                return await asyncio.to_thread(self._commit, writes) if self._fsync else self._commit(writes)
            except sqlite3.Error as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise base.unavailable(error) from None
            await asyncio.sleep(0.001)

    def _commit(self, writes: list[Write]) -> list[Any]:
        with self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            return [write(db) for write in writes]


def prepare(path: Path) -> None:
    """Create the file, or check its format. Workers that start together may all do so at once."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # closing any descriptor of the file would drop this process's locks on it
            path.touch(mode=0o600)
    except OSError as error:
        raise SetupError(f"cannot use the store {path}: {error.strerror}; try another --data-dir") from None
    db = _connect(path)
    try:
        while not (found := db.execute("PRAGMA user_version").fetchone()[0]):
            try:
                db.executescript(
                    "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
                    f" {SCHEMA.read_text()} PRAGMA user_version = {base.FORMAT}; COMMIT;"
                )
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
                time.sleep(0.01)
        base.check_format(found, str(path))
    finally:
        db.close()


def _connect(path: Path, timeout: float = base.PATIENCE_SECONDS) -> Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # read the schema while waiting is allowed
    db.execute(f"PRAGMA busy_timeout = {timeout * 1000:.0f}")
    return db


def _expire(db: Connection) -> int:
    """Erase some expired dialogs, all but their ids, and count them."""
    now = time.time()
    due = db.execute("SELECT id, expires_at FROM dialogs WHERE expires_at <= ? LIMIT ?", (now, EXPIRY_BATCH))
    dialogs = due.fetchall()
    db.executemany("INSERT INTO expired VALUES (?, ?)", dialogs)
    db.executemany("DELETE FROM dialogs WHERE id = ?", [(id,) for id, _ in dialogs])
    db.execute("DELETE FROM expired WHERE expired_at <= ?", (now - base.REMEMBER_EXPIRED_SECONDS,))
    return len(dialogs)


def _is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
