"""Dialogs that follow a camera, each with a speaker's stream attached."""

import asyncio
from collections.abc import Iterable
from enum import StrEnum
from itertools import chain, count, islice, repeat
from random import Random

import numpy as np

from benchmarks import workload
from benchmarks.load import HttpClient, StreamClient, connected, frame, open_dialogs, post
from benchmarks.measure import Load, ms, print_table
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from tests.service.processes import Server
from tests.service.talk import detections, without_ids


class Frames(StrEnum):
    STREAMED = "With ids"
    PUT = "By `PUT`"
    TRACKED = "Without ids"
    SHARED = "Among the words"


FRAME_RATE, WORD_RATE = 30, 3
CASES = (
    # Cameras, workers, and how the frames come
    (50, 1, Frames.STREAMED),
    (100, 1, Frames.STREAMED),
    (100, 2, Frames.STREAMED),
    (100, 2, Frames.PUT),
    (50, 2, Frames.TRACKED),
    (100, 2, Frames.TRACKED),
    (25, 2, Frames.SHARED),
)

Timeline = list[tuple[float, Json]]


async def with_streams(bench: Bench) -> None:
    rows = []
    for cameras, workers, frames in CASES:
        with bench.deixis("--workers", workers) as server:
            load, words = await _watch(server, cameras, bench.seconds * 2 / 3, frames)
        rate, cores = load.rate - len(words) / load.seconds, load.server_seconds / load.seconds
        latencies = map(ms, np.percentile(words, [50, 99]))
        rows.append((str(cameras), str(workers), frames, f"{rate:,.0f}", *latencies, f"{cores:.2f}"))
    head = ("Cameras", "Workers", "Frames", "Frames per second", "A word, median", "p99", "Server's cores")
    print_table(f"Cameras at {FRAME_RATE} frames and {WORD_RATE} words a second", head, rows)


async def _watch(server: Server, cameras: int, seconds: float, frames: Frames) -> tuple[Load, list[float]]:
    """The load, and how long each word took."""
    rng, load = Random(0), Load(server)
    dialogs = await open_dialogs(server.port, (detections(seed=seed) for seed in range(cameras)))
    streamed, put = [], []
    for seed, dialog in enumerate(dialogs):
        scenes = (detections(frame=number, seed=seed) for number in count(1))
        scenes = map(without_ids, scenes) if frames == Frames.TRACKED else scenes
        seen = _paced(rng, ({"type": "scene", **scene} for scene in scenes), FRAME_RATE, seconds)
        orders = map(workload.order_for_the_cup, repeat(rng))
        heard = _paced(rng, chain.from_iterable(orders), WORD_RATE, seconds)
        if frames == Frames.SHARED:
            streamed.append((dialog, sorted(seen + heard, key=lambda timed: timed[0])))
        else:
            streamed.append((dialog, heard))
            (put if frames == Frames.PUT else streamed).append((dialog, seen))
    scripts = [[frame(event) for _, event in timeline] for _, timeline in streamed]
    scripts += [
        [post(f"/v1/dialogs/{id}/scene", scene, method="PUT") for _, scene in each] for id, each in put
    ]
    timelines = [timeline for _, timeline in streamed + put]
    async with (
        connected(StreamClient, server.port, len(streamed)) as streams,
        connected(HttpClient, server.port, len(put)) as others,
    ):
        starts = (frame({"type": "start", "dialog": dialog}) for dialog, _ in streamed)
        await asyncio.gather(*(stream.play([start]) for stream, start in zip(streams, starts, strict=True)))
        results = await load.round(streams + others, scripts, [[at for at, _ in each] for each in timelines])
    words = []
    for timeline, result in zip(timelines, results, strict=True):
        for (_, event), reply, taken in zip(timeline, result.replies, result.seconds, strict=True):
            _check(event, reply)
            words += [taken] * (event["type"] != "scene")
    return load, words


def _paced(rng: Random, supply: Iterable[Json], rate: int, seconds: float) -> Timeline:
    times = count(rng.random() / rate, 1 / rate)
    return list(islice(zip(times, supply, strict=False), round(rate * seconds)))


def _check(event: Json, reply: Json) -> None:
    if event["type"] == "scene":
        ids = reply.get("scores") or [entry["id"] for entry in reply.get("objects", ())]
        workload.check([reply | {"ids": list(ids)}], "ids", [list(map(str, range(10)))])
    else:
        workload.check([reply], *(("best", ["0"]) if event["type"] == "end" else ("type", ["scores"])))
