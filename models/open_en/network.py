"""The network that reads an utterance. It points at words and never learns a label.

A word outside its vocabulary of grammar is only its classes: "a plural noun, and a label in this scene".
Shapes: B utterances, L words after the mark that opens each, C word classes, D the width.
"""

from typing import NamedTuple

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

from deixis.models.dialog.lstm import read_both_ways
from deixis.models.dialog.vocabulary import PADDING
from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.meaning import Link, Operation, Reference, Role

MASKED = -1e4
GAIN = 2  # lets the outputs become decisive sooner


class ReaderSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    width: int = 96
    layers: int = 2
    pointer_width: int = 48


class Logits(NamedTuple):
    """In the order of a `Tag`'s fields. The opening mark's `negated` is that of the whole utterance."""

    operation: Tensor  # [B, operations]
    role: Tensor  # [B, L, roles]
    negated: Tensor  # [B, L, 2]
    link: Tensor  # [B, L, links]
    reference: Tensor  # [B, L, references]
    parent: Tensor  # [B, L, L]


class Reader(nn.Module):
    def __init__(self, settings: ReaderSettings, words: int) -> None:
        super().__init__()
        width = settings.width
        self.embedding = nn.Embedding(words, width)
        nn.init.normal_(self.embedding.weight, std=0.5)
        self.classes = nn.Parameter(0.5 * torch.randn(len(WordClass), width))
        inputs = [width] + [2 * width] * (settings.layers - 1)
        self.layers = [[nn.LSTM(size, width, batch_first=True) for size in inputs] for _ in range(2)]
        self.forwards, self.backwards = map(nn.ModuleList, self.layers)
        self.mix = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, 2 * width), nn.ReLU())
        self.sizes = [len(Role), 2, len(Link), len(Reference), settings.pointer_width, settings.pointer_width]
        self.tag = nn.Linear(2 * width, sum(self.sizes))
        self.operation = nn.Linear(2 * width, len(Operation))

    def forward(self, tokens: Tensor, classes: Tensor) -> tuple[Tensor, ...]:
        """The exported graph: the probabilities of each field of `Logits`."""
        return tuple(logits.softmax(-1) for logits in self.logits(tokens, classes))

    def logits(self, tokens: Tensor, classes: Tensor) -> Logits:
        """[B, L], [B, L, C]."""
        is_word = tokens != PADDING
        padding, lengths = ~is_word * MASKED, is_word.sum(1)
        states = self.embedding(tokens) + classes @ self.classes
        for depth, (forwards, backwards) in enumerate(zip(*self.layers, strict=True)):
            read, _ = read_both_ways(forwards, backwards, states, lengths)
            states = states + read if depth else read
        mixed = self.mix(states * is_word.unsqueeze(-1))  # [B, L, 2 * D]
        role, negated, link, reference, pointing, pointed_at = (GAIN * self.tag(mixed)).split(self.sizes, -1)
        parent = pointing @ pointed_at.transpose(1, 2) / self.sizes[-1] ** 0.5 + padding.unsqueeze(1)
        operation = GAIN * self.operation((mixed + padding.unsqueeze(-1)).amax(1))
        return Logits(operation, role, negated, link, reference, parent)
