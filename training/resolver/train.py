"""The recipes: from a domain file, from recordings, and for TAKE from both."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np
import torch

from deixis.models.domain import Domain
from deixis.models.resolver.network import Settings
from deixis.models.resolver.vocabulary import Vocabulary
from deixis.training.loop import Plan, fit
from deixis.training.resolver.augment import roughened, with_other_distractors, without_target
from deixis.training.resolver.examples import Example
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.resolver.german import GermanGenerator, mirror
from deixis.training.resolver.model import Model

GENERATED_ENGLISH = Settings(width=160)
RECORDED = Settings(dropout=0.1)
PAPER = Settings(scorer="dot product", dropout=0.2)

OTHER_DISTRACTORS, REMOVED, GIBBERISH = 0.25, 0.1, 0.03  # shares of the recorded examples


def new_model(domain: Domain, settings: Settings, words: set[str], seed: int) -> Model:
    torch.manual_seed(seed)
    return Model(domain, Vocabulary.of(words, with_ngrams=settings.scorer == "conditions"), settings)


def train_on_english(domain: Domain, start: Model | None, plan: Plan) -> Model:
    generator = EnglishGenerator(domain)
    words = generator.words()
    plan = replace(plan, learning_rate=2e-3 if start else 6e-3, muon=True)
    if start is None:
        model = new_model(domain, GENERATED_ENGLISH, words, plan.seed)
    elif start.domain.values == domain.values:
        model = start.with_words(words)
        model.domain = domain
    else:
        torch.manual_seed(plan.seed)
        model = start.for_domain(domain).with_words(words)
    model.runs.append(fit(model.network, lambda rng, _: model.loss(generator.draw(rng, 128)), plan))
    return model


def train_on_german(generator: GermanGenerator, plan: Plan) -> Model:
    model = new_model(generator.domain, RECORDED, generator.words(), plan.seed)
    words = list(model.vocabulary.words)

    def draw(rng: Random) -> list[Example]:
        return [_spoil(rng, example, model.domain, words, drop=0.01) for example in generator.draw(rng, 96)]

    plan = replace(plan, learning_rate=6e-3, muon=True)
    model.runs.append(fit(model.network, lambda rng, _: model.loss(draw(rng)), plan, "generated German"))
    return model


def train_on_recordings(
    examples: Sequence[Example],
    domain: Domain,
    start: Model | Settings,
    plan: Plan,
    german: GermanGenerator | None = None,
    label: str = "training",
) -> Model:
    """Go on from a model, or build one from settings. With `german`, most of each batch is generated."""
    examples = [example for example in examples if example.words]
    words = [word for example in examples for word in example.words]
    if isinstance(start, Model):
        model = start.with_words(words)
    else:
        model = new_model(domain, start, set(words), plan.seed)
        if encoder := model.network.features:
            features = torch.from_numpy(np.concatenate([example.scene.features for example in examples]))
            encoder.mean[:], encoder.spread[:] = features.mean(0), features.std(0, correction=0) + 1e-6

    def vary(rng: Random, example: Example) -> Example:
        if german:
            example = mirror(rng, example)
        elif rng.random() < GIBBERISH:
            # Few recordings hold chatter, and words that the model does not know should not pick an object.
            strange = ["".join(rng.choices(rng.choice(words), k=5)) for _ in example.words]
            return replace(example, words=strange, target=None)
        if example.target is not None and rng.random() < OTHER_DISTRACTORS:
            return with_other_distractors(example, rng.choice(examples).scene)
        return example

    def draw(rng: Random) -> list[Example]:
        batch = rng.choices(examples, k=24 if german else 48)
        if model.settings.scorer == "dot product":
            return batch
        batch = [vary(rng, example) for example in batch] + (german.draw(rng, 48) if german else [])
        return [_spoil(rng, example, domain, words, drop=0.05) for example in batch]

    plan = replace(plan, learning_rate=3e-3 if isinstance(start, Model) else 6e-3)
    model.runs.append(fit(model.network, lambda rng, _: model.loss(draw(rng)), plan, label))
    model.settings = model.settings.model_copy(
        update={"recordings": model.settings.recordings + len(examples)}
    )
    return model


def _spoil(rng: Random, example: Example, domain: Domain, intruders: Sequence[str], drop: float) -> Example:
    if example.target is not None and rng.random() < REMOVED:
        example = without_target(rng, example, len(domain.attributes))
    return roughened(rng, example, intruders, drop)
