"""A network with its vocabulary: its loss on a batch of examples, and its bundle."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from deixis.models.bundle import Bundle, Manifest, TrainingRun
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.resolver.conditions import condition_names
from deixis.models.resolver.layout import lay_out
from deixis.models.resolver.network import Logits, ResolverNetwork, Settings
from deixis.models.resolver.runner import READ_GRAPH, STEP_GRAPH
from deixis.models.resolver.vocabulary import PADDING, PIECES, UNKNOWN, VOCABULARY, Vocabulary
from deixis.models.scene import Floats, encode_objects
from deixis.training.export import WEIGHTS, export_graph, load_weights, loop_over, save_weights
from deixis.training.resolver.examples import MAX_OBJECTS, Example

FORGET_WORD = 0.05  # how often a known word must do with its n-grams, as an unknown one does
# At full weight, chatter would pass for the start of a request that is still to come.
PREFIX_NO_MATCH = 0.3


class Model:
    def __init__(self, domain: Domain, vocabulary: Vocabulary, settings: Settings) -> None:
        self.domain, self.vocabulary, self.settings = domain, vocabulary, settings
        self.network = ResolverNetwork(domain, len(vocabulary), settings)
        self.runs: list[TrainingRun] = []

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        manifest = bundle.manifest
        if manifest.kind != "resolver":
            raise SetupError(f"{bundle.folder} is a {manifest.kind} bundle, not a resolver")
        model = cls(
            manifest.domain, Vocabulary.from_json(bundle.read(VOCABULARY)), Settings(**manifest.settings)
        )
        load_weights(model.network, bundle)
        model.network.eval()
        model.runs = list(manifest.training)
        return model

    def with_words(self, words: Iterable[str]) -> Self:
        """A copy that can learn these words too. Until it does, each is what its known n-grams make it."""
        old = self.vocabulary
        new = Vocabulary.of([*old.words, *words], with_ngrams=self.settings.scorer == "conditions")
        weights = self.network.state_dict()
        table = weights["pieces.weight"]
        weights["pieces.weight"] = table[
            [PADDING, UNKNOWN]
            + [old.words.get(word, UNKNOWN) for word in new.words]
            + [old.ngrams.get(ngram, PADDING) for ngram in new.ngrams]
        ]
        grown = type(self)(self.domain, new, self.settings)
        grown.network.load_state_dict(weights)
        grown.runs = list(self.runs)
        return grown

    def for_domain(self, domain: Domain) -> Self:
        """A copy for other attributes. It keeps the language, and the gates that both domains have."""
        moved = type(self)(domain, self.vocabulary, self.settings)
        weights, learned = moved.network.state_dict(), self.network.state_dict()
        rows = {name: row for row, name in enumerate(condition_names(self.domain))}
        for key, weight in weights.items():
            if key.startswith("scorer.conditions."):
                for row, name in enumerate(condition_names(domain)):
                    weight[row] = learned[key][rows[name]] if name in rows else weight[row]
            elif not key.startswith("scorer.preferences."):
                weight.copy_(learned[key])
        moved.runs = list(self.runs)
        return moved

    def logits(self, examples: Sequence[Example], lengths: np.ndarray) -> Logits:
        """The logits after the first `lengths[s, b]` words of example b, in row s * B + b.

        The examples must come longest first.
        """
        distinct: dict[str, int] = {}
        indices = np.full((len(examples[0].words), len(examples)), -1)
        confidences = np.zeros(indices.shape, np.float32)
        for row, example in enumerate(examples):
            indices[: len(example.words), row] = [
                distinct.setdefault(w, len(distinct)) for w in example.words
            ]
            confidences[: len(example.words), row] = example.confidences or 1
        pieces = self._tensor(np.concatenate([self.vocabulary.encode(word) for word in distinct]))
        if self.network.training and self.vocabulary.ngrams:
            pieces[torch.rand(len(pieces)) < FORGET_WORD, 0] = UNKNOWN
        spoken = indices >= 0
        counts = spoken.sum(1).tolist()
        words = F.embedding(self._tensor(indices[spoken]), self.network.embed(pieces))
        states = self.network.read(words, self._tensor(confidences[spoken, None]), len(examples), counts)
        rows = np.cumsum([0, len(examples), *counts])[lengths] + np.arange(len(examples))
        scenes = {id(example.scene): example.scene for example in examples}
        layout = lay_out(list(scenes.values()), self.domain)
        scene_rows = {key: row for row, key in enumerate(scenes)}
        seen = [scene_rows[id(example.scene)] for example in examples] * len(lengths)
        return self.network.score(
            F.embedding(self._tensor(rows.ravel()), states), *(self._tensor(array[seen]) for array in layout)
        )

    def loss(self, examples: Sequence[Example], prefixes: int = 2) -> dict[str, Tensor]:
        """Random prefixes are trained toward the final target too, which makes their scores probabilities."""
        examples = sorted(examples, key=lambda example: -len(example.words))
        count, whole = len(examples), np.array([len(example.words) for example in examples])
        prefixes *= self.settings.scorer == "conditions"
        # One from each equal share of the utterance.
        shares = (np.arange(prefixes)[:, None] + torch.rand(prefixes, count).numpy()) / max(prefixes, 1)
        logits = self.logits(examples, np.vstack([whole, (shares * (whole + 1)).astype(int).clip(max=whole)]))
        objects = logits.objects.flatten(1)
        wanted = self._tensor(np.tile(_shares(examples, objects.shape[1]), (1 + prefixes, 1)))
        matched = wanted.any(1)
        hits = wanted.gather(1, objects.argmax(1, keepdim=True))[:count] > 0
        accuracy = hits.sum() / matched[:count].sum().clamp(min=1)
        if self.settings.scorer == "dot product":
            return {"loss": F.binary_cross_entropy_with_logits(objects, wanted), "accuracy": accuracy}

        loss = F.cross_entropy(objects, wanted, reduction="sum")
        # Cross-entropy hardly minds a tie that is split 3 to 1, which is enough to make a `best`.
        spread = objects - (wanted * objects).sum(1, keepdim=True)
        loss += (wanted * spread**2)[:count].sum()
        nothing = F.binary_cross_entropy_with_logits(
            logits.no_match.flatten(), 1.0 * ~matched, reduction="none"
        )
        loss += nothing[:count].sum() + PREFIX_NO_MATCH * nothing[count:].sum()
        if known := {row: e.conditions for row, e in enumerate(examples) if e.conditions is not None}:
            gates, said = logits.conditions[list(known)], self._tensor(np.stack(list(known.values())))
            loss += F.binary_cross_entropy_with_logits(gates, said, reduction="sum")
        return {"loss": loss / len(wanted), "accuracy": accuracy}

    def set_temperature(self, temperature: float) -> None:
        self.settings = self.settings.model_copy(update={"temperature": temperature})
        self.network.temperature = temperature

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
        axes |= {"objects": {0: "batch", 3: "slots"}, "relations": {0: "batch", 2: "slots", 3: "slots"}}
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
            READ_GRAPH: loop_over(graph, STEP_GRAPH, "state", ["pieces", "confidence"]),
            VOCABULARY: self.vocabulary.to_json(),
            WEIGHTS: save_weights(self.network),
        }
        return Bundle.write(folder, manifest, files)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.network.pieces.weight.device)


def _shares(examples: Sequence[Example], slots: int) -> Floats:
    """[B, N]: the target and its ties share a score of 1 equally. Without a target, the row is 0."""
    shares = np.zeros((len(examples), slots), np.float32)
    for row, example in enumerate(examples):
        if example.target is not None:
            shares[row, [example.target, *example.ties]] = 1 / (1 + len(example.ties))
    return shares
