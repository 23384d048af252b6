"""A bundle: the folder of ONNX graphs, vocabulary and manifest that training hands to serving."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from deixis.models.domain import Domain
from deixis.models.errors import SetupError, first_problem

FORMAT = 1
MANIFEST = "manifest.json"
SHIPPED_BUNDLES = Path(__file__).parent / "bundles"


class TrainingRun(BaseModel):
    command: str
    seed: int
    steps: int
    minutes: float


class Manifest(BaseModel):
    format: int = FORMAT
    name: str
    kind: Literal["dialog", "resolver", "detector"]
    domain: Domain
    limits: dict[str, int] = {}
    """The largest input that the model takes: `objects`, `words`."""
    settings: dict[str, Any] = {}
    """What it takes to build the network again."""
    training: list[TrainingRun] = []
    """The runs that made the weights, each starting from the one before."""
    accuracy: dict[str, float] = {}
    checksums: dict[str, str] = {}

    @property
    def name_was_chosen(self) -> bool:
        """With `deixis-train --name`. Otherwise it is only that of the folder which training wrote to."""
        return any(re.search(r" --name[ =]", run.command) for run in self.training[-1:])


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, source: str | Path) -> Self:
        """Open a folder, or a shipped bundle by its name, and check every file in it."""
        shipped = {folder.name: folder for folder in shipped_bundles()}
        folder = shipped.get(source, Path(source)) if isinstance(source, str) else source
        try:
            record = json.loads((folder / MANIFEST).read_bytes())
            if isinstance(record, dict) and record.get("format") != FORMAT:
                raise ValueError(
                    f"it has format {record.get('format')}, and this Deixis reads format {FORMAT}"
                )
            manifest = Manifest.model_validate(record)
            for name, checksum in manifest.checksums.items():
                if _checksum((folder / name).read_bytes()) != checksum:
                    raise ValueError(f"{name} is damaged: its checksum differs from the manifest's")
        except ValidationError as error:
            raise SetupError(f"cannot use the bundle {folder}: {MANIFEST}: {first_problem(error)}") from None
        except (OSError, ValueError) as error:
            raise SetupError(f"cannot use the bundle {folder}: {error}") from None
        return cls(folder, manifest)

    @classmethod
    def write(cls, folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        checksums = {name: _checksum(content) for name, content in files.items()}
        bundle = cls(folder, manifest.model_copy(update={"checksums": checksums}))
        bundle.record_accuracy({})
        return bundle

    def record_accuracy(self, figures: Mapping[str, float]) -> None:
        self.manifest.accuracy.update({name: round(figure, 5) for name, figure in figures.items()})
        (self.folder / MANIFEST).write_text(self.manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")

    def renamed(self, name: str) -> Self:
        return replace(self, manifest=self.manifest.model_copy(update={"name": name}))

    def read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def path(self, name: str) -> Path:
        if name not in self.manifest.checksums:
            raise SetupError(f"cannot use the bundle {self.folder}: its manifest does not list {name}")
        return self.folder / name

    @property
    def fingerprint(self) -> str:
        """Differs between any two bundles whose states cannot be exchanged."""
        return _checksum(json.dumps(self.manifest.checksums, sort_keys=True).encode())[:16]


def shipped_bundles() -> list[Path]:
    return sorted(manifest.parent for manifest in SHIPPED_BUNDLES.glob(f"*/{MANIFEST}"))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
