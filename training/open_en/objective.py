"""The reader's loss: on the operation, and on each field of a tag that bears on the meaning."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from deixis.models.open_en.meaning import Operation, Tag
from deixis.models.open_en.network import Reader
from deixis.models.open_en.reading import Choices, Line, Speller, bearing
from deixis.training.loop import DEVICE

IGNORED = -100
OPERATION, ROLE, LINK, REFERENCE = (
    {option: at for at, option in enumerate(options)} for options in Choices()
)


class Example(NamedTuple):
    line: Line
    operation: Operation
    negated: bool = False
    tags: Sequence[Tag] | None = None


def losses(reader: Reader, speller: Speller, examples: Sequence[Example]) -> dict[str, Tensor]:
    """In groups of like length: most sentences are far shorter than the longest."""
    ordered = sorted(examples, key=lambda example: len(example.line.words))
    bounds = [round(share * len(ordered)) for share in (0, 0.4, 0.75, 0.93, 1)]
    groups = [ordered[start:end] for start, end in pairwise(bounds) if start < end]
    loss, right = (
        torch.stack(sums).sum()
        for sums in zip(*(_sums(reader, speller, group) for group in groups), strict=True)
    )
    return {"loss": loss / len(examples), "all right": right / len(examples)}


def _sums(reader: Reader, speller: Speller, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    inputs = [
        torch.from_numpy(array).to(DEVICE)
        for array in speller.encode([each.line for each in examples]).values()
    ]
    operation, *fields = reader.logits(*inputs)
    targets = np.full((len(fields), *inputs[0].shape), IGNORED)
    for row, example in enumerate(examples):
        if example.tags:
            targets[1, row, 0] = example.negated
        for place, tag in enumerate(example.tags or (), 1):
            labels = ROLE[tag.role], tag.negated, LINK[tag.link], REFERENCE[tag.reference], tag.parent
            for field in bearing(tag.role, tag.link):
                targets[field, row, place] = labels[field]
    operations = torch.tensor([OPERATION[example.operation] for example in examples], device=DEVICE)
    surprise = F.cross_entropy(operation, operations, reduction="none")
    for logits, target in zip(fields, torch.from_numpy(targets).to(DEVICE), strict=True):
        surprise = surprise + F.cross_entropy(
            logits.flatten(0, 1), target.flatten(), reduction="none"
        ).view_as(target).sum(1)
    return surprise.sum(), (surprise < np.log(2)).sum()
