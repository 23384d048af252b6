"""Equation 1 for a network that rereads its words.

Here a state is a distribution over word sequences, and a step appends the word to each. So after a word with
probability p the state is p * step(d, w) + (1 - p) * d exactly, and so are the scores, but for the unlikely
sequences that are left out.
"""

import heapq
from collections.abc import Sequence

MAX_VERSIONS, NEGLIGIBLE = 4, 0.04


def versions(words: Sequence[str], chances: Sequence[float]) -> list[tuple[float, list[str]]]:
    """What may have been said, with chances that sum to 1. The last has every word, however unlikely."""
    if min(chances, default=1) * (1 + NEGLIGIBLE) > 1:
        return [(1, list(words))]
    state: list[tuple[float, list[str]]] = [(1, [])]
    for word, chance in zip(words, chances, strict=True):
        stepped = [(share * chance, [*said, word]) for share, said in state]
        kept = [(share * (1 - chance), said) for share, said in state]
        state = heapq.nlargest(MAX_VERSIONS, stepped + kept, key=lambda version: version[0])
        state = [version for version in state if version[0] >= NEGLIGIBLE * state[0][0]]
    total = sum(share for share, _ in state)
    shorter = [(share / total, said) for share, said in state if len(said) < len(words)]
    return [*shorter, (max(1 - sum(share for share, _ in shorter), 0), list(words))]
