"""The detectors of photographs, with their queue and their thread."""

import asyncio
import math
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture
from deixis.models.errors import SetupError
from deixis.models.photos.pretrained import SHIPPED, Pretrained
from deixis.models.runtime import Device
from deixis.service.batcher import Batcher
from deixis.service.errors import Refusal
from deixis.service.image_queue import ImageQueue
from deixis.service.settings import Settings

GPU_BATCH, MOST_THREADS, NICENESS = 8, 8, 10

Labels = tuple[str, ...]
Outcome = dict[str, Any] | SetupError


class Photographs:
    """On a CPU a batch is no quicker than its pictures one by one, so only a GPU takes several."""

    def __init__(self, settings: Settings, device: Device) -> None:
        threads = settings.photo_threads or min(settings.cores_each, MOST_THREADS)
        at_once = 1 if device == "cpu" else GPU_BATCH
        self.detectors = Pretrained(
            Bundle.open(SHIPPED), device, settings.photo_weights, threads, settings.photo_looks
        )
        self._queue = ImageQueue(settings.max_queued_images, at_once)
        self._batches = Batcher(SHIPPED, self._run, at_once)
        self._thread = ThreadPoolExecutor(1, SHIPPED, _give_way)

    async def read(self, picture: Picture, labels: Sequence[str] | None, client: str) -> dict[str, Any]:
        async with self._queue.turn(client, math.prod(picture.size)):
            outcome = await self._batches.submit((picture, tuple(labels or ())))
        if isinstance(outcome, SetupError):
            raise Refusal("no_detector", f"cannot read this photograph: {outcome}")
        return outcome

    async def _run(self, rows: list[tuple[Picture, Labels]]) -> list[Outcome]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._read_all, rows)

    def _read_all(self, rows: list[tuple[Picture, Labels]]) -> list[Outcome]:
        """Those with the same labels run together. One detector's missing weights do not fail the other."""
        groups: dict[Labels, list[Picture]] = defaultdict(list)
        for picture, labels in rows:
            groups[labels].append(picture)
        outcomes = {labels: iter(self._read_group(pictures, labels)) for labels, pictures in groups.items()}
        return [next(outcomes[labels]) for _, labels in rows]

    def _read_group(self, pictures: list[Picture], labels: Labels) -> Sequence[Outcome]:
        try:
            return self.detectors.read(pictures, labels)
        except SetupError as error:
            return [error] * len(pictures)


def _give_way() -> None:
    """So that words go first. On Linux niceness is a thread's own, and the detector's pool inherits it."""
    if sys.platform == "linux":
        os.nice(NICENESS)
