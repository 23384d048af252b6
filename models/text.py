"""Splitting text into words, the same way for training and for serving."""

import re
import unicodedata

import regex

WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
ASCII_WORD = re.compile(r"[a-z0-9]+")  # the same for ASCII, in a fifth of the time
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = regex.compile(rf"[{UNSPACED}]\p{{M}}*|[^ {UNSPACED}]+")


def split_words(text: str) -> list[str]:
    """The words of `text` without case or punctuation: "What's that?" gives what, s, that."""
    if text.isascii():
        return ASCII_WORD.findall(text.lower())
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def normalise(text: str) -> str:
    """One spelling for texts that differ only in case, punctuation or spacing."""
    return " ".join(split_words(text))


def split_tokens(normalised: str) -> list[str]:
    """What a network reads in one step: a word, or one character of a script that has no spaces."""
    return normalised.split() if normalised.isascii() else TOKEN.findall(normalised)
