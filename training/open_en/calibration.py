"""Fitting how reliable each factor of an answer is, so that a confidence means what it says."""

from collections.abc import Sequence

import torch

from deixis.models.open_en.runner import OpenModel
from deixis.training.dialog.corpora import Dialog

PRIOR = 2.0  # pulls a factor that few answers have toward being reliable
STEPS = 400
FREELY_WORDED = {"where", "list"}  # a right answer of these kinds seldom equals a person's


def fit_reliability(model: OpenModel, dialogs: Sequence[Dialog]) -> dict[str, float]:
    """An answer's confidence is its share of the worlds, times each factor's reliability to its power."""
    rows, shares, outcomes = [], [], []
    for dialog in dialogs:
        state, question = model.start(dialog.scene), dialog.questions[0]
        heard = model.hear(state, model.readings([state], [question.text])[1])
        if (verdict := heard.verdict) and verdict.finding and verdict.finding.answer and not verdict.doubt:
            if not FREELY_WORDED.isdisjoint(factors := model.factors(dialog.scene, heard)):
                continue
            rows.append(factors)
            shares.append(verdict.share)
            outcomes.append(float(verdict.finding.answer in (question.answer, *question.also_right)))
    names = sorted({name for row in rows for name in row})
    amounts = torch.tensor([[row.get(name, 0.0) for name in names] for row in rows])
    costs = torch.full((len(names),), 0.05, requires_grad=True)
    optimiser = torch.optim.Adam([costs], 0.02)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / STEPS)
        confidence = (torch.tensor(shares) * (-amounts @ costs).exp()).clamp(1e-4, 0.999)
        loss = torch.nn.functional.binary_cross_entropy(confidence, torch.tensor(outcomes), reduction="sum")
        optimiser.zero_grad()
        (loss + PRIOR * costs.square().sum()).backward()
        optimiser.step()
        costs.data.clamp_(min=0.002)
    return {
        name: round(reliability, 3) for name, reliability in zip(names, (-costs).exp().tolist(), strict=True)
    }
