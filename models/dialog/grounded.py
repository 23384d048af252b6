"""Our additions to the MAC cell: a read unit that selects sets, and a memory for each object.

Shapes: B dialogs, S steps, N objects, V values, A attributes, D the width.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models.dialog.cues import (
    ORDERS,
    RANKS,
    Layout,
    ObjectMemory,
    beyond,
    decided,
    relation_count,
    thermometer,
)
from models.dialog.settings import DECLINES, FRESH, MARKS, MAX_NUMBER, MAX_OBJECTS, Settings
from models.dialog.units import OutputUnit

WEIGHT_SCALE = 4  # a clear yes or no is a logit near 10, far from where a linear layer starts


class Reading(NamedTuple):
    """All three steps of a turn: landmark, subject, result."""

    description_logits: Tensor  # [B, S, 2 * V]: the values that the words state, and those that they deny
    candidate_logits: Tensor  # [B, S, N]
    choice_logits: Tensor  # [B, S, N]
    chosen: Tensor  # [B, S, N]
    stated: Tensor  # [B, S, V]


class SetReadUnit(nn.Module):
    """Like MAC's read unit, it scores each object by its features times weights from the control state.

    It has two heads. One finds all the objects that fit, and one chooses among them ("the leftmost"). Both
    are sigmoids, so that a step can come up with no object or with several, and the answer can say so.
    """

    def __init__(self, width: int, values: int, attributes: int) -> None:
        super().__init__()
        self.relations = relation_count(attributes)
        cues = 4 + (MARKS + 6) + 2 * self.relations + 1
        self.sizes = [2 * values, cues, ORDERS * RANKS + 2]
        self.weights = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, sum(self.sizes)))
        with torch.no_grad():  # a phrase names few of the values
            self.weights[-1].get_parameter("bias")[: 2 * values] = -1

    def forward(self, controls: Tensor, layout: Layout, memory: ObjectMemory) -> Reading:
        weights = WEIGHT_SCALE * self.weights(controls)
        description_logits, candidate_weights, choice_weights = weights.split(self.sizes, -1)
        stated, denied = description_logits.sigmoid().chunk(2, -1)
        described, standing = self._described(stated, denied, layout, memory), self._standing(layout, memory)
        salience = self._salience(stated, memory)

        previous = torch.zeros_like(layout.present)
        to_previous = to_earlier = previous.expand(-1, self.relations, -1)
        steps: list[tuple[Tensor, Tensor, Tensor]] = []
        for step in range(controls.shape[1]):
            between = (to_previous[:, :2] * to_earlier[:, :2].flip(1)).sum(1, keepdim=True)
            cues = torch.cat([described[:, step], standing, to_previous, to_earlier, between], 1)
            candidate_logits = candidate_weights[:, step : step + 1] @ cues  # [B, 1, N]
            candidates = candidate_logits.sigmoid() * layout.present
            ranks = self._ranks(candidates, previous, salience[:, step], layout)
            choice_logits = choice_weights[:, step : step + 1] @ ranks
            previous = candidates * choice_logits.sigmoid()
            steps.append((candidate_logits, choice_logits, previous))
            to_earlier = to_previous
            to_previous = (previous @ layout.relations).view(to_earlier.shape).clamp(max=1)
        all_candidate_logits, all_choice_logits, chosen = (
            torch.cat(parts, 1) for parts in zip(*steps, strict=True)
        )
        return Reading(description_logits, all_candidate_logits, all_choice_logits, chosen, stated)

    @staticmethod
    def _described(stated: Tensor, denied: Tensor, layout: Layout, memory: ObjectMemory) -> Tensor:
        """[B, S, 4, N]: lacks a stated value; lacks two; lacks one never said of it; has a denied one."""
        lacking = stated @ (1 - layout.values)
        never_had = stated @ (1 - layout.values.maximum(memory.known))
        return torch.stack([lacking, lacking - 1, never_had, denied @ layout.values], 2).clamp(0, 1)

    @staticmethod
    def _standing(layout: Layout, memory: ObjectMemory) -> Tensor:
        """[B, MARKS + 6, N]: the same at every step."""
        group = memory.marks[:, 2:3] * layout.present
        one_of_them = group.maximum((group.sum(-1, keepdim=True) < 1.5).to(group.dtype))
        return torch.cat([memory.marks, one_of_them, layout.halves, layout.present], 1)

    @staticmethod
    def _salience(stated: Tensor, memory: ObjectMemory) -> Tensor:
        """[B, S, 3, N]: how well each object suits "the X", "the X one" and "that X"."""
        known = 1 - decided(stated @ (1 - memory.known))
        _, focus, group, _ = decided(memory.marks).split(1, 1)
        familiar = known + known * focus
        return torch.stack([familiar, familiar + 3 * group, 2 * FRESH * known + memory.recency], 2)

    @staticmethod
    def _ranks(candidates: Tensor, previous: Tensor, salience: Tensor, layout: Layout) -> Tensor:
        """[B, ORDERS * RANKS + 2, N]: how many candidates are ahead of each object, in each order."""
        distance = decided(previous) @ layout.distances
        keys = torch.cat([layout.places, -distance, distance, salience], 1)
        ahead = (beyond(keys).flatten(1, 2) @ candidates.transpose(1, 2)).view(keys.shape)
        return torch.cat([thermometer(ahead, RANKS), salience[:, 2:].clamp(max=1), layout.present], 1)


class Conclusion(NamedTuple):
    log_probabilities: Tensor  # [B, answers]
    attribute_logits: Tensor  # [B, A]: the attribute that the question is about
    number_logits: Tensor  # [B, MAX_NUMBER + 1]: the number that it names
    gates: Tensor  # [B, 8], for the object memory


class SetOutputUnit(nn.Module):
    """Decides what kind of answer is due. A value or a count is then read off the result's objects."""

    attribute_of: Tensor
    counts: Tensor
    FINDINGS = 22
    GATES = 8

    def __init__(self, settings: Settings, attribute_of: Tensor) -> None:
        super().__init__()
        self.register_buffer("attribute_of", attribute_of, persistent=False)
        self.register_buffer("counts", torch.arange(MAX_OBJECTS + 1.0), persistent=False)
        self.asked_sizes = [len(attribute_of), MAX_NUMBER + 1, 1]
        self.asked = nn.Linear(settings.width, sum(self.asked_sizes))
        self.kind_sizes = [1, 1, len(settings.word_answers) + len(DECLINES)]
        inputs = (settings.steps + 1) * settings.width + self.FINDINGS
        self.decide = OutputUnit(inputs, settings.width, sum(self.kind_sizes) + self.GATES)

    def forward(
        self, controls: Tensor, memory: Tensor, chosen: Tensor, tally: Tensor, group: Tensor
    ) -> Conclusion:
        """`tally` [B, V] counts the result's values, and `group` [B, 1, N] is "them" before this turn."""
        attribute_logits, number_logits, sharpness = self.asked(controls[:, -1]).split(self.asked_sizes, -1)
        sizes = chosen.sum(-1)  # [B, S]
        doubts = (chosen * (1 - chosen)).sum(-1)  # the variance of each size
        subjects, results = sizes[:, 1:2], sizes[:, 2:]
        shared = (chosen[:, 1] * chosen[:, 2]).sum(-1, keepdim=True)
        number = (number_logits.softmax(-1) * self.counts[: MAX_NUMBER + 1]).sum(-1, keepdim=True)
        commonest = (tally.unsqueeze(1) * self.attribute_of).amax(-1)  # [B, A]
        agreeing = (attribute_logits.softmax(-1) * commonest).sum(-1, keepdim=True)
        margins = torch.cat([subjects - results, results - number, 2 * agreeing - results], 1)
        findings = torch.cat(
            [
                *(sizes, sizes - 1, sizes - 2, margins, -margins[:, :2], 4 * doubts),
                *(shared, subjects - shared, results - agreeing, (chosen * group).sum(-1)[:, 1:]),
            ],
            1,
        ).clamp(0, 1)
        decision = self.decide(torch.cat([controls.flatten(1), memory, WEIGHT_SCALE * findings], 1))
        kinds, gates = decision.split([sum(self.kind_sizes), self.GATES], -1)
        a_value, a_count, others = kinds.log_softmax(-1).split(self.kind_sizes, -1)

        shares = (tally / (results + 1e-6) + 1e-4).log()
        value = attribute_logits @ self.attribute_of + (1 + F.softplus(sharpness)) * shares
        count = -(results - self.counts).square() / (2 * doubts[:, 2:] + 0.08)
        answers = torch.cat([a_value + value.log_softmax(-1), a_count + count.log_softmax(-1), others], -1)
        return Conclusion(answers, attribute_logits, number_logits, gates)


