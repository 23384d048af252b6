"""The default store: one SQLite file, which the workers of one host share."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from deixis.models.errors import SetupError
from deixis.service.batcher import Batcher
from deixis.service.errors import Refusal
from deixis.service.store import base
from deixis.service.store.base import Page, Store, Version
from deixis.service.store.sqlite_file import connect, is_busy, prepare
from deixis.service.store.sqlite_janitor import Janitor, free_reserve

Result = TypeVar("Result")
Queued = tuple[Callable[[Connection], Any], float]
"""A write, and since when it has waited."""

# A removed dialog keeps its number until its entries have been erased.
NEXT_NUMBER = """1 + max(
    (SELECT ifnull(max(number), 0) FROM dialogs), (SELECT ifnull(max(dialog), 0) FROM removed)
)"""


class SqliteStore(Store):
    """Writes that wait together share one transaction.

    Without `fsync` a commit only hands its pages to the operating system. That outlives the process,
    and takes less time than a hop to a thread, so it runs on the event loop.
    """

    def __init__(self, path: Path, max_dialogs: int, fsync: bool = False) -> None:
        super().__init__(max_dialogs)
        self._path = path
        self._fsync = fsync
        self._writes: Batcher[Queued, Any] = Batcher("store", self._commit_when_free, base.MAX_BATCH)
        self._janitor_is_free = asyncio.Lock()
        self._deleted_lately = False

    async def open(self) -> None:
        try:
            free_reserve(self._path)  # starting takes room too, and the janitor fills it again
            prepare(self._path)
            self._reader, self._janitor = connect(self._path), Janitor(self._path, self._fsync)
            self._writer = connect(self._path, self._fsync, timeout=0)
            # The janitor checkpoints in a thread. This one, on the loop, is for when it cannot keep up.
            self._writer.execute("PRAGMA wal_autocheckpoint = 64000")
        except sqlite3.Error as error:
            raise SetupError(f"cannot use the store {self._path}: {error}") from None

    async def close(self) -> None:
        with suppress(Refusal):
            await self.tidy()
        for connection in (self._reader, self._janitor, self._writer):
            connection.close()

    async def create(self, id: str, entry: bytes, expires_at: float, key: str | None = None) -> str:
        def write(db: Connection) -> str | None:
            now = time.time()
            db.execute(
                "UPDATE dialogs SET creation_key = NULL WHERE creation_key = ? AND expires_at <= ?",
                (key, now),
            )
            if earlier := db.execute("SELECT id FROM dialogs WHERE creation_key = ?", (key,)).fetchone():
                return str(earlier[0])
            live = "SELECT dialogs - (SELECT count(*) FROM dialogs WHERE expires_at <= ?) FROM totals"
            if db.execute(live, (now,)).fetchone()[0] >= self.max_dialogs:
                return None
            added = db.execute(
                f"INSERT INTO dialogs VALUES ({NEXT_NUMBER}, ?, ?, 1, ?, ?, '')",
                (id, key, expires_at, Version().after([entry]).log),
            )
            db.execute("INSERT INTO entries VALUES (?, 0, ?)", (added.lastrowid, entry))
            return id

        if created := await self._write(write):
            return created
        raise self._full()

    async def write(
        self,
        id: str,
        version: Version,
        entries: Sequence[bytes],
        scene: bytes,
        expires_at: float,
        any_scene: bool = False,
    ) -> Version | None:
        def write(db: Connection) -> Version | None:
            found = db.execute(
                "SELECT number FROM dialogs"
                " WHERE id = ? AND log_digest = ? AND (? OR scene_digest = ?) AND expires_at > ?",
                (id, version.log, any_scene, version.scene, time.time()),
            ).fetchone()
            return _save(db, found[0], version, entries, scene, expires_at) if found else None

        return await self._write(write)

    async def upgrade(self, id: str, revision: int, entries: Sequence[bytes], scene: bytes) -> None:
        def write(db: Connection) -> None:
            old = "SELECT number, expires_at FROM dialogs WHERE id = ? AND length = ? AND log_digest = ''"
            for number, expires_at in db.execute(old, (id, revision)).fetchall():
                new_number = db.execute(f"SELECT {NEXT_NUMBER}").fetchone()[0]
                db.execute("UPDATE dialogs SET number = ? WHERE number = ?", (new_number, number))
                db.execute("INSERT INTO removed VALUES (?)", (number,))
                _save(db, new_number, Version(), entries, scene, expires_at)

        await self._write(write)

    async def read(self, id: str, since: int = 0, count: int = base.PAGE) -> Page:
        try:
            with self._reader as db:
                db.execute("BEGIN")
                return _read(db, id, since, count)
        except sqlite3.Error as error:
            raise base.unavailable(error) from None

    async def delete(self, id: str) -> None:
        """Erasing keeps writers waiting for the disk, so a run of deletions leaves it to the next `tidy`."""
        await self._ask_janitor(partial(self._janitor.delete, id))
        if not self._deleted_lately:
            self._deleted_lately = True
            with suppress(Refusal):
                await self._ask_janitor(self._janitor.tidy)

    async def ping(self) -> None:
        await self._write(lambda db: db.execute("UPDATE totals SET pings = pings + 1").rowcount)

    async def tidy(self) -> None:
        self._deleted_lately = False
        await self._ask_janitor(self._janitor.tidy)

    async def _ask_janitor(self, work: Callable[[], None]) -> None:
        since = time.monotonic()
        async with self._janitor_is_free:
            self.refuse_if_stalled(since)
            try:
                await asyncio.to_thread(work)
            except sqlite3.Error as error:
                raise self._stalled(error) if is_busy(error) else base.unavailable(error) from None

    def _write(self, write: Callable[[Connection], Result]) -> Awaitable[Result]:
        return self._writes.submit((write, time.monotonic()))

    async def _commit_when_free(self, writes: list[Queued]) -> list[Any]:
        """Waits for other workers here, because SQLite's own wait would stop the event loop."""
        deadline = writes[0][1] + base.PATIENCE_SECONDS
        while True:
            try:
                return await asyncio.to_thread(self._commit, writes) if self._fsync else self._commit(writes)
            except sqlite3.Error as error:
                if not is_busy(error):
                    raise base.unavailable(error) from None
                if time.monotonic() > deadline:
                    raise self._stalled(error) from None
            await asyncio.sleep(0.001)

    def _commit(self, writes: list[Queued]) -> list[Any]:
        with self._writer as db:
            db.execute("BEGIN IMMEDIATE")
            return [write(db) for write, _ in writes]


