"""`deixis-train dialog`, `deixis-train ablation` and `deixis-train evaluate dialog`."""

import shutil
import zlib
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from deixis.models.bundle import Bundle
from deixis.models.dialog.runner import DialogModel
from deixis.models.dialog.settings import Settings
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.perception.grid import GRID_GRAPH, GridPerception
from deixis.models.perception.objects import DETECTOR_FOLDER
from deixis.training.clevr import read_images
from deixis.training.dialog import evaluate as scoring
from deixis.training.dialog.breakdowns import write_breakdowns
from deixis.training.dialog.corpora import Dialog, read_official, read_recorded
from deixis.training.dialog.grid import export_grid
from deixis.training.dialog.sources import CachedGrids
from deixis.training.dialog.train import PRESETS, TABLE_1, Recipe, train_bundle
from deixis.training.loop import Plan
from deixis.training.options import Minutes, Out, Resume, Seed, StartFrom, Steps, checkpoint_for
from deixis.training.records import infer_domain, read_records

LEARNING_RATE = 5e-3

Preset = StrEnum("Preset", list(PRESETS))  # type: ignore[misc]
Clevr = Annotated[Path | None, Option(help="A CLEVR folder, with CLEVR-Dialog's files in dialogs/.")]
Report = Annotated[Path, Option(help="The folder for tables and heat maps.")]
Switch = bool | None


def train(
    out: Out,
    domain: Annotated[str | None, Option(help="Generate dialogs for this domain file, or for clevr.")] = None,
    data: Annotated[Path | None, Option(help="Train on recorded dialogs, one JSON object a line.")] = None,
    clevr: Clevr = None,
    limit: Annotated[int | None, Option(min=1, help="Use only the first so many dialogs of --clevr.")] = None,
    preset: Annotated[
        Preset | None, Option(help="By default deixis where dialogs are generated, else plain.")
    ] = None,
    cq: Annotated[Switch, Option(help="Concatenate the history to each question.")] = None,
    caa: Annotated[Switch, Option(help="Context-aware attention.")] = None,
    mtm: Annotated[Switch, Option(help="Multi-turn memory.")] = None,
    backbone: Annotated[
        str, Option(help="The paper preset's ResNet: a hub name or a folder.")
    ] = "microsoft/resnet-101",
    name: Annotated[str | None, Option(help="The model's name. By default the name of OUT.")] = None,
    minutes: Minutes = 10,
    steps: Steps = None,
    learning_rate: Annotated[float | None, Option(help="By default the preset's.")] = None,
    seed: Seed = 0,
    resume: Resume = False,
    start_from: StartFrom = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="The deixis preset otherwise starts from the English of clevr.")
    ] = False,
    batch_size: Annotated[int | None, Option(min=1, help="Dialogs a step. By default the preset's.")] = None,
) -> None:
    """Train a dialog model, and export it as a bundle."""
    if start_from and (preset or from_scratch):
        raise SetupError("--start-from keeps that bundle's network, so leave out --preset and --from-scratch")
    earlier = Bundle.open(start_from) if start_from else None
    generate = domain is not None or not (data or clevr)
    records = read_records(data) if data else []
    if earlier and not domain:
        world = earlier.manifest.domain
    else:
        world = infer_domain(data, records) if data and not domain else Domain.load(domain or "clevr")
    recorded = read_recorded(records, world) + (read_official(clevr, "train", world)[:limit] if clevr else [])

    settings = PRESETS[preset or ("deixis" if generate else "plain")]
    if settings.grounded and not world.attributes:
        raise SetupError("dialogs are generated from attributes, and this domain has none; give --data alone")
    if settings.grounded and not (earlier or from_scratch):
        earlier = Bundle.open("clevr")
    if earlier:
        settings = Settings.model_validate(earlier.manifest.settings)
    switches = {"concatenate_history": cq, "context_attention": caa, "multi_turn_memory": mtm}
    settings = settings.model_copy(update={key: on for key, on in switches.items() if on is not None})
    recipe = Recipe(name or out.resolve().name, world, settings, generate, recorded, start_from=earlier)
    rate = LEARNING_RATE * (0.6 if earlier else 1)
    plan = Plan(minutes, steps, seed, rate, muon=True, checkpoint=checkpoint_for(out), resume=resume)
    if settings.grid_channels:
        if not clevr or generate or data:
            raise SetupError(
                "the paper preset trains on images: give --clevr, and neither --domain nor --data"
            )
        graph = earlier.read(GRID_GRAPH) if earlier else export_grid(backbone)
        grids = CachedGrids(
            GridPerception(graph, "cpu"), checkpoint_for(out).parent / f"grids-{zlib.crc32(graph):x}"
        )
        recipe = replace(recipe, batch_size=12, files={GRID_GRAPH: graph}, scene_of=grids)
        plan = replace(plan, learning_rate=2e-4, muon=False)
    recipe = replace(recipe, batch_size=batch_size or recipe.batch_size)
    train_bundle(recipe, replace(plan, learning_rate=learning_rate or plan.learning_rate), out)
    if earlier and earlier.manifest.domain.values == world.values:
        detector = earlier.folder / DETECTOR_FOLDER
        if detector.is_dir() and not (out / DETECTOR_FOLDER).exists():
            shutil.copytree(detector, out / DETECTOR_FOLDER)
    print(f"Wrote {out}. Serve it with: deixis serve --bundle {out}")


