"""The dialog models beside each other, on the same questions."""

from statistics import median

from benchmarks import turns, workload
from benchmarks.measure import ms, print_table
from benchmarks.servers import Bench

MODELS = ("open-en", "cam-mac", "clevr")
LONG = 100


async def compare(bench: Bench) -> None:
    rows = []
    with bench.deixis() as server:
        for model in MODELS:
            usual, long = workload.dialogs(model, count=480), workload.dialogs(model, LONG, count=32)
            many, one = [
                await turns.converse(server, turns.DEIXIS, n, bench.seconds / 4, usual)
                for n in (turns.CLIENTS, 1)
            ]
            latencies = (await turns.converse(server, turns.DEIXIS, 1, bench.seconds / 6, long)).latencies
            last = median(time for at, time in enumerate(latencies) if at % LONG >= LONG - 10)
            rows.append((f"`{model}`", ms(one.median), ms(one.p99), ms(last), f"{many.rate:,.0f}"))
    columns = (
        "Model",
        "One client, median",
        "p99",
        "Turns 91 to 100",
        f"Turns per second, {turns.CLIENTS} clients",
    )
    print_table("Each dialog model", columns, rows)
