"""Finding the objects in images, in an order that is fair to their senders."""

import asyncio
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture, open_picture
from deixis.models.detector.runner import UnfamiliarError
from deixis.models.dialog.model import AnyScene, DialogModel
from deixis.models.errors import InputError, SetupError
from deixis.models.open_en.runner import SHIPPED as OPEN_MODEL
from deixis.models.open_en.runner import OpenModel
from deixis.models.photos.pretrained import SHIPPED, Pretrained
from deixis.models.runtime import Device
from deixis.service.batcher import Batcher
from deixis.service.catalog import DEFAULT_DIALOG_MODEL
from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.slots import SharedSlots

SMALL = 1 << 21
"""In pixels and in bytes. A frame of 1920 by 1080 is small."""
GPU_BATCH, MOST_THREADS = 8, 8

Labels = tuple[str, ...]


class Images:
    """Small images, large ones and photographs' detectors each have a thread, so none holds up another."""

    def __init__(self, settings: Settings, models: Callable[[str], DialogModel], device: Device) -> None:
        self._models = models
        self._small = _Lane(min(SMALL, settings.max_image_pixels), settings.max_queued_images)
        self._large = _Lane(settings.max_image_pixels, settings.max_queued_images)
        self._photographs = _Photographs(settings, device)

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

        def read_if_rendered(picture: Picture) -> AnyScene | Picture:
            try:
                return picture if labels or not renderings.perception.reads_images else perceive(picture)
            except UnfamiliarError:
                return picture

        perceive = renderings.perception.perceive
        seen = await self._decode(image, client, read_if_rendered)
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


class _Queue:
    """Its senders take turns, since each has only `at_once` images at the front."""

    def __init__(self, max_queued: int, at_once: int = 1) -> None:
        self._slots, self._at_once = SharedSlots(max_queued, "images"), at_once
        self._turns: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, client: str, size: Hashable) -> AsyncIterator[None]:
        """The sizes of their images tell apart cameras behind one address."""
        with self._slots.take(client):
            async with self._turns.setdefault((client, size), asyncio.Semaphore(self._at_once)):
                yield


class _Lane:
    """One image at a time, which bounds the memory for pixels."""

    def __init__(self, max_pixels: int, max_queued: int) -> None:
        self.max_pixels = max_pixels
        self._queue, self._thread = _Queue(max_queued), ThreadPoolExecutor(1, "images")

    async def decode(self, image: bytes, client: str, then: Callable[[Picture], Any]) -> Any:
        async with self._queue.turn(client, len(image).bit_length()):
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, lambda: then(open_picture(image, self.max_pixels))
            )


class _Photographs:
    """On a CPU a batch is no quicker than its pictures one by one, so only a GPU takes several."""

    def __init__(self, settings: Settings, device: Device) -> None:
        threads = settings.photo_threads or min(max(_cores() // settings.workers, 1), MOST_THREADS)
        self._pretrained = Pretrained(Bundle.open(SHIPPED), device, settings.photo_weights, threads)
        at_once = 1 if device == "cpu" else GPU_BATCH
        self._queue, self._thread = (
            _Queue(settings.max_queued_images, at_once),
            ThreadPoolExecutor(1, SHIPPED),
        )
        self._batches = Batcher(SHIPPED, self._run, at_once)

    async def read(self, picture: Picture, labels: Sequence[str] | None, client: str) -> dict[str, Any]:
        async with self._queue.turn(client, picture.size):
            scene = await self._batches.submit((picture, tuple(labels or ())))
        if isinstance(scene, SetupError):
            raise Refusal("no_detector", f"cannot read this photograph: {scene}")
        return scene

    async def _run(self, rows: list[tuple[Picture, Labels]]) -> list[dict[str, Any] | SetupError]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._read_all, rows)

    def _read_all(self, rows: list[tuple[Picture, Labels]]) -> list[dict[str, Any] | SetupError]:
        """Those with the same labels run together. One detector's missing weights do not fail the other."""
        groups: dict[Labels, list[Picture]] = defaultdict(list)
        for picture, labels in rows:
            groups[labels].append(picture)
        scenes = {labels: iter(self._read_group(pictures, labels)) for labels, pictures in groups.items()}
        return [next(scenes[labels]) for _, labels in rows]

    def _read_group(self, pictures: list[Picture], labels: Labels) -> Sequence[dict[str, Any] | SetupError]:
        try:
            return self._pretrained.read(pictures, labels)
        except SetupError as error:
            return [error] * len(pictures)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
