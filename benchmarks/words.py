"""Word events over WebSockets."""

import asyncio
from collections import defaultdict
from functools import partial
from itertools import count, cycle, islice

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


async def speak(server: Process, model: str, streams: int, seconds: float, pause: float = 0) -> Load:
    """Rounds of events, until they have taken `seconds`. Each round's `start` is not timed."""
    supply, last = cycle(workload.speeches(model)), workload.speeches(model)[-1]
    warm_up = Speech(last.start, last.events[:2], last.replies[:2])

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
    many, one = {model: defaultdict(list) for model in MODELS}, defaultdict(list)
    for _ in range(bench.passes):
        servers = {"Deixis": bench.deixis(), "FastAPI": bench.peer("on_fastapi")}
        for name, starting in servers.items():
            with starting as server:
                for model in MODELS:
                    many[model][name].append(await speak(server, model, STREAMS, bench.seconds / 4))
                    one[f"`{model}` on {name}"].append(await speak(server, model, 1, bench.seconds / 12))
    for model in MODELS:
        print_rates(f"Word events of `{model}`, {STREAMS} streams", many[model])
    print_latencies("A word event, one stream", dict(sorted(one.items(), reverse=True)))


async def beside_images(bench: Bench) -> None:
    """The words come at a pace, so that a stall counts once for each word that would have met it."""
    images = {"CLEVR's PNGs": workload.picture(), "Photographs": (SAMPLES / "desk.jpg").read_bytes()}
    speech = partial(speak, model="open-en", streams=1, seconds=bench.seconds / 2, pause=PAUSE_SECONDS)
    with bench.deixis() as server:
        loads = {"Nothing": [await speech(server)]}
    for name, image in images.items():
        request = post("/v1/dialogs", image, "application/octet-stream")
        with bench.deixis() as server:  # one that has not heard these words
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
