"""The resolver in torch: a GRU reads the words, and a scorer holds its state against the scene.

The state never sees the scene, so the scene can change without the words being read again.
"""

from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from models.domain import Domain
from models.resolver.layout import DISTANCES, PLACES, attribute_groups, relation_names, trait_count
from models.resolver.vocabulary import PADDING

LANDMARKS = 2
MAX_RANK = 5
FEATURE_WIDTH = 48
# What a broken condition costs, in nats, once the network is sure that it was said.
RELATION_COST, RANK_COST, LANDMARK_PLACE_COST = 10.0, 7.0, 25.0
ORDER_SHARPNESS = 400.0


class Settings(BaseModel):
    scorer: Literal["conditions", "dot product"] = "conditions"
    embedding: int = 64
    width: int = 128
    dropout: float = 0.0


class ResolverNetwork(nn.Module):
    def __init__(self, domain: Domain, vocabulary_size: int, settings: Settings) -> None:
        super().__init__()
        self.pieces = nn.Embedding(vocabulary_size, settings.embedding, padding_idx=PADDING)
        self.pieces.weight.data *= 0.1
        self.cell = nn.GRUCell(settings.embedding, settings.width)
        self.dropout = nn.Dropout(settings.dropout)
        self.features = FeatureEncoder(domain.features) if domain.features else None
        traits = trait_count(domain) - 1 + (FEATURE_WIDTH if domain.features else 0)
        scorer = ConditionScorer if settings.scorer == "conditions" else DotProductScorer
        self.scorer: ConditionScorer | DotProductScorer = scorer(domain, settings.width, traits)

    def embed(self, pieces: Tensor) -> Tensor:
        embedded: Tensor = self.pieces(pieces).sum(-2)
        return embedded

    def advance(self, state: Tensor, word: Tensor, confidence: Tensor) -> Tensor:
        """Equation 1: p * N(d, w) + (1 - p) * d."""
        advanced: Tensor = state + confidence * (self.cell(word, state) - state)
        return advanced

    def read(self, words: Tensor, confidences: Tensor) -> Tensor:
        """The states [B, 1 + T, H] before and after each of the embedded `words` [B, T, E]."""
        states = [words.new_zeros(len(words), self.cell.hidden_size)]
        for word, confidence in zip(self.dropout(words).unbind(1), confidences.unbind(1), strict=True):
            states.append(self.advance(states[-1], word, confidence[:, None]))
        return torch.stack(states, 1)

    def score(
        self, states: Tensor, attributes: Tensor, traits: Tensor, features: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits for states [B, T, H]: of the objects [B, T, N], of no match [B, T, 1], of the conditions."""
        if self.features is not None:
            traits = torch.cat([traits, self.features(features)], 1)
        logits: tuple[Tensor, Tensor, Tensor] = self.scorer(
            self.dropout(states), attributes, traits, relations
        )
        return logits

    def forward(
        self,
        state: Tensor,
        pieces: Tensor,
        confidence: Tensor,
        attributes: Tensor,
        traits: Tensor,
        features: Tensor,
        relations: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One step, as it is exported: the next state [B, H], the scores [B, 1, N] and no match [B, 1, 1]."""
        state = self.advance(state, self.embed(pieces), confidence)
        objects, no_match, _ = self.score(state[:, None], attributes, traits, features, relations)
        return state, self.scorer.probabilities(objects), no_match.sigmoid()


class FeatureEncoder(nn.Module):
    """Brings a vision model's vectors [B, F, N], whatever their scale, to a few traits."""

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

    def __init__(self, domain: Domain, width: int, traits: int) -> None:
        super().__init__()
        self.seen = [*range(1, 1 + len(PLACES)), *range(trait_count(domain), traits + 1)]
        self.predict = nn.Linear(width, len(domain.values) + len(self.seen) + 1)

    def forward(
        self, states: Tensor, attributes: Tensor, traits: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        absent = traits[:, :1]
        objects = torch.cat([attributes, 4 * traits[:, self.seen], torch.ones_like(absent)], 1)
        logits = self.predict(states) @ objects + absent
        return logits, torch.full_like(states[..., :1], -100), states[..., :0]

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()


def condition_sizes(domain: Domain) -> dict[str, int]:
    """The conditions that a description can set, in the order of the scorer's gates."""
    return {
        "allowed": (1 + LANDMARKS) * len(domain.values),  # the values that the target and landmarks may have
        "landmark places": LANDMARKS * len(PLACES),
        "relations": LANDMARKS * len(relation_names(domain)),
        "order by place": len(PLACES),
        "order by distance": LANDMARKS * len(DISTANCES),
        "rank": MAX_RANK,  # at least the first, at least the second...
    }


class ConditionScorer(nn.Module):
    """Reads conditions off the state, each as a soft gate, and charges every object for those it breaks.

    "The second cube from the left behind the red ball" allows some values for the target and some for a
    landmark, asks for a relation between them, and takes a rank in an order of the objects that are left.
    Whatever else words say about an object goes through free weights on its traits.
    """

    groups: Tensor

    def __init__(self, domain: Domain, width: int, traits: int) -> None:
        super().__init__()
        self.sizes = list(condition_sizes(domain).values())
        self.register_buffer("groups", torch.from_numpy(attribute_groups(domain)), persistent=False)
        self.hidden = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.conditions = nn.Linear(width, sum(self.sizes))
        self.preferences = nn.Linear(width, traits)
        self.nothing = nn.Linear(width, 1)
        # Before training, every value is allowed and nothing else is asked.
        self.conditions.bias.data.fill_(-4)[: self.sizes[0]] = 1
        self.preferences.weight.data.zero_()

    def forward(
        self, states: Tensor, attributes: Tensor, traits: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        steps = states.shape[1]
        hidden = self.hidden(states)
        conditions = self.conditions(hidden)
        allowed, placed, related, by_place, by_distance, rank = conditions.sigmoid().split(self.sizes, -1)
        absent, traits = traits[:, :1], traits[:, 1:]
        places = traits[:, : len(PLACES)]

        # An attribute fits with the probability that its value is an allowed one.
        values = allowed.unflatten(-1, (1 + LANDMARKS, 1, -1)) * self.groups  # [B, T, 1 + L, A, V]
        fits = (values.flatten(1, 3) @ attributes + 1e-7).log()
        fits = fits.unflatten(1, (steps, 1 + LANDMARKS, len(self.groups))).sum(3) + absent[:, None]
        fit, landmark_fits = fits[:, :, 0], fits[:, :, 1:].flatten(1, 2)  # [B, T, N], [B, T * L, N]

        # A landmark that is not there gets no weight at all, and so breaks every relation to it.
        pull = placed.reshape(-1, steps * LANDMARKS, len(PLACES)) @ places * LANDMARK_PLACE_COST
        landmarks = (3 * landmark_fits + pull).softmax(-1) * landmark_fits.exp()
        holds = (landmarks @ relations.flatten(2)).unflatten(2, (relations.shape[2], -1))
        holds = holds.unflatten(1, (steps, LANDMARKS))  # [B, T, L, R, N]
        fit = fit + RELATION_COST * (related[:, :, None] @ (holds.flatten(2, 3) - 1))[:, :, 0]

        # An object's rank is the number of fitting objects ahead of it.
        distances = holds[:, :, :, : len(DISTANCES)].flatten(2, 3)
        order = (by_place @ places + (by_distance[:, :, None] @ distances)[:, :, 0]).detach()
        ahead = (ORDER_SHARPNESS * (order[..., None] - order[:, :, None]) - 4).sigmoid()
        position = 1 + (fit.exp()[:, :, None] @ ahead)[:, :, 0]
        wanted = 1 + rank[..., 1:].sum(-1, keepdim=True)
        fit = fit - RANK_COST * rank[..., :1] * (position - wanted).abs()

        logits = fit + self.preferences(hidden) @ traits
        return logits, self.nothing(hidden) - logits.logsumexp(-1, keepdim=True), conditions

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)
