"""`deixis-train orders` and `deixis-train evaluate orders`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import orjson
from typer import Argument, Option

from deixis.models.bundle import Bundle, TrainingRun
from deixis.models.errors import SetupError
from deixis.models.open_en.runner import SHIPPED, OpenModel, OpenSettings
from deixis.training.dialog.corpora import Lines
from deixis.training.loop import Plan, command_line
from deixis.training.options import Out, Seed
from deixis.training.orders.evaluate import Result, follow_all, summarise
from deixis.training.orders.fitting import Description, fit_reranker, read_literally
from deixis.training.orders.recordings import Episode, read_episodes
from deixis.training.resolver.recordings import read_with_scenes

LEARNING_RATE, WEIGHT_DECAY = 6e-3, 0.5
STEPS_PER_DESCRIPTION, LEAST_STEPS = 0.1, 200  # a dozen passes over them

Data = Annotated[list[Path], Option(help="Recorded descriptions or commands, one JSON object a line.")]
WhichLines = Annotated[Lines, Option(help="Which lines of --data to use, counting from 1.")]


def train(
    out: Out,
    data: Data,
    start_from: Annotated[
        str, Option(help="The open model to add to: a folder, or a shipped name.")
    ] = SHIPPED,
    whole: Annotated[bool, Option("--whole", help="Copy its network too, and not only name it.")] = False,
    folds: Annotated[int, Option(min=0, help="First score so many folds, with each scene in one.")] = 0,
    steps: Annotated[
        int | None, Option(min=1, help="By default, about a dozen passes over the data.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Fit open-en to the way in which people describe your scenes."""
    model = _open(start_from)
    sources = {path: _read(model, path, Lines.ALL) for path in data}
    descriptions = [each for episodes in sources.values() for each in read_literally(model, episodes)]
    if not descriptions:
        raise SetupError("--data has no description with words and a target")
    steps = steps or max(round(STEPS_PER_DESCRIPTION * len(descriptions)), LEAST_STEPS)
    plan, figures = Plan(0, steps, seed, LEARNING_RATE, WEIGHT_DECAY), dict[str, float]()
    for path, results in _cross_validate(model, sources, descriptions, plan, folds).items():
        figures |= _report(f"{path.name.partition('.')[0]}, {folds} folds", results)
    _write(model, descriptions, plan, out, whole).record_accuracy(figures)
    print(f"Wrote {out}. Serve it with: deixis serve --bundle {out}")


def _cross_validate(
    model: OpenModel,
    sources: dict[Path, list[Episode]],
    descriptions: list[Description],
    plan: Plan,
    folds: int,
) -> dict[Path, list[Result]]:
    """Equal scenes fall into one fold, from whichever file."""
    contents = {
        id(each.scene): orjson.dumps(each.scene.record) for episodes in sources.values() for each in episodes
    }
    numbers = {content: number for number, content in enumerate(dict.fromkeys(contents.values()))}
    if folds == 1 or folds > len(numbers):
        raise SetupError(f"--folds must be from 2 to the number of scenes, which is {len(numbers)}")
    results: dict[Path, list[Result]] = defaultdict(list)
    for fold in range(folds):
        held_out = {scene for scene, content in contents.items() if numbers[content] % folds == fold}
        others = [each for each in descriptions if id(each.scene) not in held_out]
        with TemporaryDirectory() as folder:
            trained = OpenModel(_write(model, others, plan, Path(folder), is_whole=False))
        for path, episodes in sources.items():
            results[path] += follow_all(trained, (each for each in episodes if id(each.scene) in held_out))
    return results


def _write(
    model: OpenModel, descriptions: Sequence[Description], plan: Plan, out: Path, is_whole: bool
) -> Bundle:
    """A bundle that only names the shipped network gains with each release."""
    old = model.bundle
    is_named = not is_whole and old.fingerprint == Bundle.open(SHIPPED).fingerprint
    files = {} if is_named else {name: old.read(name) for name in old.manifest.checksums}
    for space in Counter(each.scene.geometry.space for each in descriptions):
        files |= fit_reranker(
            model, [each for each in descriptions if each.scene.geometry.space == space], space, plan
        )
    run = TrainingRun(command=command_line(), seed=plan.seed, steps=plan.steps or 0, minutes=0)
    changes: dict[str, object] = {"name": out.resolve().name, "training": [*old.manifest.training, run]}
    if is_named:
        changes |= {"settings": OpenSettings(base=SHIPPED).model_dump(include={"architecture", "base"})}
    return Bundle.write(out, old.manifest.model_copy(update=changes | {"accuracy": {}}), files)


def evaluate(
    data: Data,
    bundle: Annotated[str, Argument(help="A folder, or a shipped bundle's name.")] = SHIPPED,
    lines: WhichLines = Lines.ALL,
    scenes: Annotated[
        Path | None, Option(help='A CLEVR scenes file, for lines with an "image_filename".')
    ] = None,
    mistakes: Annotated[bool, Option("--mistakes", help="List what is not right.")] = False,
    record: Annotated[bool, Option("--record", help="Write the figures into the manifest.")] = False,
) -> None:
    """Score an open model on commands and descriptions, for each `kind` that the lines name."""
    model = _open(bundle)
    for path in data:
        results = follow_all(model, _read(model, path, lines, scenes))
        source, kinds = path.name.partition(".")[0], Counter(result.said.kind for result in results)
        figures = _report(source, results)
        for kind in kinds if len(kinds) > 1 else ():
            figures |= _report(
                f"{source}, {kind}", [result for result in results if result.said.kind == kind]
            )
        for result in (result for result in results if mistakes and not result.is_right):
            print(f"  {result.said.text!r}: {result.leader}, not {result.said.target} [{result.understood}]")
        if record:
            model.bundle.record_accuracy(figures)


def _open(source: str) -> OpenModel:
    if (bundle := Bundle.open(source)).manifest.settings.get("architecture") != "open":
        raise SetupError(f"{source} is not an open model; for a resolver, use `deixis-train resolver`")
    return OpenModel(bundle)


def _read(model: OpenModel, path: Path, lines: Lines, scenes: Path | None = None) -> list[Episode]:
    return read_episodes(lines.of(read_with_scenes(path, scenes)), model.perception.read)


def _report(title: str, results: Sequence[Result]) -> dict[str, float]:
    figures = summarise(results)
    print(
        f"{title}: {len(results):,}",
        *(f"  {name:32}{figure:.4f}" for name, figure in figures.items()),
        sep="\n",
    )
    return {title: next(iter(figures.values()))}
