"""English with a tag for each word, drawn from an annotated grammar and a random vocabulary.

Beside training/wording.py's notation, the rules in english/ have these annotations:

    «...»      a mention, which points at the one around it       ^word      its head
    @name      the mention's link or reference, or the operation  word:role  a word's role; :role! negates it
    @not       negates the mention, or the whole utterance        $noun      a random word, see fillers.py
    ~name      the link of the mention that closed last           ⟦...⟧      words of no mention, amid one

A role after a phrase is that of its last word. Inside an utterance marked @outside, annotations are ignored.
"""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

from deixis.models.open_en.lexicon import WordClass
from deixis.models.open_en.meaning import ORDERS, Link, Operation, Reference, Role
from deixis.models.open_en.reading import Line
from deixis.training.open_en.fillers import Fillers
from deixis.training.open_en.objective import Example
from deixis.training.open_en.tagged import Tagged
from deixis.training.open_en.trees import Node, Word, broken_off, tags_of, tree_of
from deixis.training.wording import Grammar

ENGLISH = Grammar(*sorted(Path(__file__).with_name("english").glob("*.toml")))
KINDS = {
    "ask.value": 12,
    "ask.which": 6,
    "chain.question": 4,
    "interview.question": 3,
    "ask.where": 1.2,
    "ask.count": 9,
    "ask.exist": 6.5,
    "ask.verify": 6.5,
    "ask.choice": 2,
    "ask.side": 0.7,
    "ask.agree": 3.5,
    "ask.tally": 2,
    "ask.compare": 5,
    "topic.question": 6,
    "pair.question": 2.5,
    "spread.question": 3.5,
    "sum.question": 2.5,
    "turned.question": 4,
    "clothes.question": 1.5,
    "often.question": 9,
    "plain.question": 5,
    "again.question": 3.5,
    "again.bare": 2.5,
    "talk.question": 7,
    "description.any": 22,
    "command.any": 24,
    "command.refusal": 3.5,
    "remark.any": 7,
    "caption.any": 5,
    "outside.chat": 2,
    "outside.about": 5,
    "outside.beyond": 2,
}
ASKED = {"again.bare": 1, "description.any": 0, "command.any": 0.1, "command.refusal": 0.05, "caption.any": 0}
"""The share of a kind that ends in a question mark, where it is not a half."""
OPERATIONS, REFERENCES = {each.value: each for each in Operation}, {each.value: each for each in Reference}
NAMING = (WordClass.LABEL | WordClass.VALUE | WordClass.ID).value
MAX_WORDS = 44
REDESCRIBED = 0.35  # of a tagged sentence's nouns, with the words before them
UNFINISHED = 0.15  # of orders, which a stream reads after every word
SYMBOL = re.compile(r"[«»⟦⟧]|[@~]\w+|(\^?)(\$?\w+)(?:'(\w+))?(?::(\w+)(!?))?")
LIGHT, WEIGHTY = (ENGLISH.say(Random(), f"noise.{rule}").split() for rule in ("light", "weighty"))
# All but those that may stand almost anywhere, or end a question
STRAYS = sorted(
    ENGLISH.words(without=("told", "description", "command", "remark"))
    - ENGLISH.words(
        only=(
            "noise.opening",
            "noise.closing",
            "noise.filler",
            "noise.light",
            "here",
            "picture",
            "in_all",
            "thing",
            "there",
            "place.",
        )
    )
)


