"""A dialog bundle at work: states in, states and answers out, on ONNX Runtime."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from deixis.models.bundle import Bundle
from deixis.models.dialog.encoding import encode_scene, pad_objects, pad_words
from deixis.models.dialog.settings import DECLINES, MARKS, WORD_ANSWERS, Settings
from deixis.models.dialog.vocabulary import UNKNOWN, Vocabulary, split_sentence
from deixis.models.errors import InputError, SetupError
from deixis.models.perception import open_perception
from deixis.models.runtime import Device, Graph
from deixis.models.scene import Floats, Scene

GRAPH, VOCABULARY = "turn.onnx", "vocabulary.json"
INPUTS = ("tokens", "scene", "history", "memory", "objects")
OUTPUTS = ("next_history", "next_memory", "next_objects", "answers", "chosen", "attention")
ALTERNATIVES = 3
UNLIKELY = 0.001
GROUP_SIZE = 32


class Utterance(NamedTuple):
    tokens: list[int]
    unknown_words: list[str]
    is_caption: bool


class Decline(NamedTuple):
    code: str
    message: str


class Answer(NamedTuple):
    answer: str
    """The best real answer, also when the model declines."""
    confidence: float
    alternatives: list[tuple[str, float]]
    objects: list[str]
    history_attention: list[float]
    """For the caption, then for each earlier turn."""
    unknown_words: list[str]
    declined: Decline | None


@dataclass(frozen=True, slots=True)
class DialogState:
    """Never changed in place, so a provisional or declined turn is undone by dropping its state."""

    scene: Scene
    ids: tuple[str, ...]
    """The scene's objects, then those that were talked about and have left."""
    encoded: Floats  # [features, ids]
    history: Floats  # the control states of the last turns
    memory: Floats
    objects: Floats  # [V + MARKS + 1, ids]
    turns: int = 0
    captioned: bool = False

    @property
    def nbytes(self) -> int:
        return 2 * self.encoded.nbytes + self.history.nbytes + self.memory.nbytes + self.objects.nbytes


