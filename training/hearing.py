"""`deixis-train confidences` and `deixis-train pronunciations`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Annotated

from typer import Argument, Option
from wordfreq import word_frequency

from deixis.models.bundle import Bundle
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.hearing.sounds import PRONUNCIATIONS, write_pronunciations
from deixis.models.hearing.word_pairs import WORD_PAIRS, write_word_pairs
from deixis.models.open_en.lexicon import Lexicon
from deixis.models.open_en.meaning import ORDERS
from deixis.models.open_en.orders.expectations import class_of
from deixis.models.open_en.runner import EVERYDAY, LEXICON, SHIPPED, OpenModel, OpenSettings
from deixis.models.open_en.vocabulary import Vocabulary
from deixis.models.resolver.runner import Resolver
from deixis.training.open_en.fillers import Fillers
from deixis.training.open_en.generator import ENGLISH, Generator
from deixis.training.orders.evaluate import follow_all
from deixis.training.orders.recordings import read_episodes
from deixis.training.resolver.evaluate import follow
from deixis.training.resolver.recordings import read_examples, read_with_scenes
from deixis.training.wording import common_words

ODDS = (1, 3, 10, 30, 100, 300, 1000)
IGNORING = 1e12  # every confidence above 0 counts in full
LEAST_SCORE, TOLERANCE = 0.01, 0.01  # one lost utterance must not decide; a loss this near the least will do
WORDS, SENTENCES, OTHER_SENTENCES = (
    60_000,
    60_000,
    0.15,
)  # the last is the share kept of those that are no order
NEGATED = "isn aren wasn doesn don didn shouldn mustn"
ENDINGS, ENDINGS_SHARE = {"s": "S", "t": "T", "d": "D", "m": "M", "ll": "L", "re": "ER", "ve": "V"}, 0.003

Outcomes = Callable[[float], list[tuple[dict[str, float], str]]]
"""From `confidence_odds` to each utterance's last scores, and its target."""


def confidences(
    bundle: Annotated[str, Argument(help="A resolver or an open model: a folder, or a shipped name.")],
    data: Annotated[Path, Option(help="A recogniser's logged events, with scenes and targets.")],
    record: Annotated[bool, Option("--record", help="Write the result into the manifest.")] = False,
) -> None:
    """Fit how a recogniser's confidence becomes equation 1's p."""
    opened = Bundle.open(bundle)
    outcomes = _of_resolver(opened, data) if opened.manifest.kind == "resolver" else _of_open(opened, data)
    figures = {}
    print("confidence_odds  accuracy   loss")
    for odds in (*ODDS, IGNORING):
        if not (results := outcomes(odds)):
            raise SetupError(f"{data} has no utterance with a target")
        accuracy = fmean(max(scores, key=scores.__getitem__) == target for scores, target in results)
        loss = -fmean(math.log(max(scores[target], LEAST_SCORE)) for scores, target in results)
        figures[odds] = accuracy, loss
        print(f"{'ignored' if odds == IGNORING else odds:>15}  {accuracy:8.3f}  {loss:5.3f}")
    fitted = least_harmless(figures)
    print(f"Fitted: {fitted:g}")
    if record:
        opened.manifest.settings["confidence_odds"] = fitted
        opened.record_accuracy({})


def least_harmless(figures: dict[float, tuple[float, float]]) -> float:
    """The odds that keep most of the doubt, at no cost in accuracy and next to none in loss."""
    losses = {odds: loss for odds, (accuracy, loss) in figures.items() if accuracy >= figures[IGNORING][0]}
    return min(odds for odds, loss in losses.items() if loss <= min(losses.values()) + TOLERANCE)


def _of_resolver(bundle: Bundle, data: Path) -> Outcomes:
    resolver = Resolver(bundle)
    examples = read_examples(read_with_scenes(data), resolver.domain)

    def outcomes(odds: float) -> list[tuple[dict[str, float], str]]:
        resolver.confidence_odds = odds
        traces = (follow(resolver, replace(example, events=())) for example in examples)
        return [(trace.replies[-1].scores, trace.target) for trace in traces if trace.target is not None]

    return outcomes


def _of_open(bundle: Bundle, data: Path) -> Outcomes:
    if bundle.manifest.settings.get("architecture") != OpenSettings().architecture:
        raise SetupError(f"{bundle.folder} is neither a resolver nor an open model")
    model = OpenModel(bundle)
    episodes = read_episodes(read_with_scenes(data), model.perception.read)

    def outcomes(odds: float) -> list[tuple[dict[str, float], str]]:
        model.confidence_odds = odds
        results = follow_all(model, episodes)
        return [(each.pointing.scores, each.said.target) for each in results if each.said.target is not None]

    return outcomes


def pronunciations(
    dictionary: Annotated[
        Path, Argument(exists=True, help="The CMU Pronouncing Dictionary, as PocketSphinx has it.")
    ],
) -> None:
    """Rebuild the tables of how the commonest English words sound, and of which follow which."""
    lines = map(str.split, dictionary.read_text(encoding="utf-8").splitlines())
    phones, common = {word: phones for word, *phones in lines}, common_words(count=WORDS)
    entries = {word: (phones[word], word_frequency(word, "en")) for word in common if word in phones}
    for word in NEGATED.split():  # text is split at its apostrophes
        entries[word] = phones[f"{word}'t"][:-1], word_frequency(f"{word}'t", "en")
    entries |= {ending: ([phone], ENDINGS_SHARE) for ending, phone in ENDINGS.items()}
    write_pronunciations(entries, PRONUNCIATIONS)
    write_word_pairs(_sentences(), WORD_PAIRS)
    print(f"Wrote {PRONUNCIATIONS} and {WORD_PAIRS}")


def _sentences() -> Iterator[list[str]]:
    """From the grammar: mostly orders, as a stream is."""
    rng, grammar = Random(0), set(ENGLISH.words())
    vocabulary = Vocabulary(Lexicon.load(Bundle.open(SHIPPED).read(LEXICON)), [Domain.load(EVERYDAY)])
    generator = Generator(Fillers(vocabulary, grammar))
    for _ in range(SENTENCES):
        line, operations, *_ = generator.sentence(rng)
        if operations[0] in ORDERS or rng.random() < OTHER_SENTENCES:
            pairs = zip(line.words, line.classes, strict=True)
            yield [word if word in grammar else class_of(classes) for word, classes in pairs]
