"""Splitting text into words, the same way for training and for serving."""

import unicodedata

import regex

WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


def split_words(text: str) -> list[str]:
    """The words of `text` without case or punctuation: "What's that?" gives what, s, that."""
    return WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def normalise(text: str) -> str:
    """One spelling for texts that differ only in case, punctuation or spacing."""
    return " ".join(split_words(text))