class Generator:
    def __init__(self, fillers: Fillers) -> None:
        self.fillers = fillers

    def sentence(self, rng: Random) -> Example:
        (kind,) = rng.choices(list(KINDS), list(KINDS.values()))
        is_caption = kind == "caption.any"
        while True:
            text = ENGLISH.say(rng, kind)
            if not is_caption and kind != "outside.chat":
                text = self._framed(rng, text)
            operation, root, words = self._parse(rng, text)
            # Most of what people say is short, and so is cheap to train on.
            if 0 < len(words) <= (MAX_WORDS if kind == "chain.question" or rng.random() < 0.4 else 16):
                break
        if kind.startswith(("outside", "remark")):
            operation = Operation.OUTSIDE
        is_asked = rng.random() < ASKED.get(kind, 0.5)
        return self._example(rng, operation, root, words, is_caption, is_asked)

    def retold(self, rng: Random, sentence: Tagged) -> Example:
        """A tagged sentence about other things, so that its form is learned and not its words."""
        root, words = Node(negated=sentence.negated), list[Word]()
        for word in tree_of(sentence.words, sentence.tags, root):
            is_a_label = word.role == Role.NOUN and word.text not in self.fillers.grammar_words
            if is_a_label and word.is_head and rng.random() < REDESCRIBED:
                while (
                    words
                    and words[-1].node is word.node
                    and words[-1].role == Role.TERM
                    and not words[-1].negated
                ):
                    words.pop()
                is_plural = self.fillers.fill(rng, word.text)[1] & WordClass.PLURAL.value
                *_, others = self._parse(rng, ENGLISH.say(rng, "retold.ns" if is_plural else "retold.n"))
                words += [replace(other, node=word.node) for other in others]
            else:
                word.text, word.classes = self.fillers.in_role(rng, word.text, word.role, sentence.operation)
                if word.role in (Role.NOUN, Role.ID) and word.classes & NAMING == WordClass.VALUE:
                    word.role = Role.TERM  # "the Tesla" and "Anna" then have one reading, not three
                words.append(word)
        if rng.random() < 0.06:
            words[:0] = self._plain(rng, ENGLISH.say(rng, "noise.opening"), root)
        # Only its mark tells a short question from a description.
        is_clear = len(sentence.words) > 4 and sentence.operation not in (*ORDERS, Operation.AGAIN)
        is_asked = rng.random() < 0.5 if is_clear else sentence.is_asked
        return self._example(rng, sentence.operation, root, words, False, is_asked)

    def _example(
        self,
        rng: Random,
        operation: Operation,
        root: Node,
        words: list[Word],
        is_caption: bool,
        is_asked: bool,
    ) -> Example:
        words = self._as_spoken(rng, words, root)
        if operation in ORDERS:
            words = broken_off(rng, words, root) if not is_asked and rng.random() < UNFINISHED else words
        elif not is_caption and len(words) > 2 and rng.random() < 0.04:
            at = len(words) if rng.random() < 0.5 else rng.randint(2, len(words))
            words[at:at] = self._stray(rng, root)
            operation = Operation.OUTSIDE
        tags = None if operation == Operation.OUTSIDE else tags_of(words)
        texts, classes = [word.text for word in words], [word.classes for word in words]
        return Example(Line(texts, classes, is_caption, is_asked), operation, root.negated, tags)

    @staticmethod
    def _framed(rng: Random, text: str) -> str:
        opening = ENGLISH.say(rng, "noise.opening") if rng.random() < 0.13 else ""
        closing = ENGLISH.say(rng, "noise.closing") if rng.random() < 0.05 else ""
        return f"{opening} {text} {closing}"

    def _parse(self, rng: Random, text: str) -> tuple[Operation, Node, list[Word]]:
        operation, words = Operation.OUTSIDE, []
        root = node = closed = interrupted = Node()
        for symbol in SYMBOL.finditer(text.lower()):
            mark, name = symbol[0][0], symbol[0][1:]
            if mark == "«":
                node = Node(node)
            elif mark == "»":
                closed, node = node, node.parent or root
            elif mark == "⟦":
                interrupted, node = node, root
            elif mark == "⟧":
                node = interrupted
            elif mark == "~":
                closed.link = Link(name)
            elif mark != "@":
                head, spelling, clitic, role, negated = symbol.groups()
                for text_, is_last in (
                    ((spelling, not clitic), (clitic, True)) if clitic else ((spelling, True),)
                ):
                    word = Word(
                        *self.fillers.fill(rng, text_), node, is_head=bool(head) and text_ is spelling
                    )
                    if role and is_last:
                        word.role, word.negated = Role(role), bool(negated)
                    words.append(word)
            elif name == "not":
                node.negated = True
            elif node is root:
                operation = OPERATIONS.get(name, operation)
            elif name in REFERENCES:
                node.reference = REFERENCES[name]
            else:
                node.link = Link(name)
        return operation, root, words

    def _as_spoken(self, rng: Random, words: list[Word], root: Node) -> list[Word]:
        """With the slips of typing and speech that leave the meaning as it was."""
        care = 1 if rng.random() < 0.25 else 0.1
        spoken, sizes = [], Counter(id(word.node) for word in words)
        for word in words:
            chance = rng.random() / care
            if word.role == Role.NONE and not word.is_head and sizes[id(word.node)] > 1:
                if chance < 0.08 and word.text in LIGHT:
                    sizes[id(word.node)] -= 1
                    continue
                if chance > 0.96 / care and care == 1 and f"slip.{word.text}" in ENGLISH:
                    spoken += self._plain(rng, ENGLISH.say(rng, f"slip.{word.text}"), word.node)
                    continue
            if 0.1 < chance < 0.12:
                spoken += self._plain(rng, ENGLISH.say(rng, "noise.filler"), root)
            elif 0.12 < chance < 0.145 and word.role in (Role.NOUN, Role.TERM):
                slip = Word(*self.fillers.like(rng, word.classes), root, Role.VOID)
                spoken += [
                    slip,
                    *self._plain(rng, ENGLISH.say(rng, "noise.repair") + rng.choice(("", " the")), root),
                ]
            spoken.append(word)
        return spoken or words

    def _plain(self, rng: Random, text: str, node: Node) -> list[Word]:
        return [Word(*self.fillers.fill(rng, word), node) for word in re.findall(r"\w+", text.lower())]

    def _stray(self, rng: Random, root: Node) -> list[Word]:
        """Words of the grammar where no reading accounts for them: "how many people *are talking*"."""
        before = rng.choice(("", "", "", "are", "is", "in the", "on the", "to", "for"))
        *words, last = self._plain(
            rng, f"{before} {rng.choice(WEIGHTY if rng.random() < 0.4 else STRAYS)}", root
        )
        last.classes &= ~(WordClass.LABEL | WordClass.VALUE).value
        return [*words, last]