def write_objects(
    memory: ObjectMemory, layout: Layout, reading: Reading, conclusion: Conclusion, attribute_of: Tensor
) -> Tensor:
    """The object memory after a turn, packed [B, V + MARKS + 1, N]. The output unit's gates steer it."""
    telling, to_result, grouping = conclusion.gates.unsqueeze(1).split([4, 1, 3], -1)
    _, subject, result = reading.chosen.split(1, 1)
    asked = conclusion.attribute_logits.softmax(-1) @ attribute_of
    told = torch.cat([reading.stated, asked.unsqueeze(1)], 1).transpose(1, 2) * telling.sigmoid()  # [B, V, 4]
    news = (told @ torch.cat([reading.chosen, result], 1)).clamp(max=1) * layout.values

    touched, _, group, _ = memory.marks.split(1, 1)
    focus = subject + to_result.sigmoid() * (result - subject)
    group = grouping.softmax(-1) @ torch.cat([subject, result, group], 1)
    singled = decided(torch.cat([subject, focus], 1))
    as_subject, as_focus = (singled * (singled.sum(-1, keepdim=True) == 1)).split(1, 1)
    recency = (memory.recency - 1).maximum((FRESH - 0.5) * as_subject).maximum(FRESH * as_focus)
    # Maxima, not sums: doubt does not pile up over a long dialog.
    marks = touched.maximum(subject).maximum(result), focus, group, subject
    return torch.cat([memory.known.maximum(news), *marks, recency], 1)
