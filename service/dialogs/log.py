"""Reading a stored dialog a page at a time, so that a long one takes little memory and holds nobody up."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

from deixis.service.dialogs.migration import migrate
from deixis.service.errors import Refusal
from deixis.service.store.base import Page, Store, Version

BEGINNING = Version()


class DivergedError(Refusal):
    """The log does not go on from what was read before, as when the store is restored from a backup."""

    def __init__(self) -> None:
        super().__init__("store_unavailable", "this dialog's log does not match its digest; try again")


@dataclass(frozen=True)
class Log:
    """The entries after `start`, up to the moment of the `first` page. They can be read more than once."""

    store: Store
    id: str
    start: Version
    first: Page

    async def __aiter__(self) -> AsyncIterator[tuple[int, bytes]]:
        version, entries, end = self.start, self.first.entries, self.first.version
        while True:
            since, version = version.revision, version.after(entries)
            is_last = version.revision >= end.revision or not entries
            if is_last and version.log != end.log:
                raise DivergedError
            for positioned in enumerate(entries, since):
                yield positioned
            if is_last:
                return
            await asyncio.sleep(0)
            page = await self.store.read(self.id, version.revision)
            entries = page.entries[: end.revision - version.revision]


async def open_log(store: Store, id: str, start: Version = BEGINNING) -> Log:
    page = await store.read(id, start.revision)
    if not page.version.log:
        await migrate(store, id)
        page = await store.read(id, start.revision)
    return Log(store, id, start, page)
