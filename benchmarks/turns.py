"""Dialog turns over HTTP."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, product
from statistics import median

import httpx

from benchmarks import workload
from benchmarks.load import HttpClient, connected, post, question
from benchmarks.measure import Load, ms, print_latencies, print_rates, print_table, spread
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from benchmarks.workload import Dialog
from tests.service.processes import Process, Redis, wait_until

CLIENTS = 64
FEW_DIALOGS, MANY_DIALOGS = 200, 5000
ROTATION_CLIENTS, ROTATION_TURNS = 50, 3  # as many clients as divide both
MIN_DIALOGS_PER_ROUND = 16


class DeixisApi:
    def opening(self, body: Json) -> bytes:
        return post("/v1/dialogs", body)

    def question(self, dialog: str, text: str) -> bytes:
        return question(dialog, text)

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
    "FastAPI": ("on_fastapi", PeerApi()),
    "LitServe": ("on_litserve", PeerApi()),
    "BentoML": ("on_bentoml", BentoApi()),
    "mosec": ("on_mosec", PeerApi()),
}


async def converse(
    server: Process, api: DeixisApi, clients: int, seconds: float, dialogs: Iterator[Dialog] | None = None
) -> Load:
    """Rounds of dialogs, until their turns have taken `seconds`. Opening them is not timed."""
    supply = dialogs or workload.dialogs()

    async def play_round(load: Load, size: int) -> None:
        await _play(load, api, connections, [list(islice(supply, size)) for _ in connections])

    async with connected(HttpClient, server.port, clients) as connections:
        size = max(1, MIN_DIALOGS_PER_ROUND // clients)
        await play_round(Load(server), size)  # to warm up
        load = Load(server)
        while load.seconds < seconds:
            await play_round(load, size)
    return load


async def _play(load: Load, api: DeixisApi, clients: list[HttpClient], hands: list[list[Dialog]]) -> None:
    """Each client opens its dialogs, and then asks one question of each in turn."""

    async def prepare(client: HttpClient, hand: list[Dialog]) -> list[bytes]:
        opened = api.unwrap((await client.play([api.opening(dialog.opening) for dialog in hand])).replies)
        pairs = zip(opened, hand, strict=True)
        return _in_turn([api.question(reply["id"], text) for text in own.questions] for reply, own in pairs)

    scripts = await asyncio.gather(*map(prepare, clients, hands))
    for hand, result in zip(hands, await load.round(clients, scripts), strict=True):
        workload.check_turns(api.unwrap(result.replies), _in_turn(dialog.replies for dialog in hand))


def _in_turn(rows: Iterable[list]) -> list:
    return list(chain.from_iterable(zip(*rows, strict=True)))


async def against_peers(bench: Bench) -> None:
    many: dict[str, list[Load]] = defaultdict(list)
    one: dict[str, list[Load]] = defaultdict(list)
    seconds = bench.seconds / 3
    for _ in range(bench.passes):
        with bench.deixis() as server:
            many["Deixis"].append(await converse(server, DEIXIS, CLIENTS, seconds))
            one["Deixis"].append(await converse(server, DEIXIS, 1, seconds / 2))
        with bench.deixis("--workers", 2) as server:
            many["Deixis, two workers"].append(await converse(server, DEIXIS, CLIENTS, seconds))
        for name, (module, api) in PEERS.items():
            with bench.peer(module, CLIENTS) as peer:
                wait_until(partial(_answers, peer, api), f"{name}'s worker")
                many[name].append(await converse(peer, api, CLIENTS, seconds))
                if name == "FastAPI":
                    one[name].append(await converse(peer, api, 1, seconds / 2))
        with bench.peer("on_mosec") as peer:
            wait_until(partial(_answers, peer, PeerApi()), "mosec's worker")
            one["mosec, without batching"].append(await converse(peer, PeerApi(), 1, seconds / 2))
        if bench.checkout:
            with bench.released() as server:
                name, dialogs = "Version 0.1.1, with `clevr`", workload.dialogs("clevr")
                many[name].append(await converse(server, DEIXIS, CLIENTS, seconds, dialogs))
                one[name].append(await converse(server, DEIXIS, 1, seconds / 2, dialogs))
    print_rates(f"Turns, {CLIENTS} clients", many)
    print_latencies("A turn, one client", one)


async def in_rotation(bench: Bench) -> None:
    """The same dialogs, all at once or a few at a time."""
    many = min(MANY_DIALOGS, FEW_DIALOGS * math.ceil(5 * bench.seconds))  # fewer only for a quick trial
    dialogs, passes, held = workload.everyday_dialogs(ROTATION_TURNS, many), defaultdict(list), {}
    for _, active in product(range(bench.passes), (FEW_DIALOGS, many)):
        with bench.deixis() as server:
            passes[active].append(load := Load(server))
            async with connected(HttpClient, server.port, ROTATION_CLIENTS) as clients:
                for group in (dialogs[at : at + active] for at in range(0, many, active)):
                    await _play(
                        load, DEIXIS, clients, [group[at :: len(clients)] for at in range(len(clients))]
                    )
            held[active] = server.metric("deixis_cache_misses_total"), server.resident_megabytes()
    rows = (
        (
            f"{active:,}",
            spread(load.rate for load in loads),
            spread(
                (own.rate / few.rate for own, few in zip(loads, passes[FEW_DIALOGS], strict=True)), "{:.2f}x"
            ),
            ms(median(load.cpu_each for load in loads)),
            *(f"{amount:,.0f}" for amount in held[active]),
        )
        for active, loads in passes.items()
    )
    head = ("At once", "Turns per second", "Ratio", "Server's CPU, each", "Replays", "Resident MB at the end")
    print_table(f"{many:,} dialogs, {ROTATION_CLIENTS} clients", head, rows)


def _answers(peer: Process, api: PeerApi) -> bool:
    """A peer takes its port before it has loaded its model."""
    body = api.wrap(next(workload.dialogs()).opening)
    return httpx.post(
        f"http://127.0.0.1:{peer.port}/predict", json=body, timeout=60, trust_env=False
    ).is_success


async def by_store(bench: Bench) -> None:
    with bench.folder() as folder, Redis(folder) as redis:
        options = {"SQLite": (), "SQLite with `--fsync`": ("--fsync",), "Redis": ("--store", redis.url)}
        rows = []
        for name, arguments in options.items():
            with bench.deixis(*arguments) as server:
                many, one = [await converse(server, DEIXIS, n, bench.seconds / 4) for n in (CLIENTS, 1)]
            rows.append((name, f"{many.rate:,.0f}", ms(one.median), ms(one.p99)))
    print_table(
        "Stores", ("Store", f"Turns per second, {CLIENTS} clients", "One client, median", "p99"), rows
    )
