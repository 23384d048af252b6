"""Where training batches come from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np

from deixis.models.detector.image import MAX_PIXELS
from deixis.models.dialog.encoding import encode_scene
from deixis.models.dialog.settings import DECLINES, MAX_OBJECTS, Settings
from deixis.models.dialog.vocabulary import UNKNOWN, Vocabulary, split_sentence
from deixis.models.domain import Domain
from deixis.models.perception.grid import GridPerception, scene_of_cells
from deixis.models.scene import Scene
from deixis.training.dialog.batches import Batch, EncodedTurn, generated_batch, make_batch
from deixis.training.dialog.corpora import Dialog, with_history
from deixis.training.dialog.generator import Generator
from deixis.training.dialog.labels import IGNORED

TURNS = 11
WORD_DROPOUT = 0.02


class Generated:
    """Never the same dialog twice."""

    def __init__(self, domain: Domain, settings: Settings, vocabulary: Vocabulary) -> None:
        self.generator, self.settings, self.vocabulary = Generator(domain), settings, vocabulary

    def batch(self, rng: Random, size: int) -> Batch:
        # Sizes are drawn per batch, which wastes little on padding.
        fewest, most = rng.choices(((1, 6), (4, 10), (9, 16), (17, MAX_OBJECTS)), (20, 57, 20, 3))[0]
        turns = 3 * TURNS if self.settings.grounded and rng.random() < 0.08 else TURNS
        dialogs = [
            self.generator.dialog(rng, rng.randint(fewest, most), turns, unsure=rng.random() < 0.05)
            for _ in range(max(size * TURNS // turns, 1))
        ]
        if self.settings.concatenate_history:
            for dialog in dialogs:
                texts = with_history([turn.text for turn in dialog], [turn.outcome.answer for turn in dialog])
                dialog[:] = [replace(turn, text=text) for turn, text in zip(dialog, texts, strict=True)]
        domain = self.generator.domain
        return generated_batch(dialogs, domain, self.vocabulary, self.settings.answers(domain))


@dataclass
class Recorded:
    """Dialogs with answers only, and nothing on the objects behind them."""

    dialogs: Sequence[Dialog]
    answers: Sequence[str]
    settings: Settings
    vocabulary: Vocabulary
    scene_of: Callable[[Dialog], Scene]

    def batch(self, rng: Random, size: int) -> Batch:
        dialogs = rng.choices(self.dialogs, k=size)
        turns = [self._turns(rng, dialog) for dialog in dialogs]
        longest = max(map(len, turns))
        padded = [
            dialog + [EncodedTurn([UNKNOWN], IGNORED, False)] * (longest - len(dialog)) for dialog in turns
        ]
        return make_batch(padded, [[encode_scene(self.scene_of(dialog))] for dialog in dialogs])

    def _turns(self, rng: Random, dialog: Dialog) -> list[EncodedTurn]:
        texts = [question.text for question in dialog.questions]
        answers = [question.answer or "out_of_domain" for question in dialog.questions]
        if dialog.caption:
            texts, answers = [dialog.caption, *texts], ["", *answers]
        if self.settings.concatenate_history:
            texts = list(with_history(texts, answers))
        turns = []
        for text, answer in zip(texts, answers, strict=True):
            mark, *words = self.vocabulary.encode(split_sentence(text), caption=not answer)
            tokens = [mark, *(UNKNOWN if rng.random() < WORD_DROPOUT else word for word in words)]
            turns.append(
                EncodedTurn(tokens, self.answers.index(answer) if answer else IGNORED, answer not in DECLINES)
            )
        return turns


@dataclass
class CachedGrids:
    """Each image's ResNet grid, made once and kept on disk: all of CLEVR's come to 28 GB."""

    perception: GridPerception
    folder: Path

    def __call__(self, dialog: Dialog) -> Scene:
        assert dialog.image is not None
        path = self.folder / f"{dialog.image.stem}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            grid = self.perception.perceive(dialog.image.read_bytes(), MAX_PIXELS).features
            np.save(path, np.asarray(grid, np.float16))
        return scene_of_cells(np.load(path).astype(np.float32))


def recorded_words(dialogs: Sequence[Dialog]) -> list[str]:
    texts = (
        text
        for dialog in dialogs
        for text in (dialog.caption, *(f"{turn.text} {turn.answer or ''}" for turn in dialog.questions))
    )
    return [
        word
        for word, _ in Counter(word for text in texts for word in split_sentence(text or "")).most_common()
    ]
