"""A CAM-MAC bundle at work on ONNX Runtime. A dialog's state is its memory and its control states."""

from abc import abstractmethod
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
        return 2 * self.encoded.nbytes + sum([tensor.nbytes for tensor in self.carried])


class MacRunner(DialogModel):
    """What all graphs of this family share. They differ in what they carry, and in when they decline."""

    answers: Sequence[str]

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        super().__init__(bundle)
        self.vocabulary = Vocabulary.load(bundle.read(VOCABULARY))
        self.graph = Graph(bundle.path(GRAPH), device)
        self.perception = open_perception(bundle, device)
        shapes = {entry.name: entry.shape for entry in self.graph.session.get_inputs()}
        self._blank = tuple(np.zeros(shapes[name][1:], np.float32) for name in INPUTS[2:])

    def split(self, text: str) -> list[str]:
        return split_sentence(text)

    def start(self, scene: Scene) -> MacState:
        return MacState(scene, scene.ids, encode_scene(scene), self._blank)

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
        weights, last_steps = attention[:, :-1].astype(float).round(4).tolist(), chosen[:, -2:].tolist()
        results, words = [], self.vocabulary.words
        for row, (ranked, doubts) in enumerate(self._rank(probabilities)):
            state, utterance, (text, confidence) = states[row], utterances[row], ranked[0]
            read = list(zip(utterance.words, tokens[row][1:], strict=True))
            unknown = list(dict.fromkeys([word for word, token in read if token == UNKNOWN]))
            understood = [word if token == UNKNOWN else words[token - FIRST_WORD] for word, token in read]
            evidence = self._evidence(state.scene.ids, text, last_steps[row])
            code = max(doubts, key=doubts.__getitem__) if sum(doubts.values()) > 0.5 else None
            answer = self._weigh(
                state.scene,
                utterance,
                Answer(
                    text,
                    confidence,
                    ranked[1:],
                    evidence,
                    _by_turn(state, weights[row]),
                    unknown,
                    self.declines[code] if code else None,
                    f"{text.capitalize()}.",
                    " ".join(understood),
                ),
            )
            if answer.declined:
                answer = answer._replace(text="I cannot answer that.")
            # Copies, since a view would keep the whole batch alive in the cache.
            pairs = zip(tensors, state.carried, strict=True)
            carried = tuple([new[row, ..., : old.shape[-1]].copy() for new, old in pairs])
            if utterance.is_caption and unknown and answer.declined:
                carried = state.carried
            counts = state.turns + (not utterance.is_caption), state.captioned or utterance.is_caption
            results.append((MacState(state.scene, state.ids, state.encoded, carried, *counts), answer))
        return results

    def _rank(self, probabilities: Floats) -> list[tuple[list[tuple[str, float]], dict[str, float]]]:
        """For each row, the best answer and its alternatives; and the chance of each decline."""
        rows, columns = (probabilities >= UNLIKELY).nonzero()
        likely = zip(probabilities[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
        ranks: list[tuple[list[tuple[str, float]], dict[str, float]]] = [([], {}) for _ in probabilities]
        for chance, row, column in sorted(likely, key=itemgetter(0), reverse=True):
            (ranked, doubts), answer = ranks[row], self.answers[column]
            if answer in DECLINES:
                doubts[answer] = chance
            elif len(ranked) <= ALTERNATIVES:
                ranked.append((answer, round(chance, 4)))
        return [(ranked or [("none", 0.0)], doubts) for ranked, doubts in ranks]

    @abstractmethod
    def _evidence(self, ids: Sequence[str], answer: str, attention: list[list[float]]) -> list[str]:
        """The objects behind the answer, from the attention of the last two steps."""

    def _weigh(self, scene: Scene, utterance: Utterance, answer: Answer) -> Answer:
        """The network's answer, with any doubt that the network itself cannot have."""
        return answer


class MacModel(MacRunner):
    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        super().__init__(bundle, device)
        self.answers = bundle.manifest.settings["answers"]

    def change_scene(self, state: MacState, scene: Scene) -> MacState:
        """The memory knows an object by its looks and its place in line. If those change, it forgets."""
        carried = state.carried if _line_up(scene) == _line_up(state.scene) else self._blank
        return replace(self.start(scene), carried=carried, turns=state.turns, captioned=state.captioned)

    def _evidence(self, ids: Sequence[str], answer: str, attention: list[list[float]]) -> list[str]:
        """Those that share the last step's attention. The first element is the empty one."""
        least = max(shares := attention[-1]) / 3
        return [id for id, share in zip(ids, shares[1:], strict=False) if share > least]

    def _weigh(self, scene: Scene, utterance: Utterance, answer: Answer) -> Answer:
        sure = certainty(scene, self.domain, utterance.words, str(answer.answer), answer.objects)
        confidence, declined = round(answer.confidence * sure, 4), answer.declined
        if answer.unknown_words:
            declined = self.declines["out_of_domain"]
        elif confidence < SURE_ENOUGH:
            declined = declined or self.declines["unsure"]
        return answer._replace(confidence=confidence, declined=declined)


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
