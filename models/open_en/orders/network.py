"""The network that reweighs a description's objects by people's habits: which "guy" they bother to name.

Shapes: B descriptions, L words, N objects, V the word vectors' width, D the width.
"""

import torch
from torch import Tensor, nn

from deixis.models.open_en.orders.reranking import CUES_PER_WORD, FITTED_CUES

MASKED, TINY = -1e4, 1e-3
BLUR = 0.02  # of a rank, as a share of the scene
KEYS, LANDMARKS, PAIR_FEATURES = 5, 2, 13
OWN_FEATURES = 15 + 5 * KEYS + 2


class Reranker(nn.Module):
    def __init__(self, cues: int, vector_width: int, width: int = 64, dropout: float = 0.35) -> None:
        super().__init__()
        self.cues = nn.Embedding(cues, width, padding_idx=0)
        nn.init.normal_(self.cues.weight[1:], std=0.3)
        self.word = nn.Linear(vector_width, width)
        self.context = nn.Conv1d(width, width, 3, padding=1)
        self.gates = nn.Linear(width, 2 * (1 + LANDMARKS))
        self.label, self.wanted_label = nn.Linear(vector_width, 16), nn.Linear(width, 16)
        self.sentence = nn.Linear(2 * width, width)
        self.trust = nn.Linear(width, len(FITTED_CUES) + 1)
        self.salience = nn.Sequential(nn.Linear(15, 16), nn.ReLU(), nn.Linear(16, 1))
        features = OWN_FEATURES + LANDMARKS * PAIR_FEATURES + len(FITTED_CUES)
        self.objects, self.film = nn.Linear(features, width), nn.Linear(width, 2 * width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.leaning = nn.Linear(width, width + features)
        nn.init.zeros_(self.leaning.weight), nn.init.zeros_(self.leaning.bias)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, cues: Tensor, words: Tensor, labels: Tensor, boxes: Tensor, literal: Tensor, landmark: Tensor
    ) -> Tensor:
        """[B, L, cues], [B, L, V], [B, N, V], [B, N, 6], [B, N, fitted cues], [B, N] -> logits [B, N].

        A box is a centre and half-extents. Padding has no cues, or no extent.
        """
        assert cues.shape[-1] == CUES_PER_WORD
        is_word, padding = (cues[..., :1] > 0).float(), (boxes[..., 3] <= 0) * MASKED
        states = self.dropout(self.cues(cues).sum(2) + 3 * self.word(words)) * is_word
        states = (states + self.context(states.transpose(1, 2)).transpose(1, 2)).relu() * is_word  # [B, L, D]
        pooled = torch.cat([states.amax(1), states.sum(1) / is_word.sum(1)], -1)
        sentence = self.sentence(self.dropout(pooled)).relu()
        trust = self.trust(sentence).sigmoid()

        # Which objects the words name: as the target, and as each landmark
        alike = (words @ labels.transpose(1, 2)).relu()  # [B, L, N]
        gates = self.gates(states).sigmoid() * is_word
        gates = 4 * gates / gates.sum(1, keepdim=True).clamp(min=1)  # so that long sentences do not say more
        linear, sharp = gates.transpose(1, 2).chunk(2, 1)
        named = linear @ alike + sharp @ alike**4  # [B, 1 + landmarks, N]
        own = _own_features(boxes)
        kind = named[:, 0] + (self.label(labels) @ self.wanted_label(sentence)[..., None])[..., 0]
        kind = kind + trust[:, :1] * literal[..., 0] + self.salience(own)[..., 0] + padding
        rivals = (kind - kind.amax(1, keepdim=True)).exp()
        hints = torch.stack([trust[:, -1:] * (landmark + TINY).log(), torch.zeros_like(landmark)], 1)
        landmarks = (2 * named[:, 1:] + hints + padding[:, None]).softmax(-1)  # [B, landmarks, N]

        features = torch.cat(
            [own, _standing(boxes, rivals), _toward(boxes, landmarks, rivals), literal / 4], -1
        )
        scale, shift = self.film(sentence)[:, None].chunk(2, -1)
        hidden = self.score(self.objects(features) * (1 + scale) + shift)
        leaning = (torch.cat([self.dropout(hidden), features], -1) @ self.leaning(sentence)[..., None])[
            ..., 0
        ]
        return kind + (trust[:, None, 1:-1] * literal[..., 1:]).sum(-1) + leaning


def _log_sizes(boxes: Tensor) -> Tensor:
    return (boxes[..., 3:] + TINY).log() / 2 + 1


def _own_features(boxes: Tensor) -> Tensor:
    """Its place, how far out that is, its size, and its edges."""
    centres, halves = boxes.split(3, -1)
    return 2 * torch.cat(
        [centres, centres.abs(), _log_sizes(boxes) / 2, centres - halves, centres + halves], -1
    )


def _standing(boxes: Tensor, rivals: Tensor) -> Tensor:
    """Among the rivals [B, N], along each axis, by size and by nearness to the middle."""
    size = _log_sizes(boxes).mean(-1, keepdim=True) / 4
    keys = torch.cat([boxes[..., :3], size, boxes[..., :1].abs()], -1).transpose(1, 2)  # [B, keys, N]
    weights, total = rivals[:, None], rivals.sum(1)[:, None, None]
    ahead = (((keys[..., None, :] - keys[..., None]) / BLUR).sigmoid() @ weights[..., None])[
        ..., 0
    ] - weights / 2
    behind = total - weights - ahead
    offsets = keys - (keys * weights).sum(-1, keepdim=True) / total
    spread = ((offsets**2 * weights).sum(-1, keepdim=True) / total + TINY).sqrt()
    ranks = [(-ahead).exp(), (-behind).exp(), (-((ahead - 1) ** 2)).exp(), (-((behind - 1) ** 2)).exp()]
    features = torch.cat([*ranks, (offsets / spread / 2).tanh(), weights, total.log().expand_as(weights)], 1)
    return features.transpose(1, 2)


def _toward(boxes: Tensor, landmarks: Tensor, rivals: Tensor) -> Tensor:
    """What is expected of each object's offset, gap and overlap toward each landmark."""
    centres, halves = boxes.split(3, -1)
    offsets, reaches = centres[:, None] - centres[:, :, None], halves[:, None] + halves[:, :, None] + TINY
    gaps = (
        (offsets.abs() - reaches).relu().square().sum(-1, keepdim=True) + 1e-6
    ).sqrt()  # [B, anchor, N, 1]
    distances = (offsets.square().sum(-1, keepdim=True) + 1e-6).sqrt()
    is_other = (distances > 2 * TINY).float()
    log_rivals = (rivals + 1e-9).log()[:, None, :, None] + (1 - is_other) * MASKED
    extremes = (torch.cat([-gaps - 0.2 * distances, distances], -1) / BLUR + log_rivals).softmax(2)
    sides, overlaps = (offsets / reaches).tanh(), (1 - offsets.abs() / reaches).relu()
    nearness = torch.cat([(-gaps / 0.02).exp(), (-gaps / 0.1).exp()], -1)
    pairs = torch.cat(
        [sides, sides * nearness[..., 1:], nearness, extremes, overlaps[..., :2].prod(-1, True)], -1
    )
    pairs = torch.cat([pairs * is_other, distances, 1 - is_other], -1)
    expected = landmarks @ pairs.flatten(2)  # [B, landmarks, N * features]
    return expected.unflatten(2, (-1, PAIR_FEATURES)).transpose(1, 2).flatten(2)
