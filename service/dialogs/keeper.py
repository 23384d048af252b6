"""Keeping cached dialogs and their stored logs in step, whichever worker a request reaches."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from operator import attrgetter
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache

from deixis.models.dialog.model import AnyScene
from deixis.models.errors import InputError
from deixis.service import metrics
from deixis.service.catalog import Catalog
from deixis.service.dialogs import entries
from deixis.service.dialogs.dialog import Dialog
from deixis.service.dialogs.entries import Opening
from deixis.service.dialogs.log import DivergedError, Log, open_log
from deixis.service.dialogs.record import Record, read_record
from deixis.service.dialogs.replay import open_dialog, replay
from deixis.service.engines import DialogEngine
from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.slots import Slots
from deixis.service.store.base import Store

Result = TypeVar("Result")
Proposal = Callable[[Dialog], Awaitable[tuple[Dialog, Result]]]

MAX_ATTEMPTS = 100  # each one that fails has lost to another worker's change
STORE_CODES = ("store_unavailable", "unknown_dialog", "dialog_expired")


class Keeper:
    def __init__(self, catalog: Catalog, store: Store, settings: Settings) -> None:
        self._catalog, self._store, self._settings = catalog, store, settings
        self._cache: LRUCache[str, Dialog] = LRUCache(settings.cache_bytes, attrgetter("nbytes"))
        self._queue = Slots(settings.max_queue, "requests")
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def next_expiry(self) -> float:
        return time.time() + self._settings.dialog_idle_seconds

    async def create(
        self, engine: DialogEngine, scene: AnyScene, caption: str | None, key: str | None, request: str | None
    ) -> Record:
        """With a `key`, `request` is a digest of what was sent, and a retry gets the first one's dialog."""
        name, stored = engine.model.name, engine.model.perception.store(scene)
        opening = Opening(kind="opening", model=name, caption=caption, scene=stored, request=request)
        entry = entries.encode(opening)
        id, expires_at = secrets.token_hex(16), self.next_expiry()
        with self._queue:
            dialog = await open_dialog(engine, self._store, id, entry)
            hashed_key = hashlib.sha256(key.encode()).hexdigest() if key else None
            created = await self._store.create(id, entry, expires_at, hashed_key)
            if created == id:
                self._keep(id, dialog)
            else:
                [entry], _, _, expires_at = await self._store.read(created, count=1)
                opening = entries.decode_opening(entry)
        if opening["request"] != request:
            raise Refusal("idempotency_key_reused", "this idempotency key came with another request")
        return Record(created, opening, opening["scene"], [], expires_at)

    async def look_up(self, id: str) -> Dialog:
        async def leave_as_it_is(dialog: Dialog) -> tuple[Dialog, Dialog]:
            return dialog, dialog

        return await self.change(id, leave_as_it_is)

    async def change(self, id: str, propose: Proposal[Result]) -> Result:
        """Try `propose` on the cached dialog, and store what it adds if the stored one has not moved on.

        If it has, catch up and try again. So a turn takes one trip to the store, and a dialog never forks.
        A proposal that adds nothing makes that trip too: it proves that the result is current.
        A dialog that other workers change catches up first, so as not to be answered twice.
        """
        arrived = time.monotonic()
        with self._queue:
            async with self._locks.setdefault(id, asyncio.Lock()):
                self._store.refuse_if_stalled(since=arrived)
                return await self._change(id, propose)

    async def read(self, id: str) -> Record:
        with self._queue:
            return await read_record(await open_log(self._store, id))

    async def delete(self, id: str) -> None:
        with self._queue:
            await self._store.read(id, count=1)
            await self._store.delete(id)
        self._keep(id, None)

    async def _change(self, id: str, propose: Proposal[Result]) -> Result:
        cached = self._cache.get(id)
        dialog = cached if cached and not cached.is_shared else await self._catch_up(id, cached)
        for _ in range(MAX_ATTEMPTS):
            try:
                changed, result = await propose(dialog)
                self._check_limits(dialog, changed)
            except InputError as error:
                if not cached or dialog is not cached or error.code in STORE_CODES:
                    raise
                dialog = await self._catch_up(id, dialog)
                if dialog.version == cached.version:
                    raise
                continue
            # A scene that was read during this request is recent enough, so a turn never races a camera.
            any_scene = dialog is not cached and not changed.unsaved_scene
            if version := await self._store.write(
                id, dialog.version, changed.unsaved, changed.unsaved_scene, self.next_expiry(), any_scene
            ):
                if dialog is cached:
                    metrics.CACHE_HITS.inc()
                self._keep(id, changed.saved(version))
                return result
            dialog = await self._catch_up(id, dialog)
        raise Refusal("overloaded", "too many requests are changing this dialog at once; try again shortly")

    async def _catch_up(self, id: str, dialog: Dialog | None) -> Dialog:
        """The dialog as it is stored now, by a replay of what `dialog` lacks."""
        try:
            current = None
            if dialog:
                log = await open_log(self._store, id, dialog.version)
                is_behind = log.first.version != dialog.version
                with suppress(DivergedError):
                    current = await self._replay(dialog, log) if is_behind else dialog
                    current = current._replace(is_shared=is_behind)
            current = current or await self._replay(None, await open_log(self._store, id))
        except InputError as error:
            if error.code != "store_unavailable":  # an outage is no reason to replay a day's turns
                self._keep(id, None)
            raise
        self._keep(id, current)
        return current

    async def _replay(self, dialog: Dialog | None, log: Log) -> Dialog:
        if log.first.entries:
            metrics.CACHE_MISSES.inc()
        try:
            if dialog is None:
                engine = self._catalog.dialog(entries.decode_opening(entry := log.first.entries[0])["model"])
                dialog = await open_dialog(engine, self._store, log.id, entry)
            return await replay(dialog, log)
        except InputError as error:
            if error.code in STORE_CODES:
                raise
            message = f"this dialog can be read, but cannot go on with the models served now: {error}"
            raise Refusal("model_unavailable", message) from None

    def _keep(self, id: str, dialog: Dialog | None) -> None:
        """What drops out of the cache comes back by a replay."""
        self._cache.pop(id, None)
        if dialog and dialog.states:
            with suppress(ValueError):  # it is larger than the whole cache
                self._cache[id] = dialog
        metrics.CACHE_BYTES.set(self._cache.currsize)

    def _check_limits(self, before: Dialog, after: Dialog) -> None:
        """A dialog at its limits still takes scenes and undos."""
        max_turns, max_bytes = self._settings.max_turns, self._settings.max_dialog_bytes
        if after.turns > max(before.turns, max_turns):
            raise Refusal("too_many_turns", f"a dialog holds at most {max_turns} turns; start a new one")
        added = sum(map(len, after.unsaved))
        if added and after.turns >= before.turns and before.log_bytes + added > max_bytes:
            raise Refusal("dialog_too_large", f"a dialog holds at most {max_bytes} bytes; start a new one")
