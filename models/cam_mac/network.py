"""CAM-MAC (Shah, Mehri and Srinivasan 2020): MAC (Hudson and Manning 2018) with a memory of the dialog.

Equations are numbered as in the CAM-MAC paper, and those marked c, r and w as in the MAC paper.
Shapes: B dialogs, L words, N elements of the knowledge base, S steps, W remembered turns, D the width.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from deixis.models.cam_mac.settings import MacSettings
from deixis.models.dialog.lstm import read_both_ways
from deixis.models.dialog.vocabulary import PADDING

MASKED = -1e4
GAIN = 3  # for layers whose outputs must become decisive, which unscaled takes thousands of steps


class State(NamedTuple):
    """All that a dialog carries from turn to turn."""

    history: (
        Tensor  # [B, W * S, D]: the control states of the last turns, oldest first; zeros before the first
    )
    memory: Tensor  # [B, D]


class Knowledge(NamedTuple):
    """The knowledge base, with the read unit's terms that are the same at every step."""

    mask: Tensor  # [B, N]: 0, or MASKED for padding
    elements: Tensor  # [B, N, D]
    to_relate: Tensor  # [B, N, D]
    alone: Tensor  # [B, N, D]

    def retrieve(self, attention: Tensor) -> Tensor:
        """[B, N] -> [B, D] (r3.3)."""
        return (attention.unsqueeze(-1) * self.elements).sum(1)


