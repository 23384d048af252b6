"""Whether `best` is right for a colour and a shape that the board lacks, has once, or has more often.

python -m benchmarks.absent_pairs pento-de-folds/10/*

A fold's bundle is scored on the boards that it was not trained on. The wordings are model-written.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Annotated

import typer

from deixis.models.bundle import Bundle
from deixis.models.resolver.runner import Resolver
from deixis.models.scene import Scene
from deixis.models.text import split_words
from deixis.training.resolver.recordings import read_examples, read_with_scenes

WORDINGS = [
    "{the} {coloured} {shape}",
    "{coloured} {shape}",
    "{the} {coloured} {shape} bitte",
    "nimm {the} {coloured} {shape}",
    "gib mir doch mal {the} {coloured} {shape}",
    "ich hätte gern {the} {coloured} {shape}",
    "äh {the} ähm {coloured} {shape} ja",
    "{the} {shape} in {colour}",
    "könntest du {the} {coloured} {shape} aufheben",
    "reich mir {the} {coloured} {shape} rüber",
    "wo ist {the} {coloured} {shape}",
    "jetzt kommt {the} {coloured} {shape} dran",
    "es ist {colour} und sieht aus wie ein {shape}",
    "{the} {coloured} {shape} {quadrant}",
    "{quadrant} liegt {the} {coloured} {shape}",
]
CASES = ("absent: null", "there once: named", "there twice or more: null")


def trials(resolver: Resolver, scene: Scene, rng: Random, count: int) -> Iterator[tuple[str, bool]]:
    """For each of CASES, up to `count` pairs in random words, and whether `best` was right."""
    colours, shapes = (resolver.domain.attributes[name].values for name in ("color", "shape"))
    cases = defaultdict(list)
    for colour, shape in product(colours, shapes):
        pieces = [piece for piece in scene.objects if (piece["color"], piece["shape"]) == (colour, shape)]
        cases[CASES[min(len(pieces), 2)]].append((colour, shape, pieces))
    encoded = resolver.encode_scene(scene)
    for case, pairs in cases.items():
        for colour, shape, pieces in rng.sample(pairs, min(count, len(pairs))):
            stem, place = rng.choice(colours[colour][:2]), rng.choice(pieces or scene.objects)
            row, column = "oben" if place["y"] < 0.5 else "unten", "links" if place["x"] < 0.5 else "rechts"
            text = rng.choice([w for w in WORDINGS if len(pieces) < 2 or "quadrant" not in w]).format(
                the=rng.choice(("der", "die", "das")),
                colour=stem,
                coloured=stem if stem.endswith("a") else f"{stem}e",
                shape=rng.choice([shape, *shapes[shape]]),
                quadrant=f"{row} {column}",
            )
            state = resolver.initial_state
            for word in split_words(text):
                [(state, scores)] = resolver.step([state], [word], [1], [encoded])
            yield case, scores.best == (pieces[0]["id"] if len(pieces) == 1 else None)


def main(
    bundles: list[str],
    boards: Annotated[Path | None, typer.Option(help="Recordings. By default each held-out.jsonl.")] = None,
    pairs: Annotated[int, typer.Option(help="Of each kind, per recording.")] = 4,
) -> None:
    results, rng = defaultdict(list), Random(0)
    for name in bundles:
        resolver = Resolver(bundle := Bundle.open(name))
        records = read_with_scenes(boards or bundle.folder / "held-out.jsonl")
        for example in read_examples(records, resolver.domain):
            for case, is_right in trials(resolver, example.scene, rng, pairs):
                results[case].append(is_right)
    for case, rights in sorted(results.items()):
        print(f"{case} for {fmean(rights):.3f} of {len(rights)}")


if __name__ == "__main__":
    typer.run(main)
