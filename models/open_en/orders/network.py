"""The network that reweighs a description's objects by people's habits: which "guy" they bother to name.

Shapes: B descriptions, L words, N objects, V the word vectors' width, D the width.
"""

import torch
from torch import Tensor, nn

from deixis.models.open_en.orders import layout
from deixis.models.open_en.orders.layout import MASKED, TINY
from deixis.models.open_en.orders.reranking import FITTED_CUES

LANDMARKS, LABEL_WIDTH = 2, 16
MOST_DOUBT = 0.5  # the share of the logits that the noun alone takes, in a very long description
FEATURES = (
    layout.OWN_FEATURES + layout.STANDING_FEATURES + LANDMARKS * layout.PAIR_FEATURES + len(FITTED_CUES)
)


class Reranker(nn.Module):
    def __init__(self, cues: int, vector_width: int, width: int = 64, dropout: float = 0.35) -> None:
        super().__init__()
        self.cues = nn.Embedding(cues, width, padding_idx=0)
        nn.init.normal_(self.cues.weight[1:], std=0.3)
        self.word, self.context = nn.Linear(vector_width, width), nn.Linear(3 * width, width)
        self.gates, self.sentence = nn.Linear(width, 2 * (1 + LANDMARKS)), nn.Linear(2 * width, width)
        self.label, self.wanted = nn.Linear(vector_width, 2 * LABEL_WIDTH), nn.Linear(width, 2 * LABEL_WIDTH)
        self.trust = nn.Linear(width, len(FITTED_CUES) + 1)
        self.salience = nn.Sequential(
            nn.Linear(layout.OWN_FEATURES + LABEL_WIDTH, 32), nn.ReLU(), nn.Linear(32, 1)
        )
        self.objects, self.film = nn.Linear(FEATURES + LABEL_WIDTH, width), nn.Linear(width, 2 * width)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.leaning = nn.Linear(width, width + FEATURES)
        nn.init.zeros_(self.leaning.weight), nn.init.zeros_(self.leaning.bias)
        self.dropout = nn.Dropout(dropout)
        self.usual_length: float | None = None
        """In words, once it is fitted. It is trusted less with longer descriptions."""

    def forward(
        self,
        cues: Tensor,  # [B, L, cues of a word], 0 for padding
        words: Tensor,  # [B, L, V]
        labels: Tensor,  # [B, N, V]
        boxes: Tensor,  # [B, N, 6], with no extent for padding
        literal: Tensor,  # [B, N, fitted cues]
        landmark: Tensor,  # [B, N]
        frame: Tensor,  # [B, 3], half-extents
    ) -> Tensor:
        """Logits [B, N]."""
        padding = (boxes[..., 3] <= 0) * MASKED
        sentence, named = self._read(cues, words, labels)
        trust = self.trust(sentence).sigmoid()
        own, overlaps = layout.own_features(boxes, frame, labels)
        label, as_company = self.label(labels).chunk(2, -1)
        company = overlaps @ as_company / overlaps.sum(-1, True).clamp(min=1).sqrt()  # skis, for "skier"
        wanted, wanted_company = self.wanted(sentence)[..., None].chunk(2, 1)

        kind = label @ wanted + self.salience(torch.cat([own, label], -1))
        kind = named[:, 0] + kind[..., 0] + trust[:, :1] * literal[..., 0] + padding
        rivals = (kind - kind.amax(1, True)).exp()
        hints = torch.stack([trust[:, -1:] * (landmark + TINY).log(), torch.zeros_like(landmark)], 1)
        landmarks = (2 * named[:, 1:] + hints + padding[:, None]).softmax(-1)  # [B, landmarks, N]

        placed = layout.standing(boxes, rivals), layout.toward(boxes, landmarks, rivals.detach())
        features = torch.cat([own, *placed, literal / 4], -1)
        scale, shift = self.film(sentence)[:, None].chunk(2, -1)
        hidden = self.score(self.objects(torch.cat([features, label], -1)) * (1 + scale) + shift)
        leaning = torch.cat([self.dropout(hidden), features], -1) @ self.leaning(sentence)[..., None]
        said = literal[..., 1:] @ trust[:, 1:-1, None]
        logits: Tensor = kind + (said + leaning + company @ wanted_company)[..., 0]
        if self.usual_length is None:
            return logits
        excess = (1 - self.usual_length / (cues[..., 0] > 0).float().sum(1, True)).relu()
        return logits + MOST_DOUBT * excess * (literal[..., 0] + padding - logits)

    def _read(self, cues: Tensor, words: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """[B, D]; and which objects the words name as the target and each landmark, [B, 1 + landmarks, N]."""
        is_word = (cues[..., :1] > 0).float()
        states = self.dropout(self.cues(cues).sum(2) + 3 * self.word(words)) * is_word
        padded = nn.functional.pad(states, (0, 0, 1, 1))
        states = states + self.context(torch.cat([padded[:, :-2], states, padded[:, 2:]], -1))
        states = states.relu() * is_word  # [B, L, D]
        pooled = torch.cat([states.amax(1), states.sum(1) / is_word.sum(1)], -1)
        alike = (words @ labels.mT).relu()  # [B, L, N]
        gates = self.gates(states).sigmoid() * is_word
        gates = 4 * gates / gates.sum(1, True).clamp(min=1)  # so that long sentences do not say more
        linear, sharp = gates.mT.chunk(2, 1)
        return self.sentence(self.dropout(pooled)).relu(), linear @ alike + sharp @ alike**4
