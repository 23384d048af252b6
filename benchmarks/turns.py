"""Dialog turns over HTTP."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import NamedTuple, Self

import httpx

from benchmarks import workload
from benchmarks.load import HttpClient, connected, open_dialogs, post, question
from benchmarks.measure import Load, ms, print_latencies, print_rates, print_table, spread
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from benchmarks.workload import Dialog
from tests.service.processes import Process, Redis, Server, wait_until
from tests.service.talk import detections

CLIENTS = 64
FEW_DIALOGS, MANY_DIALOGS = 200, 5000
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
    """Each dialog has its own scene, and gets its next question when all the others have had theirs."""
    many = min(MANY_DIALOGS, round(bench.seconds * 1000))  # fewer only for a quick trial
    with bench.deixis() as small, bench.deixis() as large:
        crowds = [await _Crowd.open(small, FEW_DIALOGS), await _Crowd.open(large, many)]
        passes = [[await crowd.ask(many) for crowd in crowds] for _ in range(1 + bench.passes)][1:]
        rows = [
            (
                f"{len(crowd.ids):,}",
                spread(loads[at].rate for loads in passes),
                spread((loads[at].rate / loads[0].rate for loads in passes), "{:.2f}x"),
                ms(median(loads[at].cpu_each for loads in passes)),
                f"{crowd.server.metric('deixis_cache_misses_total'):,.0f}",
                f"{crowd.server.resident_megabytes():.0f} MB",
            )
            for at, crowd in enumerate(crowds)
        ]
    head = (
        "Active dialogs",
        "Turns per second",
        f"Against {FEW_DIALOGS}",
        "Server's CPU, each",
        "Replays",
        "Resident",
    )
    print_table(f"Dialogs in rotation, {CLIENTS} clients", head, rows)


class _Crowd(NamedTuple):
    server: Server
    ids: list[str]
    questions: list[Iterator[tuple[str, str]]]

    @classmethod
    async def open(cls, server: Server, count: int) -> Self:
        scenes = [detections(seed=seed) for seed in range(count)]
        questions = [islice(cycle(workload.asked_of(each)), at % 5, None) for at, each in enumerate(scenes)]
        return cls(server, await open_dialogs(server.port, scenes), questions)

    async def ask(self, turns: int) -> Load:
        rounds, dialogs = max(1, turns // len(self.ids)), list(zip(self.ids, self.questions, strict=True))
        hands = [[(id, *next(own)) for id, own in dialogs[at::CLIENTS] * rounds] for at in range(CLIENTS)]
        scripts, load = [[question(id, text) for id, text, _ in hand] for hand in hands], Load(self.server)
        async with connected(HttpClient, self.server.port, CLIENTS) as clients:
            for hand, result in zip(hands, await load.round(clients, scripts), strict=True):
                workload.check(result.replies, "answer", (answer for *_, answer in hand))
        return load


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
                many, one = [await converse(server, DEIXIS, n, bench.seconds / 4) for n in (CLIENTS, 1)]
            rows.append((name, f"{many.rate:,.0f}", ms(one.median), ms(one.p99)))
    print_table(
        "Stores", ("Store", f"Turns per second, {CLIENTS} clients", "One client, median", "p99"), rows
    )
