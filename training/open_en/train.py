"""Training the reader and writing its bundle; and bundles that only add a vocabulary to it."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import orjson
import safetensors.torch
import torch
from torch import Tensor

from deixis.models.bundle import Bundle, Manifest, TrainingRun
from deixis.models.dialog.vocabulary import FIRST_WORD, PADDING, UNKNOWN
from deixis.models.domain import Domain
from deixis.models.open_en.lexicon import Lexicon, WordClass
from deixis.models.open_en.network import Reader, ReaderSettings
from deixis.models.open_en.orders.listener import VECTORS
from deixis.models.open_en.reading import INPUTS, OUTPUTS, Choices, Speller
from deixis.models.open_en.runner import EVERYDAY, GRAPH, LEXICON, SHIPPED, WORDS, OpenSettings
from deixis.models.open_en.scene import MAX_OBJECTS
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.training.dialog.corpora import MAX_WORDS
from deixis.training.export import WEIGHTS, export_graph, save_weights
from deixis.training.loop import Plan, command_line, fit
from deixis.training.open_en.fillers import Fillers
from deixis.training.open_en.generator import ENGLISH, Generator
from deixis.training.open_en.objective import Example, losses
from deixis.training.orders.vectors import build_vectors

GENERATED, HUMAN = 144, 16  # sentences a step; the second from each file
LIMITS = {"objects": MAX_OBJECTS, "words": MAX_WORDS}
EMBEDDING = "embedding.weight"


def train_bundle(
    lexicon: Lexicon, human: Sequence[Sequence[Example]], start_from: Bundle | None, plan: Plan, out: Path
) -> Bundle:
    words, vocabulary = sorted(ENGLISH.words()), Vocabulary(lexicon, [Domain.load(EVERYDAY)])
    speller, generator = Speller(words, vocabulary, Choices()), Generator(Fillers(vocabulary, set(words)))
    settings = OpenSettings.model_validate(start_from.manifest.settings) if start_from else OpenSettings()
    torch.manual_seed(plan.seed)
    reader = Reader(sizes := ReaderSettings.model_validate(settings.network), FIRST_WORD + len(words))
    if start_from:
        _load(reader, words, start_from, settings.choices)

    def objective(rng: Random, _progress: float) -> dict[str, Tensor]:
        written = [example for examples in human for example in rng.choices(examples, k=HUMAN)]
        return losses(reader, speller, [*(generator.sentence(rng) for _ in range(GENERATED)), *written])

    runs = [*(start_from.manifest.training if start_from else ()), fit(reader, objective, plan, "open-en")]
    settings = settings.model_copy(update={"network": sizes.model_dump(), "choices": Choices()})
    manifest = Manifest(
        name=out.resolve().name,
        kind="dialog",
        domain=Domain(name="open"),
        limits=LIMITS,
        settings=settings.model_dump(mode="json"),
        training=runs,
    )
    files = {name: start_from.read(name) for name in start_from.manifest.checksums} if start_from else {}
    if VECTORS not in files:
        files[VECTORS] = build_vectors(lexicon).dump()
    files |= {
        GRAPH: export(reader),
        WORDS: orjson.dumps(words),
        LEXICON: lexicon.dump(),
        WEIGHTS: save_weights(reader),
    }
    return Bundle.write(out, manifest, files)


def _load(reader: Reader, words: list[str], bundle: Bundle, old: Choices) -> None:
    """A word that the grammar has gained starts as the unknown word, and a new choice as the mean one."""
    weights = safetensors.torch.load(bundle.read(WEIGHTS))
    rows = {word: row for row, word in enumerate(orjson.loads(bundle.read(WORDS)), FIRST_WORD)}
    weights[EMBEDDING] = weights[EMBEDDING][
        [*range(FIRST_WORD), *(rows.get(word, UNKNOWN) for word in words)]
    ]
    for part in ("weight", "bias"):
        sizes = [len(old.roles), 2, len(old.links), len(old.references), 2 * reader.sizes[-1]]
        roles, negated, links, references, pointers = weights[f"tag.{part}"].split(sizes)
        operations, roles, links, references = map(
            _rearranged, (weights[f"operation.{part}"], roles, links, references), old, Choices()
        )
        weights[f"operation.{part}"] = operations
        weights[f"tag.{part}"] = torch.cat([roles, negated, links, references, pointers])
    reader.load_state_dict(weights)


def _rearranged(rows: Tensor, old: Sequence[str], new: Sequence[str]) -> Tensor:
    return torch.stack([rows[old.index(name)] if name in old else rows.mean(0) for name in new])


def export(reader: Reader) -> bytes:
    tokens = torch.randint(FIRST_WORD, reader.embedding.num_embeddings, (2, 7))
    tokens[0, 4:] = PADDING
    example = dict(zip(INPUTS, (tokens, (torch.rand(2, 7, len(WordClass)) < 0.1).float()), strict=True))
    return export_graph(reader, example, OUTPUTS, {name: {0: "utterances", 1: "words"} for name in INPUTS})


def write_vocabulary(domain: Domain, name: str, out: Path) -> Bundle:
    """It names the shipped network and holds no copy, so it gains with each release."""
    run = TrainingRun(command=command_line(), seed=0, steps=0, minutes=0)
    settings = OpenSettings(base=SHIPPED).model_dump(include={"architecture", "base"})
    manifest = Manifest(
        name=name, kind="dialog", domain=domain, limits=LIMITS, settings=settings, training=[run]
    )
    return Bundle.write(out, manifest, {})
