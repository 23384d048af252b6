"""Where training batches come from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from models.dialog.encoding import encode_scene
from models.dialog.settings import MAX_OBJECTS, Settings
from models.dialog.vocabulary import UNKNOWN, Vocabulary
from models.domain import Domain
from models.text import split_words
from training.dialog.batches import IGNORED, Batch, generated_batch, make_batch
from training.dialog.corpora import Dialog, with_history
from training.dialog.generator import Generator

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


class Recorded:
    """Dialogs with answers only, and nothing on the objects behind them."""

    def __init__(
        self, dialogs: Sequence[Dialog], domain: Domain, settings: Settings, vocabulary: Vocabulary
    ) -> None:
        self.dialogs, self.settings, self.vocabulary = dialogs, settings, vocabulary
        self.answers = settings.answers(domain)

    def batch(self, rng: Random, size: int) -> Batch:
        dialogs = rng.choices(self.dialogs, k=size)
        turns = [self._turns(rng, dialog) for dialog in dialogs]
        longest = max(map(len, turns))
        padded = [dialog + [([UNKNOWN], IGNORED, False)] * (longest - len(dialog)) for dialog in turns]
        sentences, answers, stored = (
            [[turn[part] for turn in dialog] for dialog in padded] for part in range(3)
        )
        return make_batch(sentences, [[encode_scene(dialog.scene)] for dialog in dialogs], answers, stored)  # type: ignore[arg-type]

    def _turns(self, rng: Random, dialog: Dialog) -> list[tuple[list[int], int, bool]]:
        texts = [question.text for question in dialog.questions]
        answers = [question.answer or "out_of_domain" for question in dialog.questions]
        if dialog.caption:
            texts, answers = [dialog.caption, *texts], ["", *answers]
        turns = []
        for text, answer in zip(
            with_history(texts, answers) if self.settings.concatenate_history else texts, answers, strict=True
        ):
            mark, *words = self.vocabulary.encode(split_words(text), caption=not answer)
            tokens = [mark, *(UNKNOWN if rng.random() < WORD_DROPOUT else word for word in words)]
            turns.append(
                (tokens, self.answers.index(answer) if answer else IGNORED, answer != "out_of_domain")
            )
        return turns


def recorded_words(dialogs: Sequence[Dialog]) -> list[str]:
    texts = (
        text
        for dialog in dialogs
        for text in (dialog.caption, *(f"{turn.text} {turn.answer or ''}" for turn in dialog.questions))
    )
    return [
        word for word, _ in Counter(word for text in texts for word in split_words(text or "")).most_common()
    ]
