"""From what a user gave to a bundle, and the held-out descriptions that it was scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from deixis.models.bundle import Bundle
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.resolver.network import Settings
from deixis.models.resolver.runner import Resolver
from deixis.training.loop import Plan
from deixis.training.options import checkpoint_for
from deixis.training.resolver.calibration import best_temperature, losses_by_temperature
from deixis.training.resolver.evaluate import Trace, follow
from deixis.training.resolver.examples import Example
from deixis.training.resolver.folds import Split, cross_validate
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.resolver.german import GermanGenerator
from deixis.training.resolver.model import Model
from deixis.training.resolver.train import train_on_english, train_on_recordings

GENERATED = 1000  # descriptions to score on

Scored = tuple[Bundle, dict[str, list[Trace]]]


@dataclass(frozen=True)
class Job:
    out: Path
    name: str
    plan: Plan
    resume: bool

    def plan_for(self, part: str) -> Plan:
        """Each part has its own checkpoint. On resuming, those that were never begun start afresh."""
        checkpoint = checkpoint_for(self.out, part)
        return replace(self.plan, checkpoint=checkpoint, resume=self.resume and checkpoint.exists())


def from_domain(job: Job, domain: Domain, start: Model | None) -> Scored:
    if start and (start.settings.scorer != "conditions" or start.domain.features):
        raise SetupError("a domain alone can only start from a bundle of the deixis preset, without features")
    plan = replace(job.plan_for("network"), resume=job.resume)
    model = train_on_english(domain, start, plan)
    unseen = EnglishGenerator(domain, noisy=False).draw(Random("calibration"), GENERATED // 2)
    model.set_temperature(best_temperature(losses_by_temperature(model, unseen)))
    bundle = model.export(job.out, job.name)
    return bundle, {"generated": follow_generated(Resolver(bundle), GENERATED)}


def from_recordings(
    job: Job,
    examples: Sequence[Example],
    domain: Domain,
    start: Model | Settings,
    german: GermanGenerator | None,
    splits: Mapping[Split, Sequence[str]],
) -> Scored:
    """The bundle trained on all the examples, calibrated on the first split, and each split's scores."""

    def train(examples: Sequence[Example], part: str) -> Model:
        return train_on_recordings(examples, domain, start, job.plan_for(part), german, part)

    model, sources = train(examples, "network"), {}
    beside = job.out.resolve().with_name(f"{job.out.resolve().name}-folds")
    for split, folds in splits.items():
        sources[f"folds {split}"], temperature = cross_validate(
            examples, folds, train, beside / split, job.name
        )
        if len(sources) == 1:
            model.set_temperature(temperature)
    return model.export(job.out, job.name), sources


def follow_generated(resolver: Resolver, count: int) -> list[Trace]:
    examples = EnglishGenerator(resolver.domain, noisy=False).draw(Random("held out"), count)
    return [follow(resolver, example) for example in examples]
