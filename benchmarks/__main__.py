"""python -m benchmarks [PART]..."""

import os
import platform
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from benchmarks.servers import Bench
from deixis.models.runtime import Device, onnxruntime
from deixis.service.process.system import allow_more_sockets
from tests.service.processes import ROOT

PARTS = {
    "turns": "turns.against_peers",
    "dialogs": "turns.in_rotation",
    "words": "words.against_peers",
    "cameras": "cameras.with_streams",
    "growth": "growth.compare",
    "questions": "photographs.questions",
    "descriptions": "photographs.descriptions",
    "images": "words.beside_images",
    "calls": "calls.compare",
    "start": "calls.start_up",
    "stores": "turns.by_store",
    "models": "models.compare",
    "training": "learning.steps",
}
Part = StrEnum("Part", list(PARTS))


def _path(help: str) -> object:
    return typer.Option(help=help, exists=True, resolve_path=True)


def main(
    parts: Annotated[list[Part] | None, typer.Argument(help="All of them, unless named.")] = None,
    seconds: Annotated[float, typer.Option(help="For each of the main measurements.")] = 6,
    passes: Annotated[int, typer.Option(help="In which rivals take turns.")] = 3,
    released: Annotated[Path | None, _path("A checkout of Deixis 0.1.1, to compare with.")] = None,
    questions: Annotated[Path | None, _path("Recorded questions with an image, such as VQA's.")] = None,
    descriptions: Annotated[Path | None, _path("Likewise descriptions, such as RefCOCO's.")] = None,
    photographs: Annotated[int, typer.Option(help="How many to take from each of those.")] = 40,
    device: Annotated[Device, typer.Option(help="For Deixis and its peers alike.")] = "cpu",
    cache: Annotated[Path, typer.Option(help="For the peers' environment.")] = ROOT / "build/benchmarks",
) -> None:
    """Time Deixis beside its peers, check the answers, and print tables in Markdown."""
    allow_more_sockets()
    cache.mkdir(parents=True, exist_ok=True)
    bench = Bench(seconds, passes, device, cache.absolute(), released, questions, descriptions, photographs)
    versions = f"Python {platform.python_version()}, ONNX Runtime {onnxruntime.__version__}"
    print(f"{os.cpu_count()} cores ({platform.machine()}), {versions}, on {device}")
    for part in parts or PARTS:
        module, function = PARTS[part].split(".")  # imported late, since some bring torch
        uvloop.run(getattr(import_module(f"benchmarks.{module}"), function)(bench))


typer.run(main)
