"""Photographs with their true boxes, from files of recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deixis.models.boxes import Floats
from deixis.models.detector.image import Picture, open_picture
from deixis.models.errors import SetupError
from deixis.training.dialog.corpora import Lines
from deixis.training.records import Record, mistakes_at, read_records


class Photograph(NamedTuple):
    path: Path
    scene: dict[str, Any]

    def open(self) -> Picture:
        with mistakes_at(str(self.path)):
            return open_picture(self.path.read_bytes())

    def true_boxes(self) -> Floats:
        """[N, 4], as shares of the picture."""
        return boxes_of(self.scene)


def boxes_of(scene: dict[str, Any]) -> Floats:
    boxes = np.reshape([entry["box"] for entry in scene["objects"]], (-1, 4))
    return np.divide(boxes, [scene["width"], scene["height"]] * 2)


def photographs_in(file: Path, records: Sequence[Record]) -> Iterator[tuple[Record, Photograph]]:
    """The lines that have an `image`, which is a path from the file's folder."""
    for record in records:
        if "image" in record.fields:
            yield record, Photograph(file.parent / record.fields["image"], record.fields.get("scene", {}))


def unscored_photographs(files: Sequence[Path]) -> list[Photograph]:
    """A file's odd lines are kept for scoring, and with them each photograph that they are about."""
    studied: dict[Path, Photograph] = {}
    scored: set[Path] = set()
    for file in files:
        records = read_records(file)
        studied |= {
            photograph.path: photograph for _, photograph in photographs_in(file, Lines.EVEN.of(records))
        }
        scored |= {photograph.path for _, photograph in photographs_in(file, Lines.ODD.of(records))}
    if not studied.keys() - scored:
        raise SetupError("the files have no photograph that is not kept for scoring")
    return [photograph for path, photograph in studied.items() if path not in scored]
