"""Fitting how reliable each factor of an answer is, so that a confidence means what it says."""

from collections.abc import Iterator, Sequence

import torch

from deixis.models.open_en.meaning import Operation
from deixis.models.open_en.reliability import DETECTED, factors
from deixis.models.open_en.runner import OpenModel
from deixis.training.dialog.corpora import Dialog

PRIOR = 2.0  # pulls a factor that few answers have toward being reliable
STEPS = 400
BATCH = 256


def fit_reliability(model: OpenModel, dialogs: Sequence[Dialog]) -> dict[str, float]:
    """An answer's confidence is its share of the worlds, times each factor's reliability to its power."""
    rows, shares, outcomes = zip(*_answers(model, dialogs), strict=True)
    names = sorted({name for row in rows for name in row})
    amounts = torch.tensor([[row.get(name, 0.0) for name in names] for row in rows])
    # Mistakes on a detector's boxes say nothing of how reliable a step is where the scene is true.
    is_detected = torch.tensor([name.startswith(DETECTED) for name in names])
    given = amounts * (amounts[:, is_detected].any(1, keepdim=True) & ~is_detected)
    costs = torch.full((len(names),), 0.05, requires_grad=True)
    optimiser = torch.optim.Adam([costs], 0.02)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / STEPS)
        cost = (amounts - given) @ costs + given @ costs.detach()
        confidence = (torch.tensor(shares) * (-cost).exp()).clamp(1e-4, 0.999)
        loss = torch.nn.functional.binary_cross_entropy(confidence, torch.tensor(outcomes), reduction="sum")
        optimiser.zero_grad()
        (loss + PRIOR * costs.square().sum()).backward()
        optimiser.step()
        costs.data.clamp_(min=0.002)
    return {
        name: round(reliability, 3) for name, reliability in zip(names, (-costs).exp().tolist(), strict=True)
    }


def _answers(model: OpenModel, dialogs: Sequence[Dialog]) -> Iterator[tuple[dict[str, float], float, float]]:
    """For each first question with an answer: its factors, its share of the worlds, and 1 if it is right."""
    for start in range(0, len(dialogs), BATCH):
        questions = [dialog.questions[0] for dialog in dialogs[start : start + BATCH]]
        states = [model.start(dialog.scene) for dialog in dialogs[start : start + BATCH]]
        _, readings = model.readings(states, [question.text for question in questions])
        for state, question, reading in zip(states, questions, readings, strict=True):
            verdict = model.hear(state, [reading]).verdict
            if not (verdict and verdict.finding and verdict.finding.answer) or verdict.doubt:
                continue
            # A right place is hardly ever in a person's own words, so it cannot be scored.
            if verdict.answerer.meaning.operation != Operation.WHERE:
                is_right = verdict.finding.answer in (question.answer, *question.also_right)
                yield factors(verdict, reading.chance), verdict.share, float(is_right)
