"""One contract, on both stores."""

import asyncio
import os
import random
import re
import sqlite3
import time
from contextlib import closing

import pytest
from redis import Redis

from deixis.models.errors import SetupError
from deixis.service.dialogs.log import open_log
from deixis.service.errors import Refusal
from deixis.service.store.base import FULL_PAGE_BYTES, REMEMBER_EXPIRED_SECONDS, Version
from deixis.service.store.redis import RedisStore
from deixis.service.store.sqlite import SqliteStore
from deixis.service.store.sqlite_file import connect

pytestmark = pytest.mark.anyio

LATER = time.time() + 86_400
OPENED = Version().after([b"0"])


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["sqlite", "sqlite-fsync", "redis"])
async def stores(request, tmp_path):
    """Two workers' connections to one store, which holds three dialogs."""
    if request.param == "redis":
        url = request.getfixturevalue("redis").url
        pair = [RedisStore(url, 3) for _ in range(2)]
    else:
        pair = [SqliteStore(tmp_path / "store", 3, fsync="fsync" in request.param) for _ in range(2)]
    for store in pair:
        await store.open()
    yield pair
    for store in pair:
        await store.close()


async def refused(call):
    with pytest.raises(Refusal) as error:
        await call
    return error.value.code


async def append(store, id, *entries, scene=b"", expires_at=LATER):
    return await store.write(id, (await store.read(id)).version, entries, scene, expires_at)


async def test_a_log_is_read_back_whole_or_in_part(stores):
    one, other = stores
    await one.create("d", b"0", LATER)
    version = await other.write("d", OPENED, [b"1", b"\xff\x00"], b"", LATER + 5)
    assert await one.read("d") == (
        [b"0", b"1", b"\xff\x00"],
        version,
        b"",
        pytest.approx(LATER + 5, abs=0.01),
    )
    assert (await one.read("d", since=2)).entries == [b"\xff\x00"]
    assert (await one.read("d", since=1, count=1)).entries == [b"1"]
    assert (await one.read("d", since=3)).entries == []
    await one.ping()


