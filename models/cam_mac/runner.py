"""A CAM-MAC bundle at work on ONNX Runtime. A dialog's state is its memory and its control states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis.models.bundle import Bundle
from deixis.models.cam_mac.certainty import certainty
from deixis.models.dialog.encoding import encode_scene, pad_objects, pad_words
from deixis.models.dialog.model import (
    ALTERNATIVES,
    DECLINES,
    SURE_ENOUGH,
    UNLIKELY,
    Answer,
    DialogModel,
    Utterance,
)
from deixis.models.dialog.vocabulary import FIRST_WORD, UNKNOWN, Vocabulary, split_sentence
from deixis.models.perception import open_perception
from deixis.models.runtime import Device, Graph
from deixis.models.scene import Floats, Scene

GRAPH, VOCABULARY = "turn.onnx", "vocabulary.json"
INPUTS = ("tokens", "scene", "history", "memory")
OUTPUTS = ("next_history", "next_memory", "answers", "chosen", "attention")

Ran = tuple[list[list[int]], list[NDArray[Any]]]
"""Each utterance's tokens, and the graph's inputs or outputs."""


@dataclass(frozen=True, slots=True)
class MacState:
    scene: Scene
    ids: tuple[str, ...]
    encoded: Floats  # [features, ids]
    carried: tuple[Floats, ...]
    """The control states of the last turns, and the memory."""
    turns: int = 0
    captioned: bool = False

    @property
    def nbytes(self) -> int:
        return 2 * self.encoded.nbytes + sum(tensor.nbytes for tensor in self.carried)


class MacModel(DialogModel):
    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        super().__init__(bundle)
        self.vocabulary = Vocabulary.load(bundle.read(VOCABULARY))
        self.graph = Graph(bundle.read(GRAPH), device)
        self.perception = open_perception(bundle, device)
        self.answers: Sequence[str] = bundle.manifest.settings.get("answers", ())
        shapes = {entry.name: entry.shape for entry in self.graph.session.get_inputs()}
        self._blank = tuple(np.zeros(shapes[name][1:], np.float32) for name in INPUTS[2:])

    def split(self, text: str) -> list[str]:
        return split_sentence(text)

    def start(self, scene: Scene) -> MacState:
        return MacState(scene, scene.ids, encode_scene(scene), self._blank)

    def change_scene(self, state: MacState, scene: Scene) -> MacState:
        """The memory knows an object by its looks and its place in line. If those change, it forgets."""
        carried = state.carried if _line_up(scene) == _line_up(state.scene) else self._blank
        return replace(self.start(scene), carried=carried, turns=state.turns, captioned=state.captioned)

    def prepare(self, states: Sequence[MacState], utterances: Sequence[Utterance]) -> Ran:
        tokens = [self.vocabulary.encode(utterance.words, utterance.is_caption) for utterance in utterances]
        history, memory, *by_object = zip(*(state.carried for state in states), strict=True)
        scenes = pad_objects([state.encoded for state in states])
        return tokens, [
            pad_words(tokens),
            scenes,
            np.array(history),
            np.array(memory),
            *map(pad_objects, by_object),
        ]

    def run(self, prepared: Ran) -> Ran:
        return prepared[0], self.graph(dict(zip(self.graph.input_names, prepared[1], strict=True)))

    def finish(
        self, states: Sequence[MacState], utterances: Sequence[Utterance], ran: Ran
    ) -> list[tuple[MacState, Answer]]:
        tokens, (*tensors, probabilities, chosen, attention) = ran
        # Rows become lists in one call each, which costs far less than indexing them dialog by dialog.
        chances, weights = probabilities.tolist(), attention[:, :-1].astype(float).round(4).tolist()
        results = []
        for row, (state, utterance) in enumerate(zip(states, utterances, strict=True)):
            read = list(zip(utterance.words, tokens[row][1:], strict=True))
            unknown = list(dict.fromkeys(word for word, token in read if token == UNKNOWN))
            ranked, doubts = self._rank(chances[row])
            (text, confidence), *others = ranked
            evidence = self._evidence(state, text, chosen[row])
            confidence = round(confidence * self._certainty(state.scene, utterance.words, text, evidence), 4)
            code = self._doubt(confidence, doubts, unknown)
            answer = Answer(
                text,
                confidence,
                others,
                evidence,
                _by_turn(state, weights[row]),
                unknown,
                self.declines[code] if code else None,
                "I cannot answer that." if code else f"{text.capitalize()}.",
                " ".join(
                    word if token == UNKNOWN else self.vocabulary.words[token - FIRST_WORD]
                    for word, token in read
                ),
            )
            # Copies, since a view would keep the whole batch alive in the cache.
            carried = tuple(
                new[row, ..., : old.shape[-1]].copy() for new, old in zip(tensors, state.carried, strict=True)
            )
            if utterance.is_caption and unknown and code:
                carried = state.carried
            counts = state.turns + (not utterance.is_caption), state.captioned or utterance.is_caption
            results.append((MacState(state.scene, state.ids, state.encoded, carried, *counts), answer))
        return results

    def _rank(self, chances: list[float]) -> tuple[list[tuple[str, float]], dict[str, float]]:
        """The best answer and its alternatives; and the chance of each decline."""
        likely = [
            (answer, chance)
            for answer, chance in zip(self.answers, chances, strict=True)
            if chance >= UNLIKELY
        ]
        ranked = sorted((pair for pair in likely if pair[0] not in DECLINES), key=itemgetter(1), reverse=True)
        doubts = {code: chance for code, chance in likely if code in DECLINES}
        return [(answer, round(chance, 4)) for answer, chance in ranked[: 1 + ALTERNATIVES]] or [
            ("none", 0.0)
        ], doubts

    def _certainty(self, scene: Scene, words: list[str], answer: str, evidence: list[str]) -> float:
        return certainty(scene, self.domain, words, answer, evidence)

    def _doubt(self, confidence: float, doubts: dict[str, float], unknown_words: list[str]) -> str | None:
        if unknown_words:
            return "out_of_domain"
        if sum(doubts.values()) > 0.5:
            return max(doubts, key=doubts.__getitem__)
        return "unsure" if confidence < SURE_ENOUGH else None

    def _evidence(self, state: MacState, answer: str, attention: Floats) -> list[str]:
        """The objects that share the last step's attention. The first element is the empty one."""
        shares = attention[-1].tolist()
        return [id for id, share in zip(state.scene.ids, shares[1:], strict=False) if share > max(shares) / 3]


def _line_up(scene: Scene) -> dict[str, bytes]:
    ranks = (scene.positions[:, None] > scene.positions).sum(1)
    return {
        id: rank.tobytes() + (looks > 0.5).tobytes()
        for id, rank, looks in zip(scene.ids, ranks, scene.attributes, strict=False)
    }


def _by_turn(state: MacState, window: list[float]) -> list[float]:
    """Turns that have left the window, and a caption that was never given, have no weight."""
    remembered = window[len(window) - min(state.turns + state.captioned, len(window)) :]
    return [0.0] * (state.turns + 1 - len(remembered)) + remembered
