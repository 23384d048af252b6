"""The generators and the training steps, on one core."""

from collections.abc import Callable
from functools import partial
from random import Random

import torch
from torch import Tensor, nn

from benchmarks.measure import median_seconds, ms, print_table
from benchmarks.servers import Bench
from deixis.models.bundle import Bundle
from deixis.models.dialog.network import CamMac
from deixis.models.dialog.runner import DialogModel
from deixis.training.dialog.generator import Generator
from deixis.training.dialog.objective import losses
from deixis.training.dialog.sources import Generated
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.resolver.train import GENERATED_ENGLISH, new_model


async def steps(bench: Bench) -> None:
    torch.set_num_threads(1)
    rng, model = Random(0), DialogModel(Bundle.open("clevr"))
    dialogs, descriptions = Generator(model.domain), EnglishGenerator(model.domain)
    network = CamMac(model.settings, model.domain, len(model.vocabulary))
    batch = Generated(model.domain, model.settings, model.vocabulary).batch(rng, 32)
    resolver = new_model(model.domain, GENERATED_ENGLISH, descriptions.words(), seed=0)
    examples = descriptions.draw(rng, 128)
    works = {
        "Generating a dialog of 10 turns on 6 objects": partial(dialogs.dialog, rng, 6, 10),
        "Generating a dialog of 100 turns on 32 objects": partial(dialogs.dialog, rng, 32, 100),
        "Generating 128 descriptions": partial(descriptions.draw, rng, 128),
        "Forward and backward, 32 dialogs": partial(_learn, network, partial(losses, network, batch)),
        "Forward and backward, 128 descriptions": partial(
            _learn, resolver.network, partial(resolver.loss, examples)
        ),
    }
    rows = ((name, ms(median_seconds(work, bench.seconds / 10))) for name, work in works.items())
    print_table("Training, on one core", ("Work", "Median"), rows)


def _learn(network: nn.Module, objective: Callable[[], dict[str, Tensor]]) -> None:
    network.train().zero_grad()
    objective()["loss"].backward()
