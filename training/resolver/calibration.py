"""Temperature scaling (Guo et al. 2017): training leaves a network too sure of half-heard descriptions."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional as F

from deixis.training.resolver.examples import Example
from deixis.training.resolver.model import Model

TEMPERATURES = [1 + step / 20 for step in range(41)]


@torch.no_grad()
def losses_by_temperature(model: Model, held_out: Sequence[Example]) -> np.ndarray:
    """The summed log loss after every word, at each of TEMPERATURES. The paper's preset gets none."""
    losses = np.zeros(len(TEMPERATURES))
    for example in held_out if model.settings.scorer == "conditions" else ():
        if example.words and example.target is not None:
            logits = model.logits([example], 1 + np.arange(len(example.words))[:, None]).objects.flatten(1)
            scaled = logits[..., None] / torch.tensor(TEMPERATURES)  # [words, objects, temperatures]
            losses -= F.log_softmax(scaled, 1)[:, example.target].sum(0).numpy()
    return losses


def best_temperature(losses: np.ndarray) -> float:
    return TEMPERATURES[losses.argmin()]
