"""A small template language for generated sentences, and the ways in which people mistype them.

A grammar is a TOML file of rules. A rule is a template, or a list of templates with the likeliest first:

    (a|b)  one of     [a|b]  one of, or nothing     <rule>  another rule     {slot}  text from the caller
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import TypeVar

import wordfreq

from deixis.models.text import split_words

T = TypeVar("T")
Template = list["str | Choice"]
Choice = list[Template]

SYMBOL = re.compile(r"<[\w.]+>|\{\w+\}|[][()|]|[^][()|<{]+")
KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


class Grammar:
    def __init__(self, *paths: Path) -> None:
        files = (_flatten(tomllib.loads(path.read_text(encoding="utf-8"))) for path in paths)
        self._sources = {name: rule for rules in files for name, rule in rules.items()}
        self._rules = {name: list(map(_parse, templates)) for name, templates in self._sources.items()}

    def say(self, rng: Random, rule: str, **slots: str) -> str:
        """One random expansion. Slots reach the rules that it uses, too."""
        parts: list[str] = []
        self._expand(rng, mostly_first(rng, self._rules[rule]), slots, parts)
        return " ".join("".join(parts).split())

    def __contains__(self, rule: str) -> bool:
        return rule in self._rules

    def words(self, without: str | tuple[str, ...] = (), only: str | tuple[str, ...] = "") -> set[str]:
        """The literal words of the rules whose names start with `only`, and not with `without`."""
        names = (name for name in self._sources if name.startswith(only) and not name.startswith(without))
        templates = [template for name in names for template in self._sources[name]]
        return set(split_words(re.sub(r"<[\w.]+>|\{\w+\}|[$@~:]\w+", " ", " ".join(templates))))

    def _expand(self, rng: Random, template: Template, slots: Mapping[str, str], parts: list[str]) -> None:
        for piece in template:
            if isinstance(piece, list):
                self._expand(rng, piece[int(rng.random() * len(piece))], slots, parts)
            elif piece[0] == "<":
                self._expand(rng, mostly_first(rng, self._rules[piece[1:-1]]), slots, parts)
            else:
                parts.append(slots[piece[1:-1]] if piece[0] == "{" else piece)


def mostly_first(rng: Random, options: Sequence[T]) -> T:
    """Any option, the earlier ones more often: of ten, the first 28% of the time and the last 6%."""
    return options[int(rng.random() ** 1.8 * len(options))]


@cache
def plural(noun: str) -> str:
    import inflect  # takes seconds

    *modifiers, head = noun.split()
    return " ".join([*modifiers, inflect.engine().plural_noun(head)])


def mistype(rng: Random, word: str) -> str:
    """`word` with one letter dropped, doubled, swapped with the next, or hit beside its key."""
    if len(word) < 3:
        return word
    at = rng.randrange(len(word) - 1) + (rng.random() < 0.5)
    before, letter, after = word[:at], word[at], word[at + 1 :]
    row = next((row for row in KEYBOARD_ROWS if letter in row), letter)
    beside = row[(row.index(letter) + rng.choice((-1, 1))) % len(row)]
    return before + rng.choice((after, 2 * letter + after, after[:1] + letter + after[1:], beside + after))


@cache
def common_words(language: str = "en", count: int = 20_000) -> tuple[str, ...]:
    """The most frequent words of a language, from wordfreq (Robyn Speer)."""
    return tuple(word for word in wordfreq.top_n_list(language, count) if word.isalpha())


def _flatten(table: Mapping[str, object], prefix: str = "") -> dict[str, list[str]]:
    rules: dict[str, list[str]] = {}
    for name, entry in table.items():
        if isinstance(entry, dict):
            rules |= _flatten(entry, f"{prefix}{name}.")
        else:
            rules[prefix + name] = entry if isinstance(entry, list) else [str(entry)]
    return rules


def _parse(source: str) -> Template:
    open_choices: list[Choice] = [[[]]]
    for symbol in SYMBOL.findall(source):
        if symbol in "([":
            open_choices.append([[]])
        elif symbol == "|":
            open_choices[-1].append([])
        elif symbol in ")]":
            choice = open_choices.pop()
            nothing: Choice = [[]] * len(choice) if symbol == "]" else []
            open_choices[-1][-1].append(choice + nothing)
        else:
            open_choices[-1][-1].append(symbol)
    (outermost,) = open_choices
    return outermost[0] if len(outermost) == 1 else [outermost]
