"""The shared store: Redis or Valkey. Each operation is one script, and so atomic."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from deixis.models.errors import SetupError
from deixis.service.batcher import Batcher
from deixis.service.logs import log
from deixis.service.store import base
from deixis.service.store.base import Page, Store, Version

# Every script has KEYS: the dialog, the expiry of each dialog (a sorted set), the list that format 1 has
# in the dialog's place, the creation key; and ARGV: the dialog's id, the time, then its own arguments.
# A dialog is a hash of its version, its live scene, and each entry under its position.
# Times are in milliseconds.
SAVE = """
local function save(expires_at, revision, log, scene_digest, scene, first_entry)
    redis.call('ZADD', KEYS[2], expires_at, ARGV[1])
    redis.call('HSET', KEYS[1], 'revision', revision, 'log', log)
    if scene ~= '' then redis.call('HSET', KEYS[1], 'scene_digest', scene_digest, 'scene', scene) end
    for at = first_entry, #ARGV do redis.call('HSET', KEYS[1], revision - 1 - #ARGV + at, ARGV[at]) end
    redis.call('PEXPIREAT', KEYS[1], expires_at)
end
"""
CREATE = f"""{SAVE}
local expires_at, max_dialogs, log = unpack(ARGV, 3, 5)
local earlier = KEYS[4] and redis.call('GET', KEYS[4])
if earlier and tonumber(redis.call('ZSCORE', KEYS[2], earlier) or 0) > tonumber(ARGV[2]) then
    return earlier
end
if redis.call('ZCOUNT', KEYS[2], '(' .. ARGV[2], '+inf') >= tonumber(max_dialogs) then return false end
save(expires_at, 1, log, '', '', 6)
if KEYS[4] then
    redis.call('SET', KEYS[4], ARGV[1])
    redis.call('PEXPIREAT', KEYS[4], expires_at)
end
return ARGV[1]
"""
WRITE = f"""{SAVE}
local log, scene_digest = unpack(redis.call('HMGET', KEYS[1], 'log', 'scene_digest'))
if log ~= ARGV[3] or (ARGV[4] ~= 'any' and (scene_digest or '') ~= ARGV[4]) then return 0 end
save(ARGV[5], ARGV[6], ARGV[7], ARGV[8], ARGV[9], 10)
return 1
"""
UPGRADE = f"""{SAVE}
if redis.call('LLEN', KEYS[3]) ~= tonumber(ARGV[3]) then return end
local expires_at = redis.call('ZSCORE', KEYS[2], ARGV[1])
redis.call('UNLINK', KEYS[3])
save(expires_at, ARGV[4], ARGV[5], ARGV[6], ARGV[7], 8)
"""
READ = """
local first, last, room = tonumber(ARGV[3]), ARGV[3] + ARGV[4] - 1, tonumber(ARGV[5])
local expires_at = redis.call('ZSCORE', KEYS[2], ARGV[1]) or 0
local head, entries = redis.call('HMGET', KEYS[1], 'revision', 'log', 'scene_digest', 'scene'), {}
if not head[1] then
    return {expires_at, redis.call('LRANGE', KEYS[3], first, last), redis.call('LLEN', KEYS[3]), '', '', ''}
