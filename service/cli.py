"""The `deixis` command. Its imports are late, so that --help is quick."""

import inspect
import os
import sys
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from deixis.models.errors import InputError, SetupError
from deixis.service.settings import Settings

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

PhotoWeights = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        envvar="DEIXIS_PHOTO_WEIGHTS",
        help="The photograph detectors' weights, in place of the model hub's cache.",
    ),
]


def _examples(*commands: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  {command}" for command in commands)


@app.callback(
    invoke_without_command=True,
    epilog=_examples("deixis serve", 'deixis ask scene.png "How many cubes are there?"'),
)
def overview(
    context: typer.Context,
    show_version: Annotated[bool, Option("--version", help="Print the version.")] = False,
) -> None:
    """Conversations about a scene: answer questions on it, and follow which object a speaker means."""
    if show_version or context.invoked_subcommand is None:
        print(f"deixis {version('deixis')}" if show_version else context.get_help())
        raise typer.Exit


@app.command(
    context_settings={"auto_envvar_prefix": "DEIXIS"},
    epilog=_examples(
        "deixis serve --port 9000 --bundle kitchen/",
        "DEIXIS_API_KEY=... deixis serve --host 0.0.0.0 --workers 4 --store redis://localhost",
    ),
)
def serve(**options: Any) -> None:
    """Serve the HTTP API, the stream and the playground.

    Each option is also an environment variable: --data-dir is DEIXIS_DATA_DIR.
    """
    from deixis.service.process import launch

    launch.serve(Settings(**options))


serve.__signature__ = inspect.signature(Settings)  # type: ignore[attr-defined]
serve.__annotations__ = Settings.__annotations__


@app.command(
    epilog=_examples(
        'deixis ask scene.png "What colour is the cube?" "What is behind it?"',
        'deixis ask bench.heic --labels "wrench, screwdriver" "Where is the wrench?"',
        "deixis ask scene.json --json < questions.txt",
        "deixis ask table.json --model kitchen/",
    )
)
def ask(
    file: Annotated[Path, Argument(metavar="IMAGE_OR_SCENE", help="An image, or a scene as JSON.")],
    questions: Annotated[list[str] | None, Argument(metavar="[QUESTION]...", help="Each in quotes.")] = None,
    caption: Annotated[str | None, Option(help="A first sentence for the questions to refer to.")] = None,
    model: Annotated[
        str | None, Option("--model", "--bundle", help="A shipped dialog model, or a bundle's folder.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="What to look for in a photograph, with commas between."),
    ] = None,
    photo_weights: PhotoWeights = None,
    device: Annotated[Literal["cpu", "cuda", "webgpu"], Option(help="Where the model runs.")] = "cpu",
    json: Annotated[bool, Option("--json", help="One JSON object a line, as the HTTP API gives.")] = False,
) -> None:
    """Answer questions about an image or a scene, without a server.

    Prints a line for each question, the answer first. With no question, holds a conversation.
    """
    from deixis.service import ask

    ask.ask(file, questions or [], caption, model, device, json, labels or [], photo_weights)


@app.command(
    epilog=_examples("deixis download photos", "deixis download photos --photo-weights /media/stick/weights")
)
def download(
    what: Annotated[Literal["photos"], Argument(help="The detectors that read photographs.")],
    photo_weights: PhotoWeights = None,
    labels: Annotated[bool, Option(help="Also the detector for your own labels, which is 613 MB.")] = True,
    looks: Annotated[bool, Option(help="Also the network that tells like things apart, 815 MB.")] = True,
) -> None:
    """Fetch pretrained weights from the Hugging Face hub, and check them. What is there is kept."""
    from deixis.models.photos.weights import DETR, OWL_VIT, SIGLIP

    for weights in compress((DETR, OWL_VIT, SIGLIP), (True, labels, looks)):
        print(f"{weights.repository} is in {weights.download(photo_weights)}")


def main() -> None:
    # Kubernetes and Docker's links set this to the address of a service named deixis.
    if os.environ.get("DEIXIS_PORT", "").startswith(("tcp://", "udp://", "sctp://")):
        del os.environ["DEIXIS_PORT"]
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # an answer may be any label
    try:
        sys.exit(app(prog_name="deixis", standalone_mode=False))
    except (SetupError, InputError) as error:
        sys.exit(f"deixis: {error}")
    except typer.TyperException as error:
        print(f"deixis: {error.format_message()} (see --help)", file=sys.stderr)
        sys.exit(error.exit_code)