async def test_a_page_of_large_entries_is_short(stores):
    store, entries = stores[0], [bytes([number]) * (FULL_PAGE_BYTES // 2) for number in range(5)]
    await store.create("a", b"0", LATER)
    await store.write("a", OPENED, entries, b"", LATER)
    log = await open_log(store, "a")
    assert len(log.first.entries) == 3
    assert [entry async for _, entry in log] == [b"0", *entries]


async def test_only_one_write_wins_a_version(stores):
    await stores[0].create("d", b"0", LATER)
    wins = await asyncio.gather(
        *(stores[n % 2].write("d", OPENED, [b"%d" % n], b"", LATER) for n in range(20))
    )
    [(winner, version)] = [(n, version) for n, version in enumerate(wins) if version]
    assert (await stores[0].read("d")).entries == [b"0", b"%d" % winner]
    assert not await stores[0].write("d", OPENED, [], b"", LATER)
    assert not await stores[0].write("d", OPENED.after([b"as long, but another"]), [], b"", LATER)
    assert await stores[0].write("d", version, [], b"", LATER) == version


async def test_a_scene_replaces_the_last_and_stops_only_a_write_that_minds(stores):
    one, other = stores
    await one.create("d", b"0", LATER)
    stale = await append(one, "d", scene=b"first")
    current = await append(other, "d", scene=b"second")
    assert not await one.write("d", stale, [b"1"], b"", LATER)
    assert await one.write("d", stale, [b"1"], b"", LATER, any_scene=True)
    assert (await other.read("d"))[:3] == ([b"0", b"1"], current.after([b"1"]), b"second")


async def test_a_creation_key_stands_for_its_dialog_while_that_lives(stores):
    one, other = stores
    created = await asyncio.gather(one.create("d", b"0", LATER, "key"), other.create("e", b"0", LATER, "key"))
    assert created[0] == created[1]
    await one.delete(created[0])
    assert await other.create("f", b"0", time.time() - 1, "key") == "f"
    assert await other.create("g", b"0", LATER, "key") == "g"


async def test_a_deleted_dialog_is_unknown_and_leaves_nothing_behind(stores):
    one, other = stores
    await one.create("d", b"0", LATER)
    version = await append(one, "d", b"secret", scene=b"secret")
    await other.delete("d")
    assert await refused(one.read("d")) == "unknown_dialog"
    assert not await one.write("d", version, [b"2"], b"", LATER)
    await one.create("e", b"new", LATER)
    assert (await one.read("e"))[:3] == ([b"new"], Version().after([b"new"]), b"")


async def test_an_expired_dialog_is_remembered_for_a_week(stores):
    store = stores[0]
    await store.create("recent", b"0", time.time() - REMEMBER_EXPIRED_SECONDS + 600)
    await store.create("old", b"0", time.time() - REMEMBER_EXPIRED_SECONDS - 600)
    for _ in ("before it is tidied away", "and after"):
        assert await refused(store.read("recent")) == "dialog_expired"
        assert await refused(store.read("old")) == "unknown_dialog"
        assert not await store.write("recent", OPENED, [b"1"], b"", LATER)
        await store.tidy()


async def test_a_full_store_drops_no_live_dialog(stores):
    one, other = stores
    for id in "def":
        await one.create(id, b"0", LATER)
    assert await refused(other.create("g", b"0", LATER)) == "too_many_dialogs"
    assert all([await append(one, id, b"1") for id in "def"])
    await append(one, "d", expires_at=time.time() - 1)
    assert await other.create("g", b"0", LATER) == "g"


async def test_sqlite_refuses_a_newer_format(tmp_path):
    sqlite3.connect(tmp_path / "store").execute("PRAGMA user_version = 3").connection.close()
    with pytest.raises(SetupError, match="store format 3"):
        await SqliteStore(tmp_path / "store", 3).open()


async def test_redis_refuses_a_newer_format(redis):
    Redis.from_url(redis.url).set("deixis:format", 3)
    store = RedisStore(redis.url, 3)
    with pytest.raises(SetupError, match="store format 3"):
        await store.open()
    await store.close()


async def test_a_redis_that_cannot_work_is_refused(redis, monkeypatch):
    async def refusal():
        store = RedisStore(redis.url, 3)
        with pytest.raises(SetupError, match="needs one primary of Redis") as error:
            await store.open()
        await store.close()
        return str(error.value)

    with monkeypatch.context() as patch:
        patch.setattr("deixis.service.store.redis.OLDEST_MAJOR_VERSION", 99)
        assert "this is version" in await refusal()
    Redis.from_url(redis.url).execute_command("ACL", "SETUSER", "default", "-eval")
    assert "eval" in await refusal()


async def test_a_full_redis_still_deletes(redis):
    store = RedisStore(redis.url, 3)
    await store.create("d", b"0", LATER)
    Redis.from_url(redis.url).config_set("maxmemory", 1)
    assert await refused(append(store, "d", b"1", scene=b"new")) == "store_unavailable"
    assert (await store.read("d"))[:3] == ([b"0"], OPENED, b"")
    await store.delete("d")
    assert await refused(store.read("d")) == "unknown_dialog"
    await store.close()


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
async def test_what_is_deleted_or_expires_leaves_the_files(tmp_path, seed):
    """Dialogs share pages, and SQLite moves their rows about as their neighbours go."""
    chance, store = random.Random(seed), SqliteStore(tmp_path / "store", 100)
    await store.open()

    def text(id):
        return f"<{id}>".encode() * chance.choice([3, 20, 40, 60, 150, 600])

    def still_there():
        files = b"".join(file.read_bytes() for file in tmp_path.glob("store*") if "reserve" not in file.name)
        return {id.decode() for id in re.findall(rb"<(secret\d+)>", files)}

    ids = [f"secret{number}" for number in range(30)]
    for id in ids:
        await store.create(id, text(id), LATER)
    for id in chance.choices(ids, k=600):
        await append(store, id, text(id), scene=text(id))
    chance.shuffle(ids)
    while ids:
        id = ids.pop()
        await (store.delete(id) if len(ids) % 2 else append(store, id, expires_at=time.time() - 1))
        await store.tidy()
        assert still_there() == set(ids)
    assert (tmp_path / "store").stat().st_size < 100_000
    await store.close()


@pytest.mark.parametrize("fsync", [False, True])
async def test_fsync_reaches_past_a_macs_drive_cache(tmp_path, fsync):
    with closing(connect(tmp_path / "store", fsync)) as db:
        assert db.execute("PRAGMA fullfsync").fetchone() == (fsync,)
