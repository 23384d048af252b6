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
RAREST, STEPS_IN_A_NAT = 16, 2

CONSONANTS = {  # manner, place, voice
    "P": "stop lips", "T": "stop ridge", "K": "stop velum",
    "B": "stop lips voice", "D": "stop ridge voice", "G": "stop velum voice",
    "F": "hiss lips", "TH": "hiss teeth", "S": "hiss ridge",
    "V": "hiss lips voice", "DH": "hiss teeth voice", "Z": "hiss ridge voice",
    "SH": "hiss palate", "ZH": "hiss palate voice", "HH": "hiss",
    "CH": "stop palate", "JH": "stop palate voice",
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
def _entry(word: str) -> tuple[str, float]:
    words, phones, rarities = _table()
    spelt = word.encode()[: MAX_LETTERS + 1]
    row = min(int(words.searchsorted(spelt[:MAX_LETTERS])), len(words) - 1)
    if words[row] != spelt:
        return "", RAREST
    return "".join(_SPELT[number - 1] for number in phones[row]), rarities.item(row) / STEPS_IN_A_NAT


@lru_cache(CACHED_WORDS)
def sound_of(phrase: str) -> str:
    """Empty unless the dictionary has every word."""
    sounds = [_entry(word)[0] for word in phrase.split()]
    return "".join(sounds) if all(sounds) else ""


def rarity_of(word: str) -> float:
    """Minus the log of its share of all English words."""
    return _entry(word)[1]


@cache
def _table() -> tuple[NDArray[np.bytes_], NDArray[np.bytes_], NDArray[np.uint8]]:
    """Sorted arrays take a tenth of a dict's memory."""
    with np.load(PRONUNCIATIONS) as arrays:
        return arrays["words"], arrays["phones"], arrays["rarities"]


def write_pronunciations(entries: Mapping[str, tuple[Sequence[str], float]], path: Path) -> None:
    """Each word has its phones, and its share of all English words."""
    numbers = {phone: number for number, phone in enumerate(FEATURES, 1)}
    words = sorted(word for word in entries if len(word) <= MAX_LETTERS)
    phones = [bytes(numbers[phone] for phone in entries[word][0]) for word in words]
    rarities = (-STEPS_IN_A_NAT * np.log([entries[word][1] for word in words])).round().astype(np.uint8)
    np.savez_compressed(path, words=np.array(words, np.bytes_), phones=np.array(phones), rarities=rarities)
