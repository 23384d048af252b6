"""Fitting the colour network.

colours.csv has model-labelled colours for boxes that DETR found in COCO photographs. The names of the xkcd
colour survey (Munroe 2010, CC0), which Matplotlib ships, teach the colours that are rare among those.
"""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.colors import XKCD_COLORS
from PIL import ImageColor
from torch import Tensor
from torch.nn import functional as F

from deixis.models.errors import SetupError
from deixis.models.photos.colours import COLOURS, cells_of, tints_of, to_lab, usual_for
from deixis.models.photos.detector import Candidates, overlaps
from deixis.models.photos.network import ColourNetwork
from deixis.training.photos.data import Photograph
from deixis.training.records import Record

LABELLED = Path(__file__).with_name("colours.csv")
OTHER_NAMES = {"grey": "gray", "silver": "gray", "tan": "brown", "beige": "brown", "gold": "yellow"}
PSEUDO_COUNT = 8  # of answers that follow the colours of all things, added to each label's own
STEPS, BATCH, CELLS, SURVEY_WEIGHT = 600, 96, 160, 0.5

Usual = dict[str, list[float]]


class Examples(NamedTuple):
    tints: Tensor
    clues: Tensor
    usual: Tensor
    colours: Tensor
    """[N, colours]: shares. An object may be black and white."""
    photograph: Tensor

    def rows(self, which: Tensor) -> "Examples":
        return Examples(*(part[which] for part in self))


def usual_colours(records: Sequence[Record], labels: Sequence[str]) -> Usual:
    """From people's answers to "What colour is the bus?", which need no photograph."""
    asks = re.compile(rf"what colou?r (?:is|are) (?:the|this|these|that) ({'|'.join(labels)})(?:e?s)?\W*")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for turn in (turn for record in records for turn in record.fields.get("turns", ())):
        if asked := asks.fullmatch(turn["question"].casefold()):
            answers = turn.get("answers") or [turn["answer"] or ""]
            for named in map(_colours_in, answers):
                counts[asked[1]].update(dict.fromkeys(named, 1 / len(answers) / max(len(named), 1)))
    table = np.reshape([[count[name] for name in COLOURS] for count in counts.values()], (-1, len(COLOURS)))
    overall = (table.sum(0) + 1) / (table.sum() + len(COLOURS))
    shares = (table + PSEUDO_COUNT * overall) / (table.sum(1, keepdims=True) + PSEUDO_COUNT)
    return dict(sorted(zip(counts, np.log(shares / overall).round(2).tolist(), strict=True)))


def labelled_examples(found: Sequence[tuple[Photograph, Candidates]], usual: Usual) -> Examples:
    """Each labelled box is seen among the other objects of its photograph, as it is in serving."""
    rows = defaultdict(list)
    for row in csv.DictReader(LABELLED.read_text(encoding="utf-8").splitlines()):
        rows[row["image"]].append(row)
    parts = []
    for index, (photograph, objects) in enumerate(found):
        if labelled := rows[photograph.path.name]:
            boxes = np.array([row["box"].split() for row in labelled], float)
            others = objects.boxes[overlaps(objects.boxes, boxes).max(1) < 0.8]
            labels = [row["label"] for row in labelled]
            cells = cells_of(photograph.open().image, np.r_[boxes, others], labels + ["other"] * len(others))
            named = np.array([np.isin(COLOURS, row["colours"].split()) for row in labelled], np.float32)
            arrays = *cells.values(), usual_for(labels, usual), named / named.sum(1, keepdims=True)
            parts.append([*(array[: len(labels)] for array in arrays), np.full(len(labels), index)])
    if not parts:
        raise SetupError(f"none of the photographs is in {LABELLED}")
    return Examples(*(torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)))


def fit_colours(examples: Examples, seed: int = 0, steps: int = STEPS) -> ColourNetwork:
    torch.manual_seed(seed)
    network, (swatches, names) = ColourNetwork(), _survey()
    optimiser = torch.optim.AdamW(network.parameters(), 0.03, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=steps)
    for _ in range(steps):
        batch = examples.rows(torch.randint(len(examples.colours), (BATCH,)))
        cells = torch.randperm(batch.tints.shape[1])[:CELLS]
        chances = network(batch.tints[:, cells], batch.clues[:, cells], batch.usual)
        loss = -(batch.colours * chances.log()).sum(1).mean()
        optimiser.zero_grad()
        (loss + SURVEY_WEIGHT * F.cross_entropy(network.name(swatches), names)).backward()
        optimiser.step()
        schedule.step()
    return network


def cross_validate(examples: Examples, folds: int = 4) -> Iterator[tuple[float, bool]]:
    """For each object, by a network that never saw its photograph: how sure, and whether right."""
    for fold in range(folds):
        is_held_out = examples.photograph % folds == fold
        held_out = examples.rows(is_held_out)
        sureness, named = fit_colours(examples.rows(~is_held_out))(*held_out[:3]).max(1)
        yield from zip(
            sureness.tolist(), (held_out.colours[range(len(named)), named] > 0).tolist(), strict=True
        )


def _colours_in(text: str) -> list[str]:
    words = (OTHER_NAMES.get(word, word) for word in re.findall("[a-z]+", text))
    return [word for word in words if word in COLOURS]


def _survey() -> tuple[Tensor, Tensor]:
    """The tints of names such as "dusty pink", each with its last word."""
    swatches = [
        (ImageColor.getrgb(str(code)), COLOURS.index(named[0]))
        for name, code in XKCD_COLORS.items()
        if len(named := _colours_in(name)) == 1 and _colours_in(name.split()[-1])
    ]
    rgb, colours = map(np.array, zip(*swatches, strict=True))
    return torch.tensor(tints_of(to_lab(rgb), white=1), dtype=torch.float32), torch.tensor(colours)
