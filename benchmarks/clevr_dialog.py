"""python -m benchmarks.clevr_dialog CLEVR [MODEL]: the official `val` dialogs from pixels, over HTTP."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from deixis import Client
from deixis.training.dialog.corpora import read_official
from tests.service.processes import Server


def main(clevr: Path, model: Annotated[str, typer.Argument()] = "cam-mac") -> None:
    outcomes: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) as server,
        Client(server.url) as client,
    ):
        for official in read_official(clevr, "val", dict):
            dialog = client.create_dialog(
                image=official.image.read_bytes(), caption=official.caption, model=model
            )
            for question in official.questions:
                reply = dialog.ask(question.text)
                outcomes[
                    "declined" if reply.declined else "right" if reply.answer == question.answer else "wrong"
                ] += 1
        replays = server.metric("deixis_cache_misses_total")
    print(f"{model}: {dict(outcomes)} of {outcomes.total():,} questions; {replays:.0f} replays")


typer.run(main)
