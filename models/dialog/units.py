"""The parts of CAM-MAC (Shah, Mehri and Srinivasan 2020), which builds on MAC (Hudson and Manning 2018).

Shapes: B dialogs, L words, N objects or cells, S steps, W remembered turns, D the width.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from deixis.models.dialog.lstm import read_both_ways
from deixis.models.dialog.settings import Settings
from deixis.models.dialog.vocabulary import PADDING

MASKED = -1e4


class InputUnit(nn.Module):
    """A bidirectional LSTM that never reads padding, so that no result depends on the rest of the batch."""

    def __init__(self, settings: Settings, vocabulary_size: int) -> None:
        super().__init__()
        width = settings.word_width
        self.embedding = nn.Embedding(vocabulary_size, width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.forwards = nn.LSTM(width, width, batch_first=True)
        self.backwards = nn.LSTM(width, width, batch_first=True)
        self.word = nn.Linear(3 * width, settings.width)
        self.question = nn.Linear(2 * width, settings.width)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """[B, L] -> words in context [B, L, D], the whole question [B, D]."""
        embedded, lengths = self.embedding(tokens), (tokens != PADDING).sum(1)
        in_context, ends = read_both_ways(self.forwards, self.backwards, embedded, lengths)
        return self.word(torch.cat([embedded, in_context], -1)), self.question(ends)


class ControlUnit(nn.Module):
    """Each step's control state attends to the words, given the question and the step before."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.heads, self.steps = settings.heads, settings.steps
        self.step_questions = nn.Linear(settings.width, settings.steps * settings.width)
        self.previous = nn.Linear(settings.width, settings.width, bias=False)
        self.score = nn.Linear(settings.width, settings.heads * settings.width)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, words: Tensor, question: Tensor, padding: Tensor) -> Tensor:
        """[B, L, D], [B, D], [B, L] -> [B, S, D]."""
        width = words.shape[-1]
        mask = padding.unsqueeze(1) * MASKED
        keys = words.transpose(1, 2) / math.sqrt(width)
        # Each head reads its own slice of the words' features.
        values = words.unflatten(2, (self.heads, -1)).transpose(1, 2)  # [B, heads, L, D / heads]
        controls: list[Tensor] = []
        for step_question in self.step_questions(question).chunk(self.steps, -1):
            query = step_question + self.previous(controls[-1]) if controls else step_question
            attention = (self.score(query).unflatten(1, (self.heads, -1)) @ keys + mask).softmax(-1)
            controls.append(self.norm(query + (attention.unsqueeze(2) @ values).flatten(1)))
        return torch.stack(controls, 1)


class Fusion(nn.Module):
    """A gate between x and a blend of x with y (the definition under equation 5)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        # The paper's fourth input, x - y, is linear in the first two, so a linear layer gains nothing by it.
        self.blend_and_gate = nn.Linear(3 * width, 2 * width)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        blend, gate = self.blend_and_gate(torch.cat([x, y, x * y], -1)).chunk(2, -1)
        fused: Tensor = x + gate.sigmoid() * (F.relu(blend) - x)
        return fused


class ContextAttention(nn.Module):
    """Control states attend to those of earlier steps and turns (equations 3 to 5)."""

    causal: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.steps, self.key_width = settings.steps, settings.width // 2
        self.entry_width = self.key_width + settings.width + 1
        self.query = nn.Linear(settings.width, self.key_width)
        self.key = nn.Linear(settings.width, self.key_width)
        self.fusion = Fusion(settings.width)
        slots = (settings.window + 1) * settings.steps
        self.distance_bias = nn.Parameter(torch.zeros(settings.steps, slots))
        causal = torch.full((settings.steps, slots), MASKED).triu(slots - settings.steps + 1)
        self.register_buffer("causal", causal, persistent=False)

    def entries(self, controls: Tensor) -> Tensor:
        """What the history holds of each step: its key, its control state, and a 1 for "filled"."""
        return F.pad(torch.cat([self.key(controls), controls], -1), (0, 1), value=1.0)

    def forward(self, controls: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """[B, S, D], [B, W * S, entry] -> fused controls, and attention by step and turn [B, S, W + 1, S]."""
        keys, values, filled = torch.cat([history, self.entries(controls)], 1).split(
            [self.key_width, controls.shape[-1], 1], -1
        )
        scores = self.query(controls) @ keys.transpose(1, 2) / math.sqrt(self.key_width)
        # The bias is scaled up because it has far to go at one learning rate.
        scores = scores + (5 * self.distance_bias + self.causal) + (1 - filled.transpose(1, 2)) * MASKED
        attention = scores.softmax(-1)
        return self.fusion(controls, attention @ values), attention.unflatten(-1, (-1, self.steps))


class Knowledge(NamedTuple):
    present: Tensor  # [B, N]
    vectors: Tensor  # [B, N, D]
    projected: Tensor  # [B, N, 2 * D]: what is the same at every step of the read unit


class ReadUnit(nn.Module):
    """Attends to the knowledge base, as the memory and the control state direct."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.memory = nn.Linear(width, width)
        self.interaction = nn.Linear(width, width, bias=False)
        self.score = nn.Sequential(nn.ELU(), nn.Linear(width, 1))

    def forward(self, control: Tensor, memory: Tensor, knowledge: Knowledge) -> tuple[Tensor, Tensor]:
        """[B, D], [B, D] -> what was retrieved [B, D], attention [B, N]."""
        present, vectors, projected = knowledge
        to_relate, alone = projected.chunk(2, -1)
        interaction = F.elu(self.interaction(self.memory(memory).unsqueeze(1) * to_relate) + alone)
        scores = self.score(control.unsqueeze(1) * interaction).squeeze(-1)
        attention = (scores + (1 - present) * MASKED).softmax(-1) * present
        return (attention.unsqueeze(1) @ vectors).squeeze(1), attention


class WriteUnit(nn.Module):
    """The f of equations 1 and 2. It is bounded, so a memory that is never reset cannot grow."""

    def __init__(self, retrieved_width: int, width: int) -> None:
        super().__init__()
        self.combine = nn.Linear(retrieved_width + width, width)

    def forward(self, retrieved: Tensor, memory: Tensor) -> Tensor:
        return torch.tanh(self.combine(torch.cat([retrieved, memory], -1)))


class OutputUnit(nn.Sequential):
    def __init__(self, input_width: int, width: int, outputs: int) -> None:
        hidden = nn.Linear(input_width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        super().__init__(*hidden, nn.Linear(width, outputs))
