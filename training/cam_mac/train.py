"""Training CAM-MAC and writing its bundle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from random import Random

import safetensors.torch
import torch
from torch import Tensor

from deixis.models.bundle import Bundle, Manifest
from deixis.models.cam_mac.network import CamMac
from deixis.models.cam_mac.runner import GRAPH, INPUTS, OUTPUTS, VOCABULARY
from deixis.models.cam_mac.settings import MacSettings
from deixis.models.dialog.encoding import encode_scene
from deixis.models.dialog.vocabulary import FIRST_WORD, PADDING, Vocabulary, split_sentence
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.perception.grid import GRID_GRAPH
from deixis.models.perception.stems import GridStem, ObjectStem
from deixis.models.scene import Scene, encode_objects
from deixis.training.cam_mac.batches import CLEVR_OBJECTS, MARKS, Batcher
from deixis.training.cam_mac.generator import WORDS
from deixis.training.cam_mac.lexicon import build_vocabulary
from deixis.training.cam_mac.objective import Student
from deixis.training.dialog.corpora import MAX_WORDS, Dialog
from deixis.training.export import WEIGHTS, export_graph, save_weights
from deixis.training.loop import Plan, fit

MAX_OBJECTS = 32  # for recordings
TAUGHT_DECLINES = ("out_of_domain", "no_referent", "ambiguous")
WEANING = 0.45  # the share of a run over which guidance ends


@dataclass(frozen=True)
class Recipe:
    name: str
    domain: Domain
    settings: MacSettings = field(default_factory=MacSettings)
    recorded: Sequence[Dialog] = ()
    """Without these, CLEVR-Dialog's kinds of question are generated."""
    batch_size: int = 32
    start_from: Bundle | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Further files for the bundle."""
    scene_of: Callable[[Dialog], Scene] = attrgetter("scene")

    @property
    def max_objects(self) -> int:
        if self.start_from:
            return self.start_from.manifest.limits["objects"]
        return MAX_OBJECTS if self.recorded else CLEVR_OBJECTS


def train_bundle(recipe: Recipe, plan: Plan, out: Path) -> Bundle:
    vocabulary, answers = _words_and_answers(recipe)
    settings = recipe.settings.model_copy(update={"answers": answers})
    scene = recipe.scene_of(recipe.recorded[0]) if recipe.recorded else encode_objects([], recipe.domain)
    features, cells = encode_scene(scene).shape
    torch.manual_seed(plan.seed)
    stem = (
        GridStem(features - 3, settings.width)
        if GRID_GRAPH in recipe.files
        else ObjectStem(features - 3, recipe.max_objects, settings.width)
    )
    network = CamMac(settings, stem, len(vocabulary), len(answers))
    student = Student(network, CLEVR_OBJECTS * (len(recipe.domain.attributes) + MARKS))
    if recipe.start_from:
        _load_grown(student, recipe.start_from)
    batcher = Batcher(vocabulary, answers, settings.concatenate_history)

    def objective(rng: Random, progress: float) -> dict[str, Tensor]:
        if not recipe.recorded:
            guided = min(1, (1 - progress) / WEANING - 0.15)
            return student.losses(batcher.generated(rng, recipe.domain, recipe.batch_size), guided)
        return student.losses(
            batcher.recorded(rng.choices(recipe.recorded, k=recipe.batch_size), recipe.scene_of)
        )

    earlier_runs = recipe.start_from.manifest.training if recipe.start_from else []
    words = MAX_WORDS * (1 + settings.window * settings.concatenate_history)
    manifest = Manifest(
        name=recipe.name,
        kind="dialog",
        domain=recipe.domain,
        limits={"objects": recipe.max_objects, "words": words},
        settings=settings.model_dump(),
        training=[*earlier_runs, fit(student, objective, plan, recipe.name)],
    )
    files = {
        GRAPH: export(network, features, cells if isinstance(stem, GridStem) else None),
        VOCABULARY: vocabulary.dump(),
        WEIGHTS: save_weights(student),
    }
    return Bundle.write(out, manifest, files | dict(recipe.files))


def _words_and_answers(recipe: Recipe) -> tuple[Vocabulary, tuple[str, ...]]:
    """Those of the bundle to start from keep their places, and new ones follow."""
    answers = [
        *TAUGHT_DECLINES,
        *(value for _, value in recipe.domain.values),
        *map(str, range(recipe.max_objects + 1)),
    ]
    answers += ["yes", "no", "none"]
    words = [] if recipe.recorded else list(WORDS)
    for dialog in recipe.recorded:
        answers += (question.answer for question in dialog.questions if question.answer)
        words += split_sentence(
            " ".join([dialog.caption or "", *(question.text for question in dialog.questions)])
        )
    if recipe.settings.concatenate_history:
        words += split_sentence(" ".join(answers))
    if earlier := recipe.start_from:
        words[:0], answers[:0] = Vocabulary.load(earlier.read(VOCABULARY)).words, recipe.settings.answers
    return build_vocabulary(words), tuple(dict.fromkeys(answers))


def _load_grown(student: Student, bundle: Bundle) -> None:
    """The bundle's weights. New words and answers are further rows, which keep their random start."""
    weights = student.state_dict()
    for name, saved in safetensors.torch.load(bundle.read(WEIGHTS)).items():
        if name not in weights or weights[name][: len(saved)].shape != saved.shape:
            raise SetupError(f"the weights in {bundle.folder} are of another network")
        weights[name][: len(saved)] = saved


def export(network: CamMac, features: int, cells: int | None) -> bytes:
    """`cells` is the size of the knowledge base, where that never varies."""
    tokens = torch.randint(FIRST_WORD, network.input.embedding.num_embeddings, (2, 7))
    tokens[0, 4:] = PADDING
    scene = torch.rand(2, features, cells or 5)
    scene[:, 0] = 1
    example = dict(zip(INPUTS, (tokens, scene, *network.initial_state(2)), strict=True))
    axes = {name: {0: "dialogs"} for name in INPUTS}
    axes["tokens"][1] = "words"
    if not cells:
        axes["scene"][2] = "slots"
    return export_graph(network, example, OUTPUTS, axes)
