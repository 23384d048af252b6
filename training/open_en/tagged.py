"""Single sentences with their tags, all model-labelled. Each is a line of text:

    count how many red:term>a cubes:noun=a,subject,some are not behind it!=b,behind,it>a ?

The operation comes first. A word may have a `:role`; a `!` if it, or the mention that it heads, is negated;
`=name,link,reference` if it heads a mention; and `>name` if it points at one. `_` joins a phrase.
A line that opens with `*` was misread by a reader that had learned only the grammar.

The sentences in tagged/*.txt are model-written. People's sentences stay in their publishers' files, so
tagged/people.gz has only a digest of each, and its tags with a dot for every word.
"""

import gzip
import re
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from deixis.models.errors import SetupError
from deixis.models.open_en.lexicon import split_text
from deixis.models.open_en.meaning import Link, Operation, Reference, Role, Tag
from deixis.models.open_en.reading import ASKED
from deixis.training.records import read_records

FOLDER = Path(__file__).with_name("tagged")
HARD = "*"
TOKEN = re.compile(r"([^:!=>]+)(?::(\w+))?(!?)(?:=([a-z]),(\w+),(\w+))?(?:>([a-z]))?")


class Tagged(NamedTuple):
    operation: Operation
    negated: bool
    words: list[str]
    tags: list[Tag]
    is_asked: bool
    is_hard: bool


def read_tagged(line: str) -> Tagged:
    operation, text = line.removeprefix(HARD).removesuffix(ASKED).split(maxsplit=1)
    tokens = list(map(_fields, text.split()))
    heads = {"": 0} | {name: place for place, (_, _, _, name, *_) in enumerate(tokens, 1) if name}
    tags = [
        Tag(
            Role(role or "none"),
            bool(negated),
            Link(link or "none"),
            Reference(reference or "some"),
            heads[to],
        )
        for _, role, negated, _, link, reference, to in tokens
    ]
    words = [word.replace("_", " ") for word, *_ in tokens]
    return Tagged(
        Operation(operation.rstrip("!")),
        operation.endswith("!"),
        words,
        tags,
        line.endswith(ASKED),
        line.startswith(HARD),
    )


def _fields(token: str) -> tuple[str, ...]:
    if (found := TOKEN.fullmatch(token)) is None:
        raise ValueError(f"{token} is not a tagged word")
    return found.groups("")


def written() -> list[Tagged]:
    paths = sorted(FOLDER.glob("*.txt"))
    return [read_tagged(line) for path in paths for line in path.read_text("utf-8").splitlines()]


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=5).hexdigest()


def people(path: Path) -> list[Tagged]:
    """The sentences of a file of recordings for which there are tags."""
    lines = gzip.decompress((FOLDER / "people.gz").read_bytes()).decode().splitlines()
    tags = dict(line.split(maxsplit=1) for line in lines)
    found = [_filled(line, text) for text in _sentences(path) if (line := tags.pop(digest(text), None))]
    if not found:
        raise SetupError(
            f"no sentence of {path} has been tagged; the docs of open-en list the sets that have"
        )
    return found


def _sentences(path: Path) -> Iterator[str]:
    for record in read_records(path):
        for fields in record.fields.get("turns", [record.fields]):
            yield str(fields.get("question", fields.get("text")))


def _filled(line: str, text: str) -> Tagged:
    """A word that was misspelt stands in the line as it was meant."""
    blank, said = read_tagged(line), iter(split_text(text))
    phrases = ([(part, next(said)) for part in word.split()] for word in blank.words)
    return blank._replace(
        words=[" ".join(own if part == "." else part for part, own in each) for each in phrases]
    )
