"""Word events over WebSockets."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count, islice

from benchmarks import workload
from benchmarks.load import HttpClient, StreamClient, connected, frame, post
from benchmarks.measure import Load, ms, print_latencies, print_rates
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from benchmarks.workload import Speech
from deixis.service.web.status_routes import SAMPLES
from tests.service.processes import Process

MODELS = ("open-en", "clevr-en")
STREAMS = 256
PAUSE_SECONDS = 0.005


async def speak(
    server: Process, supply: Iterator[Speech], streams: int, seconds: float, pause: float = 0
) -> Load:
    """Rounds of events, until they have taken `seconds`. Each round's `start` is not timed."""
    first = next(supply)
    warm_up = Speech(first.start, first.events[:2], first.replies[:2])

    async def play_round(load: Load, speeches: list[Speech]) -> None:
        starts = zip(clients, speeches, strict=True)
        await asyncio.gather(*(client.play([frame(speech.start)]) for client, speech in starts))
        scripts = [list(map(frame, speech.events)) for speech in speeches]
        times = [count(0, pause) for _ in clients if pause]
        for speech, result in zip(speeches, await load.round(clients, scripts, times), strict=True):
            workload.check_scores(result.replies, speech.replies)

    async with connected(StreamClient, server.port, streams) as clients:
        await play_round(Load(server), [warm_up] * streams)
        load = Load(server)
        while load.seconds < seconds:
            await play_round(load, list(islice(supply, streams)))
    return load


async def against_peers(bench: Bench) -> None:
    """One worker each: streams share nothing, so both could add more."""
    supplies = {f"`{model}`": workload.speeches(model) for model in MODELS}
    if bench.descriptions:
        supplies["`open-en`, recorded"] = workload.recorded_speeches(bench.descriptions)
    many, one = {kind: defaultdict(list) for kind in supplies}, defaultdict(list)
    for _ in range(bench.passes):
        servers = {"Deixis": bench.deixis(), "FastAPI": bench.peer("on_fastapi")}
        for name, starting in servers.items():
            with starting as server:
                for kind, supply in supplies.items():
                    many[kind][name].append(await speak(server, supply, STREAMS, bench.seconds / 4))
                    one[f"{kind} on {name}"].append(await speak(server, supply, 1, bench.seconds / 12))
    for kind, passes in many.items():
        print_rates(f"Word events, {STREAMS} streams: {kind}", passes)
    print_latencies("A word event, one stream", dict(sorted(one.items(), reverse=True)))


async def beside_images(bench: Bench) -> None:
    """The words come at a pace, so that a stall counts once for each word that would have met it."""
    images = {"CLEVR's PNGs": workload.picture(), "Photographs": (SAMPLES / "desk.jpg").read_bytes()}
    supply = workload.speeches("open-en")
    speech = partial(speak, supply=supply, streams=1, seconds=bench.seconds / 2, pause=PAUSE_SECONDS)
    with bench.deixis() as server:
        loads = {"Nothing": [await speech(server)]}
    for name, image in images.items():
        request = post("/v1/dialogs", image, "application/octet-stream")
        with bench.deixis() as server:
            async with connected(HttpClient, server.port, 2) as clients:
                [first] = (await clients[0].play([request])).replies  # which may load a detector
                speaking = asyncio.create_task(speech(server))
                counts = await asyncio.gather(*(_upload(each, request, first, speaking) for each in clients))
            loads[f"{name}, {sum(counts) / (await speaking).seconds:.0f} a second"] = [await speaking]
    print_latencies(f"A word every {ms(PAUSE_SECONDS)}, while two clients upload", loads)


async def _upload(client: HttpClient, request: bytes, first: Json, until: asyncio.Task[Load]) -> int:
    uploads = 0
    while not until.done():
        [reply] = (await client.play([request])).replies
        if len(reply.get("objects", ())) != len(first["objects"]):
            raise workload.WrongAnswerError(f"expected the objects of {first}, and got {reply}")
        uploads += 1
    return uploads
