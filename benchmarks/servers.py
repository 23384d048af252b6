"""Starting Deixis and its peers, and the separate environment that the peers are installed in."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from deixis.models.runtime import Device
from tests.service.processes import DEIXIS, ROOT, Process, Server, free_port

REQUIREMENTS = Path(__file__).parent / "peers/requirements.txt"


class Peer(Process):
    def __init__(self, folder: Path, python: Path, module: str, device: Device, batch: int) -> None:
        super().__init__(folder)
        self.python, self.module, self.port = python, module, free_port()
        self.env = {"PEER_PORT": self.port, "PEER_DEVICE": device, "PEER_BATCH": batch}
        self.env |= {"BENTOML_HOME": folder, "BENTOML_DO_NOT_TRACK": True, "TMPDIR": folder}

    def command(self) -> list[object]:
        return [self.python, "-m", f"benchmarks.peers.{self.module}"]


class Released(Server):
    """Deixis 0.1.1, from a checkout."""

    def command(self) -> list[object]:
        return [sys.executable, "-m", "service", *super().command()[len(DEIXIS) :]]


@dataclass
class Bench:
    seconds: float
    """How long each measurement runs."""
    passes: int
    device: Device
    cache: Path
    """Keeps what is slow to make, from one run to the next."""
    checkout: Path | None
    """Of Deixis 0.1.1."""
    questions: Path | None
    descriptions: Path | None
    photographs: int

    @contextmanager
    def deixis(self, *arguments: object) -> Iterator[Server]:
        with self.folder() as folder, Server(folder, "--device", self.device, *arguments) as server:
            yield server

    @contextmanager
    def released(self) -> Iterator[Server]:
        with self.folder() as folder:
            server = Released(folder, env={"PYTHONPATH": self.checkout})
            server.root = self.checkout
            with server:
                yield server

    @contextmanager
    def peer(self, module: str, batch: int = 1) -> Iterator[Peer]:
        python = Path(sys.executable) if module == "on_fastapi" else self._peers_python
        with self.folder() as folder, Peer(folder, python, module, self.device, batch) as peer:
            yield peer

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="deixis-") as folder:
            yield Path(folder)

    @cached_property
    def _peers_python(self) -> Path:
        environment = self.cache / f"peers-{self.device}"
        python, installed = environment / "bin/python", environment / REQUIREMENTS.name
        wanted = REQUIREMENTS.read_text() + (ROOT / "pyproject.toml").read_text()
        if installed.exists() and installed.read_text() == wanted:
            return python
        print(f"Installing the peers in {environment}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        steps = [["install", "--editable", ROOT, "--requirement", REQUIREMENTS]]
        if self.device == "cuda":
            steps += [["uninstall", "--yes", "onnxruntime"]]
            steps += [["install", f"onnxruntime-gpu[cuda,cudnn]=={version('onnxruntime-gpu')}"]]
        else:
            steps += [["install", f"onnxruntime=={version('onnxruntime')}"]]
        for step in steps:
            subprocess.run([python, "-m", "pip", "--quiet", *step], check=True)
        installed.write_text(wanted)
        return python
