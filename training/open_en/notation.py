"""One sentence with its tags, as a line of text.

    count how many red:term>a cubes:noun=a,subject,some are not behind it!=b,behind,it>a

The operation comes first. A word may have a `:role`; a `!` if it, or the mention that it heads, is negated;
`=name,link,reference` if it heads a mention; and `>name` if it points at one. `_` joins a phrase.
"""

import re
from typing import NamedTuple

from deixis.models.open_en.meaning import Link, Operation, Reference, Role, Tag

TOKEN = re.compile(r"([^:!=>]*)(?::(\w+))?(!?)(?:=([a-z]),(\w+),(\w+))?(?:>([a-z]))?")


class Tagged(NamedTuple):
    operation: Operation
    negated: bool
    words: list[str]
    tags: list[Tag]


def read_tagged(text: str) -> Tagged:
    operation, *tokens = text.split()
    fields = []
    for token in tokens:
        if (found := TOKEN.fullmatch(token)) is None:
            raise ValueError(f"{token} is not a tagged word")
        fields.append(found.groups())
    heads = {None: 0} | {name: place for place, (_, _, _, name, *_) in enumerate(fields, 1) if name}
    tags = [
        Tag(
            Role(role or "none"),
            bool(negated),
            Link(link or "none"),
            Reference(reference or "some"),
            heads[to],
        )
        for _, role, negated, _, link, reference, to in fields
    ]
    words = [word.replace("_", " ") for word, *_ in fields]
    return Tagged(Operation(operation.rstrip("!")), operation.endswith("!"), words, tags)
