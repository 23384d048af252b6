"""The true answer to a meaning, and what a turn leaves behind for later ones."""

import operator
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from deixis.models.dialog.settings import DECLINES, FRESHNESS
from deixis.training.dialog.meaning import LANDMARK, OPPOSITE, RESULT, SUBJECT, Link, Meaning, Selection
from deixis.training.dialog.world import ObjectSet, World, members

COMPARISONS = {"more": operator.gt, "fewer": operator.lt, "exactly": operator.eq, "at_least": operator.ge}
ABOUT_THE_SUBJECT = ("verify", "most", "side")


@dataclass(frozen=True, slots=True)
class Outcome:
    answer: str
    """An answer, the code of a decline, or nothing for a caption."""
    chosen: tuple[ObjectSet, ...] = (0, 0, 0)

    @property
    def declined(self) -> bool:
        return self.answer in DECLINES


def work_out(world: World, meaning: Meaning) -> Outcome:
    if meaning.operation == "outside":
        return Outcome("out_of_domain")
    chosen: list[ObjectSet] = []
    for selection in meaning.selections:
        chosen.append(_select(world, selection, chosen))
    plain = all(
        selection is None or not selection.singular or objects.bit_count() == 1
        for selection, objects in zip(meaning.selections, chosen, strict=True)
    )
    readings = [chosen] if plain else _readings(world, meaning, [])
    by_chance = _agree_only_by_chance(meaning)
    answers = {(_answer(world, meaning, one), by_chance and one[RESULT]) for one in readings}
    answer = "no_referent" if not answers else answers.pop()[0] if len(answers) == 1 else "ambiguous"
    return Outcome(answer, tuple(chosen))


def _agree_only_by_chance(meaning: Meaning) -> bool:
    """Two cubes may each have three things behind them. If not the same three, ask which cube is meant."""
    link = meaning.result.link if meaning.result else None
    if link is None or link.relation == "among" or meaning.operation in ABOUT_THE_SUBJECT:
        return False
    return meaning.operation != "exist" or link.relation not in OPPOSITE


def _select(world: World, selection: Selection | None, earlier: list[ObjectSet]) -> ObjectSet:
    if selection is None:
        return 0
    return world.choose(selection, world.candidates(selection, earlier), earlier[-1] if earlier else 0)


def _readings(world: World, meaning: Meaning, earlier: list[ObjectSet]) -> Iterator[list[ObjectSet]]:
    """Each way of taking every singular phrase to mean one object."""
    if len(earlier) == len(meaning.selections):
        yield earlier
        return
    selection = meaning.selections[len(earlier)]
    chosen = _select(world, selection, earlier)
    for objects in [1 << slot for slot in members(chosen)] if selection and selection.singular else [chosen]:
        yield from _readings(world, meaning, [*earlier, objects])


def _answer(world: World, meaning: Meaning, chosen: list[ObjectSet]) -> str:
    _, subject, result = chosen
    operation = meaning.operation
    if operation in COMPARISONS and meaning.number is None:
        return _yes_or_no(COMPARISONS[operation](subject.bit_count(), result.bit_count()))
    if meaning.subject and not subject:
        return "no_referent"
    match operation:
        case "state" | "hint":
            return ""
        case "count":
            return str(result.bit_count())
        case "exist":
            return _yes_or_no(result)
        case "verify":
            return _yes_or_no(subject & result == subject)
        case "most":
            return _yes_or_no(2 * (subject & result).bit_count() > subject.bit_count())
        case "side":
            return _side(world, meaning, chosen)
        case "value" | "majority" | "agree" | "differ" | "distinct" | "variety":
            values = Counter(world.objects[slot][str(meaning.attribute)] for slot in members(result))
            if operation in ("agree", "differ"):
                return _yes_or_no((len(values) == 1) == (operation == "agree"))
            if operation == "distinct":
                return _yes_or_no(len(values) == result.bit_count())
            if operation == "variety":
                return str(len(values))
            if len(values) < 2:
                return str(next(iter(values), "none"))
            (first, most), (_, second_most) = values.most_common(2)
            return "ambiguous" if operation == "value" else first if most > second_most else "neither"
    return _yes_or_no(COMPARISONS[operation](result.bit_count(), meaning.number or 0))


def _side(world: World, meaning: Meaning, chosen: list[ObjectSet]) -> str:
    """The result is what lies on one side; whatever is not there may be opposite, or level."""
    assert meaning.result is not None
    link, half = meaning.result.link, meaning.result.half
    side = half or (link.relation if link else "")
    if chosen[SUBJECT] & chosen[RESULT]:
        return side
    opposite = Selection(half=OPPOSITE[side]) if half else Selection(link=Link(OPPOSITE[side], LANDMARK))
    return OPPOSITE[side] if chosen[SUBJECT] & world.candidates(opposite, chosen) else "neither"


def _yes_or_no(truth: object) -> str:
    return "yes" if truth else "no"


def remember(world: World, meaning: Meaning, outcome: Outcome) -> None:
    """Bring the world up to date with a turn that was answered."""
    landmark, subject, result = outcome.chosen
    for step, selection in enumerate(meaning.selections):
        # A caption's landmark is only the candidates for its result.
        if selection and meaning.operation != "hint" and (step, meaning.operation) != (LANDMARK, "state"):
            for column in selection.stated:
                _learn(world, column, outcome.chosen[step])
    link = meaning.result.link if meaning.result else None
    if meaning.attribute and (meaning.operation == "value" or (link and link.relation == "same")):
        for slot in members(result):
            _learn(world, world.column(slot, meaning.attribute), 1 << slot)

    world.focus, world.group = _focus_and_group(world, meaning, subject, result)
    world.anchor = subject
    world.touched |= subject | result
    world.recency = [max(recency - 1, 0) for recency in world.recency]
    for objects, recency in zip((landmark, subject, world.focus), reversed(FRESHNESS), strict=True):
        if objects.bit_count() == 1:
            world.recency[members(objects)[0]] = recency
    world.turn += 1


def _learn(world: World, column: int, objects: ObjectSet) -> None:
    news = objects & world.having[column] & ~world.known[column]
    world.known[column] |= news
    world.known_since.update({(slot, column): world.turn for slot in members(news)})


def _focus_and_group(
    world: World, meaning: Meaning, subject: ObjectSet, result: ObjectSet
) -> tuple[ObjectSet, ObjectSet]:
    """What "it" and "them" mean from now on."""
    operation = meaning.operation
    if operation in (*ABOUT_THE_SUBJECT, "value", "agree", "differ", "distinct", "state") and subject:
        focus = result if operation == "value" and result else subject
        # Asking about one of a group leaves the group standing, for "and the other one?".
        return focus, world.group if focus.bit_count() == 1 and focus & world.group else focus
    anchored = meaning.subject is not None and meaning.subject.singular
    within_group = (
        meaning.subject is not None and meaning.subject.scope in ("group", "anchor") and not anchored
    )
    focus = subject if anchored and result.bit_count() != 1 else result
    # After "how many of them are red?", "them" goes back to the larger group if it cannot mean the red ones.
    too_few = result.bit_count() < (1 if operation == "exist" else 2)
    return focus, subject if within_group and too_few else result
