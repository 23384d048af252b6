"""Figures as a table, and accuracy over time as a curve."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from deixis.training.resolver.evaluate import SHARES, Trace, accuracy_over_time, measure


def write_report(sources: Mapping[str, Sequence[Trace]], folder: Path) -> dict[str, float]:
    """Print and save the figures of each source, and return them as "source/figure"."""
    figures = {source: measure(traces) for source, traces in sources.items()}
    curves = {source: curve for source, traces in sources.items() if (curve := accuracy_over_time(traces))}
    rows = [["", *sources], ["---"] * (1 + len(sources))]
    rows.append(["descriptions", *(str(len(traces)) for traces in sources.values())])
    rows += [
        [name, *(f"{column[name]:.3f}" if name in column else "" for column in figures.values())]
        for name in dict.fromkeys(name for column in figures.values() for name in column)
    ]
    for at, share in enumerate(SHARES):
        cells = (f"{curves[source][at]:.3f}" if source in curves else "" for source in sources)
        rows.append([f"accuracy at {share:.0%} heard", *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "resolver.md").write_text(table, encoding="utf-8")
    _draw(curves, folder / "accuracy-over-time.png")
    print(f"{table}The table and the curve are in {folder}.")
    return {
        f"{source}/{name}": figure for source, column in figures.items() for name, figure in column.items()
    }


def _draw(curves: Mapping[str, Sequence[float]], path: Path) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for source, curve in curves.items():
        axes.plot([100 * share for share in SHARES], curve, marker="o", markersize=3, label=source)
    axes.set(xlabel="Share of the utterance heard (%)", ylabel="Accuracy", xlim=(0, 100), ylim=(0, 1))
    axes.grid(alpha=0.3)
    if curves:
        axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)
