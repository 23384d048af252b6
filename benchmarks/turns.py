"""Dialog turns over HTTP."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice

import httpx
import numpy as np

from benchmarks import workload
from benchmarks.load import HttpClient, connected, post
from benchmarks.measure import PASSES, Load, ms, print_latencies, print_rates, print_table
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from benchmarks.workload import Dialog
from tests.service.processes import Process, Redis, wait_until

CLIENTS = 64
CROWDS = (2, 8, 24, 200)
MIN_DIALOGS_PER_ROUND = 16


class DeixisApi:
    def opening(self, body: Json) -> bytes:
        return post("/v1/dialogs", body)

    def question(self, dialog: str, text: str) -> bytes:
        return post(f"/v1/dialogs/{dialog}/turns", {"question": text})

    def unwrap(self, replies: list) -> list[Json]:
        return replies


class PeerApi(DeixisApi):
    def opening(self, body: Json) -> bytes:
        return post("/predict", self.wrap(body))

    def question(self, dialog: str, text: str) -> bytes:
        return self.opening({"dialog": dialog, "question": text})

    def wrap(self, body: Json) -> Json:
        return body


class BentoApi(PeerApi):
    def wrap(self, body: Json) -> Json:
        return {"requests": [body]}

    def unwrap(self, replies: list) -> list[Json]:
        return [reply for [reply] in replies]


DEIXIS = DeixisApi()
PEERS = {
    "FastAPI": ("on_fastapi", PeerApi(), (1,)),
    "LitServe": ("on_litserve", PeerApi(), (64, 1)),
    "BentoML": ("on_bentoml", BentoApi(), (64, 1)),
    "mosec": ("on_mosec", PeerApi(), (64, 1)),
}
"""Each one's module, its API, and its batch limits: the best for many clients, then the best for one."""


async def converse(
    server: Process, api: DeixisApi, clients: int, seconds: float, dialogs: Sequence[Dialog] = ()
) -> Load:
    """Rounds of dialogs, until their turns have taken `seconds`. Opening them is not timed."""
    supply = cycle(dialogs or workload.dialogs())

    async def prepare(client: HttpClient, hand: list[Dialog]) -> list[bytes]:
        opened = api.unwrap((await client.play([api.opening(dialog.opening) for dialog in hand])).replies)
        pairs = zip(opened, hand, strict=True)
        return [api.question(reply["id"], text) for reply, dialog in pairs for text in dialog.questions]

    async def play_round(load: Load, size: int) -> None:
        hands = [list(islice(supply, size)) for _ in connections]
        scripts = await asyncio.gather(*map(prepare, connections, hands))
        for hand, result in zip(hands, await load.round(connections, scripts), strict=True):
            expected = [reply for dialog in hand for reply in dialog.replies]
            workload.check_turns(api.unwrap(result.replies), expected)

    async with connected(HttpClient, server.port, clients) as connections:
        size = max(1, MIN_DIALOGS_PER_ROUND // clients)
        await play_round(Load(server), size)  # to warm up
        load = Load(server)
        while load.seconds < seconds:
            await play_round(load, size)
    return load


async def against_peers(bench: Bench) -> None:
    many: dict[str, list[Load]] = defaultdict(list)
    one: dict[str, list[Load]] = defaultdict(list)

    async def measure(name: str, server: Process, api: DeixisApi, crowd: bool = True) -> None:
        if crowd:
            many[name].append(await converse(server, api, CLIENTS, bench.seconds / 3))
        one[name].append(await converse(server, api, 1, bench.seconds / 6))

    for _ in range(PASSES):
        for name, workers in (("Deixis", 1), ("Deixis, two workers", 2)):
            with bench.deixis("--workers", workers) as server:
                await measure(name, server, DEIXIS)
        for name, (module, api, batches) in PEERS.items():
            for batch in batches:
                with bench.peer(module, batch) as peer:
                    wait_until(partial(_answers, peer, api), f"{name}'s worker")
                    await measure(f"{name}, batching" if batch > 1 else name, peer, api, batch == batches[0])
    print_rates(f"Dialog turns, {CLIENTS} clients", many)
    print_latencies("A dialog turn, one client", one)


async def by_crowd(bench: Bench) -> None:
    """Against the two peers that come closest."""
    rates: dict[str, list[list[float]]] = defaultdict(list)
    for _ in range(PASSES):
        servers = {
            "Deixis": (bench.deixis(), DEIXIS),
            "mosec, batching": (bench.peer("on_mosec", CLIENTS), PeerApi()),
            "mosec": (bench.peer("on_mosec"), PeerApi()),
            "FastAPI": (bench.peer("on_fastapi"), PeerApi()),
        }
        for name, (starting, api) in servers.items():
            with starting as server:
                if isinstance(api, PeerApi):
                    wait_until(partial(_answers, server, api), f"{name}'s worker")
                rates[name].append(
                    [(await converse(server, api, n, bench.seconds / 12)).rate for n in CROWDS]
                )
    rows = ((name, *(f"{rate:,.0f}" for rate in np.median(each, 0))) for name, each in rates.items())
    print_table("Dialog turns per second", ("Server", *(f"{n} clients" for n in CROWDS)), rows)


def _answers(peer: Process, api: PeerApi) -> bool:
    """A peer takes its port before it has loaded its model."""
    body = api.wrap(workload.dialogs()[0].opening)
    return httpx.post(
        f"http://127.0.0.1:{peer.port}/predict", json=body, timeout=60, trust_env=False
    ).is_success


async def by_store(bench: Bench) -> None:
    with bench.folder() as folder, Redis(folder) as redis:
        options = {"SQLite": (), "SQLite with `--fsync`": ("--fsync",), "Redis": ("--store", redis.url)}
        rows = []
        for name, arguments in options.items():
            with bench.deixis(*arguments) as server:
                many, one = [await converse(server, DEIXIS, n, bench.seconds / 2) for n in (CLIENTS, 1)]
            rows.append((name, f"{many.rate:,.0f}", ms(one.median), ms(one.p99)))
    print_table(
        "Stores", ("Store", f"Turns per second, {CLIENTS} clients", "One client, median", "p99"), rows
    )