class DialogModel:
    def __init__(self, bundle: Bundle, device: Device = "cpu", offline: bool = False) -> None:
        manifest = bundle.manifest
        if manifest.kind != "dialog":
            raise SetupError(f"{bundle.folder} is a {manifest.kind} bundle, not a dialog bundle")
        self.bundle, self.name, self.domain = bundle, manifest.name, manifest.domain
        self.settings = Settings.model_validate(manifest.settings)
        if self.settings.concatenate_history and not offline:
            raise SetupError(
                f"{bundle.folder} reads true answers in its history, so it can only be evaluated"
            )
        self.max_objects, self.max_words = manifest.limits["objects"], manifest.limits["words"]
        self.vocabulary = Vocabulary.load(bundle.read(VOCABULARY))
        self.graph = Graph(bundle.read(GRAPH), device)
        self.perception = open_perception(bundle, device)
        self._answers = self.settings.answers(self.domain)[: -len(DECLINES)]
        attributes = ", ".join(self.domain.attributes) or "the objects"
        self._declines = [
            Decline(code, text.format(attributes=attributes)) for code, text in DECLINES.items()
        ]
        shapes = {entry.name: entry.shape for entry in self.graph.session.get_inputs()}
        self._history, self._memory = (
            np.zeros(shapes[name][1:], np.float32) for name in ("history", "memory")
        )

    def start(self, scene: Scene) -> DialogState:
        encoded = encode_scene(scene)
        objects = np.zeros((len(self.domain.values) + MARKS + 1, encoded.shape[1]), np.float32)
        return DialogState(scene, scene.ids, encoded, self._history, self._memory, objects)

    def change_scene(self, state: DialogState, scene: Scene) -> DialogState:
        """What was said of an id stays with it, even while a detector loses sight of it."""
        fresh = self.start(scene)
        remembered = dict(zip(state.ids, state.objects.T, strict=False))
        gone = [name for name, row in remembered.items() if name not in scene.ids and row.max() > 0.5]
        gone = sorted(gone, key=lambda name: -remembered[name][-1])[: self.max_objects]
        ids = (*scene.ids, *gone)
        encoded, objects = (
            np.pad(array, ((0, 0), (0, len(gone)))) for array in (fresh.encoded, fresh.objects)
        )
        for column, name in enumerate(ids):
            objects[:, column] = remembered.get(name, 0)
        return replace(state, scene=scene, ids=ids, encoded=encoded, objects=objects)

    def read(self, text: str, caption: bool = False) -> Utterance:
        words = split_sentence(text)
        what = "caption" if caption else "question"
        if not words and not caption:
            raise InputError("empty_question", "the question has no words")
        if len(words) > self.max_words:
            raise InputError(
                "too_many_words", f"the {what} has {len(words)} words; the limit is {self.max_words}"
            )
        tokens = self.vocabulary.encode(words, caption)
        unknown = [word for word, token in zip(words, tokens[1:], strict=True) if token == UNKNOWN]
        return Utterance(tokens, list(dict.fromkeys(unknown)), caption)

    def step(
        self, states: Sequence[DialogState], utterances: Sequence[Utterance]
    ) -> list[tuple[DialogState, Answer]]:
        """One turn of each dialog. Many run in groups of like length, since padding costs as words do."""
        if (groups := round(len(states) / GROUP_SIZE)) < 2:
            return self._run(states, utterances)
        by_length = np.argsort([len(utterance.tokens) for utterance in utterances])
        results: dict[int, tuple[DialogState, Answer]] = {}
        for rows in map(np.ndarray.tolist, np.array_split(by_length, groups)):
            group = self._run([states[row] for row in rows], [utterances[row] for row in rows])
            results.update(zip(rows, group, strict=True))
        return [results[row] for row in range(len(states))]

    def _run(
        self, states: Sequence[DialogState], utterances: Sequence[Utterance]
    ) -> list[tuple[DialogState, Answer]]:
        return self.finish(states, utterances, self.graph(self.prepare(states, utterances)))

    @staticmethod
    def prepare(states: Sequence[DialogState], utterances: Sequence[Utterance]) -> dict[str, np.ndarray]:
        """The graph's inputs. A step is `prepare`, `graph`, `finish`; only the graph frees the GIL."""
        inputs = (
            pad_words([utterance.tokens for utterance in utterances]),
            pad_objects([state.encoded for state in states]),
            np.array([state.history for state in states]),
            np.array([state.memory for state in states]),
            pad_objects([state.objects for state in states]),
        )
        return dict(zip(INPUTS, inputs, strict=True))

    def finish(
        self, states: Sequence[DialogState], utterances: Sequence[Utterance], outputs: Sequence[Floats]
    ) -> list[tuple[DialogState, Answer]]:
        history, memory, objects, probabilities, chosen, attention = outputs
        # Rows become lists in one call each, which costs far less than indexing them dialog by dialog.
        chances, evidence = probabilities.tolist(), (chosen[:, -2:] > 0.5).tolist()
        weights = attention[:, :-1].astype(float).round(4).tolist()

        results = []
        for row, (state, utterance) in enumerate(zip(states, utterances, strict=True)):
            first, *others = self._likeliest(chances[row][: -len(DECLINES)])
            doubt = chances[row][-len(DECLINES) :]
            answer = Answer(
                *first,
                others,
                self._evidence(state, first[0], *evidence[row]),
                self._by_turn(state, weights[row]),
                utterance.unknown_words,
                self._declines[doubt.index(max(doubt))] if sum(doubt) > 0.5 else None,
            )
            # Copies, since a view would keep the whole batch alive in the cache.
            tensors = (
                history[row].copy(),
                memory[row].copy(),
                objects[row, :, : state.objects.shape[1]].copy(),
            )
            counts = state.turns + (not utterance.is_caption), state.captioned or utterance.is_caption
            results.append((DialogState(state.scene, state.ids, state.encoded, *tensors, *counts), answer))
        return results

    def warm_up(self) -> None:
        self.step([self.start(self.perception.warm_up())], [self.read("what is it")])

    def _likeliest(self, chances: list[float]) -> list[tuple[str, float]]:
        """The best answer, then its alternatives."""
        best = max(chances)
        if sum(chances) - best < UNLIKELY:  # as in most turns, which so save the sort
            return [(self._answers[chances.index(best)], round(best, 4))]
        first, *others = sorted(zip(self._answers, chances, strict=True), key=itemgetter(1), reverse=True)
        likely = [other for other in others[:ALTERNATIVES] if other[1] >= UNLIKELY]
        return [(answer, round(chance, 4)) for answer, chance in (first, *likely)]

    def _evidence(
        self, state: DialogState, answer: str, subject: list[bool], result: list[bool]
    ) -> list[str]:
        """The objects that were asked for. Where there are none, or one was checked, it is the subject."""
        both = [in_subject and in_result for in_subject, in_result in zip(subject, result, strict=True)]
        found = result
        if self.settings.grounded and answer in WORD_ANSWERS:
            found = subject if answer != "yes" else both if any(both) else result
        return [name for name, is_chosen in zip(state.scene.ids, found, strict=False) if is_chosen]

    @staticmethod
    def _by_turn(state: DialogState, window: list[float]) -> list[float]:
        """Turns that have left the window, and a caption that was never given, have no weight."""
        remembered = window[len(window) - min(state.turns + state.captioned, len(window)) :]
        return [0.0] * (state.turns + 1 - len(remembered)) + remembered
