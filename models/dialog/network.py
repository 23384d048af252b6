"""CAM-MAC as a step function: one turn in, a new state and an answer out.

Shapes: B dialogs, T turns, L words, N objects or cells, V values, S steps, W remembered turns, D the width.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from deixis.models.dialog.conclusion import SetOutputUnit, write_objects
from deixis.models.dialog.cues import Layout, ObjectMemory, beyond, lay_out, thermometer, toward_each_side
from deixis.models.dialog.interpreter import Instructions, Interpreter
from deixis.models.dialog.selection import read_sets
from deixis.models.dialog.settings import MARKS, Settings
from deixis.models.dialog.units import (
    ContextAttention,
    ControlUnit,
    InputUnit,
    Knowledge,
    OutputUnit,
    ReadUnit,
    WriteUnit,
)
from deixis.models.dialog.vocabulary import PADDING
from deixis.models.domain import Domain


class State(NamedTuple):
    history: Tensor  # [B, W * S, entry]: the control states of the last turns, oldest first
    memory: Tensor  # [B, D]
    objects: Tensor  # [B, V + MARKS + 1, N]: the object memory


class Trace(NamedTuple):
    """A turn's answer, and what led to it."""

    log_probabilities: Tensor  # [B, answers]
    chosen: Tensor  # [B, S, N]
    context: Tensor  # [B, S, W + 1, S]: attention on the history and on this turn
    instructions: Instructions | None = None  # logits


