"""Training CAM-MAC and writing its bundle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from random import Random

import torch
from torch import Tensor

from deixis.models.bundle import Bundle, Manifest, TrainingRun
from deixis.models.dialog.network import CamMac
from deixis.models.dialog.runner import GRAPH, INPUTS, OUTPUTS, VOCABULARY
from deixis.models.dialog.settings import MAX_OBJECTS, MAX_WORDS, Settings
from deixis.models.dialog.vocabulary import FIRST_WORD, PADDING, Vocabulary
from deixis.models.domain import Domain
from deixis.models.perception.grid import GRID_SIDE
from deixis.models.scene import Scene
from deixis.training.dialog.corpora import Dialog
from deixis.training.dialog.lexicon import build_vocabulary, generated_words
from deixis.training.dialog.objective import losses
from deixis.training.dialog.sources import Generated, Recorded, recorded_words
from deixis.training.dialog.transfer import transfer
from deixis.training.export import WEIGHTS, export_graph, save_weights
from deixis.training.loop import Plan, fit

PLAIN = Settings(grounded=False, steps=4)
PRESETS = {
    "deixis": Settings(),
    "plain": PLAIN,
    "paper": Settings(grounded=False, width=512, word_width=256, heads=1, steps=8, grid_channels=1024),
}


def _row(cq: bool, caa: bool, mtm: bool) -> Settings:
    return PLAIN.model_copy(
        update={"concatenate_history": cq, "context_attention": caa, "multi_turn_memory": mtm}
    )


TABLE_1 = {
    "MAC": (_row(False, False, False), 65.9),
    "CAA": (_row(False, True, False), 89.43),
    "CAA + MTM": (_row(False, True, True), 97.98),
    "CQ": (_row(True, False, False), 98.08),
    "CQ + CAA + MTM": (_row(True, True, True), 98.16),
    "CQ + CAA": (_row(True, True, False), 98.25),
    "Deixis": (PRESETS["deixis"], None),
}
"""Each row's switches, and the accuracy that the paper reports for it."""


@dataclass
class Recipe:
    name: str
    domain: Domain
    settings: Settings
    generate: bool = True
    recorded: Sequence[Dialog] = ()
    batch_size: int = 32
    start_from: Bundle | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files for the bundle."""
    scene_of: Callable[[Dialog], Scene] = attrgetter("scene")


def train_bundle(recipe: Recipe, plan: Plan, out: Path) -> Bundle:
    domain, settings = recipe.domain, _with_recorded_answers(recipe)
    words = (generated_words(domain) if recipe.generate else []) + recorded_words(recipe.recorded)
    if recipe.start_from and recipe.start_from.manifest.domain == domain:
        words += Vocabulary.load(recipe.start_from.read(VOCABULARY)).words
    vocabulary = build_vocabulary(words)
    torch.manual_seed(plan.seed)
    network = CamMac(settings, domain, len(vocabulary))
    if recipe.start_from:
        transfer(recipe.start_from, network, domain, vocabulary)

    sources: list[Generated | Recorded] = (
        [Generated(domain, settings, vocabulary)] * 3 if recipe.generate else []
    )
    if recipe.recorded:
        sources.append(
            Recorded(recipe.recorded, settings.answers(domain), settings, vocabulary, recipe.scene_of)
        )

    def objective(rng: Random, progress: float) -> dict[str, Tensor]:
        guided = 0.5 if recipe.start_from else max(1 - progress, 0.5)
        return losses(network, rng.choice(sources).batch(rng, recipe.batch_size), guided)

    runs = [
        *(recipe.start_from.manifest.training if recipe.start_from else ()),
        fit(network, objective, plan, "dialog"),
    ]
    return write_bundle(network, recipe, vocabulary, runs, out)


def _with_recorded_answers(recipe: Recipe) -> Settings:
    settings = recipe.settings
    given = {
        question.answer for dialog in recipe.recorded for question in dialog.questions if question.answer
    }
    further = sorted(given - set(settings.answers(recipe.domain)))
    return settings.model_copy(update={"word_answers": (*settings.word_answers, *further)})


def write_bundle(
    network: CamMac, recipe: Recipe, vocabulary: Vocabulary, runs: list[TrainingRun], out: Path
) -> Bundle:
    settings = network.settings
    words = MAX_WORDS * (settings.window if settings.concatenate_history else 1)
    manifest = Manifest(
        name=recipe.name,
        kind="dialog",
        domain=recipe.domain,
        limits={"objects": MAX_OBJECTS, "words": words},
        settings=settings.model_dump(),
        training=runs,
    )
    files = {
        GRAPH: export(network, recipe.domain),
        VOCABULARY: vocabulary.dump(),
        WEIGHTS: save_weights(network),
    }
    return Bundle.write(out, manifest, files | dict(recipe.files))


def export(network: CamMac, domain: Domain) -> bytes:
    grid = network.settings.grid_channels
    tokens = torch.randint(FIRST_WORD, network.input.embedding.num_embeddings, (2, 7))
    tokens[0, 4:] = PADDING
    scene = torch.rand(2, 3 + (grid or len(domain.values) + domain.features), GRID_SIDE**2 if grid else 5)
    scene[:, 0] = 1
    scene[:, 3:] /= len(domain.values) or 1
    example = dict(zip(INPUTS, (tokens, scene, *network.initial_state(scene)), strict=True))
    axes = {name: {0: "dialogs"} for name in INPUTS}
    axes["tokens"][1] = "words"
    if not grid:
        axes["scene"][2] = axes["objects"][2] = "slots"
    return export_graph(network, example, OUTPUTS, axes)
