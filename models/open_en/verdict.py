"""Weighing the worlds: the likeliest answer and its chance, or the reason to decline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from deixis.models.open_en.answering import Answerer, Finding
from deixis.models.open_en.answers import ANSWERS
from deixis.models.open_en.description import NoReferentError
from deixis.models.open_en.geometry import UnseenError
from deixis.models.open_en.meaning import Meaning, Operation
from deixis.models.open_en.memory import Memory
from deixis.models.open_en.scene import OpenScene
from deixis.models.open_en.worlds import World, explore

CLEAR = 0.6  # the share of the worlds that must agree, where people could mean another object
CLEAR_IF_GUESSED, ALL = 0.9, 0.999  # where evidence is missing; where nothing tells several objects apart

Outcome = tuple[Answerer, Finding | None]


class Verdict(NamedTuple):
    finding: Finding | None
    """In the likeliest world that gives the likeliest answer."""
    answerer: Answerer
    chances: Mapping[str | None, float]
    """For each answer, the likeliest first."""
    share: float
    doubt: str | None
    """The code of a decline."""
    unseen: str | None
    wavering: Sequence[int]


def judge(
    scene: OpenScene, memory: Memory, meaning: Meaning, settling: tuple[Sequence[int], int] | None = None
) -> Verdict:
    def run(world: World) -> Outcome:
        answerer = Answerer(scene, memory, world, meaning)
        answerer.settling = settling
        try:
            answerer.take_topic()
            return answerer, ANSWERS[meaning.operation](answerer)
        except NoReferentError:
            return answerer, None
        except UnseenError as error:
            answerer.guessed = str(error)
            return answerer, None

    outcomes = _as_presupposed(sorted(explore(run), key=lambda outcome: -outcome[0]))
    # Worlds agree on a question if they give one answer, and on a description if they mean the same objects.
    shares: dict[object, float] = defaultdict(float)
    chances: dict[str | None, float] = defaultdict(float)
    first: dict[object, tuple[Answerer, Finding]] = {}
    by_choice: dict[
        tuple[int, ...], object
    ] = {}  # a doubt about one thing's colour is no reason to ask which
    for chance, (answerer, finding) in outcomes:
        if finding is not None:
            key = tuple(finding.found) if meaning.operation == Operation.DESCRIPTION else finding.answer
            shares[key] += chance
            chances[finding.answer] += chance
            first.setdefault(key, (answerer, finding))
            by_choice.setdefault(tuple(answerer.singled), key)
    answerers = [answerer for _, (answerer, _) in outcomes]
    best = max(shares, key=shares.__getitem__, default=None)
    (answerer, finding), share = first.get(best, (answerers[0], None)), shares.get(best, 0.0)
    unseen = next((each.guessed for each in answerers if each.guessed), None)
    wavering = next((each for each in answerers if each.wavering), None)
    guessed = sum(chance for chance, (each, _) in outcomes if each.guessed)
    if guessed > 1 - CLEAR_IF_GUESSED and share < CLEAR_IF_GUESSED:
        doubt = "cannot_see"
    elif sum(shares.values()) <= 0.5:
        doubt = "no_referent"
    elif (
        wavering
        and len({*by_choice.values()}) > 1
        and share < (ALL if wavering.is_guess else CLEAR) * sum(shares.values())
    ):
        doubt = "ambiguous"
    else:
        doubt = None
    ranked = dict(sorted(chances.items(), key=lambda pair: -pair[1]))
    return Verdict(finding, answerer, ranked, share, doubt, unseen, wavering.wavering if wavering else ())


def _as_presupposed(outcomes: list[tuple[float, Outcome]]) -> list[tuple[float, Outcome]]:
    """Of two balls, "the thing behind the ball" speaks of the one that has something behind it."""
    kept = [
        (chance, (answerer, finding))
        for chance, (answerer, finding) in outcomes
        if finding or answerer.guessed or not answerer.is_guess
    ]
    if len(kept) == len(outcomes) or not any(finding for _, (_, finding) in kept):
        return outcomes
    total = sum(chance for chance, _ in kept)
    for _, (answerer, _) in kept:
        answerer.factors.add("presupposed")
    return [(chance / total, outcome) for chance, outcome in kept]