class KnowledgeUnit(nn.Module):
    """The plain read unit's knowledge base: from objects with their ranks, or the paper's from a grid."""

    RANKS = 10

    def __init__(self, settings: Settings, domain: Domain) -> None:
        super().__init__()
        self.grid = settings.grid_channels > 0
        inputs = 2 + (settings.grid_channels or len(domain.values) + domain.features + 4 * self.RANKS)
        kernel, width = 3 if self.grid else 1, settings.width
        first, second = (nn.Conv2d(size, width, kernel, padding=kernel // 2) for size in (inputs, width))
        self.stem = nn.Sequential(first, nn.ELU(), second, nn.ELU())
        self.project = nn.Linear(width, 2 * width)

    def forward(self, scene: Tensor) -> Knowledge:
        present, features = scene[:, :1], scene[:, 1:]
        if self.grid:
            image = features.unflatten(2, (round(scene.shape[2] ** 0.5), -1))
        else:
            ranks = (beyond(toward_each_side(features[:, :2])) * present.unsqueeze(1)).sum(-1)
            image = torch.cat([features, thermometer(ranks, self.RANKS)], 1).unsqueeze(2)
        vectors = self.stem(image).flatten(2).transpose(1, 2)
        return Knowledge(present.squeeze(1), vectors, self.project(vectors))


class CamMac(nn.Module):
    attribute_of: Tensor
    is_noun: Tensor

    def __init__(self, settings: Settings, domain: Domain, vocabulary_size: int) -> None:
        super().__init__()
        self.settings, self.values = settings, len(domain.values)
        width = settings.width
        self.input = InputUnit(settings, vocabulary_size)
        self.control = ControlUnit(settings)
        self.context = ContextAttention(settings)
        if settings.grounded:
            marked = [[float(name == owner) for owner, _ in domain.values] for name in domain.attributes]
            self.register_buffer("attribute_of", torch.tensor(marked), persistent=False)
            nouns = [[float(name == domain.noun)] for name, _ in domain.values]
            self.register_buffer("is_noun", torch.tensor(nouns), persistent=False)
            self.interpret = Interpreter(width, settings.steps, self.values, len(domain.attributes))
            self.write = WriteUnit(self.values, width)
            self.output_sets = SetOutputUnit(settings, self.attribute_of)
            self.found = nn.Linear(self.values, width, bias=False)
        else:
            self.knowledge = KnowledgeUnit(settings, domain)
            self.read = ReadUnit(width)
            self.write = WriteUnit(width, width)
            self.output = OutputUnit(2 * width, width, len(settings.answers(domain)))

    def initial_state(self, scene: Tensor) -> State:
        batch, _, objects = scene.shape
        history = scene.new_zeros(batch, self.settings.window * self.settings.steps, self.context.entry_width)
        memory = scene.new_zeros(batch, self.settings.width)
        return State(history, memory, scene.new_zeros(batch, self.values + MARKS + 1, objects))

    def forward(
        self, tokens: Tensor, scene: Tensor, history: Tensor, memory: Tensor, objects: Tensor
    ) -> tuple[Tensor, ...]:
        """The exported step: the new state, answers' probabilities, chosen objects and turns' weights."""
        after, trace = self.reason(self.understand(tokens), self.see(scene), State(history, memory, objects))
        return *after, trace.log_probabilities.exp(), trace.chosen, trace.context.amax((1, 3))

    def understand(self, tokens: Tensor) -> Tensor:
        """[B, L] -> [B, S, D]. Control states depend on the words alone, so training makes all at once."""
        controls: Tensor = self.control(*self.input(tokens), tokens == PADDING)
        return controls

    def see(self, scene: Tensor) -> Layout | Knowledge:
        """[B, 3 + V + F, N], as `encode_scene` makes it."""
        if self.settings.grounded:
            return lay_out(scene[:, :1], scene[:, 1:3], scene[:, 3 : 3 + self.values], self.is_noun)
        knowledge: Knowledge = self.knowledge(scene)
        return knowledge

    def reason(
        self, controls: Tensor, seen: Layout | Knowledge, state: State, taught: bool = False
    ) -> tuple[State, Trace]:
        """Where instructions are `taught` directly, training saves the gradient through the sets."""
        settings = self.settings
        if not settings.multi_turn_memory:
            state = State(state.history, 0 * state.memory, 0 * state.objects)
        if settings.context_attention:
            fused, context = self.context(controls, state.history)
        else:
            fused, context = (
                controls,
                0 * state.history[:, :1, :1, None].expand(-1, 1, settings.window + 1, 1),
            )
        if isinstance(seen, Layout):
            return self._reason_over_sets(fused, context, seen, state, taught)

        memory, attentions = state.memory, []
        for control in fused.unbind(1):
            retrieved, attention = self.read(control, memory, seen)
            memory = self.write(retrieved, memory)
            attentions.append(attention)
        answers = F.log_softmax(self.output(torch.cat([fused[:, -1], memory], -1)), -1)
        after = State(self._extend(state.history, controls), memory, state.objects.clone())
        return after, Trace(answers, torch.stack(attentions, 1), context)

    def _reason_over_sets(
        self, controls: Tensor, context: Tensor, layout: Layout, state: State, taught: bool
    ) -> tuple[State, Trace]:
        logits = self.interpret(controls)
        told = (Instructions(*map(Tensor.detach, logits)) if taught else logits).probabilities()
        asked, compared = (torch.stack([told.attribute, told.compared], 1) @ self.attribute_of).split(1, 1)
        objects = ObjectMemory.unpack(state.objects)
        reading = read_sets(told, compared, self.attribute_of, layout, objects)
        chosen = reading.chosen
        retrieved = chosen @ layout.values.transpose(1, 2) / chosen.sum(-1, keepdim=True).clamp(min=1)
        memory = state.memory
        for step in retrieved.unbind(1):
            memory = self.write(step, memory)
        answers, gates = self.output_sets(controls[:, -1], memory, told, reading, layout)
        written = write_objects(objects, layout, told.stated, asked, chosen, gates)
        # The history keeps the fused states, so that a chain of ellipses need only look one turn back, and
        # the values made known, so that "the earlier red thing" can attend to the turn whose answer was red.
        news = (written[:, : self.values] - objects.known).amax(-1).detach()
        history = self._extend(state.history, controls + self.found(news).unsqueeze(1))
        return State(history, memory, written), Trace(answers, chosen, context, logits)

    def _extend(self, history: Tensor, controls: Tensor) -> Tensor:
        return torch.cat([history[:, self.settings.steps :], self.context.entries(controls)], 1)
