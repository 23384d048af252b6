"""`deixis-train resolver` and `deixis-train evaluate resolver`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from deixis.models.bundle import Bundle
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.resolver.network import Settings
from deixis.models.resolver.runner import Resolver
from deixis.training.loop import Plan
from deixis.training.options import Out, Resume, Seed, StartFrom, Steps
from deixis.training.records import infer_domain
from deixis.training.resolver import train as recipes
from deixis.training.resolver.evaluate import follow
from deixis.training.resolver.examples import Example
from deixis.training.resolver.folds import Split, assign
from deixis.training.resolver.german import GermanGenerator
from deixis.training.resolver.jobs import GENERATED, Job, follow_generated, from_domain, from_recordings
from deixis.training.resolver.model import Model
from deixis.training.resolver.pentoref import read_folds, read_take
from deixis.training.resolver.recordings import read_examples, read_with_scenes
from deixis.training.resolver.report import write_report

DOMAIN_MINUTES = 10
TAKE_STEPS, LEAST_STEPS, DESCRIPTIONS_PER_STEP = 500, 600, 2


class Preset(StrEnum):
    DEIXIS = "deixis"
    PAPER = "paper"


PentoRef = Annotated[Path | None, Option(help="A clone of PentoRef, for its TAKE corpus.")]
Report = Annotated[Path, Option(help="The folder for the table and the accuracy-over-time curve.")]


def train(
    out: Out,
    domain: Annotated[
        str | None, Option(help="A domain file, or clevr. Alone, it trains on generated English.")
    ] = None,
    data: Annotated[Path | None, Option(help="Recorded descriptions, one JSON object a line.")] = None,
    pentoref: PentoRef = None,
    folds: Annotated[
        list[Split] | None, Option(help="Also score one bundle per fold, in OUT-folds, and calibrate.")
    ] = None,
    preset: Annotated[Preset, Option(help="paper: GRU, dot product and sigmoid.")] = Preset.DEIXIS,
    name: Annotated[str | None, Option(help="The model's name. By default the name of OUT.")] = None,
    minutes: Annotated[
        float | None, Option(min=0, help=f"The time budget per bundle. For a domain alone, {DOMAIN_MINUTES}.")
    ] = None,
    steps: Steps = None,
    german_steps: Annotated[
        int, Option(min=0, help="Steps on generated German, before the recordings of --pentoref.")
    ] = 3000,
    seed: Seed = 0,
    resume: Resume = False,
    start_from: StartFrom = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="A domain alone otherwise starts from the English of clevr-en.")
    ] = False,
    report: Report = Path("report"),
) -> None:
    """Train an incremental resolver, and export it as a bundle."""
    if (data and pentoref) or not (data or pentoref or domain):
        raise SetupError("give --domain FILE, --data FILE.jsonl or --pentoref FOLDER")
    start = Model.load(Bundle.open(start_from)) if start_from else None
    plan = Plan(DOMAIN_MINUTES if minutes is None else minutes, steps, seed)
    job = Job(out, name or out.resolve().name, plan, resume)

    if domain and not (data or pentoref):
        if folds or preset == Preset.PAPER:
            raise SetupError("--folds and --preset paper need recordings: give --data or --pentoref")
        world = Domain.load(domain)
        if not (start or from_scratch):
            start = Model.load(Bundle.open("clevr-en"))
        bundle, sources = from_domain(job, world, start)
    else:
        examples, world = _read_recordings(data, pentoref, domain, start)
        if start and preset == Preset.PAPER:
            raise SetupError("--start-from keeps that bundle's network, so it cannot go with --preset paper")
        if start and folds and start.settings.recordings:
            raise SetupError(f"--folds cannot start from {start_from}, which may have seen what they score")
        fixed = read_folds(pentoref) if pentoref else {}
        splits = {split: assign(examples, split, fixed) for split in folds or ()}
        german = GermanGenerator(world) if pentoref and preset == Preset.DEIXIS else None
        if german and german_steps and not start:
            start = recipes.train_on_german(german, replace(job.plan_for("german"), steps=german_steps))
        if steps is None and minutes is None:
            enough = TAKE_STEPS if german else max(LEAST_STEPS, len(examples) // DESCRIPTIONS_PER_STEP)
            job = replace(job, plan=replace(plan, steps=enough))
        origin = start or (recipes.PAPER if preset == Preset.PAPER else recipes.RECORDED)
        bundle, sources = from_recordings(job, examples, world, origin, german, splits)

    if sources:
        bundle.record_accuracy(write_report(sources, report))
    else:
        print("Every description was trained on, so none was scored; --folds 10 measures the accuracy.")
    print(f"Wrote {out}. Serve it with: deixis serve --bundle {out}")


def evaluate(
    bundle: Annotated[str, Argument(help="A folder, or a shipped bundle's name.")] = "clevr-en",
    data: Annotated[
        list[Path] | None, Option(help="Descriptions or logged events, one JSON object a line.")
    ] = None,
    scenes: Annotated[
        Path | None, Option(help='A CLEVR scenes file, for lines that have an "image_filename".')
    ] = None,
    pentoref: PentoRef = None,
    generated: Annotated[int, Option(min=0, help="Score so many new English descriptions.")] = 0,
    report: Report = Path("report"),
    record: Annotated[bool, Option("--record", help="Write the figures into the bundle's manifest.")] = False,
) -> None:
    """Score a resolver through the code that serves it. Without data, on generated English."""
    resolver = Resolver(Bundle.open(bundle))
    recorded = Settings(**resolver.bundle.manifest.settings).recordings
    sets = {path.name: read_examples(read_with_scenes(path, scenes), resolver.domain) for path in data or ()}
    if pentoref:
        sets["TAKE"] = read_take(pentoref, resolver.domain)
        if recorded:
            print(f"If {bundle} was trained on TAKE, these figures flatter it: train with --folds instead.")
    sources = {
        source: [follow(resolver, example) for example in examples] for source, examples in sets.items()
    }
    if generated or not sources:
        if recorded and not generated:
            raise SetupError(f"{bundle} was trained on recordings: give --data FILE.jsonl to score it on")
        sources["generated"] = follow_generated(resolver, generated or GENERATED)
    figures = write_report(sources, report)
    if record:
        resolver.bundle.record_accuracy(figures)


def _read_recordings(
    data: Path | None, pentoref: Path | None, domain: str | None, start: Model | None
) -> tuple[list[Example], Domain]:
    records = read_with_scenes(data) if data else []
    if data and not domain:
        world = start.domain if start else infer_domain(data, records)
    else:
        world = Domain.load(domain or "pentomino")
    if start and (start.domain.values, start.domain.features) != (world.values, world.features):
        raise SetupError(f"the bundle to start from has other attributes or values than {world.name}")
    examples = read_take(pentoref, world) if pentoref else read_examples(records, world)
    if not any(example.words and example.target is not None for example in examples):
        raise SetupError(f"{data or pentoref} has no description with words and a target")
    return examples, world
