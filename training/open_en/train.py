"""Training the reader and writing its bundle; and bundles that only add a vocabulary to it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random

import orjson
import safetensors.torch
import torch
from torch import Tensor

from deixis.models.bundle import Bundle, Manifest, TrainingRun
from deixis.models.dialog.vocabulary import FIRST_WORD, PADDING, QUESTION, UNKNOWN
from deixis.models.domain import Domain
from deixis.models.open_en.lexicon import Lexicon, WordClass
from deixis.models.open_en.meaning import Operation, Role
from deixis.models.open_en.network import Reader, ReaderSettings
from deixis.models.open_en.orders.listener import VECTORS
from deixis.models.open_en.reading import ASKED, INPUTS, OUTPUTS, Choices, Speller
from deixis.models.open_en.runner import EVERYDAY, GRAPH, LEXICON, SHIPPED, WORDS, OpenSettings
from deixis.models.open_en.scene import MAX_OBJECTS
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.training.dialog.corpora import MAX_WORDS
from deixis.training.export import WEIGHTS, export_graph, save_weights
from deixis.training.loop import Plan, command_line, fit
from deixis.training.open_en.fillers import MARKS, Fillers
from deixis.training.open_en.generator import ENGLISH, Generator
from deixis.training.open_en.objective import losses
from deixis.training.open_en.tagged import Tagged
from deixis.training.orders.vectors import build_vectors

GENERATED, TAGGED = 112, 96  # sentences a step
OFTEN, MOSTLY = (
    4,
    0.75,
)  # a tagged word is learned if it is grammar this often, and in this share of its uses
LIMITS = {"objects": MAX_OBJECTS, "words": MAX_WORDS}
EMBEDDING = "embedding.weight"


def train_bundle(
    lexicon: Lexicon, tagged: Sequence[Tagged], start_from: Bundle | None, plan: Plan, out: Path
) -> Bundle:
    vocabulary = Vocabulary(lexicon, [Domain.load(EVERYDAY)])
    words = sorted({ASKED, *ENGLISH.words(), *_grammar_words(tagged)})
    weights = list(accumulate(map(_weight, tagged)))
    speller, generator = Speller(words, vocabulary, Choices()), Generator(Fillers(vocabulary, set(words)))
    settings = OpenSettings.model_validate(start_from.manifest.settings) if start_from else OpenSettings()
    torch.manual_seed(plan.seed)
    reader = Reader(sizes := ReaderSettings.model_validate(settings.network), FIRST_WORD + len(words))
    if start_from:
        _load(reader, words, start_from, settings.choices)

    def objective(rng: Random, _progress: float) -> dict[str, Tensor]:
        retold = [generator.retold(rng, each) for each in rng.choices(tagged, cum_weights=weights, k=TAGGED)]
        return losses(reader, speller, [*(generator.sentence(rng) for _ in range(GENERATED)), *retold])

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


def _weight(sentence: Tagged) -> float:
    """Most of what people ask of a photograph is declined, which is easy to learn."""
    return 3 if sentence.is_hard else 0.5 if sentence.operation == Operation.OUTSIDE else 1


def _grammar_words(sentences: Iterable[Tagged]) -> set[str]:
    """Any other word is only its classes, so that no label is learned."""
    uses, as_grammar = Counter[str](), Counter[str]()
    for sentence in sentences:
        for word, tag in zip(sentence.words, sentence.tags, strict=True):
            if sentence.operation != Operation.OUTSIDE and word.isalpha():
                uses[word] += 1
                as_grammar[word] += tag.role not in (*MARKS, Role.ASIDE, Role.VOID, Role.NUMBER, Role.AMOUNT)
    return {word for word, count in as_grammar.items() if count >= max(OFTEN, MOSTLY * uses[word])}


def _load(reader: Reader, words: list[str], bundle: Bundle, old: Choices) -> None:
    """A word that the grammar has gained starts as the unknown word, and a new choice as the mean one."""
    weights = safetensors.torch.load(bundle.read(WEIGHTS))
    rows = {word: row for row, word in enumerate(orjson.loads(bundle.read(WORDS)), FIRST_WORD)}
    weights[EMBEDDING] = weights[EMBEDDING][
        [*range(FIRST_WORD), *(rows.get(word, QUESTION if word == ASKED else UNKNOWN) for word in words)]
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
