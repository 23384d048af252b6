"""The parts of one worker, which routes and streams share."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from deixis.models.dialog.runner import DialogModel
from deixis.models.scene import Scene
from deixis.service.catalog import load_catalog
from deixis.service.dialogs.keeper import Keeper
from deixis.service.settings import Settings
from deixis.service.slots import Slots
from deixis.service.store.choice import choose_store


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = choose_store(settings)
        self.catalog = load_catalog(settings.bundle or (), settings.device)
        self.dialogs = Keeper(self.catalog, self.store, settings)
        self.large_uploads = Slots(settings.max_large_uploads, "large uploads")
        self.draining = False
        self._queued_images = Slots(settings.max_queued_images, "images")
        # One at a time: that bounds the memory for pixels, and leaves the event loop a core.
        self._image_thread = ThreadPoolExecutor(1, "images")

    async def perceive(self, model: DialogModel, image: bytes) -> Scene:
        with self._queued_images:
            return await asyncio.get_running_loop().run_in_executor(
                self._image_thread, model.perception.perceive, image, self.settings.max_image_pixels
            )
