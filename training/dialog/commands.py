"""`deixis-train dialog` and `deixis-train evaluate dialog`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.dialog.model import DialogModel
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.training.clevr import read_images, read_json
from deixis.training.dialog import evaluate as scoring
from deixis.training.dialog.breakdowns import write_breakdowns
from deixis.training.dialog.corpora import Dialog, Lines, read_official, read_recorded, with_labels
from deixis.training.open_en.train import write_vocabulary
from deixis.training.options import Clevr, Name, Out
from deixis.training.records import read_records

PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}


class Preset(StrEnum):
    DEIXIS = "deixis"
    PLAIN = "plain"
    PAPER = "paper"


def train(
    context: Context,
    out: Out,
    domain: Annotated[str | None, Option(help="A domain file, or clevr.")] = None,
    preset: Annotated[
        Preset | None, Option(help="deixis is open-en, plain is CAM-MAC, and paper its --grid.")
    ] = None,
    name: Name = None,
    _from_scratch: Annotated[bool, Option("--from-scratch", hidden=True)] = False,
) -> None:
    """Give open-en the words of a domain file, which takes no training.

    With --data or --clevr, train CAM-MAC on those dialogs, with the options of `deixis-train cam-mac`.
    """
    from deixis.training.cli import build_app

    others = context.args
    has_dialogs = any(word.partition("=")[0] in ("--data", "--clevr") for word in others)
    if has_dialogs or preset in (Preset.PLAIN, Preset.PAPER):
        given = {"--out": out, "--domain": domain, "--name": name}
        options = [f"{option}={value}" for option, value in given.items() if value]
        build_app()(
            ["cam-mac", *options, *["--grid"] * (preset == Preset.PAPER), *others], standalone_mode=False
        )
        return
    write_vocabulary(Domain.load(domain or "clevr"), name or out.resolve().name, out)
    print(f"Wrote {out}, which needed no training. Serve it with: deixis serve --bundle {out}")


def evaluate(
    bundle: Annotated[str, Argument(help="A folder, or a shipped bundle's name.")] = "clevr",
    clevr: Clevr = None,
    split: Annotated[str, Option(help="The split of --clevr.")] = "val",
    limit: Annotated[
        int | None, Option(min=1, help="Score only the first so many dialogs of each source.")
    ] = None,
    data: Annotated[list[Path] | None, Option(help="Recorded dialogs, one JSON object a line.")] = None,
    lines: Annotated[Lines, Option(help="Which lines of --data to score, counting from 1.")] = Lines.ALL,
    labels: Annotated[Path | None, Option(help="A JSON list: the `labels` of every scene in --data.")] = None,
    generated: Annotated[int, Option(min=0, help="Score so many new dialogs of 10 turns, and of 100.")] = 0,
    report: Annotated[Path, Option(help="The folder for tables and heat maps.")] = Path("report"),
    mistakes: Annotated[bool, Option("--mistakes", help="List the answers that are not right.")] = False,
    record: Annotated[bool, Option("--record", help="Write the figures into the manifest.")] = False,
) -> None:
    """Score a dialog bundle: on CLEVR-Dialog, on recorded dialogs, or by default on generated ones."""
    model = open_dialog_model(Bundle.open(bundle), offline=True)
    is_grid = model.perception.is_slow
    # A grid reads no scenes, so until its images are seen they stay records.
    read = with_labels(dict if is_grid else model.perception.read, read_json(labels) if labels else None)
    sources: dict[str, list[Dialog]] = {}
    if clevr:
        sources[f"official {split}"] = read_official(clevr, split, read)[:limit]
    for path in data or ():
        records, images = lines.of(read_records(path)), read_images(clevr, split) if clevr else None
        sources[path.name.partition(".")[0]] = read_recorded(records, model.domain, read, images)[:limit]
    if generated or not sources:
        domain = model.domain if model.domain.attributes else Domain.load("clevr")
        sources["generated"] = scoring.generate(model, domain, generated or 500, 10)
        if not model.bundle.manifest.settings.get("concatenate_history"):
            sources["generated 100 turns"] = scoring.generate(model, domain, generated or 100, 100)

    for source, dialogs in sources.items():
        runs = {} if is_grid else {"scenes": scoring.ask_all(model, dialogs)}
        if model.perception.reads_images and all(dialog.image for dialog in dialogs):
            runs["pixels"] = scoring.ask_all(model, scoring.from_pixels(model, dialogs))
        if not runs:
            raise SetupError(f"{bundle} reads images only, and {source} has none")
        write_breakdowns(runs, report, source.replace(" ", "-"))
        for run, results in runs.items():
            _print(model, f"{source}, from {run}", results, mistakes, record)
    print(f"Breakdowns are in {report}")


def _print(
    model: DialogModel, title: str, results: list[scoring.Result], mistakes: bool, record: bool
) -> None:
    figures = scoring.summarise(results)
    print(f"{title}: {sum(result.right for result in results):,} of {len(results):,} right")
    print("".join(f"  {name:30}{figure:.4f}\n" for name, figure in figures.items()), end="")
    for result in (result for result in results if mistakes and not result.right):
        question, answer = result.question, result.answer
        given = answer.declined.code if answer.declined else answer.answer
        print(
            f"  turn {result.turn}: {question.text!r}: {given}, not {question.answer} [{answer.understood}]"
        )
    if record:
        model.bundle.record_accuracy({title: figures["accuracy"]})
