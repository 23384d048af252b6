"""The detector's `deixis-train` commands. Each imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from deixis.models.bundle import SHIPPED_BUNDLES, Bundle
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.training import options

SHIPPED_DETECTOR = SHIPPED_BUNDLES / "clevr-detector"


def render(
    out: Annotated[Path, Argument(help="The folder to write images and scenes to, in CLEVR's layout.")],
    count: Annotated[int, Option(min=1, help="How many images.")] = 3000,
    seed: Annotated[int, Option(min=0, help="The first image's seed; the others count up from it.")] = 0,
    hardest_of: Annotated[
        int, Option(min=1, help="Draw this many layouts for an image, and keep the one that hides most.")
    ] = 1,
) -> None:
    """Render labelled images in the manner of CLEVR, to train the detector on."""
    try:
        from deixis.training.detector.renderer import render_folder
    except ModuleNotFoundError as error:
        raise SetupError(f"rendering needs {error.name}: install Deixis with its `render` extra") from None
    render_folder(out, count, seed, hardest_of)


def train(
    out: options.Out,
    rendered: Annotated[list[Path] | None, Option(help="A folder made by `render`; may be repeated.")] = None,
    data: Annotated[Path | None, Option(help="A CLEVR folder, of which `train` is used.")] = None,
    unlabelled: Annotated[
        Path | None, Option(help="A folder of PNG images, for the --start-from bundle to label.")
    ] = None,
    start_from: Annotated[Path | None, Option(help="Start from the weights of this detector bundle.")] = None,
    minutes: options.Minutes = 30,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    learning_rate: Annotated[float, Option(min=0, help="The peak learning rate.")] = 3e-3,
    bfloat16: Annotated[
        bool, Option(help="Faster on hardware that has it, and far slower on other.")
    ] = False,
) -> None:
    """Train the detector that turns an image into objects."""
    from deixis.models.detector.runner import Detector
    from deixis.training.detector.data import label_examples, read_examples
    from deixis.training.detector.train import train_detector
    from deixis.training.loop import Plan

    domain = Domain.load("clevr")
    start = open_detector(start_from) if start_from else None
    real = read_examples(data, domain) if data else []
    if unlabelled:
        if start is None:
            raise SetupError("--unlabelled needs --start-from, the detector that labels those images")
        real += label_examples(unlabelled, Detector(start))
    synthetic = [example for folder in rendered or [] for example in read_examples(folder, domain)]
    if not real and not synthetic:
        raise SetupError("there are no images to train on: give --rendered, --data or both")
    checkpoint = options.checkpoint_for(out)
    plan = Plan(minutes, steps, seed, learning_rate, weight_decay=0.05, checkpoint=checkpoint, resume=resume)
    bundle = train_detector(out, domain, synthetic, real, plan, start, bfloat16)
    echo(f"wrote {bundle.folder}")


def evaluate(
    data: Annotated[Path, Option(help="A CLEVR folder, or one made by `render`.")],
    bundle: Annotated[
        Path, Option(help="The detector's folder.", show_default="the shipped one")
    ] = SHIPPED_DETECTOR,
    split: Annotated[str, Option(help="The split to score.")] = "val",
    variants: Annotated[
        bool, Option(help="Also score each image saved in other ways, good and bad.")
    ] = False,
    record: Annotated[bool, Option(help="Write the figures into the bundle's manifest.")] = False,
) -> None:
    """Score a detector against true scenes, through the code that serves it."""
    from deixis.models.detector.runner import Detector
    from deixis.training.clevr import read_images
    from deixis.training.detector.evaluate import SPOILED, VARIANTS, score

    opened = open_detector(bundle)
    detector, images = Detector(opened), list(read_images(data, split).values())
    detector.warm_up()
    result = score(detector, images)
    for mistake in result.mistakes:
        echo(mistake)
    for name, figure in result.figures.items():
        echo(f"{name:<24}{figure:.4f}")
    echo(f"{len(images)} images, {result.objects} objects; median {result.milliseconds:.1f} ms an image")
    echo(f"{result.unsure} attributes unsure, {result.sure_and_wrong} sure and wrong")
    if record:
        opened.record_accuracy(result.figures)
    for name, variant in (VARIANTS | SPOILED).items() if variants else ():
        other = score(detector, images, variant)
        right = other.figures["scenes right"]
        counts = f"{other.refused} refused, {other.sure_and_wrong} attributes sure and wrong"
        echo(f"{name:<24}{right:.4f} of scenes right, {counts}, {other.milliseconds:.1f} ms")


def calibrate(
    bundle: Annotated[Path, Argument(help="The detector's folder.")],
    rendered: Annotated[Path, Option(help="A folder made by `render`, which it was not trained on.")],
) -> None:
    """Fit how sure a detector is of covered objects, and write that into its manifest."""
    from deixis.models.detector.runner import Detector
    from deixis.training.detector.calibrate import fit_calibration
    from deixis.training.detector.data import read_examples

    opened = open_detector(bundle)
    calibration = fit_calibration(Detector(opened), read_examples(rendered, opened.manifest.domain))
    opened.manifest.settings["calibration"] = calibration.model_dump()
    opened.record_accuracy({})
    echo(calibration)


def open_detector(folder: Path) -> Bundle:
    bundle = Bundle.open(folder)
    if bundle.manifest.kind != "detector":
        raise SetupError(f"{folder} is a {bundle.manifest.kind} bundle; give a detector's folder")
    return bundle
