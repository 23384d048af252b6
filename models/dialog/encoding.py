"""Scenes and sentences as the dialog network's arrays, for training and serving alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deixis.models.dialog.vocabulary import PADDING
from deixis.models.scene import Floats, Scene


def encode_scene(scene: Scene) -> Floats:
    """[3 + V + F, N]: for each object a 1 for "present", x, y, its values and its features."""
    parts = scene.positions, scene.attributes, scene.features
    return np.concatenate([np.ones((len(parts[0]), 1), np.float32), *parts], 1).T


def pad_objects(arrays: Sequence[Floats]) -> Floats:
    """Stack arrays that have objects on their last axis. An empty scene gets one absent object."""
    batch = np.zeros((len(arrays), len(arrays[0]), max(1, *(array.shape[1] for array in arrays))), np.float32)
    for row, array in zip(batch, arrays, strict=True):
        row[:, : array.shape[1]] = array
    return batch


def pad_words(sentences: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    longest = max(map(len, sentences))
    return np.array([[*words, *[PADDING] * (longest - len(words))] for words in sentences], np.int64)