class CamMac(nn.Module):
    """One turn: the words, the scene and the state in; the next state and an answer out."""

    def __init__(self, settings: MacSettings, stem: nn.Module, words: int, answers: int) -> None:
        """`stem` turns a scene into a knowledge base: which elements are there [B, N], and each [B, N, D]."""
        super().__init__()
        self.settings, self.stem = settings, stem
        self.input = InputUnit(words, settings.word_width, settings.width)
        self.control = ControlUnit(settings.steps, settings.width)
        self.context = ContextAttention(settings.steps, settings.window, settings.width)
        self.read = ReadUnit(settings.width)
        self.write = WriteUnit(settings.width)
        self.output = OutputUnit(settings.width, answers)

    def forward(self, tokens: Tensor, scene: Tensor, history: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """The next state, the answers' probabilities, and the attention on the scene and on each turn."""
        controls = self.understand(tokens)
        fused, on_turns = self.recall(controls, history)
        memory, on_scene = self.reason(fused, self.see(scene), memory)
        answers = self.output(fused[:, -1], memory).softmax(-1)
        return self.remember(controls, history), memory, answers, on_scene, on_turns

    def initial_state(self, dialogs: int) -> State:
        steps, width, zeros = self.settings.steps, self.settings.width, self.write.gate.weight.new_zeros
        return State(zeros(dialogs, self.settings.window * steps, width), zeros(dialogs, width))

    def understand(self, tokens: Tensor) -> Tensor:
        """[B, L] -> the control states [B, S, D], which depend on the words alone."""
        controls: Tensor = self.control(*self.input(tokens), tokens == PADDING)
        return controls

    def see(self, scene: Tensor) -> Knowledge:
        return self.read.prepare(*self.stem(scene))

    def recall(self, controls: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """Context-aware attention: the fused control states [B, S, D], and each turn's weight [B, W + 1]."""
        if not self.settings.context_attention:
            return controls, 0 * history[:, : self.settings.window + 1, 0]
        fused, attention = self.context(controls, history)
        return fused, attention.unflatten(-1, (-1, self.settings.steps)).amax((1, 3))  # as in section 6.2

    def remember(self, controls: Tensor, history: Tensor) -> Tensor:
        return torch.cat([history[:, self.settings.steps :], controls], 1)

    def reason(self, controls: Tensor, knowledge: Knowledge, memory: Tensor) -> tuple[Tensor, Tensor]:
        """S passes through the MAC cell: the last memory [B, D], and each step's attention [B, S, N]."""
        if not self.settings.multi_turn_memory:
            memory = 0 * memory  # equation 1, in place of equation 2
        attentions = []
        for control in controls.unbind(1):
            attentions.append(self.read(control, memory, knowledge))
            memory = self.write(control, memory, knowledge.retrieve(attentions[-1]))
        return memory, torch.stack(attentions, 1)


class InputUnit(nn.Module):
    """A bidirectional LSTM that never reads padding, so that no result depends on the rest of the batch."""

    def __init__(self, words: int, word_width: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, word_width)
        self.forwards = nn.LSTM(word_width, word_width, batch_first=True)
        self.backwards = nn.LSTM(word_width, word_width, batch_first=True)
        self.word = nn.Linear(2 * word_width, width)
        self.question = nn.Linear(2 * word_width, width)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """[B, L] -> the words in context [B, L, D], and the whole question [B, D]."""
        lengths = (tokens != PADDING).sum(1)
        in_context, ends = read_both_ways(self.forwards, self.backwards, self.embedding(tokens), lengths)
        return self.word(in_context), self.question(ends)


class ControlUnit(nn.Module):
    """Each step's control state is a weighted mean of the words, added to the query that weighed them.

    Without that sum, "and color?" has too few words to give each step a state of its own.
    """

    def __init__(self, steps: int, width: int) -> None:
        super().__init__()
        self.steps = steps
        self.step_questions = nn.Linear(width, steps * width)
        self.previous = nn.Linear(width, width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor, question: Tensor, padding: Tensor) -> Tensor:
        """[B, L, D], [B, D], [B, L] -> [B, S, D]."""
        keys, mask = words.transpose(1, 2) / math.sqrt(words.shape[-1]), padding.unsqueeze(1) * MASKED
        controls: list[Tensor] = []
        for step_question in self.step_questions(question).unsqueeze(1).chunk(self.steps, -1):
            query = step_question + self.previous(controls[-1]) if controls else step_question  # c1
            attention = (query @ keys + mask).softmax(-1)  # c2.1 and c2.2
            controls.append(self.norm(query + attention @ words))  # c2.3
        return torch.cat(controls, 1)


class ContextAttention(nn.Module):
    """Each control state attends to itself, and to those of earlier steps and turns (equations 3 to 5)."""

    tril: Tensor

    def __init__(self, steps: int, window: int, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width // 4), nn.Linear(width, width // 4)
        self.fusion = Fusion(width)
        slots = (window + 1) * steps
        self.distance_bias = nn.Parameter(torch.zeros(steps, slots))  # tells the last turn from older ones
        self.register_buffer("tril", torch.full((steps, slots), MASKED).triu(slots - steps + 1), False)

    def forward(self, controls: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        """[B, S, D], [B, W * S, D] -> fused control states [B, S, D], attention [B, S, (W + 1) * S]."""
        every = torch.cat([history, controls], 1)
        unfilled = (every[..., 0] == 0).unsqueeze(1) * MASKED
        keys = self.key(every).transpose(1, 2) / math.sqrt(self.key.out_features)
        energy = self.query(controls) @ keys + GAIN * self.distance_bias  # 3
        attention = (energy + self.tril + unfilled).softmax(-1)  # 4
        return self.fusion(controls, attention @ every), attention  # 5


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


class ReadUnit(nn.Module):
    """Attends to the knowledge base, as the memory and the control state direct."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.knowledge = nn.Linear(width, 2 * width)
        self.memory = nn.Linear(width, width)
        self.interaction = nn.Linear(width, width, bias=False)
        self.control = nn.Linear(width, width)
        _start_as_copy(self.memory, self.knowledge)
        nn.init.normal_(self.interaction.weight, std=2 / math.sqrt(width))

    def prepare(self, present: Tensor, elements: Tensor) -> Knowledge:
        return Knowledge((1 - present) * MASKED, elements, *self.knowledge(elements).chunk(2, -1))

    def forward(self, control: Tensor, memory: Tensor, knowledge: Knowledge) -> Tensor:
        """[B, D], [B, D] -> attention [B, N]."""
        related = self.memory(memory).unsqueeze(1) * knowledge.to_relate  # r1
        informed = F.relu(self.interaction(related) + knowledge.alone)  # r2
        scores = (informed * self.control(control).unsqueeze(1)).sum(-1)  # r3.1
        return F.softmax(scores + knowledge.mask, -1)  # r3.2


class WriteUnit(nn.Module):
    """The f of equations 1 and 2. It is bounded, so a memory that is never reset cannot grow.

    MAC's gate is one number, set by the control state. This one has a number for each feature and also sees
    what was retrieved, so that a turn can write one fact and leave the others standing.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.combine = nn.Linear(2 * width, width)
        self.gate = nn.Linear(2 * width, width)
        _start_as_copy(self.combine)
        with torch.no_grad():
            self.gate.weight[:, :width] = torch.eye(width)
        nn.init.constant_(self.gate.bias, -2.5 / GAIN)  # at first the memory mostly keeps what it has

    def forward(self, control: Tensor, memory: Tensor, retrieved: Tensor) -> Tensor:
        candidate = torch.tanh(GAIN * self.combine(torch.cat([retrieved, memory], -1)))  # w1
        gate = torch.sigmoid(GAIN * self.gate(torch.cat([retrieved, control], -1)))  # w3.1
        return memory.lerp(candidate, gate)  # w3.2


class OutputUnit(nn.Module):
    """It reads the last fused control state in place of the question, which may be only "and that cube?"."""

    def __init__(self, width: int, answers: int) -> None:
        super().__init__()
        self.classify = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.ReLU(), nn.Linear(2 * width, answers)
        )

    def forward(self, control: Tensor, memory: Tensor) -> Tensor:
        logits: Tensor = self.classify(torch.cat([control, memory], -1))
        return GAIN * logits


@torch.no_grad()
def _start_as_copy(*layers: nn.Linear) -> None:
    """Each layer's first outputs start as its first inputs.

    The read unit's product then compares the memory with an element feature by feature from the first step.
    From random weights, training takes several times as long to find such a pairing.
    """
    for layer in layers:
        size = min(layer.weight.shape)
        layer.weight[:size] = torch.eye(size, layer.in_features)
        layer.bias[:size] = 0
