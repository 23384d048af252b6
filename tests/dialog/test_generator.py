"""The generator's answers, against a second reading of the scene that shares no code with it."""

import math
import operator
from collections import Counter
from itertools import pairwise
from random import Random

import pytest

from deixis.models.dialog.settings import DECLINES, MAX_WORDS, Settings
from deixis.models.domain import Domain
from deixis.models.text import split_words
from deixis.training.dialog.generator import CAPTIONS, FOLLOW_UPS, QUESTIONS, Generator

AXES = {"left": ("x", -1), "right": ("x", 1), "front": ("y", 1), "behind": ("y", -1)}
COMPARE = {"more": operator.gt, "fewer": operator.lt, "exactly": operator.eq, "at_least": operator.ge}


@pytest.fixture(scope="module", params=["clevr", "examples/kitchen/kitchen.toml"])
def sample(request):
    domain, rng = Domain.load(request.param), Random(0)
    generator = Generator(domain)
    return domain, [generator.dialog(rng, rng.randint(1, 16), 11) for _ in range(400)]


def along(direction, thing):
    axis, sign = AXES[direction]
    return round(sign * thing[axis], 6)


def read(selection, domain, scene, earlier):
    """The objects that a selection means, or None where that takes the dialog so far."""
    link = selection.link
    if selection.scope != "scene" or (
        link and link.relation not in (*AXES, "same", "different", "among", "apart")
    ):
        return None
    if link and (earlier[link.to] is None or len(earlier[link.to]) != 1) and link.relation != "among":
        return None
    anchors = earlier[link.to] if link else []
    if anchors is None or selection.order in ("recent", "central"):
        return None

    def has(thing, column):
        attribute, value = domain.values[column]
        return thing[attribute] == value

    def fits(thing):
        named = {domain.values[column][0] for column in selection.stated}
        met = {domain.values[column][0] for column in selection.stated if has(thing, column)}
        return bool(met) if selection.either else met == named

    def related(thing):
        if link.relation in ("among", "apart"):
            return (thing in anchors) == (link.relation == "among")
        if link.relation in AXES:
            return along(link.relation, thing) > along(link.relation, anchors[0])
        return thing != anchors[0] and (thing[link.detail] == anchors[0][link.detail]) == (
            link.relation == "same"
        )

    found = [
        thing
        for thing in scene
        if fits(thing)
        and not any(has(thing, column) for column in selection.denied)
        and (not selection.half or along(selection.half, thing) > along(selection.half, {"x": 0.5, "y": 0.5}))
        and (not link or related(thing))
    ]
    if selection.order in ("familiar", "familiar_one"):
        return found if len(found) < 2 else None
    if selection.order is None:
        return found

    def merit(thing):
        if selection.order in AXES:
            return along(selection.order, thing)
        distance = round(math.hypot(thing["x"] - anchors[0]["x"], thing["y"] - anchors[0]["y"]), 6)
        return distance if selection.order == "farthest" else -distance

    return [thing for thing in found if sum(merit(other) > merit(thing) for other in found) == selection.rank]


def conclude(meaning, subject, result):
    values = Counter(thing[meaning.attribute] for thing in result if meaning.attribute)
    leaders = [value for value, count in values.items() if count == max(values.values())]
    if meaning.operation in COMPARE:
        sizes = (len(subject), len(result)) if meaning.number is None else (len(result), meaning.number)
        return "yes" if COMPARE[meaning.operation](*sizes) else "no"
    answer = {
        "count": len(result),
        "variety": len(values),
        "value": "ambiguous" if len(values) > 1 else [*values, "none"][0],
        "majority": "neither" if len(leaders) > 1 else [*leaders, "none"][0],
        "exist": bool(result),
        "verify": all(thing in result for thing in subject),
        "most": sum(thing in result for thing in subject) > len(subject) / 2,
        "agree": len(values) == 1,
        "differ": len(values) != 1,
        "distinct": all(count == 1 for count in values.values()),
    }[meaning.operation]
    return ("yes" if answer else "no") if isinstance(answer, bool) else str(answer)


def test_answers_match_an_independent_reading(sample):
    domain, dialogs = sample
    checked = Counter()
    for turn in (turn for dialog in dialogs for turn in dialog):
        meaning, found = turn.meaning, []
        if meaning.operation in ("state", "hint", "outside", "side"):
            continue
        for selection in meaning.selections:
            found.append(read(selection, domain, turn.scene, found) if selection else [])
        singular = [
            things for part, things in zip(meaning.selections, found, strict=True) if part and part.singular
        ]
        _, subject, result = found
        two_sets = meaning.operation in COMPARE and meaning.number is None
        if [] in singular or (meaning.subject and subject == [] and not two_sets):
            expected = "no_referent"
        elif None in found or any(len(things) > 1 for things in singular):
            continue
        else:
            expected = conclude(meaning, subject, result)
        assert turn.outcome.answer == expected, turn.text
        checked[meaning.operation] += 1
    assert min(checked.values()) > 3 and len(checked) == 14 and checked.total() > 1000


def test_it_is_the_object_whose_value_was_just_given(sample):
    _, dialogs = sample
    checked = 0
    for dialog in dialogs:
        for before, turn in pairwise(dialog):
            told = before.meaning.operation == "value" and not before.outcome.declined
            if told and turn.kind == "another_attribute" and turn.scene == before.scene:
                if turn.meaning.operation != "value":
                    continue
                attribute, asked = before.meaning.attribute, turn.meaning.attribute
                possible = {thing[asked] for thing in turn.scene if thing[attribute] == before.outcome.answer}
                if possible and not turn.outcome.declined and asked:
                    assert turn.outcome.answer in possible
                    checked += 1
    assert checked > 30


def test_every_kind_of_turn_occurs_and_fits_the_limits(sample):
    _, dialogs = sample
    turns = [turn for dialog in dialogs for turn in dialog]
    assert {turn.kind for turn in turns} == {move.__name__ for move in (*CAPTIONS, *QUESTIONS, *FOLLOW_UPS)}
    assert {turn.outcome.answer for turn in turns} >= set(DECLINES)
    assert all(1 <= len(split_words(turn.text)) <= MAX_WORDS for turn in turns)


@pytest.mark.parametrize(
    "attributes",
    [
        {"colour": {"values": ["red", "blue"]}},
        {"kind": {"values": ["cup", "wine glass"], "noun": True}},
        {"kind": {"values": ["cup", "jug"], "noun": True}, "Shelf level": {"values": [1, 2, 3]}},
        {
            "größe": {"values": ["groß", "klein"], "questions": "does {} fit"},
            "state": {"values": ["on", "off"]},
        },
    ],
)
def test_small_and_odd_domains_make_dialogs(attributes):
    domain, rng = Domain.model_validate({"name": "odd", "attributes": attributes}), Random(0)
    generator = Generator(domain)
    answers = {
        turn.outcome.answer for _ in range(150) for turn in generator.dialog(rng, rng.randint(1, 9), 11)
    }
    assert {value for _, value in domain.values} < answers <= {"", *Settings().answers(domain)}


def test_a_seed_fixes_the_dialog(clevr):
    first, second = (Generator(clevr).dialog(Random(7), 6, 11) for _ in range(2))
    assert first == second
