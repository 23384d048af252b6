"""The resolver in torch: a GRU reads the words, and a scorer holds its state against the scene.

The state never sees the scene, so the scene can change without the words being read again.
"""

from typing import Literal, NamedTuple

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from deixis.models.domain import Domain
from deixis.models.resolver.conditions import LANDMARKS, condition_shapes, condition_sizes
from deixis.models.resolver.layout import attribute_groups, row_counts
from deixis.models.resolver.vocabulary import PADDING

FEATURE_WIDTH = 64
# What a broken condition costs, in nats, once the network is sure that it was said.
RELATION_COST, RANK_COST, LANDMARK_PLACE_COST = 10.0, 7.0, 8.0
LANDMARK_SHARPNESS, ORDER_SHARPNESS = 5.0, 800.0


class Settings(BaseModel):
    scorer: Literal["conditions", "dot product"] = "conditions"
    embedding: int = 64
    width: int = 128
    dropout: float = 0.0
    temperature: float = 1.0
    """Divides the objects' logits when serving. It changes how sure the scores are, never the leader."""
    confidence_odds: float = 1.0
    """Multiplies the odds of a recogniser's confidence, to give equation 1's p."""
    recordings: int = 0
    """How many recorded descriptions the weights have been trained on."""


class Objects(NamedTuple):
    """The rows of `Layout.objects`, each [B, 1, rows, N]."""

    absent: Tensor
    attributes: Tensor
    places: Tensor
    traits: Tensor
    features: Tensor


class Logits(NamedTuple):
    objects: Tensor  # [B, 1, 1, N]
    no_match: Tensor  # [B, 1, 1, 1]
    conditions: Tensor  # [B, gates]


