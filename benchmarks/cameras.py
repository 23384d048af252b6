"""Dialogs that follow a camera, each with a speaker's stream attached."""

import asyncio
from collections.abc import Iterable
from itertools import count, cycle, islice, repeat
from random import Random
from time import perf_counter

import numpy as np

from benchmarks import workload
from benchmarks.load import StreamClient, connected, frame, open_dialogs
from benchmarks.measure import Load, ms, print_table
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from tests.service.processes import Server
from tests.service.talk import detections, events, without_ids

FRAME_RATE, WORD_RATE = 30, 3
SPEECH = list(events("+1:grab +2:the +3:red +4:cup ."))
CASES = (
    # Cameras, workers, whether frames have ids, and whether they share the speaker's connection
    (25, 1, True, False),
    (50, 1, True, False),
    (100, 1, True, False),
    (100, 2, True, False),
    (50, 2, False, False),
    (25, 2, True, True),
)

Timeline = list[tuple[float, Json]]


async def with_streams(bench: Bench) -> None:
    rows = []
    for cameras, workers, has_ids, is_shared in CASES:
        with bench.deixis("--workers", workers) as server:
            load, words = await _watch(server, cameras, bench.seconds * 2 / 3, has_ids, is_shared)
        frames = "Among the words" if is_shared else "With ids" if has_ids else "Without ids"
        figures = (*map(ms, np.percentile(words, [50, 99])), f"{load.server_seconds / load.seconds:.2f}")
        rows.append(
            (str(cameras), str(workers), frames, f"{load.rate - len(words) / load.seconds:,.0f}", *figures)
        )
    head = ("Cameras", "Workers", "Frames", "Frames per second", "A word, median", "p99", "Server's cores")
    print_table(f"Cameras at {FRAME_RATE} frames and {WORD_RATE} words a second", head, rows)


async def _watch(
    server: Server, cameras: int, seconds: float, has_ids: bool, is_shared: bool
) -> tuple[Load, list[float]]:
    """The load, and how long each word took."""
    rng, timelines = Random(0), []
    dialogs = await open_dialogs(server.port, (detections(seed=seed) for seed in range(cameras)))
    for seed, dialog in enumerate(dialogs):
        scenes = (detections(frame=number, seed=seed) for number in count(1))
        changes = ({"type": "scene", **(scene if has_ids else without_ids(scene))} for scene in scenes)
        seen, heard = (
            _paced(rng, changes, FRAME_RATE, seconds),
            _paced(rng, cycle(SPEECH), WORD_RATE, seconds),
        )
        both = [sorted(seen + heard, key=lambda timed: timed[0])] if is_shared else [seen, heard]
        timelines += zip(repeat(dialog), both)
    scripts, load = [[frame(event) for _, event in timeline] for _, timeline in timelines], Load(server)
    async with connected(StreamClient, server.port, len(timelines)) as clients:
        starts = (frame({"type": "start", "dialog": dialog}) for dialog, _ in timelines)
        await asyncio.gather(*(client.play([start]) for client, start in zip(clients, starts, strict=True)))
        now = perf_counter()
        results = await load.round(clients, scripts, [[now + at for at, _ in each] for _, each in timelines])
    words = []
    for (_, timeline), result in zip(timelines, results, strict=True):
        for (_, event), reply, taken in zip(timeline, result.replies, result.seconds, strict=True):
            _check(event, reply)
            words += [taken] * (event["type"] != "scene")
    return load, words


def _paced(rng: Random, supply: Iterable[Json], rate: int, seconds: float) -> Timeline:
    times = count(rng.random() / rate, 1 / rate)
    return list(islice(zip(times, supply, strict=False), round(rate * seconds)))


def _check(event: Json, reply: Json) -> None:
    workload.check([reply], "type", ["scores"])
    if event["type"] == "scene":
        workload.check(reply["objects"], "id", map(str, range(10)))
    elif event in SPEECH[-2:]:
        workload.check([reply], "best", ["0"])
