"""Making many examples out of a few recorded ones, in any language."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from deixis.models.scene import Scene
from deixis.training.resolver.examples import MAX_OBJECTS, Example
from deixis.training.resolver.noise import recognise

TOO_CLOSE = 0.03


def with_other_distractors(example: Example, other: Scene) -> Example:
    """The target among the objects of another scene, but for any that look the same or stand in its place."""
    scene, target = example.scene, example.target
    assert target is not None
    apart = abs(other.positions - scene.positions[target]).max(1) > TOO_CLOSE
    looks = np.hstack([other.attributes, other.features])
    apart &= (looks != np.hstack([scene.attributes[target], scene.features[target]])).any(1)
    kept = np.flatnonzero(apart)[: MAX_OBJECTS - 1].tolist()
    mixed = Scene(
        [scene.objects[target], *(other.objects[index] for index in kept)],
        tuple(map(str, range(1 + len(kept)))),
        np.vstack([scene.positions[target], other.positions[kept]]),
        np.vstack([scene.attributes[target], other.attributes[kept]]),
        np.vstack([scene.features[target], other.features[kept]]),
    )
    return replace(example, scene=mixed, target=0)


def without_target(rng: Random, example: Example, attributes: int) -> Example:
    """The scene without the target and its twins, or without all that share a value with it."""
    return example.without(example.look_alikes(rng.choice((1, attributes)) if attributes else 1))


def roughened(rng: Random, example: Example, intruders: Sequence[str], drop: float) -> Example:
    """With words dropped at the rate `drop`, and sometimes as a recogniser would give them."""
    confidences = example.confidences or [1.0] * len(example.words)
    kept = [at for at in range(len(example.words)) if rng.random() >= drop] or range(len(example.words))
    words, confidences = [example.words[at] for at in kept], [confidences[at] for at in kept]
    if rng.random() < 0.2 and all(confidence == 1 for confidence in confidences):
        words, confidences = recognise(rng, words, intruders)
    return replace(example, words=words, confidences=confidences)