class ResolverNetwork(nn.Module):
    def __init__(self, domain: Domain, vocabulary_size: int, settings: Settings) -> None:
        super().__init__()
        self.rows = list(row_counts(domain).values())
        self.pieces = nn.Embedding(vocabulary_size, settings.embedding, padding_idx=PADDING)
        self.pieces.weight.data *= 0.1
        self.width, self.temperature = settings.width, settings.temperature
        self.word_gates = nn.Linear(settings.embedding, 3 * settings.width)
        self.state_gates = nn.Linear(settings.width, 3 * settings.width)
        self.dropout = nn.Dropout(settings.dropout)
        self.features = FeatureEncoder(domain.features) if domain.features else None
        scorer = ConditionScorer if settings.scorer == "conditions" else DotProductScorer
        self.scorer: ConditionScorer | DotProductScorer = scorer(domain, settings.width)

    def embed(self, pieces: Tensor) -> Tensor:
        embedded: Tensor = self.pieces(pieces).sum(-2)
        return embedded

    def hear(self, words: Tensor) -> Tensor:
        """The words' share of the GRU's gates. It needs no state, so all words can go at once."""
        gates: Tensor = self.word_gates(self.dropout(words))
        return gates

    def advance(self, state: Tensor, heard: Tensor, confidence: Tensor) -> Tensor:
        """A GRU step N(d, w) = d + update * (candidate - d) inside equation 1, p * N(d, w) + (1 - p) * d."""
        sizes = [2 * self.width, self.width]
        word_gates, word_candidate = heard.split(sizes, 1)
        state_gates, state_candidate = self.state_gates(state).split(sizes, 1)
        reset, update = torch.sigmoid(word_gates + state_gates).split(self.width, 1)
        candidate = torch.tanh(word_candidate + reset * state_candidate)
        after: Tensor = state + confidence * update * (candidate - state)
        return after

    def read(self, words: Tensor, confidences: Tensor, utterances: int, counts: list[int]) -> Tensor:
        """The states before and after each step, packed like the words: `counts[t]` of them in step t.

        Utterances come longest first, and drop out as they end, which may be before the first step.
        """
        states = [words.new_zeros(utterances, self.width)]
        for heard, confidence in zip(self.hear(words).split(counts), confidences.split(counts), strict=True):
            states.append(self.advance(states[-1][: len(heard)], heard, confidence))
        return torch.cat(states)

    def score(self, state: Tensor, objects: Tensor, relations: Tensor) -> Logits:
        seen = Objects(*objects.split(self.rows, 2))
        if self.features is not None:
            seen = seen._replace(features=self.features(seen.features))
        logits: Logits = self.scorer(self.dropout(state), seen, relations)
        return logits

    def probabilities(self, logits: Logits) -> Tensor:
        return self.scorer.probabilities(logits.objects / self.temperature)

    def forward(
        self, state: Tensor, pieces: Tensor, confidence: Tensor, objects: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One step, as it is exported: the next state, the scores and the probability of no match."""
        state = self.advance(state, self.hear(self.embed(pieces)), confidence)
        logits = self.score(state, objects, relations)
        return state, self.probabilities(logits), logits.no_match.sigmoid()


class FeatureEncoder(nn.Module):
    """Brings a vision model's vectors, whatever their scale, to a few traits."""

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))
        self.project = nn.Linear(size, FEATURE_WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        return torch.tanh(self.project((features.mT - self.mean) / self.spread)).mT


class DotProductScorer(nn.Module):
    """The paper's: the sigmoid of the utterance's dot product with each object's attributes and place."""

    def __init__(self, domain: Domain, width: int) -> None:
        super().__init__()
        rows = row_counts(domain)
        self.predict = nn.Linear(width, rows["attributes"] + rows["places"] + _feature_width(domain) + 1)

    def forward(self, state: Tensor, seen: Objects, relations: Tensor) -> Logits:
        looks = torch.cat([seen.attributes, 4 * seen.places, seen.features, torch.ones_like(seen.absent)], 2)
        logits = self.predict(state)[:, None, None] @ looks + seen.absent
        return Logits(logits, torch.full_like(logits[..., :1], -100), state[:, :0])

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()


class ConditionScorer(nn.Module):
    """Reads conditions off the state, each as a soft gate, and charges every object for those it breaks.

    "The second cube from the left behind the red ball" allows some values for the target and some for a
    landmark, asks for a relation between them, and takes a rank in an order of the objects that are left.
    Whatever else words say about an object goes through free weights on its traits.
    """

    groups: Tensor

    def __init__(self, domain: Domain, width: int) -> None:
        super().__init__()
        self.shapes, self.sizes = list(condition_shapes(domain).values()), condition_sizes(domain)
        self.register_buffer("groups", torch.from_numpy(attribute_groups(domain)), persistent=False)
        self.hidden = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.conditions = nn.Linear(width, sum(self.sizes))
        self.preferences = nn.Linear(width, row_counts(domain)["traits"] + _feature_width(domain))
        self.nothing = nn.Linear(width, 1)
        # Before training, every value is allowed and nothing else is asked.
        self.conditions.bias.data.fill_(-4)[: self.sizes[0]] = 1
        self.preferences.weight.data.zero_()

    def forward(self, state: Tensor, seen: Objects, relations: Tensor) -> Logits:
        hidden = self.hidden(state)
        conditions = self.conditions(hidden)
        gates = zip(conditions.sigmoid().split(self.sizes, 1), self.shapes, strict=True)
        allowed, placed, related, ordered, ranked, skipped = (
            gate.unflatten(1, shape) for gate, shape in gates
        )

        # An attribute fits with the probability that its value is an allowed one.
        fits = (allowed * self.groups @ seen.attributes + 1e-6).log().sum(1, keepdim=True) + seen.absent
        fit, landmark_fits = fits.split([1, LANDMARKS], 2)
        order, landmark_order = (placed @ seen.places).split([1, LANDMARKS], 2)

        # A landmark that is not there gets no weight at all, and so breaks every relation to it.
        landmarks = (LANDMARK_SHARPNESS * (landmark_fits + LANDMARK_PLACE_COST * landmark_order)).softmax(3)
        holds = landmarks * landmark_fits.exp() @ relations  # [B, R, LANDMARKS, N]
        fit = fit + RELATION_COST * (related * (holds - 1)).sum((1, 2), keepdim=True)

        # An object's rank is the number of fitting objects ahead of it; a tie is not ahead. The steps are too
        # steep to learn through, so only descriptions with known conditions teach the order.
        order = ORDER_SHARPNESS * (order + (ordered * holds).sum((1, 2), keepdim=True)).detach()
        ahead = fit.exp() @ (order.mT - order - 4).sigmoid()
        fit = fit - RANK_COST * ranked * (ahead - skipped.sum(3, keepdim=True)).abs()

        traits = torch.cat([seen.traits, seen.features], 2) if seen.features.shape[2] else seen.traits
        logits = fit + self.preferences(hidden).unflatten(1, (1, 1, -1)) @ traits
        nothing = self.nothing(hidden).unflatten(1, (1, 1, 1))
        return Logits(logits, nothing - logits.logsumexp(3, keepdim=True), conditions)

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(3)


def _feature_width(domain: Domain) -> int:
    return FEATURE_WIDTH if domain.features else 0
