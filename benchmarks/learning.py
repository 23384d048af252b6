"""The generators and the training steps, on one core."""

from collections.abc import Callable
from functools import partial
from random import Random

import torch
from torch import Tensor, nn

from benchmarks.measure import median_seconds, ms, print_table
from benchmarks.servers import Bench
from deixis.models.bundle import Bundle
from deixis.models.cam_mac.network import CamMac
from deixis.models.cam_mac.runner import MacModel
from deixis.models.cam_mac.settings import MacSettings
from deixis.models.perception.stems import ObjectStem
from deixis.training.cam_mac.batches import CLEVR_OBJECTS, MARKS, Batcher
from deixis.training.cam_mac.objective import Student
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.resolver.train import GENERATED_ENGLISH, new_model


async def steps(bench: Bench) -> None:
    torch.set_num_threads(1)
    rng, model, settings = Random(0), MacModel(Bundle.open("cam-mac")), MacSettings()
    dialogs, descriptions = Batcher(model.vocabulary, model.answers, False), EnglishGenerator(model.domain)
    stem = ObjectStem(len(model.domain.values), CLEVR_OBJECTS, settings.width)
    network = CamMac(settings, stem, len(model.vocabulary), len(model.answers))
    student = Student(network, CLEVR_OBJECTS * (len(model.domain.attributes) + MARKS))
    batch = dialogs.generated(rng, model.domain, 32)
    resolver = new_model(model.domain, GENERATED_ENGLISH, descriptions.words(), seed=0)
    examples = descriptions.draw(rng, 128)
    works = {
        "Generating 32 dialogs": partial(dialogs.generated, rng, model.domain, 32),
        "Generating 128 descriptions": partial(descriptions.draw, rng, 128),
        "Forward and backward, 32 dialogs": partial(_learn, student, partial(student.losses, batch)),
        "Forward and backward, 128 descriptions": partial(
            _learn, resolver.network, partial(resolver.loss, examples)
        ),
    }
    rows = ((name, ms(median_seconds(work, bench.seconds / 10))) for name, work in works.items())
    print_table("Training, on one core", ("Work", "Median"), rows)


def _learn(network: nn.Module, objective: Callable[[], dict[str, Tensor]]) -> None:
    network.train().zero_grad()
    objective()["loss"].backward()