end
for at = first, math.min(last, head[1] - 1) do
    if room <= 0 then break end
    entries[#entries + 1] = redis.call('HGET', KEYS[1], at)
    room = room - #entries[#entries]
end
return {expires_at, entries, head[1], head[2], head[3] or '', head[4] or ''}
"""
DELETE = "redis.call('UNLINK', KEYS[1], KEYS[3]) redis.call('ZREM', KEYS[2], ARGV[1])"

FORMAT_KEY = "deixis:format"
EXPIRY_KEY = "deixis:expiry"
OLDEST_MAJOR_VERSION = 6
NEEDS = f"Deixis needs one primary of Redis {OLDEST_MAJOR_VERSION} or later, or of Valkey, that runs scripts"

Argument = str | bytes | int
Queued = tuple[tuple[Argument, ...], float]
"""A command, and since when it has waited."""


class RedisStore(Store):
    """Commands that wait together share one round trip."""

    def __init__(self, url: str, max_dialogs: int) -> None:
        super().__init__(max_dialogs)
        try:
            self._redis = Redis.from_url(
                url,
                socket_timeout=base.PATIENCE_SECONDS,
                socket_connect_timeout=base.PATIENCE_SECONDS,
                # A write whose reply was lost would, sent again, look like another worker's turn.
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise SetupError("--store is not a valid URL; write redis://:PASSWORD@HOST:PORT/DB") from None
        self._checked = False
        self._commands: Batcher[Queued, Any] = Batcher("store", self._send, base.MAX_BATCH)

    async def open(self) -> None:
        """A Redis that is down may come up, so the service starts without it and is not ready."""
        try:
            await self._check()
        except exceptions.AuthenticationError:
            raise SetupError("Redis refused the user name or password in --store") from None
        except RedisError as error:
            if isinstance(error, exceptions.NoPermissionError) or "unknown command" in str(error):
                # The rest of the message may repeat the command's arguments, and so a password.
                raise SetupError(f"{NEEDS}; this one says: {str(error).partition(',')[0]}") from None
            base.unavailable(error)

    async def close(self) -> None:
        await self._redis.aclose()

    async def create(self, id: str, entry: bytes, expires_at: float, key: str | None = None) -> str:
        digest = Version().after([entry]).log
        created: bytes | None = await self._script(
            CREATE, id, _milliseconds(expires_at), self.max_dialogs, digest, entry, key=key
        )
        if created is None:
            raise self._full()
        return created.decode()

    async def write(
        self,
        id: str,
        version: Version,
        entries: Sequence[bytes],
        scene: bytes,
        expires_at: float,
        any_scene: bool = False,
    ) -> Version | None:
        expected, after = (version.log, "any" if any_scene else version.scene), version.after(entries, scene)
        written = await self._script(WRITE, id, *expected, _milliseconds(expires_at), *after, scene, *entries)
        return after if written else None

    async def upgrade(self, id: str, revision: int, entries: Sequence[bytes], scene: bytes) -> None:
        await self._script(UPGRADE, id, revision, *Version().after(entries, scene), scene, *entries)

    async def read(self, id: str, since: int = 0, count: int = base.PAGE) -> Page:
        found = await self._script(READ, id, since, count, base.FULL_PAGE_BYTES)
        score, entries, revision, log_digest, scene_digest, scene = found
        expires_at = float(score) / 1000
        if not revision:
            raise base.missing(expires_at)
        return Page(
            entries, Version(int(revision), log_digest.decode(), scene_digest.decode()), scene, expires_at
        )

    async def delete(self, id: str) -> None:
        await self._script(DELETE, id)

    async def ping(self) -> None:
        await self._call("SET", "deixis:ping", 1)

    async def tidy(self) -> None:
        forgotten = _milliseconds(time.time() - base.REMEMBER_EXPIRED_SECONDS)
        await self._call("ZREMRANGEBYSCORE", EXPIRY_KEY, "-inf", forgotten)

    async def _script(self, script: str, id: str, *arguments: Argument, key: str | None = None) -> Any:
        keys = [
            f"deixis:dialog:{id}",
            EXPIRY_KEY,
            f"deixis:log:{id}",
            *([f"deixis:created:{key}"] if key else []),
        ]
        return await self._call("EVAL", script, len(keys), *keys, id, _milliseconds(time.time()), *arguments)

    async def _call(self, *command: Argument) -> Any:
        reply = await self._commands.submit((command, time.monotonic()))
        if isinstance(reply, RedisError):
            raise base.unavailable(reply)
        return reply

    async def _send(self, commands: list[Queued]) -> list[Any]:
        self.refuse_if_stalled(since=commands[0][1])
        try:
            if not self._checked:
                await self._check()
            pipeline = self._redis.pipeline(transaction=False)
            for command, _ in commands:
                pipeline.execute_command(*command)
            replies = await pipeline.execute(raise_on_error=False)
        except (RedisError, SetupError) as error:
            await self._start_afresh()
            timed_out = isinstance(error, exceptions.TimeoutError)
            raise self._stalled(error) if timed_out else base.unavailable(error) from None
        if any(isinstance(reply, RedisError) for reply in replies):
            await self._start_afresh()
        return replies

    async def _start_afresh(self) -> None:
        """After a failover the old primary refuses writes, and only a new connection finds the new one."""
        self._checked = False
        with suppress(RedisError):
            await self._redis.connection_pool.disconnect()

    async def _check(self) -> None:
        with suppress(exceptions.ResponseError):  # some hosts forbid INFO
            _check_server(await self._redis.info())
        await self._redis.eval("return 1", 0)
        found = int(await self._redis.get(FORMAT_KEY) or 0)
        base.check_format(found, "Redis")
        if found < base.FORMAT:
            with suppress(exceptions.OutOfMemoryError):  # deleting must work; a later check sets it
                await self._redis.set(FORMAT_KEY, base.FORMAT)
        self._checked = True


def _check_server(info: dict[str, Any]) -> None:
    version = str(info["redis_version"])
    mode = info.get("redis_mode") or info.get("server_mode") or "standalone"
    if int(version.partition(".")[0]) < OLDEST_MAJOR_VERSION or mode != "standalone":
        raise SetupError(f"{NEEDS}; this is version {version}, in {mode} mode")
    if not info.get("aof_enabled") or info.get("maxmemory_policy") != "noeviction":
        advice = "Redis can lose dialogs unless it has appendonly yes and maxmemory-policy noeviction"
        log("store_at_risk", "warning", message=advice)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
