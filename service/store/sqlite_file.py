"""Creating the SQLite file, bringing it to the current format, and connecting to it."""

import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from sqlite3 import Connection

from deixis.models.errors import SetupError
from deixis.service.logs import log
from deixis.service.store import base

SCHEMA = Path(__file__).with_name("schema")
"""`N.sql` takes a file from the format before N to format N."""
PAGE_BYTES = 1024  # the schema's padding counts on it
MIGRATION_SECONDS = 600  # how long a worker waits for another that migrates


def prepare(path: Path) -> None:
    """Workers that start together may all do this at once."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # closing any descriptor of the file would drop this process's locks on it
            path.touch(mode=0o600)
    except OSError as error:
        raise SetupError(f"cannot use the store {path}: {error.strerror}; try another --data-dir") from None
    started, warned = time.monotonic(), False
    while True:
        try:
            with closing(connect(path, fsync=True)) as db:
                return _migrate(db, path)
        except sqlite3.OperationalError as error:
            if not is_busy(error) or (waited := time.monotonic() - started) > MIGRATION_SECONDS:
                raise
        if waited > base.PATIENCE_SECONDS and not warned:
            log("store_in_use", "warning", message=f"waiting to upgrade {path}; stop any older server on it")
            warned = True
        time.sleep(random.uniform(0.01, 0.05))


def connect(path: Path, fsync: bool = False, timeout: float = base.PATIENCE_SECONDS) -> Connection:
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.execute("SELECT count(*) FROM sqlite_schema").fetchall()  # read the schema while waiting is allowed
    db.executescript(
        f"""
        PRAGMA busy_timeout = {timeout * 1000:.0f};
        PRAGMA synchronous = {"FULL" if fsync else "NORMAL"};
        PRAGMA fullfsync = {fsync};  -- on macOS a plain fsync stops at the drive's cache
        PRAGMA secure_delete = ON;
        """
    )
    return db


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _migrate(db: Connection, path: Path) -> None:
    """Each of the two steps is atomic, and the format changes with the last."""
    base.check_format(found := _format(db), str(path))
    if found < base.FORMAT and db.execute("PRAGMA page_size").fetchone()[0] != PAGE_BYTES:
        db.executescript(
            f"""
            PRAGMA journal_mode = DELETE;  -- only so can the page size change
            PRAGMA page_size = {PAGE_BYTES};
            PRAGMA auto_vacuum = INCREMENTAL;  -- so that deleting gives space back
            VACUUM;
            """
        )
    db.executescript("PRAGMA journal_mode = WAL")
    if found == base.FORMAT:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        for step in range(_format(db) + 1, base.FORMAT + 1):
            for statement in _statements((SCHEMA / f"{step}.sql").read_text()):
                db.execute(statement)
            db.execute(f"PRAGMA user_version = {step}")


def _format(db: Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and let go of the lock under which the format was read."""
    statement = ""
    for line in script.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""
