"""Fitting the colour network.

colours.csv has model-labelled colours for boxes that DETR found in COCO photographs. The names of the xkcd
colour survey (Munroe 2010, CC0), which Matplotlib ships, teach the colours that are rare among those.
"""

import csv
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.colors import XKCD_COLORS
from PIL import ImageColor
from torch import Tensor
from torch.nn import functional as F

from deixis.models.boxes import overlaps
from deixis.models.errors import SetupError
from deixis.models.photos.colours import COLOURS, evidence_of, tints_of, to_lab
from deixis.models.photos.detector import Candidates
from deixis.models.photos.network import ColourNetwork
from deixis.training.photos.data import Photograph

LABELLED = Path(__file__).with_name("colours.csv")
USUAL = tomllib.loads(Path(__file__).with_name("usual-colours.toml").read_text(encoding="utf-8"))
OTHER_NAMES = {"grey": "gray", "silver": "gray", "tan": "brown", "beige": "brown", "gold": "yellow"}
SAME_BOX = 0.7
STEPS, BATCH, CELLS, SURVEY_WEIGHT = 600, 96, 160, 0.3
JITTER, UNMASKED = 0.04, 0.25  # of the light's tint; the share seen as from a detector without masks


class Examples(NamedTuple):
    tints: Tensor
    clues: Tensor
    usual: Tensor
    colours: Tensor
    """[N, colours]: shares. An object may be black and white."""
    photograph: Tensor

    def rows(self, which: Tensor) -> "Examples":
        return Examples(*(part[which] for part in self))


def labelled_examples(found: Sequence[tuple[Photograph, Candidates]], labels: Sequence[str]) -> Examples:
    """The objects that have a label in the file, each seen among the others as it is in serving."""
    rows = defaultdict(list)
    for row in csv.DictReader(LABELLED.read_text(encoding="utf-8").splitlines()):
        rows[row["image"]].append(row)
    parts = []
    for index, (photograph, seen) in enumerate(found):
        if (labelled := rows[photograph.path.name]) and len(seen.boxes):
            names = [labels[label] for label in seen.labels]
            evidence = evidence_of(photograph.open().image, seen.boxes, names, seen.masks, USUAL)
            fits = overlaps(np.array([row["box"].split() for row in labelled], float), seen.boxes)
            named = np.array([np.isin(COLOURS, row["colours"].split()) for row in labelled], np.float32)
            inputs = (values[fits.argmax(1)] for values in evidence.values())
            columns = *inputs, named / named.sum(1, keepdims=True), np.full(len(named), index)
            parts.append([column[fits.max(1) > SAME_BOX] for column in columns])
    if not parts:
        raise SetupError(f"none of the photographs is in {LABELLED}")
    return Examples(*(torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)))


def fit_colours(examples: Examples, seed: int = 0) -> ColourNetwork:
    torch.manual_seed(seed)
    network, (swatches, names) = ColourNetwork(), _survey()
    optimiser = torch.optim.AdamW(network.parameters(), 0.03, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, total_steps=STEPS)
    for _ in range(STEPS):
        batch = examples.rows(torch.randint(len(examples.colours), (BATCH,)))
        cells = torch.randperm(batch.tints.shape[1])[:CELLS]
        clues = batch.clues[:, cells]
        clues[torch.rand(BATCH) < UNMASKED, :, 0] = 0
        chances = network(_relit(batch.tints[:, cells]), clues, batch.usual)
        loss = -(batch.colours * chances.log()).sum(1).mean()
        optimiser.zero_grad()
        (loss + SURVEY_WEIGHT * F.cross_entropy(network.name(swatches), names)).backward()
        optimiser.step()
        schedule.step()
    return network


def cross_validate(examples: Examples, folds: int = 4) -> Iterator[bool]:
    """Whether each object's likeliest colour is right, by a network that never saw its photograph."""
    for fold in range(folds):
        is_held_out = examples.photograph % folds == fold
        held_out = examples.rows(is_held_out)
        named = fit_colours(examples.rows(~is_held_out))(*held_out[:3]).argmax(1)
        yield from (held_out.colours[range(len(named)), named] > 0).tolist()


def _relit(tints: Tensor) -> Tensor:
    """Each object under a slightly other light: lighter or darker, duller or brighter, and tinted."""
    lightness, hue, _, relative = tints.split_with_sizes([1, 2, 1, 1], -1)
    light, vividness, cast = (JITTER * torch.randn(len(tints), 1, 4)).split_with_sizes([1, 1, 2], -1)
    hue = hue * (1 + 3 * vividness) + cast
    return torch.cat([lightness + light, hue, hue.norm(dim=-1, keepdim=True), relative + light], -1)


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
