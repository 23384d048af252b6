"""Rereading an utterance with its misheard words mended, to see whether it then makes more sense here."""

import heapq
import math
from collections.abc import Sequence

from deixis.models.open_en.meaning import Link, Role
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.orders.listener import Listener, Versions
from deixis.models.open_en.orders.mishearing import Mend, SoundAlikes
from deixis.models.open_en.reader import LineReader
from deixis.models.open_en.reading import Reading
from deixis.models.open_en.scene import OpenScene

MAX_WORDS, MAX_MENDS, MAX_REREADINGS = 30, 12, 4
POINTLESS, VAGUE = 0.1, 0.3  # how likely words are that fit nothing, or several things, and not one
WORTH_REREADING, NEGLIGIBLE = 0.3, 0.03  # the odds that mends could reach at best, and that they did reach
TOO_UNSURE_TO_ACT = 0.45


class Mender:
    def __init__(self, reader: LineReader, listener: Listener) -> None:
        self.reader, self.listener, self.sound_alikes = reader, listener, SoundAlikes(reader.speller)

    def mend(
        self, scene: OpenScene, memory: Memory, readings: Sequence[Reading], heard: Versions
    ) -> tuple[Sequence[Reading], Versions]:
        """`readings` are of what the utterance may settle, and then its own; `heard` are its versions."""
        earlier = [self._versions(scene, memory, [(1, reading)])[-1][1] for reading in readings[:-1]]
        versions = self._versions(scene, memory, heard)
        return [*earlier, versions[-1][1]], versions

    def _versions(self, scene: OpenScene, memory: Memory, heard: Versions) -> Versions:
        """Those that were heard, and any mended ones. The last is the one to answer."""
        *shorter, (share, literal) = heard
        if not (rereadings := sorted(self._rereadings(scene, memory, literal), key=lambda each: each[0])):
            return heard
        total = 1 + sum(odds for odds, _ in rereadings)
        whole = [(share, literal), *rereadings] if rereadings[-1][0] > 1 else [*rereadings, (share, literal)]
        *others, (odds, last) = shorter + whole
        if last.mended:
            last = last._replace(chance=last.chance * odds / total)
        return [(odds / total, reading) for odds, reading in (*others, (odds, last))]

    def _rereadings(self, scene: OpenScene, memory: Memory, literal: Reading) -> Versions:
        """Each with its odds against the words as they were heard."""
        if len(literal.words) > MAX_WORDS or not scene.objects:
            return []
        if not (mends := self.sound_alikes.mends(literal, scene.matcher)):
            return []
        as_heard, found = self._sense(scene, memory, literal)
        mends = [mend for mend in mends if mend.is_safe or not found]  # no mere guess undoes an order
        choices = [each for each in _combined(mends) if _odds(each) > WORTH_REREADING * as_heard]
        lines = [self.reader.speller.line(_mended(literal.words, each), scene.matcher) for each in choices]
        rereadings = []
        for choice, reading in zip(choices, self.reader(lines), strict=True):
            is_safe = all(mend.is_safe for mend in choice)
            if not _may_replace(reading, literal, is_safe):
                continue
            if (odds := _odds(choice) * self._sense(scene, memory, reading)[0] / as_heard) > NEGLIGIBLE:
                ordering = min(reading.ordering, 1 if is_safe else TOO_UNSURE_TO_ACT)
                mended = [(mend.heard, mend.said) for mend in choice]
                rereadings.append((odds, reading._replace(ordering=ordering, mended=mended)))
        return rereadings

    def _sense(self, scene: OpenScene, memory: Memory, reading: Reading) -> tuple[float, list[int]]:
        """How likely someone is to say this here, up to about 1; and its targets."""
        if _is_a_question(reading):
            return math.sqrt(reading.chance), []
        target = self.listener.plan(scene, memory, [(1, reading)]).main.target
        clarity = 1 if target.chosen else max(target.scores.max(), VAGUE)
        return float(POINTLESS + target.match * clarity) * math.sqrt(reading.chance), target.chosen


def with_mends(understood: str, reading: Reading) -> str:
    """As in 'take: the red cube ["red" for "read"]'."""
    mends = ", ".join(f'"{said}" for "{heard}"' for heard, said in reading.mended)
    is_a_guess = reading.is_order and reading.ordering <= TOO_UNSURE_TO_ACT
    return f"{understood} [{'perhaps ' * is_a_guess}{mends}]" if understood else understood


def _may_replace(reading: Reading, literal: Reading, is_safe: bool) -> bool:
    """No mend loses a "not" or makes an order of a question. Only safe ones change what is asked."""
    if _is_a_question(literal) or _is_a_question(reading):
        is_allowed = is_safe and _is_a_question(reading)
        return is_allowed and _negations(reading) == _negations(literal)
    return _negations(reading) >= _negations(literal)


def _combined(mends: Sequence[Mend]) -> list[list[Mend]]:
    """The likeliest sets of mends that do not overlap."""
    sets: list[list[Mend]] = [[]]
    likeliest = heapq.nlargest(MAX_MENDS, mends, key=lambda mend: mend.odds)
    for mend in sorted(likeliest, key=lambda mend: mend.places.start):
        sets += [[*each, mend] for each in sets if not each or each[-1].places.stop <= mend.places.start]
        sets[1:] = heapq.nlargest(MAX_REREADINGS, sets[1:], key=_odds)
    return sets[1:]


def _odds(mends: Sequence[Mend]) -> float:
    return math.prod(mend.odds for mend in mends)


def _mended(words: Sequence[str], mends: Sequence[Mend]) -> list[str]:
    words = list(words)
    for mend in reversed(mends):
        words[mend.places.start : mend.places.stop] = [mend.said]
    return " ".join(words).split()


def _is_a_question(reading: Reading) -> bool:
    return reading.meaning is not None and not reading.is_order


def _negations(reading: Reading) -> int:
    return sum(tag.negated for tag in reading.tags if tag.role != Role.NONE or tag.link != Link.NONE)