def _save(
    db: Connection, number: int, version: Version, entries: Sequence[bytes], scene: bytes, expires_at: float
) -> Version:
    after = version.after(entries, scene)
    db.execute(
        "UPDATE dialogs SET length = ?, log_digest = ?, scene_digest = iif(?, ?, scene_digest),"
        " expires_at = ? WHERE number = ?",
        (after.revision, after.log, bool(scene), after.scene, expires_at, number),
    )
    for position, entry in enumerate(entries, version.revision):
        db.execute("INSERT INTO entries VALUES (?, ?, ?)", (number, position, entry))
    if scene:
        # Unlike REPLACE, this writes over the old pages.
        db.execute(
            "INSERT INTO scenes VALUES (?, ?) ON CONFLICT (dialog) DO UPDATE SET scene = excluded.scene",
            (number, scene),
        )
    return after


def _read(db: Connection, id: str, since: int, count: int) -> Page:
    found = db.execute(
        "SELECT number, expires_at, scene, length, log_digest, scene_digest"
        " FROM dialogs LEFT JOIN scenes ON dialog = number WHERE id = ?",
        (id,),
    ).fetchone()
    if not found:
        expired = db.execute("SELECT expired_at FROM expired WHERE id = ?", (id,)).fetchone()
        raise base.missing(expired[0] if expired else 0)
    number, expires_at, scene, *version = found
    if expires_at <= time.time():
        raise base.missing(expires_at)
    rows = db.execute(
        "SELECT entry FROM entries WHERE dialog = ? AND position >= ? ORDER BY position LIMIT ?",
        (number, since, count),
    )
    entries, size = [], 0
    while size < base.FULL_PAGE_BYTES and (row := rows.fetchone()):
        entries.append(row[0])
        size += len(row[0])
    rows.close()
    return Page(entries, Version(*version), scene or b"", expires_at)
