"""Word events over WebSockets."""

import asyncio
from collections import defaultdict
from itertools import cycle, islice

from benchmarks import workload
from benchmarks.load import HttpClient, StreamClient, connected, frame, post
from benchmarks.measure import PASSES, Load, print_latencies, print_rates
from benchmarks.servers import Bench
from tests.service.processes import Process

STREAMS = 256
EVENTS_PER_ROUND = 40
PAUSE_SECONDS = 0.002


async def speak(server: Process, streams: int, seconds: float, pause: float = 0, echo: bool = False) -> Load:
    """Rounds of events, until they have taken `seconds`. Each round's `start` is not timed."""
    supply = cycle(workload.speeches())
    length = EVENTS_PER_ROUND * (1 if streams > 1 else 10)

    async def play_round(load: Load) -> None:
        speeches = list(islice(supply, streams))
        starts = zip(clients, speeches, strict=True)
        await asyncio.gather(*(client.play([frame(speech.start)]) for client, speech in starts))
        scripts = [list(islice(cycle(map(frame, speech.events)), length)) for speech in speeches]
        for speech, result in zip(speeches, await load.round(clients, scripts, pause), strict=True):
            if not echo:
                workload.check_scores(result.replies, list(islice(cycle(speech.replies), length)))

    async with connected(StreamClient, server.port, streams) as clients:
        await play_round(Load(server))  # to warm up
        load = Load(server)
        while load.seconds < seconds:
            await play_round(load)
    return load


async def against_peers(bench: Bench) -> None:
    many, one = defaultdict(list), defaultdict(list)
    for _ in range(PASSES):
        servers = {"Deixis": bench.deixis(), "FastAPI": bench.peer("on_fastapi"), "Echo": bench.peer("echo")}
        for name, starting in servers.items():
            with starting as server:
                many[name].append(await speak(server, STREAMS, bench.seconds / 3, echo=name == "Echo"))
                one[name].append(await speak(server, 1, bench.seconds / 6, echo=name == "Echo"))
    print_rates(f"Word events, {STREAMS} streams", many)
    print_latencies("A word event, one stream", one)


async def beside_images(bench: Bench) -> None:
    """The words come at a pace, so that a stall counts once for each word that would have met it."""
    loads = {}
    with bench.deixis() as server:
        loads["No images"] = [await speak(server, 1, bench.seconds, PAUSE_SECONDS)]
        for name, scale, format in (("CLEVR's PNGs", 1, "PNG"), ("10-megapixel JPEGs", 8, "JPEG")):
            request = post("/v1/dialogs", workload.picture(scale, format), f"image/{format.lower()}")
            speaking = asyncio.create_task(speak(server, 1, bench.seconds, PAUSE_SECONDS))
            async with connected(HttpClient, server.port, 2) as clients:
                counts = await asyncio.gather(*(_upload(client, request, speaking) for client in clients))
            loads[f"{name}, {sum(counts) / (await speaking).seconds:.0f} a second"] = [await speaking]
    print_latencies("A word event, while two clients upload images without a pause", loads)


async def _upload(client: HttpClient, request: bytes, until: asyncio.Task[Load]) -> int:
    count = 0
    while not until.done():
        [reply] = (await client.play([request])).replies
        if len(reply.get("objects", ())) != 7:
            raise workload.WrongAnswerError(f"expected seven objects, and got {reply}")
        count += 1
    return count
