"""Timing, and the tables that come of it."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from benchmarks.load import Exchanges, HttpClient
from tests.service.processes import Process

PASSES = 5
"""Rivals take turns, since a machine's speed drifts by more than some of them differ."""


@dataclass
class Load:
    """What the timed rounds against one server add up to."""

    server: Process
    latencies: list[float] = field(default_factory=list)
    seconds: float = 0
    server_seconds: float = 0
    generator_seconds: float = 0

    async def round(
        self, clients: Sequence[HttpClient], scripts: Sequence[list[bytes]], pause: float = 0
    ) -> list[Exchanges]:
        """Each client plays its script."""
        server, generator, start = self.server.cpu_seconds(), time.process_time(), time.perf_counter()
        plays = (client.play(script, pause) for client, script in zip(clients, scripts, strict=True))
        results = await asyncio.gather(*plays)
        self.seconds += time.perf_counter() - start
        self.generator_seconds += time.process_time() - generator
        self.server_seconds += self.server.cpu_seconds() - server
        self.latencies += [seconds for result in results for seconds in result.seconds]
        return results

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def median(self) -> float:
        return median(self.latencies)

    @property
    def p99(self) -> float:
        return float(np.percentile(self.latencies, 99))


def median_seconds(work: Callable[[], object], seconds: float) -> float:
    """After one call to warm up, at least three more, and as many as fit into `seconds`."""
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms" if seconds >= 0.1 else f"{seconds * 1000:#.3g} ms"


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(head)} |\n|{'---|' * len(head)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def _median_passes(passes: dict[str, list[Load]]) -> dict[str, Load]:
    return {name: sorted(each, key=lambda load: load.rate)[len(each) // 2] for name, each in passes.items()}


def print_rates(title: str, passes: dict[str, list[Load]]) -> None:
    loads = _median_passes(passes)
    best = next(iter(loads.values())).rate
    head = (
        "Server",
        "Per second",
        "Range",
        "The first row is",
        "p99",
        "Server's CPU, each",
        "Generator's core",
    )
    rows = (
        (
            name,
            f"{load.rate:,.0f}",
            " to ".join(f"{end(each.rate for each in passes[name]):,.0f}" for end in (min, max)),
            f"{best / load.rate:.2f}x",
            ms(load.p99),
            ms(load.server_seconds / len(load.latencies)),
            f"{load.generator_seconds / load.seconds:.0%}",
        )
        for name, load in loads.items()
    )
    print_table(title, head, rows)


def print_latencies(title: str, passes: dict[str, list[Load]]) -> None:
    rows = (
        (name, ms(load.median), ms(load.p99), ms(load.server_seconds / len(load.latencies)))
        for name, load in _median_passes(passes).items()
    )
    print_table(title, ("Server", "Median", "p99", "Server's CPU, each"), rows)
