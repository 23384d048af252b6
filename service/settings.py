"""Everything that can be set. Each field is an option of `deixis serve` and a DEIXIS_ variable."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

MB = 1 << 20
DATA_DIR = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "deixis")

DeviceChoice = Literal["auto", "cpu", "cuda", "webgpu"]


def _option(help: str, metavar: str | None = None, **details: Any) -> Any:
    return Option(help=help, metavar=metavar, show_envvar=False, **details)


def _limit(help: str) -> Any:
    return _option(help, "N", min=1)


@dataclass(frozen=True)
class Settings:
    host: Annotated[str, _option("Any address but loopback needs an API key.", "ADDRESS")] = "127.0.0.1"
    port: Annotated[int, _option("0 takes a free one.", "N", min=0, max=65535)] = 8000
    data_dir: Annotated[Path, _option("Holds the SQLite store and a key made here.", "DIR")] = DATA_DIR
    device: Annotated[DeviceChoice, _option("cuda and webgpu refuse to start without a GPU.")] = "auto"
    workers: Annotated[int, _limit("Processes that serve.")] = 1
    store: Annotated[str, _option("redis://HOST:PORT/DB or sqlite:///FILE.", "URL")] = ""
    bundle: Annotated[
        list[Path] | None, _option("Serve this bundle too, under its folder's name. Repeatable.", "DIR")
    ] = None
    photo_weights: Annotated[
        Path | None, _option("The photograph detectors' weights, in place of the model hub's cache.", "DIR")
    ] = None
    photo_threads: Annotated[
        int, _option("Threads for a photograph; 0 takes this worker's share of the cores.", "N", min=0)
    ] = 0
    photo_looks: Annotated[
        int, _option("Objects in a photograph to tell apart by their looks; 0 is quicker.", "N", min=0)
    ] = 6
    root_path: Annotated[str, _option("The prefix under which a proxy publishes the service.", "PATH")] = ""
    allow_origin: Annotated[
        list[str] | None, _option("Let this origin's web pages call. Repeatable.", "ORIGIN")
    ] = None
    api_key: Annotated[str, _option("Better given as a variable, which other users cannot list.", "KEY")] = ""
    fsync: Annotated[bool, _option("Wait for the disk before each reply, against power cuts.")] = False
    access_log: Annotated[bool, _option("Log a line for each request and stream.")] = True

    dialog_idle_seconds: Annotated[int, _limit("A dialog expires when unused for this long.")] = 86_400
    stream_idle_seconds: Annotated[int, _limit("A stream is closed when silent for this long.")] = 3600
    request_seconds: Annotated[int, _limit("Time for a client to send a request or take a reply.")] = 60
    drain_seconds: Annotated[int, _limit("Time for work in flight to finish after SIGTERM.")] = 8
    max_body_bytes: Annotated[int, _limit("A request, not counting its image.")] = MB
    max_upload_bytes: Annotated[int, _limit("A request with an image.")] = 48 * MB
    max_frame_bytes: Annotated[int, _limit("A stream frame.")] = MB
    max_frame_events: Annotated[int, _limit("Events in a frame.")] = 4096
    max_image_pixels: Annotated[int, _limit("Width times height.")] = 52_000_000
    max_json_depth: Annotated[int, _limit("Nesting of lists and objects.")] = 32
    max_json_containers: Annotated[int, _limit("Lists and objects in a request or frame.")] = 32_768
    max_objects: Annotated[int, _limit("Objects in a scene; a model's own limit applies too.")] = 1024
    max_words: Annotated[int, _limit("Words in an utterance or question; likewise.")] = 1024
    max_turns: Annotated[int, _limit("Turns in a dialog.")] = 100_000
    max_dialog_bytes: Annotated[int, _limit("A dialog's turns, with the scenes that they used.")] = 1024 * MB
    max_dialogs: Annotated[int, _limit("Live dialogs in the store.")] = 100_000
    max_streams: Annotated[int, _limit("Open streams, per worker.")] = 10_000
    max_queue: Annotated[int, _limit("Requests waiting for a dialog, per worker.")] = 2048
    max_queued_images: Annotated[int, _limit("Images waiting for the detector, per worker.")] = 64
    max_large_uploads: Annotated[int, _limit("Uploads above --max-body-bytes at once, per worker.")] = 8
    cache_bytes: Annotated[int, _limit("Memory for dialog states, per worker.")] = 256 * MB

    @property
    def prefix(self) -> str:
        """`root_path` as "/prefix", or empty."""
        return f"/{self.root_path.strip('/')}".rstrip("/")

    @property
    def origins(self) -> Sequence[str]:
        """The allowed origins, as browsers spell them."""
        listed = ",".join(self.allow_origin or ()).replace(",", " ").split()
        return [origin.rstrip("/").lower() for origin in listed]

    @property
    def cores_each(self) -> int:
        """A worker's share of the cores."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return max(cores // self.workers, 1)

    @property
    def uses_redis(self) -> bool:
        return self.store.startswith(("redis://", "rediss://", "unix://"))
