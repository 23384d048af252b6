"""Reading a folder laid out like the CLEVR v1.0 download."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deixis.models.errors import SetupError


@dataclass(frozen=True)
class LabelledImage:
    path: Path
    record: dict[str, Any]
    """The CLEVR scene record, which `read_scene` takes as it is."""


def read_images(folder: Path, split: str) -> dict[str, LabelledImage]:
    """The images of a split, by file name."""
    records = read_json(folder / "scenes" / f"CLEVR_{split}_scenes.json")["scenes"]
    images = folder / "images" / split
    return {
        record["image_filename"]: LabelledImage(images / record["image_filename"], record)
        for record in records
    }


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {path}: {error}") from None
