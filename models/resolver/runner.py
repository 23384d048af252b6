"""Running a resolver bundle a word at a time, for many sessions at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.hearing.confidence import chance_of
from deixis.models.perception.objects import ObjectPerception
from deixis.models.resolver.best import choose_best
from deixis.models.resolver.layout import lay_out
from deixis.models.resolver.vocabulary import VOCABULARY, Vocabulary
from deixis.models.runtime import Device, Graph
from deixis.models.scene import Floats, Scene, encode_objects
from deixis.models.text import split_tokens

STEP_GRAPH, READ_GRAPH = "step.onnx", "read.onnx"
"""The second is the first's recurrence in a loop, with the first's weights. A bundle of 0.1 lacks it."""
FEWEST_SLOTS, SLOT_STEP = 12, 4  # most scenes get the same padding, and so share a batch

State = Floats


class Scores(NamedTuple):
    scores: dict[str, float]
    """Which object is meant, if any is."""
    no_match: float
    """The probability that the words so far fit nothing in the scene."""
    best: str | None
    """The one object to act on, or None."""


@dataclass(frozen=True, slots=True)
class EncodedScene:
    ids: tuple[str, ...]
    inputs: dict[str, Floats]
    """The graph's scene inputs, as a batch of one."""
    slots: int
    """The number of objects with padding. Only scenes with as many can share a step."""


class Resolver:
    """Holds no session's state, and is thread-safe."""

    def __init__(self, bundle: Bundle, device: Device = "cpu") -> None:
        manifest = bundle.manifest
        if manifest.kind != "resolver":
            raise SetupError(f"{bundle.folder} is a {manifest.kind} bundle, not a resolver")
        self.bundle, self.name, self.domain = bundle, manifest.name, manifest.domain
        self.max_objects = manifest.limits["objects"]
        self.perception = ObjectPerception(self.domain, self.max_objects, detector=None)
        self.initial_state: State = np.zeros(manifest.settings["width"], np.float32)
        self.initial_state.flags.writeable = False
        self.confidence_odds: float = manifest.settings.get("confidence_odds", 1)
        self._vocabulary = Vocabulary.from_json(bundle.read(VOCABULARY))
        self.graph = Graph(bundle.path(STEP_GRAPH), device)
        self._loop: Graph | None = None
        if READ_GRAPH in manifest.checksums:  # on the CPU, since one word follows another
            self._loop = Graph(bundle.path(READ_GRAPH), weights=bundle.path(STEP_GRAPH))

    def encode_scene(self, scene: Scene) -> EncodedScene:
        slots = max(FEWEST_SLOTS, SLOT_STEP * -(-len(scene.ids) // SLOT_STEP))
        layout = lay_out([scene], self.domain, slots)._asdict()
        inputs = {name: layout[name] for name in self.graph.input_names if name in layout}
        return EncodedScene(scene.ids, inputs, slots)

    def unknown_among(self, words: Iterable[str]) -> list[str]:
        known = self._vocabulary.words
        rare = [word for word in words if word not in known]
        return [word for word in dict.fromkeys(rare) if not known.keys() >= {*split_tokens(word)}]

    def chance(self, confidence: float) -> float:
        """What `step` and `read` take for a recogniser's confidence: equation 1's p."""
        return chance_of(confidence, self.confidence_odds)

    def step(
        self,
        states: Sequence[State],
        words: Sequence[str],
        confidences: Sequence[float],
        scenes: Sequence[EncodedScene],
    ) -> list[tuple[State, Scores]]:
        """Advance each state by its normalised word, and score it against its scene.

        An empty word, or a confidence of 0, leaves the state as it is. The scenes must have the same `slots`.
        """
        return self.finish(scenes, self.graph(self.prepare(states, words, confidences, scenes)))

    def prepare(
        self,
        states: Sequence[State],
        words: Sequence[str],
        confidences: Sequence[float],
        scenes: Sequence[EncodedScene],
    ) -> dict[str, np.ndarray]:
        """The graph's inputs. A step is `prepare`, `graph`, `finish`; only the graph frees the GIL."""
        states, words, confidences = list(states), list(words), list(confidences)
        for row, word in enumerate(words):
            if not word:
                confidences[row] = 0
            elif len(tokens := split_tokens(word)) != 1:
                states[row] = self._read_phrase(states[row], tokens, confidences[row], scenes[row])
                words[row], confidences[row] = "", 0
        inputs = {name: _join([scene.inputs[name] for scene in scenes]) for name in scenes[0].inputs}
        inputs["state"] = np.array(states)
        inputs["pieces"] = _join([self._vocabulary.encode(word) for word in words])
        inputs["confidence"] = np.array(confidences, np.float32)[:, None]
        return inputs

    @staticmethod
    def finish(scenes: Sequence[EncodedScene], outputs: Sequence[Floats]) -> list[tuple[State, Scores]]:
        next_states, scores, no_match = outputs
        has_heard = np.ravel(next_states.any(1)).tolist()  # only a word moves a state from zero
        rows = zip(scenes, scores[:, 0, 0].tolist(), no_match.ravel().tolist(), has_heard, strict=True)
        # A copy, so that one session's saved state does not keep a whole batch alive.
        return [(state.copy(), _scores(*row)) for state, row in zip(next_states, rows, strict=True)]

    def read(
        self, state: State, words: Sequence[str], confidences: Sequence[float], scene: EncodedScene
    ) -> list[State]:
        """The state after each of one utterance's words, for a replay, which needs no scores."""
        if self._loop and all(len(split_tokens(word)) == 1 for word in words):
            pieces = np.array(list(map(self._vocabulary.encode, words)))
            chances = np.array(confidences, np.float32).reshape(-1, 1, 1)
            [states] = self._loop({"state": state[None], "pieces": pieces, "confidence": chances})
            return list(map(np.ndarray.copy, states[:, 0]))
        stepped = []
        for word, confidence in zip(words, confidences, strict=True):
            [(state, _)] = self.step([state], [word], [confidence], [scene])
            stepped.append(state)
        return stepped

    def warm_up(self) -> None:
        self.step([self.initial_state], ["a"], [1], [self.encode_scene(encode_objects([], self.domain))])

    def _read_phrase(self, state: State, tokens: list[str], confidence: float, scene: EncodedScene) -> State:
        """A word of several tokens is heard or not heard as a whole, so equation 1 spans them all."""
        heard = state
        for token in tokens:
            [(heard, _)] = self.step([heard], [token], [1], [scene])
        return state + np.float32(confidence) * (heard - state)


def _join(rows: list[np.ndarray]) -> np.ndarray:
    return rows[0] if len(rows) == 1 else np.concatenate(rows)


def _scores(scene: EncodedScene, padded: list[float], no_match: float, has_heard: bool) -> Scores:
    if not scene.ids:
        return Scores({}, 1.0, None)
    scores = dict(zip(scene.ids, padded, strict=False))
    return Scores(scores, no_match, choose_best(scores, no_match) if has_heard else None)
