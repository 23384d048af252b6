"""Keeping cached dialogs and their stored logs in step, whichever worker a request reaches."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from deixis.models.errors import InputError
from deixis.models.scene import Scene
from deixis.service import metrics
from deixis.service.catalog import Catalog
from deixis.service.dialogs import entries
from deixis.service.dialogs.cache import Cache
from deixis.service.dialogs.dialog import Dialog, open_dialog
from deixis.service.dialogs.entries import Opening, Undo
from deixis.service.dialogs.record import Record, read_record
from deixis.service.engines import DialogEngine
from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.slots import Slots
from deixis.service.store.base import Store

Result = TypeVar("Result")
Proposal = Callable[[Dialog], Awaitable[tuple[Dialog, Result]]]


class Keeper:
    def __init__(self, catalog: Catalog, store: Store, settings: Settings) -> None:
        self._catalog, self._store, self._settings = catalog, store, settings
        self._cache = Cache(settings.cache_bytes)
        self._queue = Slots(settings.max_queue, "requests")
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def next_expiry(self) -> float:
        return time.time() + self._settings.dialog_idle_seconds

    async def create(
        self, engine: DialogEngine, scene: Scene, caption: str | None, key: str | None, request: str | None
    ) -> Record:
        """With a `key`, `request` is a digest of what was sent, and a retry gets the first one's dialog."""
        name, stored = engine.model.name, engine.model.perception.store(scene)
        opening = Opening(kind="opening", model=name, caption=caption, scene=stored, request=request)
        entry = entries.encode(opening)
        id, expires_at = secrets.token_hex(16), self.next_expiry()
        with self._queue:
            dialog = await open_dialog(engine, opening, entry)
            hashed_key = hashlib.sha256(key.encode()).hexdigest() if key else None
            created = await self._store.create(id, entry, expires_at, hashed_key)
        if created == id:
            self._cache.put(id, dialog)
            return Record(id, opening, scene.objects, [], 1, expires_at)
        earlier = await self.read(created)
        if earlier.opening["request"] != request:
            raise Refusal("idempotency_key_reused", "this idempotency key came with another request")
        return earlier._replace(objects=earlier.opening["scene"]["objects"])

    async def change(self, id: str, propose: Proposal[Result]) -> Result:
        """Try `propose` on the cached dialog, and store what it adds if the log has not moved on meanwhile.

        If it has, catch up and try again. So a turn takes one trip to the store, and a dialog never forks.
        A proposal that adds nothing makes that trip too: it proves that the result is current.
        """
        with self._queue:
            async with self._locks.setdefault(id, asyncio.Lock()):
                cached = self._cache.get(id)
                dialog = cached or await self._catch_up(id, None)
                while True:
                    try:
                        changed, result = await propose(dialog)
                        self._check_limits(dialog, changed)
                    except InputError:
                        if (current := await self._catch_up(id, dialog)) is dialog:
                            raise
                        dialog = current
                        continue
                    if await self._store.append(id, dialog.revision, changed.unsaved, self.next_expiry()):
                        break
                    current = await self._catch_up(id, dialog)
                    # Nothing new, yet no match: the store has lost entries, as after a restore from a backup.
                    dialog = await self._catch_up(id, None) if current is dialog else current
                if dialog is cached:
                    metrics.CACHE_HITS.inc()
                self._cache.put(id, changed.saved())
                return result

    async def read(self, id: str) -> Record:
        with self._queue:
            return read_record(id, await self._store.read(id))

    async def undo(self, id: str, turn: int) -> None:
        while True:
            record = await self.read(id)
            last = len(record.turns)
            if not 1 <= turn <= last:
                raise Refusal("unknown_turn", f"there is no such turn; the dialog has {last}")
            if turn != last:
                raise Refusal("not_last_turn", f"only the last turn can be undone, which is turn {last}")
            undo = entries.encode(Undo(kind="undo"))
            if await self._store.append(id, record.revision, [undo], self.next_expiry()):
                return self._cache.drop(id)

    async def delete(self, id: str) -> None:
        await self.read(id)
        await self._store.delete(id)
        self._cache.drop(id)

    async def _catch_up(self, id: str, dialog: Dialog | None) -> Dialog:
        """The dialog as it is stored now: `dialog` itself if it is current, else replayed from there."""
        self._cache.drop(id)  # it stays out if it has been deleted or has expired
        log = (await self._store.read(id, since=dialog.revision if dialog else 0)).entries
        if dialog is None or log:
            changes = entries.decode_changes(log if dialog else log[1:])
            if dialog and any(change["kind"] == "undo" for change in changes):
                return await self._catch_up(id, None)
            metrics.CACHE_MISSES.inc()
            try:
                if dialog is None:
                    opening = entries.decode_opening(entry := log.pop(0))
                    dialog = await open_dialog(self._catalog.dialog(opening["model"]), opening, entry)
                dialog = await dialog.replay(log, changes)
            except InputError as error:
                message = f"this dialog can be read, but cannot go on with the models served now: {error}"
                raise Refusal("model_unavailable", message) from None
        self._cache.put(id, dialog)
        return dialog

    def _check_limits(self, before: Dialog, after: Dialog) -> None:
        max_turns, max_bytes = self._settings.max_turns, self._settings.max_dialog_bytes
        if after.turns > max(before.turns, max_turns):
            raise Refusal("too_many_turns", f"a dialog holds at most {max_turns} turns; start a new one")
        if after.unsaved and before.log_bytes + sum(map(len, after.unsaved)) > max_bytes:
            raise Refusal("dialog_too_large", f"a dialog holds at most {max_bytes} bytes; start a new one")
