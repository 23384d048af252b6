"""The parts of one worker, which routes and streams share."""

from deixis.service.camera import frame_queue
from deixis.service.catalog import load_catalog
from deixis.service.dialogs.keeper import Keeper
from deixis.service.images import Images
from deixis.service.settings import Settings
from deixis.service.slots import SharedSlots
from deixis.service.store.choice import choose_store


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = choose_store(settings)
        self.catalog = load_catalog(settings.bundle or (), settings.device, settings.cores_each)
        self.dialogs = Keeper(self.catalog, self.store, settings)
        self.images = Images(settings, lambda name: self.catalog.dialog(name).model, self.catalog.device)
        self.large_uploads = SharedSlots(settings.max_large_uploads, "large uploads")
        self.draining = False
        self.frames = frame_queue()
