"""One serving process, from loading its models to draining its connections."""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic

import uvicorn
from starlette.types import ASGIApp

from deixis.service import logs
from deixis.service.context import Context
from deixis.service.errors import Refusal
from deixis.service.process.protocol import BoundedHttp
from deixis.service.settings import Settings
from deixis.service.web.gateway import Gateway

KEEP_ALIVE_SECONDS = 75  # longer than a proxy keeps an idle connection, so that it is the one to close
GC_THRESHOLD = 20_000  # above what a batch of requests holds, all of which is freed without a collection
SWITCH_SECONDS = 0.0002  # how long a thread can keep the event loop waiting for the GIL


class Worker(uvicorn.Server):
    def __init__(self, settings: Settings, on_ready: Callable[[str], None]) -> None:
        self.context = Context(settings)
        self.gateway = Gateway(self.context)
        self.on_ready = on_ready
        self._tidying = asyncio.Lock()  # the store must not close under its own housekeeping
        super().__init__(server_config(self.gateway, settings))

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self.context.store.open()
        await super().startup(sockets)
        self._chores = asyncio.create_task(self._do_chores())
        gc.freeze()  # full collections would walk every imported object, in the middle of someone's word
        gc.set_threshold(GC_THRESHOLD)
        catalog = self.context.catalog
        models = [*catalog.dialogs, *catalog.resolvers]
        logs.log(
            "ready", pid=os.getpid(), device=catalog.device, why_not_cuda=catalog.why_not_cuda, models=models
        )
        self.on_ready(f"{', '.join(models)} on {catalog.device}")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Streams drain first, since uvicorn would cut them off without their last reply."""
        logs.log("draining", pid=os.getpid(), streams=len(self.gateway.streams))
        self.context.draining = True
        deadline = monotonic() + self.context.settings.drain_seconds
        self.gateway.streams.close_for_restart()
        while len(self.gateway.streams) and monotonic() < deadline and not self.force_exit:
            await asyncio.sleep(0.02)
        self.config.timeout_graceful_shutdown = max(1, round(deadline - monotonic()))
        await super().shutdown(sockets)
        async with self._tidying:
            self._chores.cancel()
            await self.context.store.close()

    async def _do_chores(self) -> None:
        while True:
            await asyncio.sleep(1)
            self.gateway.streams.close_idle()
            with suppress(Refusal):  # it has been logged, and the next round tries again
                async with self._tidying:
                    await self.context.store.tidy()


def server_config(app: ASGIApp, settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=partial(BoundedHttp, settings.request_seconds),  # type: ignore[arg-type]
        ws="websockets-sansio",
        workers=settings.workers,  # on Windows, only another kind of event loop can share a socket
        # A frame a little over the limit gets an error frame; a huge one is never buffered.
        ws_max_size=4 * settings.max_frame_bytes,
        ws_per_message_deflate=False,  # its state would be most of a stream's memory
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )


def run_worker(settings: Settings, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    logs.start_logging()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        Worker(settings, on_ready).run([listener])
    finally:
        logs.flush()
