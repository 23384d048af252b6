"""`deixis-train cam-mac` and `deixis-train ablation`."""

import shutil
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from deixis.models.bundle import Bundle
from deixis.models.cam_mac.settings import MacSettings
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.perception.grid import GRID_GRAPH, GridPerception
from deixis.models.perception.objects import DETECTOR_FOLDER
from deixis.models.scene import read_scene
from deixis.training.cam_mac.grid import CachedGrids, export_grid
from deixis.training.cam_mac.train import MAX_OBJECTS, Recipe, train_bundle
from deixis.training.dialog import evaluate as scoring
from deixis.training.dialog.breakdowns import write_breakdowns
from deixis.training.dialog.corpora import read_official, read_recorded
from deixis.training.loop import Plan
from deixis.training.options import Clevr, Minutes, Name, Out, Resume, Seed, StartFrom, Steps, checkpoint_for
from deixis.training.records import infer_domain, read_records

LEARNING_RATE = 2e-3
PAPER = MacSettings(width=512, word_width=256, steps=8)
TABLE_1 = {
    "MAC": (MacSettings(context_attention=False, multi_turn_memory=False), 65.9),
    "CAA": (MacSettings(multi_turn_memory=False), 89.43),
    "CAA + MTM": (MacSettings(), 97.98),
    "CQ": (MacSettings(concatenate_history=True, context_attention=False, multi_turn_memory=False), 98.08),
    "CQ + CAA + MTM": (MacSettings(concatenate_history=True), 98.16),
    "CQ + CAA": (MacSettings(concatenate_history=True, multi_turn_memory=False), 98.25),
}
"""Each row's switches, and the accuracy that the paper reports for it."""

Switch = bool | None


def train(
    out: Out,
    data: Annotated[Path | None, Option(help="Train on recorded dialogs, one JSON object a line.")] = None,
    domain: Annotated[
        str | None, Option(help="The domain file of --data. By default it is inferred.")
    ] = None,
    clevr: Clevr = None,
    limit: Annotated[int | None, Option(min=1, help="Use only the first so many dialogs of --clevr.")] = None,
    grid: Annotated[
        bool, Option("--grid", help="The paper's sizes, over a ResNet's grid. Needs --clevr.")
    ] = False,
    backbone: Annotated[
        str, Option(help="The grid's ResNet: a hub name or a folder.")
    ] = "microsoft/resnet-101",
    cq: Annotated[Switch, Option(help="Concatenate the history to each question.")] = None,
    caa: Annotated[Switch, Option(help="Context-aware attention.")] = None,
    mtm: Annotated[Switch, Option(help="Multi-turn memory.")] = None,
    name: Name = None,
    minutes: Minutes = 10,
    steps: Steps = None,
    learning_rate: float | None = None,
    seed: Seed = 0,
    resume: Resume = False,
    start_from: StartFrom = None,
    batch_size: Annotated[int | None, Option(min=1, help="Dialogs a step.")] = None,
) -> None:
    """Train the paper's network: on generated CLEVR dialogs, on the official ones, or on recordings."""
    earlier = Bundle.open(start_from) if start_from else None
    if earlier and "answers" not in earlier.manifest.settings:
        raise SetupError(
            f"{earlier.folder} holds another network than this CAM-MAC; train without --start-from"
        )
    records = read_records(data) if data else []
    if earlier and not domain:
        world = earlier.manifest.domain
    else:
        world = infer_domain(data, records) if data and not domain else Domain.load(domain or "clevr")
    read = partial(
        read_scene, domain=world, max_objects=earlier.manifest.limits["objects"] if earlier else MAX_OBJECTS
    )
    recorded = read_recorded(records, world, read) + (
        read_official(clevr, "train", read)[:limit] if clevr else []
    )

    settings = (
        MacSettings.model_validate(earlier.manifest.settings) if earlier else PAPER if grid else MacSettings()
    )
    switches = {"concatenate_history": cq, "context_attention": caa, "multi_turn_memory": mtm}
    settings = settings.model_copy(update={key: on for key, on in switches.items() if on is not None})
    recipe = Recipe(name or out.resolve().name, world, settings, recorded, start_from=earlier)
    plan = Plan(minutes, steps, seed, LEARNING_RATE, muon=True, checkpoint=checkpoint_for(out), resume=resume)
    if grid or (earlier and GRID_GRAPH in earlier.manifest.checksums):
        if not clevr or data:
            raise SetupError("a grid is trained on images: give --clevr, and not --data")
        resnet = earlier.read(GRID_GRAPH) if earlier else export_grid(backbone)
        folder = checkpoint_for(out).parent / f"grids-{zlib.crc32(resnet):x}"
        grids = CachedGrids(GridPerception(resnet, "cpu"), folder)
        recipe = replace(recipe, batch_size=12, files={GRID_GRAPH: resnet}, scene_of=grids)
        plan = replace(plan, learning_rate=2e-4, muon=False)
    recipe = replace(recipe, batch_size=batch_size or recipe.batch_size)
    train_bundle(recipe, replace(plan, learning_rate=learning_rate or plan.learning_rate), out)
    if (
        earlier
        and (detector := earlier.folder / DETECTOR_FOLDER).is_dir()
        and not (out / DETECTOR_FOLDER).exists()
    ):
        shutil.copytree(detector, out / DETECTOR_FOLDER)
    print(f"Wrote {out}. Serve it with: deixis serve --bundle {out}")


def ablation(
    clevr: Annotated[Path, Option(help="A CLEVR folder, with CLEVR-Dialog's files in dialogs/.")],
    out: Annotated[Path, Option(help="The folder for the bundles, tables and heat maps.")],
    official: Annotated[
        bool, Option("--official", help="Train on the official dialogs, not generated ones.")
    ] = False,
    minutes: Annotated[float, Option(min=0, help="The time budget for each row.")] = 10,
    steps: Steps = None,
    learning_rate: float = LEARNING_RATE,
    seed: Seed = 0,
    resume: Resume = False,
) -> None:
    """Train the six rows of the paper's Table 1 at one budget, and score them from scene graphs."""
    world = Domain.load("clevr")
    read = partial(read_scene, domain=world, max_objects=MAX_OBJECTS)
    recorded, dialogs = (
        read_official(clevr, "train", read) if official else [],
        read_official(clevr, "val", read),
    )
    runs, lines = (
        {},
        [
            "| Row | Paper | Here | With its own answers as history | Attention on the dependence |",
            "|---" * 5 + "|",
        ],
    )
    for row, (settings, published) in TABLE_1.items():
        folder = out / row.lower().replace(" ", "")
        checkpoint = checkpoint_for(folder)
        plan = Plan(
            minutes,
            steps,
            seed,
            learning_rate,
            muon=True,
            checkpoint=checkpoint,
            resume=resume and checkpoint.exists(),
        )
        model = open_dialog_model(
            train_bundle(Recipe(row, world, settings, recorded), plan, folder), offline=True
        )
        runs[row] = scoring.ask_all(model, dialogs, true_history=True)
        # The paper's models never decline, so each row's best answer counts.
        own = scoring.ask_all(model, dialogs) if settings.concatenate_history else None
        figures = [
            scoring.share(result.answer.answer == result.question.answer for result in results)
            if results
            else None
            for results in (runs[row], own)
        ]
        figures.append(
            scoring.summarise(runs[row])["attention on the dependence"]
            if settings.context_attention
            else None
        )
        cells = ["" if figure is None else f"{100 * figure:.1f}" for figure in figures]
        lines.append(f"| {row} | {published} | {' | '.join(cells)} |")
    write_breakdowns(runs, out, "ablation")
    print("\n".join(lines))
