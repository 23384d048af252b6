"""Replay a recogniser's logged guesses: word error rate, and accuracy with and without the confidences."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from rapidfuzz.distance import Levenshtein, Prefix

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.resolver.runner import Resolver
from deixis.models.text import split_words
from deixis.training.records import Record, read_records
from deixis.training.resolver.evaluate import Trace, follow, measure
from deixis.training.resolver.events import Event, HeardWord
from deixis.training.resolver.examples import Example
from deixis.training.resolver.recordings import read_examples, read_with_scenes

Weighing = Callable[[float, bool], float]
"""The weight of a word, from its confidence and from whether it was really said."""

WEIGHINGS: dict[str, Weighing] = {
    "without confidences": lambda confidence, said: 1,
    "with confidences": lambda confidence, said: confidence,
    # These three look at the true text. They show where equation 1 gains and where it loses.
    "confidences on wrong words only": lambda confidence, said: 1 if said else confidence,
    "confidences on right words only": lambda confidence, said: confidence if said else 1,
    "perfect confidences": lambda confidence, said: float(said),
}


@dataclass(frozen=True)
class Utterance:
    resolver: Resolver
    example: Example
    said: list[str]

    def follow(self, weigh: Weighing) -> Trace:
        events = [
            event.model_copy(
                update={
                    "words": [HeardWord(word=w, confidence=weigh(p, ok)) for w, p, ok in self.judge(event)]
                }
            )
            for event in self.example.events
        ]
        return follow(self.resolver, replace(self.example, events=events))

    def follow_transcript(self) -> Trace:
        return follow(self.resolver, replace(self.example, words=self.said, confidences=None, events=()))

    def judge(self, guess: Event) -> list[tuple[str, float, bool]]:
        """Each word with its confidence, and whether it lines up with a word that was said."""
        heard = [
            (word, 1 if entry.confidence is None else entry.confidence)
            for entry in guess.words or ()
            for word in split_words(entry.word)
        ]
        edits = Levenshtein.editops([word for word, _ in heard], self.said)
        wrong = {edit.src_pos for edit in edits if edit.tag != "insert"}
        return [(word, confidence, at not in wrong) for at, (word, confidence) in enumerate(heard)]


def replay(
    log: Annotated[Path, typer.Argument(help="As `examples.speech.record` writes it.")],
    bundle: Annotated[str, typer.Option(help="A folder, or a shipped bundle's name.")] = "clevr-en",
    folds: Annotated[
        Path | None, typer.Option(help="A folder of fold bundles: each scores only what it has not seen.")
    ] = None,
) -> None:
    """Score a log through the code that serves the resolver."""
    try:
        utterances = read_log(log, bundle, folds)
    except SetupError as error:
        raise SystemExit(f"error: {error}") from None
    for name, figure in recognition_figures(utterances).items():
        print(f"{name:34}{figure:8.3f}")

    runs = {"true text": [utterance.follow_transcript() for utterance in utterances]}
    runs |= {name: [utterance.follow(weigh) for utterance in utterances] for name, weigh in WEIGHINGS.items()}
    columns = ("accuracy", "best_is_target", "false_no_match", "first_final", "edit_overhead")
    print(f"\n{len(utterances)} utterances".ljust(35), *columns, "won/lost", sep="  ")
    for name, traces in runs.items():
        figures, plain = measure(traces), runs["without confidences"]
        changes = [one.correct[-1] - other.correct[-1] for one, other in zip(traces, plain, strict=True)]
        cells = [f"{figures.get(column, float('nan')):{len(column)}.3f}" for column in columns]
        print(f"{name:34}", *cells, f"{changes.count(1)}/{changes.count(-1)}".rjust(8), sep="  ")


def read_log(log: Path, bundle: str, folds: Path | None) -> list[Utterance]:
    records = read_with_scenes(log)
    for record in records:
        if not (record.fields.get("text") and record.fields.get("events")):
            raise SetupError(f'{record.place}: it needs both the true "text" and the recogniser\'s "events"')
    resolvers = unseen_by(folds, records) if folds else [Resolver(Bundle.open(bundle))] * len(records)
    examples = read_examples(records, resolvers[0].domain)
    texts = [split_words(record.fields["text"]) for record in records]
    return list(map(Utterance, resolvers, examples, texts))


def unseen_by(folds: Path, records: Sequence[Record]) -> list[Resolver]:
    """For each record, the fold's bundle that lists it as held out."""
    resolvers: dict[str, Resolver] = {}
    for listing in folds.glob("*/held-out.jsonl"):
        resolver = Resolver(Bundle.open(listing.parent))
        resolvers |= {_identity(record.fields): resolver for record in read_records(listing)}
    for record in records:
        if _identity(record.fields) not in resolvers:
            raise SetupError(f"{record.place}: no bundle in {folds} has this description as held out")
    return [resolvers[_identity(record.fields)] for record in records]


def recognition_figures(utterances: Sequence[Utterance]) -> dict[str, float]:
    errors = revokes = 0
    confidences: dict[bool, list[float]] = {True: [], False: []}
    for utterance in utterances:
        standing: list[str] = []
        for guess in utterance.example.events:
            before, standing = standing, [word for word, _, _ in utterance.judge(guess)]
            revokes += len(before) - Prefix.similarity(before, standing)
        errors += Levenshtein.distance(standing, utterance.said)
        for _, confidence, said in utterance.judge(utterance.example.events[-1]):
            confidences[said].append(confidence)
    return {
        "word error rate": errors / sum(len(utterance.said) for utterance in utterances),
        "revoked words per utterance": revokes / len(utterances),
    } | {
        f"mean confidence of {'right' if said else 'wrong'} words": fmean(values)
        for said, values in confidences.items()
        if values
    }


def _identity(fields: dict[str, Any]) -> str:
    return json.dumps([fields["text"], fields["target"], fields["scene"]], sort_keys=True)


if __name__ == "__main__":
    typer.run(replay)
