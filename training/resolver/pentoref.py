"""Reading TAKE from a clone of PentoRef (Zarrieß et al. 2016)."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from praatio import textgrid
from praatio.utilities.errors import PraatioException
from pydantic import TypeAdapter

from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.scene import read_scene
from deixis.models.text import split_words
from deixis.training.records import mistakes_at
from deixis.training.resolver.examples import MAX_OBJECTS, Example

GRID = 3  # fields per side of each of the four grids
# <v="ist">is'</v> gives the form that was meant. Some of these tags are never closed.
INTENDED = re.compile(r'<[vmp]="([^"]*)"?>[^<]*(?:</\w*>)?')
NOT_SPOKEN = re.compile(r"<[^>]*>|:")


def read_take(folder: Path, domain: Domain) -> list[Example]:
    """The episodes that have words, a scene and a target."""
    data = (
        next((path for path in (folder / "TAKE_PENTOREF", folder) if path.is_dir()), folder) / "derived_data"
    )
    transcripts = sorted(data.glob("transcription_annotation/*/*.TextGrid"))
    if not transcripts:
        raise SetupError(
            f"{folder} is not a PentoRef clone: no TextGrid in {data / 'transcription_annotation'}"
        )
    examples = []
    for transcript in transcripts:
        speaker = transcript.parent.name
        for episode, words in _episodes(transcript):
            name = f"{speaker}_{episode}"
            scene_file = data / "multimodal_data" / "scene_information" / speaker / f"{name}.xml"
            target_file = scene_file.with_name(f"{name}-final-selected.txt")
            if not (words and scene_file.exists() and target_file.exists()):
                continue
            try:
                pieces = [_piece(piece) for piece in ElementTree.parse(scene_file).iter("piece")]
                scene = read_scene({"objects": pieces}, domain, MAX_OBJECTS)
            except (ElementTree.ParseError, ValueError) as error:
                raise SetupError(f"{scene_file}: {error}") from None
            if (target := target_file.read_text(encoding="utf-8").strip()) in scene.ids:
                examples.append(Example(words, scene, scene.ids.index(target), name=name, speaker=speaker))
    return examples


def read_folds(folder: Path) -> dict[str, int]:
    """Each episode's fold, where the folder has a folds.json such as {"r1_2": 0}."""
    if not (path := folder / "folds.json").exists():
        return {}
    with mistakes_at(str(path)):
        return TypeAdapter(dict[str, int]).validate_json(path.read_text(encoding="utf-8-sig"))


def spoken_words(label: str) -> list[str]:
    """The words in a label of the transcription, without its markup."""
    return split_words(NOT_SPOKEN.sub("", INTENDED.sub(r" \1 ", label)))


def _episodes(transcript: Path) -> Iterator[tuple[str, list[str]]]:
    try:
        grid = textgrid.openTextgrid(str(transcript), includeEmptyIntervals=False, reportingMode="silence")
        words, episodes = grid.getTier("A-words").entries, grid.getTier("Episode").entries
    except (PraatioException, KeyError, ValueError, IndexError) as error:
        raise SetupError(
            f"{transcript}: not a TextGrid with the tiers A-words and Episode: {error}"
        ) from None
    midpoints = [(word.start + word.end) / 2 for word in words]
    for start, end, episode in episodes:
        inside = words[bisect_left(midpoints, start) : bisect_left(midpoints, end)]
        yield episode, [word for entry in inside for word in spoken_words(entry.label)]


def _piece(piece: ElementTree.Element) -> dict[str, Any]:
    field = re.fullmatch(r"grid([1-4])\.(\d)-(\d)", piece.findtext("start-field", "").strip())
    if field is None:
        raise ValueError(f"the start-field of {piece.get('id')} is not like grid1.0-2")
    grid, column, row = map(int, field.groups())
    lower, right = divmod(grid - 1, 2)
    return {
        "id": piece.get("id"),
        "x": (GRID * right + column + 0.5) / (2 * GRID),
        "y": (GRID * lower + row + 0.5) / (2 * GRID),
        "color": piece.get("color"),
        "shape": piece.get("type"),
    }
