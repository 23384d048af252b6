from dataclasses import replace

import pytest
import torch

from deixis.training import loop
from deixis.training.loop import Plan, fit


def train(plan, stop_at=1.0):
    torch.manual_seed(plan.seed)
    network = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))

    def objective(rng, progress):
        if progress >= stop_at:
            raise KeyboardInterrupt
        inputs = torch.randn(16, 3).to(loop.DEVICE) * (1 + rng.random())
        return {"loss": (network(inputs) - inputs.sum(1, keepdim=True)).square().mean()}

    run = fit(network, objective, plan)
    return run, torch.nn.utils.parameters_to_vector(network.parameters())


@pytest.mark.parametrize("muon", [False, True])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch, muon):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    plan = Plan(minutes=1, steps=20, muon=muon, checkpoint=tmp_path / "run.pt")
    _, whole = train(plan)
    with pytest.raises(KeyboardInterrupt):
        train(plan, stop_at=0.5)
    run, resumed = train(replace(plan, resume=True))
    assert run.steps == 20 and torch.equal(whole, resumed)
    assert not torch.equal(whole, train(replace(plan, seed=1))[1])


def test_a_time_budget_ends_the_run():
    run, _ = train(Plan(minutes=0.002))
    assert run.steps > 0
