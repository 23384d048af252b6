"""The shared store: Redis or Valkey. Each operation is one script, and so atomic."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError

from deixis.models.errors import SetupError
from deixis.service.batcher import Batcher
from deixis.service.logs import log
from deixis.service.store import base
from deixis.service.store.base import Log, Store

# Every script has KEYS: the dialog's log, the expiry of each dialog (a sorted set), the creation key;
# and ARGV: the dialog's id, the time, then its own arguments. Times are in milliseconds.
CREATE = """
local earlier = KEYS[3] and redis.call('GET', KEYS[3])
if earlier and tonumber(redis.call('ZSCORE', KEYS[2], earlier) or 0) > tonumber(ARGV[2]) then
    return earlier
end
if redis.call('ZCOUNT', KEYS[2], '(' .. ARGV[2], '+inf') >= tonumber(ARGV[5]) then return false end
redis.call('RPUSH', KEYS[1], ARGV[4])
redis.call('PEXPIREAT', KEYS[1], ARGV[3])
redis.call('ZADD', KEYS[2], ARGV[3], ARGV[1])
if KEYS[3] then redis.call('SET', KEYS[3], ARGV[1], 'PXAT', ARGV[3]) end
return ARGV[1]
"""
APPEND = """
if redis.call('LLEN', KEYS[1]) ~= tonumber(ARGV[4]) then return 0 end
redis.call('ZADD', KEYS[2], ARGV[3], ARGV[1])
if ARGV[5] then redis.call('RPUSH', KEYS[1], unpack(ARGV, 5)) end
redis.call('PEXPIREAT', KEYS[1], ARGV[3])
return 1
"""
READ = """
local live = redis.call('EXISTS', KEYS[1])
return {live, redis.call('ZSCORE', KEYS[2], ARGV[1]) or 0, redis.call('LRANGE', KEYS[1], ARGV[3], -1)}
"""
DELETE = "redis.call('DEL', KEYS[1]) redis.call('ZREM', KEYS[2], ARGV[1])"

FORMAT_KEY = "deixis:format"
EXPIRY_KEY = "deixis:expiry"

Command = tuple[str | bytes | int, ...]


class RedisStore(Store):
    """Commands that wait together share one round trip."""

    def __init__(self, url: str, max_dialogs: int) -> None:
        super().__init__(max_dialogs)
        try:
            self._redis = Redis.from_url(
                url,
                socket_timeout=base.PATIENCE_SECONDS,
                socket_connect_timeout=base.PATIENCE_SECONDS,
                # An append whose reply was lost would, sent again, look like another worker's turn.
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise SetupError("--store is not a valid URL; write redis://:PASSWORD@HOST:PORT/DB") from None
        self._checked = False
        self._commands: Batcher[Command, Any] = Batcher("store", self._send, base.MAX_BATCH)

    async def open(self) -> None:
        """A Redis that is down may come up, so the service starts without it and is not ready."""
        try:
            await self._check()
        except AuthenticationError:
            raise SetupError("Redis refused the user name or password in --store") from None
        except RedisError as error:
            base.unavailable(error)

    async def close(self) -> None:
        await self._redis.aclose()

    async def create(self, id: str, entry: bytes, expires_at: float, key: str | None = None) -> str:
        created: bytes | None = await self._script(
            CREATE, id, _milliseconds(expires_at), entry, self.max_dialogs, key=key
        )
        if created is None:
            raise self._full()
        return created.decode()

    async def append(self, id: str, revision: int, entries: Sequence[bytes], expires_at: float) -> bool:
        return bool(await self._script(APPEND, id, _milliseconds(expires_at), revision, *entries))

    async def read(self, id: str, since: int = 0) -> Log:
        live, score, entries = await self._script(READ, id, since)
        expires_at = float(score) / 1000
        if not live:
            raise base.missing(expired=expires_at > time.time() - base.REMEMBER_EXPIRED_SECONDS)
        return Log(entries, expires_at)

    async def delete(self, id: str) -> None:
        await self._script(DELETE, id)

    async def ping(self) -> None:
        await self._call("SET", "deixis:ping", 1)

    async def tidy(self) -> None:
        forgotten = _milliseconds(time.time() - base.REMEMBER_EXPIRED_SECONDS)
        await self._call("ZREMRANGEBYSCORE", EXPIRY_KEY, "-inf", forgotten)

    async def _script(self, script: str, id: str, *arguments: bytes | int, key: str | None = None) -> Any:
        keys = [f"deixis:log:{id}", EXPIRY_KEY, *([f"deixis:created:{key}"] if key else [])]
        return await self._call("EVAL", script, len(keys), *keys, id, _milliseconds(time.time()), *arguments)

    async def _call(self, *command: str | bytes | int) -> Any:
        reply = await self._commands.submit(command)
        if isinstance(reply, RedisError):
            raise base.unavailable(reply)
        return reply

    async def _send(self, commands: list[Command]) -> list[Any]:
        try:
            if not self._checked:
                await self._check()
            pipeline = self._redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            return await pipeline.execute(raise_on_error=False)
        except (RedisError, SetupError) as error:
            raise base.unavailable(error) from None

    async def _check(self) -> None:
        if (found := await self._redis.get(FORMAT_KEY)) is None:
            await self._redis.set(FORMAT_KEY, base.FORMAT, nx=True)
        else:
            base.check_format(int(found), "Redis")
        self._checked = True
        with suppress(RedisError):  # some hosts forbid INFO
            info = await self._redis.info()
            if not info.get("aof_enabled") or info.get("maxmemory_policy") != "noeviction":
                advice = "Redis can lose dialogs unless it has appendonly yes and maxmemory-policy noeviction"
                log("store_at_risk", "warning", message=advice)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
