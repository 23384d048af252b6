"""A sentence while it is being made: words that belong to a tree of mentions, so that any can be added."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from deixis.models.open_en.meaning import PARTS, VERBS, Link, Reference, Role, Tag


@dataclass
class Node:
    parent: "Node | None" = None
    link: Link = Link.NONE
    reference: Reference = Reference.SOME
    negated: bool = False


@dataclass
class Word:
    text: str
    classes: int
    node: Node
    role: Role = Role.NONE
    negated: bool = False
    is_head: bool = False


def tags_of(words: list[Word]) -> list[Tag]:
    """A mention's head is the word marked so, or else its first with a role, or else its first."""
    heads: dict[int, int] = {}
    for place, word in sorted(
        enumerate(words, 1), key=lambda pair: (not pair[1].is_head, pair[1].role == Role.NONE)
    ):
        if word.node.parent and word.role not in VERBS:
            heads.setdefault(id(word.node), place)
    tags = []
    for place, word in enumerate(words, 1):
        node, head = word.node, heads.get(id(word.node), 0)
        if head == place:
            tags.append(
                Tag(word.role, node.negated, node.link, node.reference, heads.get(id(node.parent), 0))
            )
        else:
            tags.append(Tag(word.role, word.negated, parent=0 if word.role in VERBS else head))
    return tags


def tree_of(texts: Sequence[str], tags: Sequence[Tag], root: Node) -> list[Word]:
    """The reverse of `tags_of`. The words have no classes yet."""
    nodes = {
        place: Node(root, tag.link, tag.reference, tag.negated)
        for place, tag in enumerate(tags, 1)
        if tag.link != Link.NONE
    }
    words = []
    for place, (text, tag) in enumerate(zip(texts, tags, strict=True), 1):
        owner = root if tag.link in PARTS else nodes.get(tag.parent, root)
        if own := nodes.get(place):
            own.parent = owner
        words.append(Word(text, 0, own or owner, tag.role, tag.negated and not own, own is not None))
    return words


def broken_off(rng: Random, words: list[Word], root: Node) -> list[Word]:
    """The start of the utterance. A mention that has said nothing yet is not one."""
    start = words[: rng.randint(1, len(words))]
    begun = {id(word.node) for word in start if word.is_head or word.role not in (Role.NONE, *VERBS)}
    parents = (word.node.parent for word in start if id(word.node) in begun)
    if any(parent and parent is not root and id(parent) not in begun for parent in parents):
        return words
    for word in start:
        if id(word.node) not in begun:
            word.node = root
    return start