def evaluate(
    bundle: Annotated[str, Argument(help="A folder, or a shipped bundle's name.")] = "clevr",
    clevr: Clevr = None,
    split: Annotated[str, Option(help="The split of --clevr.")] = "val",
    limit: Annotated[
        int | None, Option(min=1, help="Score only the first so many dialogs of each source.")
    ] = None,
    data: Annotated[list[Path] | None, Option(help="Recorded dialogs, one JSON object a line.")] = None,
    generated: Annotated[int, Option(min=0, help="Score so many new dialogs of 10 turns, and of 100.")] = 0,
    report: Report = Path("report"),
    mistakes: Annotated[bool, Option("--mistakes", help="List the wrong answers.")] = False,
    record: Annotated[bool, Option("--record", help="Write the figures into the manifest.")] = False,
) -> None:
    """Score a dialog bundle: on CLEVR-Dialog, on recorded dialogs, or by default on generated ones."""
    model = DialogModel(Bundle.open(bundle), offline=True)
    sources: dict[str, list[Dialog]] = {}
    if clevr:
        sources[f"official {split}"] = read_official(clevr, split, model.domain)[:limit]
    for path in data or ():
        images = read_images(clevr, split) if clevr else None
        sources[path.stem] = read_recorded(read_records(path), model.domain, images)[:limit]
    if generated or not sources:
        sources["generated"] = scoring.generate(model.domain, generated or 500, 10)
        if not model.settings.concatenate_history:
            sources["generated 100 turns"] = scoring.generate(model.domain, generated or 100, 100)

    for source, dialogs in sources.items():
        runs = {} if model.settings.grid_channels else {"scenes": scoring.ask_all(model, dialogs)}
        if model.perception.reads_images and all(dialog.image for dialog in dialogs):
            runs["pixels"] = scoring.ask_all(
                model, scoring.from_pixels(model.perception.perceive, dialogs, model.domain)
            )
        write_breakdowns(runs, report, source.replace(" ", "-"))
        for run, results in runs.items():
            figures = scoring.summarise(results)
            print(
                f"{source}, from {run}: {sum(result.right for result in results):,} of {len(results):,} right"
            )
            print("".join(f"  {name:30}{figure:.4f}\n" for name, figure in figures.items()), end="")
            for result in (result for result in results if mistakes and not result.right):
                question = result.question
                print(f"  turn {result.turn}: {question.text!r}: {result.given}, not {question.answer}")
            if record:
                model.bundle.record_accuracy({f"{source}, from {run}": figures["accuracy"]})
    print(f"Breakdowns are in {report}")


def ablation(
    clevr: Annotated[Path, Option(help="A CLEVR folder, with CLEVR-Dialog's files in dialogs/.")],
    out: Annotated[Path, Option(help="The folder for the bundles, tables and heat maps.")],
    official: Annotated[
        bool, Option("--official", help="Train on the official dialogs, not generated ones.")
    ] = False,
    minutes: Annotated[float, Option(min=0, help="The time budget for each row.")] = 10,
    steps: Steps = None,
    seed: Seed = 0,
    resume: Resume = False,
) -> None:
    """Train the six rows of the paper's Table 1 and ours at one budget, and score them from scene graphs."""
    world = Domain.load("clevr")
    recorded, dialogs = (
        read_official(clevr, "train", world) if official else [],
        read_official(clevr, "val", world),
    )
    runs, lines = {}, ["| Row | Paper | Here | Here, with its own answers as history |", "|---|---|---|---|"]
    for row, (settings, published) in TABLE_1.items():
        folder = out / row.lower().replace(" ", "")
        checkpoint = checkpoint_for(folder)
        plan = Plan(
            minutes,
            steps,
            seed,
            LEARNING_RATE,
            muon=True,
            checkpoint=checkpoint,
            resume=resume and checkpoint.exists(),
        )
        model = DialogModel(
            train_bundle(Recipe("clevr", world, settings, not official, recorded), plan, folder), offline=True
        )
        runs[row] = scoring.ask_all(model, dialogs, true_history=True)
        scored = [runs[row], *([scoring.ask_all(model, dialogs)] if settings.concatenate_history else [])]
        cells = [f"{100 * scoring.summarise(results)['accuracy']:.1f}" for results in scored]
        lines.append(f"| {row} | {published or ''} | {' | '.join([*cells, ''][:2])} |")
    write_breakdowns(runs, out, "ablation")
    print("\n".join(lines))
