"""Cross-validation: one bundle is trained and exported per fold, and scored on what it has not seen."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from pathlib import Path

import numpy as np

from deixis.models.errors import SetupError
from deixis.models.resolver.runner import Resolver
from deixis.training.resolver.calibration import best_temperature, losses_by_temperature
from deixis.training.resolver.evaluate import Trace, follow, measure
from deixis.training.resolver.examples import Example
from deixis.training.resolver.model import Model


class Split(StrEnum):
    TEN = "10"
    SPEAKER = "speaker"


def assign(examples: Sequence[Example], split: Split, fixed: Mapping[str, int]) -> list[str]:
    """Each example's fold. One that `fixed` does not name goes by a hash, so that more data moves none."""
    if split == Split.SPEAKER:
        if unnamed := [example.name for example in examples if not example.speaker]:
            raise SetupError(f'{unnamed[0]}: --folds speaker needs a "speaker"')
        folds = [example.speaker for example in examples]
    else:
        folds = [str(fixed.get(example.name, _hash(example) % 10)) for example in examples]
    if len(set(folds)) < 2:
        raise SetupError(f"--folds {split} needs descriptions for two folds or more")
    return folds


def cross_validate(
    examples: Sequence[Example],
    folds: Sequence[str],
    train: Callable[[list[Example], str], Model],
    folder: Path,
    name: str,
) -> tuple[list[Trace], float]:
    """Each fold's bundle goes to a numbered folder, with the descriptions that it was scored on.

    Also returns the temperature that suits the held-out descriptions of all folds. A fold's own bundle
    gets the one that suits the other folds.
    """
    trained, losses = [], []
    for number, fold in enumerate(sorted(set(folds))):
        held_out = [example for example, own in zip(examples, folds, strict=True) if own == fold]
        training = [example for example, own in zip(examples, folds, strict=True) if own != fold]
        model = train(training, f"{folder.name}-{number}")
        trained.append((fold, model, held_out))
        losses.append(losses_by_temperature(model, held_out))

    traces, total = [], np.sum(losses, 0)
    for number, (fold, model, held_out) in enumerate(trained):
        model.set_temperature(best_temperature(total - losses[number]))
        bundle = model.export(folder / str(number), name)
        (bundle.folder / "held-out.jsonl").write_text("".join(map(_line, held_out)), encoding="utf-8")
        resolver = Resolver(bundle)
        traces += (scored := [follow(resolver, example) for example in held_out])
        bundle.record_accuracy(figures := measure(scored))
        print(f"Fold {fold}: accuracy {figures.get('accuracy', 0):.3f} on {len(scored)} descriptions")
    return traces, best_temperature(total)


def _hash(example: Example) -> int:
    return zlib.crc32(" ".join(example.words).encode() + example.scene.positions.tobytes())


def _line(example: Example) -> str:
    target = None if example.target is None else example.scene.ids[example.target]
    record = {"text": " ".join(example.words), "target": target, "speaker": example.speaker}
    return json.dumps(record | {"scene": {"objects": example.scene.objects}}, ensure_ascii=False) + "\n"
