"""Dialogs as tensors. Shapes: B dialogs, T turns, L words, N objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from deixis.models.dialog.encoding import encode_scene, pad_objects, pad_words
from deixis.models.dialog.model import DECLINES
from deixis.models.dialog.vocabulary import Vocabulary, split_sentence
from deixis.models.domain import Domain
from deixis.models.scene import Scene, encode_objects
from deixis.training.cam_mac.generator import Interview, Turn
from deixis.training.cam_mac.questioner import Questioner
from deixis.training.dialog.corpora import Dialog, with_history
from deixis.training.loop import DEVICE
from deixis.training.scenes import random_objects

IGNORED = -100
CLEVR_OBJECTS, CLEVR_TURNS = 10, 11
GUIDED_STEPS = 3  # on what leads to the anchor, on the anchor, and on the result
MARKS = 3  # touched, "it" and one of "them"


class Guidance(NamedTuple):
    """What the generator knows of each turn beyond its answer."""

    attention: Tensor  # [B, T, GUIDED_STEPS, 1 + N]: for the last steps, or all 0; the empty element first
    knowledge: Tensor  # [B, T, CLEVR_OBJECTS * (attributes + MARKS)]: the questioner's, after the turn


class Batch(NamedTuple):
    tokens: Tensor  # [B, T, L]
    scenes: Tensor  # [B, features, N]
    answers: Tensor  # [B, T], IGNORED for captions and padding
    stored: Tensor  # [B, T]: a declined turn leaves the state as it was
    guidance: Guidance | None = None


@dataclass(frozen=True)
class Batcher:
    vocabulary: Vocabulary
    answers: Sequence[str]
    concatenate_history: bool

    def generated(self, rng: Random, domain: Domain, size: int) -> Batch:
        """Short dialogs give more captions, which are hard to learn. Long ones make the memory last."""
        (turns,) = rng.choices(
            (3, CLEVR_TURNS, 2 * CLEVR_TURNS), (35, 60, 5 * (not self.concatenate_history))
        )
        size = max(size * CLEVR_TURNS // turns, 1)
        attention = np.zeros((size, turns, GUIDED_STEPS, 1 + CLEVR_OBJECTS), np.float32)
        knowledge = np.zeros((size, turns, CLEVR_OBJECTS, len(domain.attributes) + MARKS), np.float32)
        scenes, dialogs = [], []
        for row in range(size):
            count = rng.randint(1 if rng.random() < 0.1 else 3, CLEVR_OBJECTS)
            # In this order, an object's index is the place from the left that the stem gives it.
            objects = sorted(
                random_objects(rng, domain, count, rng.random() < 0.05), key=itemgetter("x", "y")
            )
            interview, dialog = Interview(rng, domain, objects), []
            for at in range(turns):
                dialog.append(
                    turn := interview.question() if at or rng.random() < 0.05 else interview.caption()
                )
                _mark_attention(attention[row, at], turn)
                _mark_knowledge(knowledge[row, at], interview.questioner, interview.names)
            scenes.append(encode_objects(objects, domain))
            dialogs.append(dialog)
        slots = 1 + max(len(scene.ids) for scene in scenes)
        guidance = Guidance(_tensor(attention[..., :slots]), _tensor(knowledge).flatten(2))
        return self._batch(dialogs, scenes)._replace(guidance=guidance)

    def recorded(self, dialogs: Sequence[Dialog], scene_of: Callable[[Dialog], Scene]) -> Batch:
        turns = [
            ([Turn(dialog.caption, None)] if dialog.caption else [])
            + [Turn(question.text, question.answer or "out_of_domain") for question in dialog.questions]
            for dialog in dialogs
        ]
        return self._batch(turns, list(map(scene_of, dialogs)))

    def _batch(self, dialogs: Sequence[Sequence[Turn]], scenes: Sequence[Scene]) -> Batch:
        shape = len(dialogs), max(map(len, dialogs))
        sentences, answers, stored = [], np.full(shape, IGNORED), np.zeros(shape, np.float32)
        for row, dialog in enumerate(dialogs):
            texts = [turn.text for turn in dialog]
            if self.concatenate_history:
                texts = list(with_history(texts, [turn.answer or "" for turn in dialog]))
            for at, (text, turn) in enumerate(zip(texts, dialog, strict=True)):
                sentences.append(self.vocabulary.encode(split_sentence(text), caption=turn.answer is None))
                answers[row, at] = IGNORED if turn.answer is None else self.answers.index(turn.answer)
                stored[row, at] = turn.answer not in DECLINES
            sentences += [self.vocabulary.encode([])] * (shape[1] - len(dialog))
        tokens, padded = _tensor(pad_words(sentences)), _tensor(pad_objects(list(map(encode_scene, scenes))))
        return Batch(tokens.unflatten(0, shape), padded, _tensor(answers), _tensor(stored))


def _mark_attention(targets: np.ndarray, turn: Turn) -> None:
    if turn.found is None:
        return
    if turn.lead:
        targets[0, [1 + index for index in turn.lead]] = 1 / len(turn.lead)
    if turn.anchor is not None:
        targets[1, 1 + turn.anchor] = 1
    elements = [0] * (turn.counted or not turn.found) + [1 + index for index in turn.found]
    targets[2, elements] = 1 / len(elements)


def _mark_knowledge(facts: np.ndarray, questioner: Questioner, names: list[str]) -> None:
    for index, name in questioner.known:
        facts[index, MARKS + names.index(name)] = 1
    it = [] if questioner.it is None else [questioner.it]
    for mark, objects in enumerate((list(questioner.touched), it, questioner.them)):
        facts[objects, mark] = 1


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)
