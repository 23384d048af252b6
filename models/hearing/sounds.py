"""How English words sound, from the CMU Pronouncing Dictionary.

A sound is a string with one character for each feature of each phone. A plain edit distance then counts
features: "ball" differs from "wall" in one, and from "all" in three.
"""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

PRONUNCIATIONS = Path(__file__).with_name("pronunciations.npz")
MAX_LETTERS, CACHED_WORDS = 14, 4096

CONSONANTS = {  # manner, place, voice
    "P": "stop lips breath", "T": "stop ridge breath", "K": "stop velum breath",
    "B": "stop lips voice", "D": "stop ridge voice", "G": "stop velum voice",
    "F": "hiss lips breath", "TH": "hiss teeth breath", "S": "hiss ridge breath",
    "V": "hiss lips voice", "DH": "hiss teeth voice", "Z": "hiss ridge voice",
    "SH": "hiss palate breath", "ZH": "hiss palate voice", "HH": "hiss breath",
    "CH": "stop palate breath", "JH": "stop palate voice",
    "M": "nasal lips voice", "N": "nasal ridge voice", "NG": "nasal velum voice",
    "W": "glide lips voice", "L": "glide ridge voice", "R": "glide curl voice", "Y": "glide palate voice",
}  # fmt: skip
VOWELS = {  # height, backness, ending
    "IY": "high front long", "IH": "high front", "EY": "mid front long", "EH": "mid front",
    "UW": "high back round", "UH": "high back", "OW": "mid back round", "AO": "low back round",
    "AE": "low front", "AA": "low back", "AH": "mid", "ER": "mid curl",
    "AY": "low centre long", "AW": "low centre round", "OY": "mid back long",
}  # fmt: skip
FEATURES = CONSONANTS | {phone: f"vowel {features}" for phone, features in VOWELS.items()}
_NAMES = sorted({name for features in FEATURES.values() for name in features.split()})
_SPELT = ["".join(chr(ord("A") + _NAMES.index(name)) for name in each.split()) for each in FEATURES.values()]


@lru_cache(CACHED_WORDS)
def _sound_of(word: str) -> str:
    words, phones = _table()
    row = min(int(words.searchsorted(spelt := word.encode())), len(words) - 1)
    return "".join(_SPELT[number - 1] for number in phones[row]) if words[row] == spelt else ""


def sound_of(phrase: str) -> str:
    """Empty unless the dictionary has every word."""
    sounds = [_sound_of(word) if len(word) <= MAX_LETTERS else "" for word in phrase.split()]
    return "".join(sounds) if all(sounds) else ""


@cache
def _table() -> tuple[NDArray[np.bytes_], NDArray[np.bytes_]]:
    """Sorted arrays take a tenth of a dict's memory."""
    with np.load(PRONUNCIATIONS) as arrays:
        return arrays["words"], arrays["phones"]


def write_pronunciations(pronunciations: Mapping[str, Sequence[str]], path: Path) -> None:
    numbers = {phone: number for number, phone in enumerate(FEATURES, 1)}
    words = sorted(word for word in pronunciations if len(word) <= MAX_LETTERS)
    phones = [bytes(numbers[phone] for phone in pronunciations[word]) for word in words]
    np.savez_compressed(path, words=np.array(words, np.bytes_), phones=np.array(phones))
