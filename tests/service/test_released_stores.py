"""Stores as Deixis 0.1 left them, in format 1, open whole and go on."""

import asyncio
import hashlib
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import orjson
import pytest
from redis import Redis

from deixis.models.domain import Domain
from deixis.service.dialogs.log import open_log
from deixis.service.store import sqlite, sqlite_file
from deixis.service.store.sqlite import SqliteStore
from deixis.training.open_en.train import write_vocabulary
from tests.service.processes import wait_until
from tests.service.talk import ANSWERS, QUESTIONS, ask, camera_frame, refusal, thing

ID, EXPIRED_ID, FRAMES = "1" * 32, "2" * 32, 1000
REPAINTED = {"objects": [thing("a", 0.2, 0.7, "large yellow metal cube"), *camera_frame(0)["objects"][1:]]}


def turn(number, question, answer, object, key=None):
    reply = {
        "turn": number,
        "answer": answer,
        "confidence": 0.9876,
        "alternatives": [],
        "objects": [object],
        "history_attention": [0.0] * number,
        "unknown_words": [],
        "declined": None,
    }
    return {"kind": "turn", "question": question, "key": key, "reply": reply}


def scenes():
    return [{"kind": "scene", "scene": camera_frame(number)} for number in range(1, FRAMES)]


STANDING = [turn(1, QUESTIONS[2], "blue", "b", key="kept"), turn(2, "What size is the cube?", "large", "a")]
UNDONE = turn(2, QUESTIONS[2], "blue", "b", key="undone")
LOG = [
    orjson.dumps(entry)
    for entry in (
        {
            "kind": "opening",
            "model": "clevr",
            "caption": "There is a cube.",
            "scene": camera_frame(0),
            "request": "0",
        },
        STANDING[0],
        *scenes(),
        UNDONE,
        *scenes(),
        {"kind": "undo"},
        STANDING[1],
        *scenes(),
        {"kind": "scene", "scene": REPAINTED},
    )
]
KEY = hashlib.sha256(b"created").hexdigest()


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as db, db:
        schema = (sqlite_file.SCHEMA / "1.sql").read_text()
        db.executescript(f"PRAGMA journal_mode = WAL; {schema} PRAGMA user_version = 1")
        db.execute("INSERT INTO dialogs VALUES (1, ?, ?, ?, ?)", (ID, KEY, len(LOG), time.time() + 3600))
        db.executemany("INSERT INTO entries VALUES (1, ?, ?)", enumerate(LOG))
        db.execute("INSERT INTO expired VALUES (?, ?)", (EXPIRED_ID, time.time()))


def write_redis(url):
    now = round(time.time() * 1000)
    with Redis.from_url(url) as redis:
        redis.set("deixis:format", 1)
        redis.rpush(f"deixis:log:{ID}", *LOG)
        redis.pexpireat(f"deixis:log:{ID}", now + 3_600_000)
        redis.zadd("deixis:expiry", {ID: now + 3_600_000, EXPIRED_ID: now})
        redis.set(f"deixis:created:{KEY}", ID, px=3_600_000)


def test_the_schema_of_format_1_is_the_released_one():
    schema = (sqlite_file.SCHEMA / "1.sql").read_text()
    assert hashlib.sha256(schema.encode()).hexdigest().startswith("8384f2eea9f25241")


@pytest.mark.parametrize("kind", ["sqlite", "redis", "sqlite, with open-en as clevr"])
def test_a_released_dialog_opens_whole_and_goes_on(request, start_server, tmp_path, kind):
    bundles = []
    if "open-en" in kind:
        bundles = ["--bundle", write_vocabulary(Domain.load("clevr"), "clevr", tmp_path / "clevr").folder]
    if kind == "redis":
        write_redis(url := request.getfixturevalue("redis").url)
    else:
        write_sqlite(tmp_path / "store")
        url = f"sqlite:///{tmp_path / 'store'}"
    http, dialog = start_server("--store", url, *bundles).http, f"v1/dialogs/{ID}"
    record = http.get(dialog).json()
    assert (record["caption"], record["objects"]) == ("There is a cube.", REPAINTED["objects"])
    assert record["turns"] == [{"question": entry["question"], **entry["reply"]} for entry in STANDING]
    assert http.get(dialog).json() == record
    for entry in (STANDING[0], UNDONE):
        assert ask(http, dialog, entry["question"], entry["key"]) == entry["reply"]
    reply = ask(http, dialog, "What is its color?")
    assert (reply["turn"], reply["answer"]) == (3, "yellow")
    assert [http.delete(f"{dialog}/turns/{number}").status_code for number in (3, 2)] == [204, 204]
    assert ask(http, dialog, QUESTIONS[3])["answer"] == ANSWERS[3]
    assert refusal(http.get(f"v1/dialogs/{EXPIRED_ID}")) == (410, "dialog_expired")
    same_key = http.post("v1/dialogs", json={"scene": REPAINTED}, headers={"Idempotency-Key": "created"})
    assert refusal(same_key) == (422, "idempotency_key_reused")


def test_a_migration_that_is_cut_off_loses_nothing(tmp_path, monkeypatch):
    """SQLite treats a transaction that a crash left open as it does one that is rolled back."""
    write_sqlite(path := tmp_path / "store")

    async def migrated():
        store = SqliteStore(path, 10)
        await store.open()
        try:
            return (await open_log(store, ID)).first
        finally:
            await store.close()

    def crashing(*arguments):
        raise SystemError

    def all_but_the_commit(script, statements=sqlite_file._statements):
        yield from statements(script)
        crashing()

    for module, name, fault in (
        (sqlite_file, "_statements", all_but_the_commit),
        (sqlite, "_save", crashing),
    ):
        with monkeypatch.context() as patch, pytest.raises(SystemError):
            patch.setattr(module, name, fault)
            asyncio.run(migrated())
        with closing(sqlite3.connect(path)) as db:
            assert [entry for (entry,) in db.execute("SELECT entry FROM entries ORDER BY position")] == LOG
    page = asyncio.run(migrated())
    assert [orjson.loads(entry)["kind"] for entry in page.entries] == [
        "opening",
        "receipt",
        "turn",
        "scene",
        "turn",
    ]
    assert page.scene == LOG[-1]
    wait_until(
        lambda: asyncio.run(migrated()) and path.stat().st_size < sum(map(len, LOG)) * 0.7, "a smaller file"
    )


@pytest.mark.parametrize("released", [False, True])
def test_workers_that_start_together_migrate_once(tmp_path, released):
    path = tmp_path / "store"
    if released:
        write_sqlite(path)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sqlite_file.prepare, [path] * 4))
    with closing(sqlite3.connect(path)) as db:
        settings = [
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("journal_mode", "page_size", "auto_vacuum")
        ]
        assert settings == ["wal", sqlite_file.PAGE_BYTES, 2]
        assert db.execute("SELECT count(*) FROM entries").fetchone()[0] == len(LOG) * released
