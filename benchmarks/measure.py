"""Timing, and the tables that come of it."""

import asyncio
import gc
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from benchmarks.load import Exchanges, HttpClient
from tests.service.processes import Process


@dataclass
class Load:
    """What the timed rounds against one server add up to."""

    server: Process
    latencies: list[float] = field(default_factory=list)
    seconds: float = 0
    server_seconds: float = 0
    generator_seconds: float = 0

    async def round(
        self,
        clients: Sequence[HttpClient],
        scripts: Sequence[list[bytes]],
        times: Sequence[Iterable[float]] = (),
    ) -> list[Exchanges]:
        """Each client plays its script, at its `times` from now if there are any."""
        gc.disable()  # a pause of the generator would count as the server's
        server, generator, start = self.server.cpu_seconds(), time.process_time(), time.perf_counter()
        plays = zip(clients, scripts, times or [()] * len(clients), strict=True)
        results = await asyncio.gather(
            *(client.play(script, (start + at for at in due)) for client, script, due in plays)
        )
        gc.enable()
        self.seconds += time.perf_counter() - start
        self.generator_seconds += time.process_time() - generator
        self.server_seconds += self.server.cpu_seconds() - server
        self.latencies += [seconds for result in results for seconds in result.seconds]
        return results

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    @property
    def cpu_each(self) -> float:
        return self.server_seconds / len(self.latencies)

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


def spread(values: Iterable[float], form: str = "{:,.0f}") -> str:
    """The median of some passes, then their range."""
    values = sorted(values)
    return f"{form} ({form} to {form})".format(median(values), values[0], values[-1])


def _median_pass(loads: list[Load]) -> Load:
    return sorted(loads, key=lambda load: load.rate)[len(loads) // 2]


def print_rates(title: str, passes: dict[str, list[Load]]) -> None:
    """Rivals take turns, since a machine's speed drifts. So ratios are taken within each pass."""
    ours = [loads for name, loads in passes.items() if name.startswith("Deixis")]
    best = max(ours, key=lambda loads: _median_pass(loads).rate)
    rows = (
        (
            name,
            spread(load.rate for load in loads),
            spread((own.rate / load.rate for own, load in zip(best, loads, strict=True)), "{:.2f}x"),
            ms(_median_pass(loads).p99),
            ms(_median_pass(loads).cpu_each),
        )
        for name, loads in passes.items()
    )
    print_table(title, ("Server", "Per second", "Deixis at its best is", "p99", "Server's CPU, each"), rows)


def print_latencies(title: str, passes: dict[str, list[Load]]) -> None:
    loads = {name: _median_pass(each) for name, each in passes.items()}
    rows = ((name, ms(load.median), ms(load.p99)) for name, load in loads.items())
    print_table(title, ("", "Median", "p99"), rows)
