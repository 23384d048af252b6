"""The one training loop: seeded, on a budget, with checkpoints."""

import random
import shlex
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from deixis.models.bundle import TrainingRun
from deixis.models.errors import SetupError
from deixis.training.muon import Muon

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
CHECKPOINT_SECONDS = 60
WARM_UP, DECAY = 0.02, 0.5  # shares of the run

Objective = Callable[[random.Random, float], Mapping[str, Tensor]]
"""Draws a batch with the generator given, at a progress from 0 to 1. Returns "loss" and figures to show."""


@dataclass(frozen=True)
class Plan:
    """A run ends after `steps` if given, which repeats exactly, and otherwise after `minutes`."""

    minutes: float
    steps: int | None = None
    seed: int = 0
    learning_rate: float = 3e-3
    weight_decay: float = 0.01
    muon: bool = False
    """Update the hidden weight matrices with Muon, and only the rest with AdamW."""
    checkpoint: Path | None = None
    resume: bool = False

    def progress(self, steps: int, seconds: float) -> float:
        return steps / self.steps if self.steps else seconds / max(60 * self.minutes, 1e-9)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Saturated gates make numbers so small that they slow a CPU several times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def fit(network: nn.Module, objective: Objective, plan: Plan, label: str = "training") -> TrainingRun:
    """Train `network` on DEVICE, and leave it on the CPU for export. Seed torch before building it."""
    network.to(DEVICE).train()
    optimisers = _optimisers(network, plan)
    step, seconds = _restore(network, optimisers, plan) if plan.resume else (0, 0.0)
    started, saved = time.monotonic() - seconds, seconds
    averages: dict[str, float] = {}
    layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    with tqdm(
        total=1.0, desc=label, bar_format=layout, miniters=0, mininterval=1 if sys.stderr.isatty() else 30
    ) as bar:
        while (progress := plan.progress(step, seconds)) < 1:
            # Each step has its own seed, so a resumed run draws the batches that it would have drawn.
            rng = random.Random(f"{plan.seed}/{step}")
            torch.manual_seed(rng.getrandbits(63))
            for group in (group for optimiser in optimisers for group in optimiser.param_groups):
                group["lr"] = plan.learning_rate * min(0.01 + progress / WARM_UP, 1, (1 - progress) / DECAY)
            figures = objective(rng, progress)
            network.zero_grad()
            figures["loss"].backward()
            if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
                for optimiser in optimisers:
                    optimiser.step()

            step, seconds = step + 1, time.monotonic() - started
            for name, figure in figures.items():
                averages[name] = 0.98 * averages.get(name, figure.item()) + 0.02 * figure.item()
            shown = {name: f"{average:.4f}" for name, average in averages.items()}
            bar.set_postfix({"step": str(step), **shown}, refresh=False)
            bar.update(progress - bar.n)
            if seconds - saved > CHECKPOINT_SECONDS:
                _save(network, optimisers, plan, step, saved := seconds)
        bar.update(1 - bar.n)
    _save(network, optimisers, plan, step, seconds)
    network.cpu().eval()
    return TrainingRun(command=command_line(), seed=plan.seed, steps=step, minutes=round(seconds / 60, 1))


def _optimisers(network: nn.Module, plan: Plan) -> list[Optimizer]:
    layers = [layer for layer in network.modules() if plan.muon and isinstance(layer, nn.Linear | nn.RNNBase)]
    matrices = {weight: None for layer in layers for weight in layer.parameters() if weight.dim() == 2}
    others = [weight for weight in network.parameters() if weight not in matrices]
    rate, decay = plan.learning_rate, plan.weight_decay
    optimisers: list[Optimizer] = [AdamW(others, rate, (0.9, 0.98), weight_decay=decay, fused=True)]
    if matrices:
        optimisers.append(Muon(list(matrices), rate, decay))
    return optimisers


def command_line() -> str:
    """The command line, with paths cut to their last part: a bundle travels, and they are private."""
    words = [Path(word).name if Path(word).is_absolute() else word for word in sys.argv[1:]]
    return shlex.join(["deixis-train", *words])


def _save(network: nn.Module, optimisers: list[Optimizer], plan: Plan, step: int, seconds: float) -> None:
    if plan.checkpoint is None:
        return
    plan.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    state = {"network": network.state_dict(), "optimisers": [each.state_dict() for each in optimisers]}
    partial = plan.checkpoint.with_suffix(".partial")
    torch.save(state | {"step": step, "seconds": seconds}, partial)
    partial.replace(plan.checkpoint)


def _restore(network: nn.Module, optimisers: list[Optimizer], plan: Plan) -> tuple[int, float]:
    if plan.checkpoint is None or not plan.checkpoint.exists():
        raise SetupError(f"there is no checkpoint to resume at {plan.checkpoint}")
    state = torch.load(plan.checkpoint, map_location=DEVICE, weights_only=True)
    try:
        network.load_state_dict(state["network"])
    except RuntimeError:
        raise SetupError(f"{plan.checkpoint} is of another network; resume with the same options") from None
    for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
        optimiser.load_state_dict(saved)
    return state["step"], state["seconds"]
