"""The store that the settings name."""

from pathlib import Path

from deixis.models.errors import SetupError
from deixis.service.settings import Settings
from deixis.service.store.base import Store
from deixis.service.store.sqlite import SqliteStore

SQLITE_URL = "sqlite:///"


def choose_store(settings: Settings) -> Store:
    if settings.uses_redis:
        try:
            from deixis.service.store.redis import RedisStore
        except ImportError:
            raise SetupError("a Redis store needs the redis extra: pip install '.[redis]'") from None
        return RedisStore(settings.store, settings.max_dialogs)
    if settings.store and not settings.store.startswith(SQLITE_URL):
        raise SetupError(f"--store must start with redis://, rediss://, unix:// or {SQLITE_URL}")
    path = Path(settings.store.removeprefix(SQLITE_URL) or settings.data_dir / "dialogs.sqlite3")
    return SqliteStore(path.expanduser(), settings.max_dialogs, settings.fsync)
