"""Finding the objects in images, in an order that is fair to their senders."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

from deixis.models.dialog.model import AnyScene, DialogModel
from deixis.models.errors import InputError
from deixis.service.settings import Settings
from deixis.service.slots import SharedSlots

SMALL = 1 << 21
"""In pixels and in bytes. A frame of 1920 by 1080 is small."""


class Images:
    """Small images have a thread of their own, since a large one takes long to decode."""

    def __init__(self, settings: Settings) -> None:
        self._small = _Lane(min(SMALL, settings.max_image_pixels), settings.max_queued_images)
        self._large = _Lane(settings.max_image_pixels, settings.max_queued_images)

    async def perceive(self, model: DialogModel, image: bytes, client: str) -> AnyScene:
        if len(image) <= SMALL:
            try:
                return await self._small.perceive(model, image, client)
            except InputError as error:  # only its header has been read
                if error.code != "image_too_large" or self._small.max_pixels == self._large.max_pixels:
                    raise
        return await self._large.perceive(model, image, client)


class _Lane:
    """One image at a time, which bounds the memory for pixels. Its senders take turns."""

    def __init__(self, max_pixels: int, max_queued: int) -> None:
        self.max_pixels = max_pixels
        self._queue = SharedSlots(max_queued, "images")
        self._thread = ThreadPoolExecutor(1, "images")
        self._turns: WeakValueDictionary[tuple[str, int], asyncio.Lock] = WeakValueDictionary()

    async def perceive(self, model: DialogModel, image: bytes, client: str) -> AnyScene:
        sender = client, len(image).bit_length()  # the sizes of files tell apart cameras behind one address
        with self._queue.take(client):
            async with self._turns.setdefault(sender, asyncio.Lock()):
                return await asyncio.get_running_loop().run_in_executor(
                    self._thread, model.perception.perceive, image, self.max_pixels
                )
