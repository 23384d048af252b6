"""A network with its vocabulary: its loss on a batch of examples, and its bundle."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from models.bundle import Bundle, Manifest, TrainingRun
from models.domain import Domain
from models.resolver.layout import Layout, lay_out
from models.resolver.network import ResolverNetwork, Settings
from models.resolver.runner import STEP_GRAPH
from models.resolver.vocabulary import PIECES, UNKNOWN, VOCABULARY, Vocabulary
from models.scene import encode_objects
from training.export import WEIGHTS, export_graph, load_weights, save_weights
from training.resolver.examples import MAX_OBJECTS, Example

FORGET_WORD = 0.05  # how often a known word must do with its n-grams, as an unknown one does


class Model:
    def __init__(self, domain: Domain, vocabulary: Vocabulary, settings: Settings) -> None:
        self.domain, self.vocabulary, self.settings = domain, vocabulary, settings
        self.network = ResolverNetwork(domain, len(vocabulary), settings)
        self.runs: list[TrainingRun] = []

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        manifest = bundle.manifest
        model = cls(
            manifest.domain, Vocabulary.from_json(bundle.read(VOCABULARY)), Settings(**manifest.settings)
        )
        load_weights(model.network, bundle)
        model.network.eval()
        model.runs = list(manifest.training)
        return model

    def logits(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
        """The scorer's logits before and after every word. Past an example's end, its last ones repeat."""
        length = max(len(example.words) for example in examples)
        distinct = {"": 0}
        indices = np.zeros((len(examples), length), np.int64)
        confidences = np.zeros((len(examples), length), np.float32)
        for row, example in enumerate(examples):
            indices[row, : len(example.words)] = [
                distinct.setdefault(w, len(distinct)) for w in example.words
            ]
            confidences[row, : len(example.words)] = example.confidences or 1
        pieces = self._tensor(np.concatenate([self.vocabulary.encode(word) for word in distinct]))
        if self.network.training:
            pieces[torch.rand(len(pieces)) < FORGET_WORD, 0] = UNKNOWN
        words = F.embedding(self._tensor(indices), self.network.embed(pieces))
        layout = lay_out([example.scene for example in examples], self.domain)
        return self.network.score(
            self.network.read(words, self._tensor(confidences)), *map(self._tensor, layout)
        )

    def loss(self, examples: Sequence[Example]) -> dict[str, Tensor]:
        """Every prefix is trained toward the final target, which makes its scores probabilities."""
        objects, no_match, conditions = self.logits(examples)
        targets = self._tensor(np.array([example.target or 0 for example in examples]))
        unmatched = self._tensor(np.array([example.target is None for example in examples], np.float32))
        lengths = self._tensor(np.array([len(example.words) for example in examples]))[:, None]
        steps = torch.arange(objects.shape[1], device=objects.device)
        last = (steps == lengths).float()
        hits = (objects[:, -1].argmax(-1) == targets).float()
        accuracy = (hits * (1 - unmatched)).sum() / (1 - unmatched).sum().clamp(min=1)
        if self.settings.scorer == "dot product":
            wanted = F.one_hot(targets, objects.shape[-1]) * (1 - unmatched[:, None])
            return {"loss": F.binary_cross_entropy_with_logits(objects[:, -1], wanted), "accuracy": accuracy}

        which = F.cross_entropy(objects.mT, targets[:, None].expand_as(last), reduction="none")
        whether = F.binary_cross_entropy_with_logits(
            no_match[..., 0], unmatched[:, None].expand_as(last), reduction="none"
        )
        weights = (steps <= lengths) / (lengths + 1) + 0.5 * last
        loss = (weights * (which * (1 - unmatched[:, None]) + whether)).sum()
        known = {row: e.conditions for row, e in enumerate(examples) if e.conditions is not None}
        if known:
            wanted = self._tensor(np.stack(list(known.values())))
            loss += 0.5 * F.binary_cross_entropy_with_logits(
                conditions[list(known), -1], wanted, reduction="sum"
            )
        return {"loss": loss / len(examples), "accuracy": accuracy}

    def export(self, folder: Path, name: str) -> Bundle:
        blank = {"x": 0.5, "y": 0.5, "features": [1.0] * self.domain.features}
        objects = [
            dict.fromkeys(self.domain.attributes) | blank | {"id": str(n), "x": n / 7} for n in range(7)
        ]
        layout = lay_out([encode_objects(objects, self.domain)] * 3, self.domain)
        example = {
            "state": torch.rand(3, self.settings.width) - 0.5,
            "pieces": torch.randint(len(self.vocabulary), (3, PIECES)),
            "confidence": torch.rand(3, 1),
            **{field: torch.from_numpy(array) for field, array in layout._asdict().items()},
        }
        axes = {field: {0: "batch"} for field in example}
        axes |= {field: {0: "batch", 2: "objects"} for field in Layout._fields}
        axes["relations"] = {0: "batch", 1: "objects", 3: "objects"}
        graph = export_graph(self.network, example, ["next_state", "scores", "no_match"], axes)
        manifest = Manifest(
            name=name,
            kind="resolver",
            domain=self.domain,
            limits={"objects": MAX_OBJECTS},
            settings=self.settings.model_dump(),
            training=self.runs,
        )
        files = {
            STEP_GRAPH: graph,
            VOCABULARY: self.vocabulary.to_json(),
            WEIGHTS: save_weights(self.network),
        }
        return Bundle.write(folder, manifest, files)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.network.pieces.weight.device)
