"""Rereading an utterance with its misheard words mended, to see whether it then makes more sense here."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from deixis.models.dialog.model import Utterance
from deixis.models.open_en.meaning import Link, Operation, Role
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders.belief import largest
from deixis.models.open_en.orders.listener import Listener, Versions
from deixis.models.open_en.orders.mishearing import SURE_WORD, Decoder, Mends
from deixis.models.open_en.orders.resolving import Choice
from deixis.models.open_en.reader import LineReader
from deixis.models.open_en.reading import Reading
from deixis.models.open_en.scene import OpenScene

MAX_WORDS = 30
POINTLESS, VAGUE = 0.1, 0.3  # how likely words are that fit nothing, or several things, and not one
WORTH_REREADING, BEHIND = -1.0, -2.5  # the least log odds of mends; and against the likeliest
TEMPERATURE, NEGLIGIBLE = 1.4, 0.1  # for those log odds, which claim too much; the least odds in the end
SURE_READING, LEAST_CHANCE = 0.9, 0.01
TOO_UNSURE_TO_ACT = 0.45
DESCRIBING = (Role.NOUN, Role.TERM, Role.ASIDE, Role.ATTRIBUTE)


class Rereading(NamedTuple):
    odds: float
    """Against the words as they were heard, whatever the conversation."""
    reading: Reading
    is_safe: bool


class Mender:
    def __init__(self, reader: LineReader, listener: Listener) -> None:
        self.reader, self.listener, self.decoder = reader, listener, Decoder(reader.speller.vocabulary)

    def reread(self, heard: Sequence[tuple[OpenScene, Utterance, Reading]]) -> list[list[Rereading]]:
        """For each utterance. The network runs once for all."""
        found, lines = [], []
        for at, (scene, utterance, literal) in enumerate(heard):
            for odds, mends in self._mends(scene, utterance, literal):
                words = _mended(utterance.words, mends)
                lines.append(self.reader.speller.line(words, scene.matcher, False, utterance.is_asked))
                found.append((at, odds, mends))
        rereadings: list[list[Rereading]] = [[] for _ in heard]
        for (at, odds, mends), reading in zip(found, self.reader(lines) if lines else (), strict=True):
            (_, utterance, literal), is_safe = heard[at], all(mend.is_safe for mend in mends)
            if _may_replace(reading, literal, is_safe):
                ordering = min(reading.ordering, 1 if is_safe else TOO_UNSURE_TO_ACT)
                mended = [(" ".join(utterance.words[each.start : each.stop]), each.said) for each in mends]
                reading = reading._replace(ordering=ordering, mended=mended)
                rereadings[at].append(Rereading(math.exp(odds / TEMPERATURE), reading, is_safe))
        return rereadings

    def _mends(self, scene: OpenScene, utterance: Utterance, literal: Reading) -> list[tuple[float, Mends]]:
        """A turn may well have been typed, so only a stream's words are guessed at."""
        words, confidences = utterance.words, utterance.confidences
        if utterance.is_caption or len(words) > MAX_WORDS or not scene.objects:
            return []
        if min(confidences, default=1) > SURE_WORD and _is_sound(scene, literal):
            return []
        found = self.decoder.mends(scene.matcher.glossary, words, confidences, not utterance.is_streamed)
        return [(odds, mends) for odds, mends in found if odds > max(WORTH_REREADING, found[0][0] + BEHIND)]

    def versions(
        self, scene: OpenScene, memory: Memory, heard: Versions, rereadings: Sequence[Rereading]
    ) -> Versions:
        """Those that were heard, and any mended ones. The last is the one to answer."""
        if not rereadings:
            return heard
        *shorter, (share, literal) = heard
        as_heard, target = self._sense(scene, memory, literal)
        whole = [(share, literal)]
        for odds, reading, is_safe in rereadings:
            if odds * reading.chance**2 < NEGLIGIBLE * as_heard:
                continue
            sense, other = self._sense(scene, memory, reading)
            withholds = not is_safe and target and other and target.chosen == [other.scores.argmax()]
            if odds * sense > NEGLIGIBLE * as_heard and not withholds:  # a target with which it agrees
                whole.append((odds * sense / as_heard, reading))
        whole.sort(key=lambda version: version[0] if version[1].mended else 1)
        total = sum(odds for odds, _ in shorter + whole)
        *others, (share, last) = [(odds / total, reading) for odds, reading in shorter + whole]
        return [*others, (share, last._replace(chance=last.chance * share) if last.mended else last)]

    def _sense(self, scene: OpenScene, memory: Memory, reading: Reading) -> tuple[float, Choice | None]:
        """How likely someone is to say this here, up to about 1; and what it points at."""
        if _is_a_question(reading):
            return max(reading.chance, LEAST_CHANCE) ** 2, None
        target = self.listener.follow(scene, memory, reading).main.target
        clarity = 1 if target.chosen else max(largest(target.scores), VAGUE)
        match = target.match / (TOO_UNSURE_TO_ACT if _is_a_guess(reading) else 1)
        return (POINTLESS + match * clarity) * max(reading.chance, LEAST_CHANCE) ** 2, target


def with_mends(understood: str, reading: Reading) -> str:
    """As in 'take: the red cube ["red" for "read"]'."""
    mends = ", ".join(f'"{said}" for "{heard}"' for heard, said in reading.mended)
    return f"{understood} [{'perhaps ' * _is_a_guess(reading)}{mends}]" if understood else understood


def _is_sound(scene: OpenScene, reading: Reading) -> bool:
    """Whether the network is sure of it, and the scene has a use for each word that describes."""
    described = [
        (word, tag.role)
        for word, tag in zip(reading.words, reading.tags, strict=True)
        if tag.role in DESCRIBING
    ]
    if reading.passed_over or (
        described and (reading.chance < SURE_READING or reading.operation == Operation.OUTSIDE)
    ):
        return False
    classes, phrase = scene.matcher.classes, scene.vocabulary.phrase
    return all(
        phrase(word).lemma in classes
        or phrase(word).entry
        or scene.matcher.match(word, role == Role.NOUN).sure
        for word, role in described
    )


def _may_replace(reading: Reading, literal: Reading, is_safe: bool) -> bool:
    """No mend loses a "not", and no safe one makes an order of a question. No guess changes what is asked."""
    if _is_a_question(reading) or (_is_a_question(literal) and (is_safe or literal.chance > SURE_READING)):
        return is_safe and _is_a_question(reading) and _negations(reading) == _negations(literal)
    return _negations(reading) >= _negations(literal)


def _mended(words: Sequence[str], mends: Mends) -> list[str]:
    words = list(words)
    for mend in reversed(mends):
        words[mend.start : mend.stop] = mend.said.split()
    return words


def _is_a_guess(reading: Reading) -> bool:
    return bool(reading.mended) and reading.is_order and reading.ordering <= TOO_UNSURE_TO_ACT


def _is_a_question(reading: Reading) -> bool:
    return reading.meaning is not None and not reading.is_order


def _negations(reading: Reading) -> int:
    return sum(tag.negated for tag in reading.tags if tag.role != Role.NONE or tag.link != Link.NONE)
