"""Finding the objects in images, in an order that is fair to their senders."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from deixis.models.detector.image import Picture, open_picture
from deixis.models.detector.runner import UnfamiliarError
from deixis.models.dialog.model import AnyScene, DialogModel
from deixis.models.errors import InputError
from deixis.models.open_en.runner import SHIPPED as OPEN_MODEL
from deixis.models.open_en.runner import OpenModel
from deixis.models.runtime import Device
from deixis.service.catalog import DEFAULT_DIALOG_MODEL
from deixis.service.errors import Refusal
from deixis.service.image_queue import ImageQueue
from deixis.service.photographs import Photographs
from deixis.service.settings import Settings

SMALL = 1 << 21
"""In pixels and in bytes. A frame of 1920 by 1080 is small."""


class Images:
    """Small images, large ones and photographs' detectors each have a thread, so none holds up another."""

    def __init__(self, settings: Settings, models: Callable[[str], DialogModel], device: Device) -> None:
        self._models = models
        self._small = _Lane(min(SMALL, settings.max_image_pixels), settings.max_queued_images)
        self._large = _Lane(settings.max_image_pixels, settings.max_queued_images)
        self._photographs = Photographs(settings, device)

    async def see(
        self, name: str | None, image: bytes, labels: Sequence[str] | None, client: str
    ) -> tuple[DialogModel, AnyScene]:
        """The scene that starts a dialog, and its model: by default the one that suits the image."""
        model, scene = await self._see(name, image, labels, client)
        if not scene.objects and not model.perception.is_slow:
            advice = "try other labels" if labels else 'for other things than everyday ones, give "labels"'
            raise Refusal("nothing_recognised", f"found no object in the image; {advice}")
        return model, scene

    async def see_frame(
        self, name: str, image: bytes, labels: Sequence[str] | None, client: str
    ) -> dict[str, Any]:
        """A later scene of a dialog, without ids, so that its objects are tracked."""
        perception = self._models(name).perception
        if perception.is_slow:
            raise Refusal("bad_request", "this model cannot change its scene; start a new dialog")
        stored = perception.store((await self._see(name, image, labels, client))[1])
        objects = [{key: value for key, value in entry.items() if key != "id"} for entry in stored["objects"]]
        return stored | {"objects": objects}

    async def _see(
        self, name: str | None, image: bytes, labels: Sequence[str] | None, client: str
    ) -> tuple[DialogModel, AnyScene]:
        model = self._models(name or OPEN_MODEL)
        if not isinstance(model, OpenModel):
            if labels:
                raise Refusal("no_detector", f"{model.name} has fixed words; labels need {OPEN_MODEL}")
            return model, await self._decode(image, client, model.perception.perceive)
        renderings = model if model.perception.reads_images else self._models(DEFAULT_DIALOG_MODEL)
        seen = await self._decode(image, client, partial(_if_rendered, None if labels else renderings))
        if isinstance(seen, Picture):
            return model, model.perception.read(await self._photographs.read(seen, labels, client))
        return (model, model.perception.read({"objects": seen.objects})) if name else (renderings, seen)

    async def _decode(self, image: bytes, client: str, then: Callable[[Picture], Any]) -> Any:
        if len(image) <= SMALL:
            try:
                return await self._small.decode(image, client, then)
            except InputError as error:  # only its header has been read
                if error.code != "image_too_large" or self._small.max_pixels == self._large.max_pixels:
                    raise
        return await self._large.decode(image, client, then)


def _if_rendered(model: DialogModel | None, picture: Picture) -> AnyScene | Picture:
    """Its scene, if it is the kind of picture that the model's own detector reads."""
    try:
        return model.perception.perceive(picture) if model and model.perception.reads_images else picture
    except UnfamiliarError:
        return picture


class _Lane:
    """One image at a time, which bounds the memory for pixels."""

    def __init__(self, max_pixels: int, max_queued: int) -> None:
        self.max_pixels = max_pixels
        self._queue, self._thread = ImageQueue(max_queued), ThreadPoolExecutor(1, "images")

    async def decode(self, image: bytes, client: str, then: Callable[[Picture], Any]) -> Any:
        async with self._queue.turn(client, len(image)):
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, lambda: then(open_picture(image, self.max_pixels))
            )
