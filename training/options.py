"""Command-line options that every training command has."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option(help="The folder to write the bundle to.")]
Name = Annotated[str | None, Option(help="The model's name. By default the name of OUT.")]
Clevr = Annotated[Path | None, Option(help="A CLEVR folder, with CLEVR-Dialog's files in dialogs/.")]
Minutes = Annotated[float, Option(min=0, help="The time budget for training.")]
Steps = Annotated[
    int | None, Option(min=1, help="Train this many steps, whatever time it takes: the run repeats exactly.")
]
Seed = Annotated[int, Option(help="Seeds the weights and the batches.")]
Resume = Annotated[bool, Option("--resume", help="Go on with an interrupted run, from its checkpoint.")]
StartFrom = Annotated[
    str | None, Option(help="Start from the weights of this bundle: a folder, or a shipped bundle's name.")
]


def checkpoint_for(out: Path, part: str = "network") -> Path:
    """Beside the bundle, so that the bundle holds only what is shipped."""
    return out.resolve().parent / "checkpoints" / f"{out.resolve().name}-{part}.pt"
