"""Taking dialogs out of the SQLite files, even when the disk is full. It blocks: call it in a thread."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from deixis.service.store import base
from deixis.service.store.sqlite_file import PAGE_BYTES, connect, is_busy

RESERVE_BYTES = 8 << 20
WAL_PAGES = 24_000  # a write-ahead log that never rests is started afresh, which stops writers for 10 ms
SPARE_PAGES = 2000  # scenes that replace each other use them again
ERASING_SECONDS = 1
STEP_PAGES = 256  # in one transaction, which keeps all writers waiting


class Janitor:
    """Deleting is a write too, and so needs room. A spare file holds that room until it is needed."""

    def __init__(self, path: Path, fsync: bool) -> None:
        self._db = connect(path, fsync, timeout=0.02)  # it waits for readers with the write lock in hand
        self._path = path
        self._wal_has_erased_text = True  # as it may after a crash
        _fill_reserve(self._path)

    def close(self) -> None:
        self._db.close()

    def delete(self, id: str) -> None:
        self._insist(lambda: self._db.execute("DELETE FROM dialogs WHERE id = ?", (id,)))

    def tidy(self) -> None:
        due = "SELECT 1 FROM dialogs WHERE expires_at <= ? UNION ALL SELECT 1 FROM removed LIMIT 1"
        if self._db.execute(due, (time.time(),)).fetchall() or self._free_pages() > SPARE_PAGES:
            self._insist(self._erase)
        self._checkpoint()

    def _insist(self, work: Callable[[], object]) -> None:
        try:
            _when_free(work)
        except sqlite3.OperationalError as error:
            if is_busy(error):
                raise
            free_reserve(self._path)
            try:
                with suppress(sqlite3.OperationalError):  # the work may fit even so
                    self._checkpoint(cut=True)
                _when_free(work)
                with suppress(sqlite3.OperationalError):  # the next `tidy` goes on with it
                    _when_free(self._erase)
            finally:
                _fill_reserve(self._path)

    def _erase(self) -> None:
        """What is left after a while waits for the next `tidy`."""
        deadline, steps = time.monotonic() + ERASING_SECONDS, 0
        while time.monotonic() < deadline and self._step():
            self._wal_has_erased_text = True
            if (steps := steps + 1) % 4 == 0:  # erased pages are written as zeros, which take room
                self._checkpoint()
            time.sleep(0.002)  # the writers' turn
        self._checkpoint()

    def _step(self) -> bool:
        """Do a little of what is due, and say whether there was any."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            return self._expire() or self._erase_entries() or self._shrink()

    def _expire(self) -> bool:
        db, now = self._db, time.time()
        due = db.execute(
            "SELECT id, expires_at FROM dialogs WHERE expires_at <= ? LIMIT ?", (now, STEP_PAGES // 8)
        )
        dialogs = due.fetchall()
        db.executemany("INSERT INTO expired VALUES (?, ?)", dialogs)
        db.executemany("DELETE FROM dialogs WHERE id = ?", [(id,) for id, _ in dialogs])
        db.execute("DELETE FROM expired WHERE expired_at <= ?", (now - base.REMEMBER_EXPIRED_SECONDS,))
        return bool(dialogs)

    def _erase_entries(self) -> bool:
        db, room = self._db, STEP_PAGES
        due = "SELECT entries.rowid, length(entry) FROM removed CROSS JOIN entries USING (dialog) LIMIT ?"
        if not (rows := db.execute(due, (STEP_PAGES,)).fetchall()):
            return db.execute("DELETE FROM removed").rowcount > 0
        for row, size in rows:
            db.execute("DELETE FROM entries WHERE rowid = ?", (row,))
            if (room := room - 2 - size // PAGE_BYTES) <= 0:
                break
        emptied = "NOT EXISTS (SELECT 1 FROM entries WHERE dialog = removed.dialog)"
        first = "SELECT dialog FROM removed LIMIT ?"
        db.execute(f"DELETE FROM removed WHERE dialog IN ({first}) AND {emptied}", (STEP_PAGES,))
        return True

    def _shrink(self) -> bool:
        free = self._free_pages()
        for _ in range(min(free, STEP_PAGES)):  # Python would stop a larger call after its first page
            self._db.execute("PRAGMA incremental_vacuum(1)").fetchall()
        return self._free_pages() < free

    def _free_pages(self) -> int:
        return int(self._db.execute("PRAGMA freelist_count").fetchone()[0])

    def _checkpoint(self, cut: bool = False) -> None:
        """The passive one does most of the copying, and keeps no writer waiting."""
        _, pages, _ = self._db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if cut or self._wal_has_erased_text:
            busy, _, _ = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            self._wal_has_erased_text &= bool(busy)
        elif pages > WAL_PAGES:
            self._db.execute("PRAGMA wal_checkpoint(RESTART)").fetchone()


def free_reserve(path: Path) -> None:
    with suppress(OSError):
        os.truncate(f"{path}-reserve", 0)


def _fill_reserve(path: Path) -> None:
    """As far as there is room. Workers that do so at once write over each other."""
    with suppress(OSError):
        (reserve := Path(f"{path}-reserve")).touch(mode=0o600)
        size = min(RESERVE_BYTES, shutil.disk_usage(reserve).total // 4)
        with reserve.open("r+b", buffering=0) as file:
            file.write(os.urandom(size // 8) * 8)  # a file system may compress zeros


def _when_free(work: Callable[[], object]) -> None:
    deadline = time.monotonic() + base.PATIENCE_SECONDS
    while True:
        try:
            work()
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
