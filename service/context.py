"""The parts of one worker, which routes and streams share."""

from deixis.service.batcher import Batcher
from deixis.service.catalog import load_catalog
from deixis.service.dialogs.keeper import Keeper
from deixis.service.images import Images
from deixis.service.settings import Settings
from deixis.service.slots import SharedSlots
from deixis.service.store.choice import choose_store

FRAMES_AT_ONCE = 6  # fewer would share too little of a commit


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = choose_store(settings)
        self.catalog = load_catalog(settings.bundle or (), settings.device, settings.cores_each)
        self.dialogs = Keeper(self.catalog, self.store, settings)
        self.images = Images(settings, lambda name: self.catalog.dialog(name).model, self.catalog.device)
        self.large_uploads = SharedSlots(settings.max_large_uploads, "large uploads")
        self.draining = False
        self.frames = Batcher("frames", _let_through, FRAMES_AT_ONCE)
        """A scene waits here, so each turn of the event loop stays short, and words overtake a backlog."""


async def _let_through(waiting: list[None]) -> list[None]:
    return waiting
