"""Running the reranker, which has been fitted to the descriptions that people gave in one kind of space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deixis.models.open_en.geometry import Array, Space
from deixis.models.open_en.orders.belief import Belief, largest
from deixis.models.open_en.orders.clauses import Clause
from deixis.models.open_en.orders.vectors import WordVectors
from deixis.models.open_en.scene import OpenScene
from deixis.models.runtime import Graph

INPUTS = ("cues", "words", "labels", "boxes", "literal", "landmark", "frame")
FITTED_CUES = ("kind", "relation", "place")  # looks and the conversation count in full
UNKNOWN_CUE = 1
MAX_OBJECTS = 32  # the likeliest are reranked, since its time grows with their square
DETECTOR_POWER = 1.5  # people speak of what is plain to see, and a detector is sure of that
KIND_POWER = 0.5  # habits were fitted to true boxes, so among detected ones the noun counts for more


def cues_of(clause: Clause) -> list[tuple[str, str, str]]:
    return [
        (word, f"role {tag.role}{'!' * tag.negated}", f"link {owner}")
        for word, tag, owner in zip(clause.words, clause.tags, clause.owners(), strict=True)
    ]


def unfitted(belief: Belief) -> Array:
    """The cues that count in full. They choose within the kind that was named, and never against it."""
    weights = belief.weights_by(belief.cues.keys() - FITTED_CUES)
    if (kind := belief.cues.get("kind")) is None:
        return weights
    return np.minimum(weights / largest(weights * (kind > largest(kind) / 2)), 1)


class Evidence:
    """Makes the reranker's inputs, for training and serving."""

    def __init__(self, cues: Sequence[str], vectors: WordVectors) -> None:
        self.cues, self.vectors = {cue: index for index, cue in enumerate(cues, UNKNOWN_CUE + 1)}, vectors

    def of(
        self, scene: OpenScene, clause: Clause, belief: Belief
    ) -> tuple[NDArray[np.intp], list[NDArray[Any]]]:
        """The objects that it covers, and the inputs for them."""
        size, labels = len(scene.objects), self.vectors.stack(scene.names)
        (cues, words), landmark = self.of_words(cues_of(clause)), belief.landmark
        landmark = np.ones(size) if landmark is None else landmark
        literal = np.log(np.stack([belief.cues.get(cue, np.ones(size)) for cue in FITTED_CUES], 1).clip(1e-5))
        kept = np.arange(size)
        boxes = belief.geometry.boxes(belief.rivals())
        if size > MAX_OBJECTS:
            interest = (words @ labels.T).max(0) + belief.weights() ** 0.2 + landmark + boxes[:, 3:].min(1)
            kept = np.argsort(-interest, kind="stable")[:MAX_OBJECTS]
        by_object = (labels, boxes, literal - literal.max(0), landmark)
        return kept, [cues, words, *(each[kept].astype(np.float32) for each in by_object), _frame(scene)]

    def of_words(self, cues: Sequence[Sequence[str]]) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        indices = np.array([[self.cues.get(cue, UNKNOWN_CUE) for cue in each] for each in cues], np.int64)
        return indices, np.array([self.vectors.of(word) for word, *_ in cues])


def _frame(scene: OpenScene) -> NDArray[np.float32]:
    """Half-extents, as shares of the scene."""
    geometry, record = scene.geometry, scene.record
    sides = [record.get(side, geometry.unit) for side in ("width", "height", "height")]
    sides = sides if geometry.space == Space.PICTURE else [geometry.unit] * 3
    return np.array([side / (2 * geometry.unit) for side in sides], np.float32)


class RerankerGraph:
    def __init__(self, graph: Graph, evidence: Evidence) -> None:
        self.graph, self.evidence = graph, evidence

    def scores(self, scene: OpenScene, clause: Clause, belief: Belief) -> Array:
        kept, inputs = self.evidence.of(scene, clause, belief)
        [[logits]] = self.graph({name: each[None] for name, each in zip(INPUTS, inputs, strict=True)})
        weights = np.zeros(len(scene.objects))
        weights[kept] = np.exp(logits - logits.max()) + 1e-12
        weights *= unfitted(belief)
        if (detected := np.array([entry.get("score", 1) for entry in scene.objects])).min() < 1:
            weights *= (detected**DETECTOR_POWER + 1e-12) * belief.cues.get("kind", 1) ** KIND_POWER
        return weights / weights.sum()
