"""Accuracy by question type, turn and coreference distance, as in the paper's Figures 4 and 5."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from deixis.training.dialog.evaluate import Result, share

GROUPINGS: dict[str, Callable[[Result], str | int | None]] = {
    "type": lambda result: result.question.kind or None,
    "turn": lambda result: result.turn if result.turn <= 10 else None,
    "distance": lambda result: (
        None if result.question.source is None else result.turn - result.question.source
    ),
}


def write_breakdowns(runs: Mapping[str, Sequence[Result]], folder: Path, stem: str) -> None:
    """Write STEM.md, and STEM-by-GROUPING.png. Each run is a column of the tables and a row of the maps."""
    folder.mkdir(parents=True, exist_ok=True)
    sections = []
    for grouping, group_of in GROUPINGS.items():
        outcomes: dict[str | int, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
        for run, results in runs.items():
            for result in results:
                if (group := group_of(result)) is not None:
                    outcomes[group][run].append(result.right)
        if groups := sorted(outcomes):
            percentages = [[100 * share(outcomes[group][run]) for group in groups] for run in runs]
            counts = [max(map(len, outcomes[group].values())) for group in groups]
            rows = [[grouping, "questions", *runs], ["---"] * (2 + len(runs))]
            for group, count, *column in zip(groups, counts, *percentages, strict=True):
                rows.append([str(group), str(count), *(f"{figure:.1f}" for figure in column)])
            table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
            sections.append(f"## Accuracy (%) by {grouping}\n\n{table}\n")
            _heat_map(percentages, list(runs), list(map(str, groups)), grouping).savefig(
                folder / f"{stem}-by-{grouping}.png"
            )
    (folder / f"{stem}.md").write_text("\n".join(sections), encoding="utf-8")


def _heat_map(percentages: list[list[float]], runs: list[str], groups: list[str], grouping: str) -> Figure:
    figure = Figure(figsize=(3 + 0.55 * len(groups), 2.5 + 0.4 * len(runs)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(percentages, cmap="RdYlGn", vmin=0, vmax=100, aspect="auto")
    axes.set_xticks(range(len(groups)), groups, rotation=60 if grouping == "type" else 0, ha="right")
    axes.set_yticks(range(len(runs)), runs)
    axes.set_title(f"Accuracy (%) by {grouping}")
    for row, values in enumerate(percentages):
        for column, value in enumerate(values):
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", fontsize=8)
    return figure
