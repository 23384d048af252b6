"""Dialogs as tensors. Shapes: B dialogs, T turns, L words, N objects, V values, S steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from deixis.models.dialog.encoding import encode_scene, pad_objects, pad_words
from deixis.models.dialog.vocabulary import Vocabulary, split_sentence
from deixis.models.domain import Domain
from deixis.models.scene import Floats, encode_objects
from deixis.training.dialog.generator import Turn
from deixis.training.dialog.labels import IGNORED, step_labels, turn_labels
from deixis.training.loop import DEVICE


class EncodedTurn(NamedTuple):
    tokens: list[int]
    answer: int
    stored: bool


@dataclass(frozen=True)
class Grounding:
    """What the generator knows of each turn beyond its answer."""

    about_scene: Tensor  # [B, T]
    descriptions: Tensor  # [B, T, S, 2 * V]
    step_options: Tensor  # [B, T, S, options]
    turn_options: Tensor  # [B, T, 4]
    distances: Tensor  # [B, T, S]
    objects: Tensor  # [B, T, V + MARKS + 1, N]: the object memory after the turn


@dataclass(frozen=True)
class Batch:
    tokens: Tensor  # [B, T, L]
    scenes: Tensor  # [B, T or 1, features, N]
    answers: Tensor  # [B, T], IGNORED for captions and padding
    stored: Tensor  # [B, T]: a declined turn leaves the state as it was
    grounding: Grounding | None = None


def _tensor(values: object, dtype: type = np.int64) -> Tensor:
    return torch.from_numpy(np.asarray(values, dtype)).to(DEVICE)


def make_batch(
    dialogs: Sequence[Sequence[EncodedTurn]],
    scenes: Sequence[Sequence[Floats]],
    grounding: Grounding | None = None,
) -> Batch:
    """The dialogs are equally long. Each has one scene, or one for each turn."""
    sentences, answers, stored = zip(*(turn for dialog in dialogs for turn in dialog), strict=True)
    tokens, padded, right, kept = (
        field.unflatten(0, (len(dialogs), -1))
        for field in (
            _tensor(pad_words(sentences)),
            _tensor(pad_objects([scene for dialog in scenes for scene in dialog]), np.float32),
            _tensor(answers),
            _tensor(stored, bool),
        )
    )
    return Batch(tokens, padded, right, kept, grounding)


def generated_batch(
    dialogs: Sequence[Sequence[Turn]], domain: Domain, vocabulary: Vocabulary, answers: Sequence[str]
) -> Batch:
    slots = max(len(dialog[0].objects) for dialog in dialogs)
    scenes = []
    for dialog in dialogs:
        encoded: dict[int, Floats] = {}
        for turn in dialog:
            if id(turn.objects) not in encoded:
                scene = encoded[id(turn.objects)] = encode_scene(encode_objects(turn.objects, domain))
                scene[0] = turn.present >> np.arange(len(turn.objects)) & 1
        scenes.append([encoded[id(turn.objects)] for turn in dialog])
    # A value may be spelled like a count or a word: shelf "2", lid "none".
    as_word = {answer: position for position, answer in enumerate(answers)}
    as_value = as_word | {value: position for position, (_, value) in enumerate(domain.values)}

    def encode(turn: Turn) -> EncodedTurn:
        tokens = vocabulary.encode(split_sentence(turn.text), turn.is_caption)
        is_value = turn.meaning.operation in ("value", "majority") and turn.outcome.chosen[-1]
        index = as_value if is_value else as_word
        return EncodedTurn(tokens, index.get(turn.outcome.answer, IGNORED), not turn.outcome.declined)

    return make_batch(
        [list(map(encode, dialog)) for dialog in dialogs], scenes, _grounding(dialogs, domain, slots)
    )


def _grounding(dialogs: Sequence[Sequence[Turn]], domain: Domain, slots: int) -> Grounding:
    turns = [turn for dialog in dialogs for turn in dialog]
    values = len(domain.values)
    descriptions = np.zeros((len(turns), 3, 2 * values), np.float32)
    recency = np.zeros((len(turns), 1, slots), np.float32)
    for row, turn in enumerate(turns):
        recency[row, 0, : len(turn.objects)] = turn.memory.recency
        for step, selection in enumerate(turn.meaning.selections):
            if selection:
                for column in (*selection.stated, *(values + column for column in selection.denied)):
                    descriptions[row, step, column] = 1

    def unpacked(sets: list[tuple[int, ...]]) -> Tensor:
        return (_tensor(sets).unsqueeze(-1) >> torch.arange(slots, device=DEVICE) & 1).float()

    memory = unpacked([turn.memory.known + turn.memory.marks for turn in turns])
    fields = (
        _tensor([turn.meaning.operation != "outside" for turn in turns], bool),
        _tensor(descriptions, np.float32),
        _tensor([step_labels(turn.meaning) for turn in turns]),
        _tensor([turn_labels(turn.meaning, domain) for turn in turns]),
        _tensor([turn.distances for turn in turns]),
        torch.cat([memory, _tensor(recency, np.float32)], 1),
    )
    return Grounding(*(field.unflatten(0, (len(dialogs), -1)) for field in fields))
