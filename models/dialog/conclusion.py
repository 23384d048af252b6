"""Our output unit, and the write to the memory of each object.

Shapes: B dialogs, S steps, N objects, V values, A attributes, D the width.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from deixis.models.dialog.cues import Layout, ObjectMemory, alone, decided
from deixis.models.dialog.interpreter import Instructions
from deixis.models.dialog.options import LINKS, NUMBERS, OPERATIONS, SCOPES
from deixis.models.dialog.selection import Reading
from deixis.models.dialog.settings import DECLINES, FRESHNESS, MAX_OBJECTS, Settings
from deixis.models.dialog.units import OutputUnit

FINDINGS, GATES = 38, 8
VARIETY = OPERATIONS.index("variety")
EMPHASIS = 4  # lets the few findings weigh as much as the wide control state


class Conclusion(NamedTuple):
    log_probabilities: Tensor  # [B, answers]
    gates: Tensor  # [B, GATES], for the object memory


class SetOutputUnit(nn.Module):
    """Decides what kind of answer is due. A value or a count is then read off the result's objects."""

    attribute_of: Tensor
    counts: Tensor

    def __init__(self, settings: Settings, attribute_of: Tensor) -> None:
        super().__init__()
        self.register_buffer("attribute_of", attribute_of, persistent=False)
        self.register_buffer("counts", torch.arange(MAX_OBJECTS + 1.0), persistent=False)
        self.sizes = [2 + len(settings.word_answers) + len(DECLINES), 1, GATES]
        instructions = len(OPERATIONS) + 1 + len(LINKS) + settings.steps * (len(SCOPES) + 1)
        inputs = 2 * settings.width + instructions + FINDINGS
        self.decide = OutputUnit(inputs, settings.width, sum(self.sizes))

    def forward(
        self, control: Tensor, memory: Tensor, told: Instructions, reading: Reading, layout: Layout
    ) -> Conclusion:
        tally = (reading.chosen[:, 2:] @ layout.values.transpose(1, 2)).squeeze(1)  # [B, V]
        sizes = reading.chosen.sum(-1)  # [B, S]
        doubts = (reading.chosen * (1 - reading.chosen)).sum(-1)  # the variance of each size
        asked = told.attribute @ self.attribute_of  # [B, V]
        variety = (asked * tally.clamp(max=1)).sum(-1, keepdim=True)
        findings = self._findings(told, reading, layout, asked * tally, variety, sizes, doubts)
        plan = (
            told.operation,
            told.number[:, -1:],
            told.link[:, 2],
            told.scope.flatten(1),
            told.singular[..., 1],
        )
        decision = self.decide(torch.cat([control, memory, EMPHASIS * torch.cat([*plan, findings], 1)], 1))
        kinds, sharpness, gates = decision.split(self.sizes, -1)
        a_value, a_count, others = kinds.log_softmax(-1).split([1, 1, self.sizes[0] - 2], -1)

        results = sizes[:, 2:]
        shares = (1 + F.softplus(sharpness - 3)) * (tally / (results + 1e-6) + 1e-4).log()
        value = (asked + 1e-9).log() + shares
        number = results + told.operation[:, VARIETY : VARIETY + 1] * (variety - results)
        count = -(number - self.counts).square() / (2 * doubts[:, 2:] + 0.08)
        answers = torch.cat([a_value + value.log_softmax(-1), a_count + count.log_softmax(-1), others], -1)
        return Conclusion(answers, gates)

    def _findings(
        self,
        told: Instructions,
        reading: Reading,
        layout: Layout,
        tally: Tensor,
        variety: Tensor,
        sizes: Tensor,
        doubts: Tensor,
    ) -> Tensor:
        """[B, FINDINGS]: the sets' sizes and overlaps, each cut off at 0 and 1.

        `tally` [B, V] counts the result's values of the attribute asked for, and `variety` how many occur.
        """
        subject, result = reading.chosen[:, 1:2], reading.chosen[:, 2:]
        _, subjects, results = sizes.split(1, 1)
        overlaps = (torch.cat([result, reading.firm, reading.sides, layout.halves], 1) * subject).sum(-1)
        firm = reading.firm.sum(-1)
        number = told.number[:, :-1] @ self.counts[: len(NUMBERS) - 1, None]
        agreeing = tally.amax(-1, keepdim=True)
        tied = (tally - agreeing + 1).relu().sum(-1, keepdim=True) - 1
        margins = torch.cat([subjects - results, results - number, 2 * agreeing - results], 1)
        findings = (
            *(sizes, sizes - 1, sizes - 2, margins, -margins[:, :2], 4 * doubts, overlaps),
            *(subjects - overlaps[:, :2], firm, results - firm, results - agreeing, results - 2 * agreeing),
            *(reading.familiar, results - variety, tied, 2 * overlaps[:, :1] - subjects),
        )
        return torch.cat(findings, 1).clamp(0, 1)


def write_objects(
    memory: ObjectMemory, layout: Layout, stated: Tensor, asked: Tensor, chosen: Tensor, gates: Tensor
) -> Tensor:
    """The object memory after a turn, packed [B, V + MARKS + 1, N]. The output unit's gates steer it."""
    telling, to_result, grouping = gates.unsqueeze(1).split([4, 1, 3], -1)
    landmark, subject, result = chosen.split(1, 1)
    told = torch.cat([stated, asked], 1).transpose(1, 2) * telling.sigmoid()  # [B, V, 4]
    news = (told @ torch.cat([chosen, result], 1)).clamp(max=1) * layout.values

    touched, _, group, _ = memory.marks.split(1, 1)
    focus = subject + to_result.sigmoid() * (result - subject)
    group = grouping.softmax(-1) @ torch.cat([subject, result, group], 1)
    singled = alone(decided(torch.cat([focus, subject, landmark], 1))) * focus.new_tensor(FRESHNESS)[:, None]
    recency = (memory.recency - 1).maximum(singled.amax(1, keepdim=True))
    # Maxima, not sums: doubt does not pile up over a long dialog.
    marks = touched.maximum(subject).maximum(result), focus, group, subject
    return torch.cat([memory.known.maximum(news), *marks, recency], 1)
