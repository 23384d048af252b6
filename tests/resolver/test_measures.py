"""The incremental measures, on traces short enough to work out on paper."""

import pytest

from deixis.models.domain import Domain
from deixis.models.resolver.runner import Scores
from deixis.models.scene import encode_objects
from deixis.training.resolver.evaluate import Trace, accuracy_over_time, measure
from deixis.training.resolver.examples import Example

PIECES = [{"id": id, "x": 0.5, "y": 0.5, "color": "red", "shape": "X"} for id in "ab"]
SCENE = encode_objects(PIECES, Domain.load("pentomino"))


def trace(leaders, target=0, no_match=0.0):
    """`leaders` begins with the prior's."""
    scores = [{id: 0.75 if id == leader else 0.25 for id in "ab"} for leader in leaders]
    replies = [Scores(s, no_match, None if no_match >= 0.5 else max(s, key=s.get)) for s in scores]
    return Trace(Example(["word"] * (len(leaders) - 1), SCENE, target), replies)


def test_figures():
    figures = measure(
        [trace("bbaba"), trace("bbbbb", no_match=0.6), trace("aa", None, 0.9), trace("aa", None)]
    )
    assert figures == pytest.approx(
        {
            "accuracy": 1 / 2,
            "best_is_target": 1 / 2,
            "false_no_match": 1 / 2,
            "no_match": 1 / 2,
            "first_correct": 2 / 4,
            "first_correct_defined": 1 / 2,
            "first_final": 4 / 4,
            "first_final_defined": 1 / 2,
            "edit_overhead": 3 / 5,
            "calibration_error": 0.75 - 2 / 8,
        }
    )


def test_accuracy_over_time():
    assert accuracy_over_time([trace("bbbaaaaaaaa"), trace("bbbbbbbbbba")]) == [0] * 3 + [0.5] * 7 + [1]
