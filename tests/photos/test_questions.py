"""Questions about a detector's scene, which has a background and is not sure of its colours."""

import pytest

LARGE, MEDIUM, SMALL = [0, 100, 300, 400], [340, 120, 600, 390], [610, 200, 640, 240]
RED, BLUE = {"red": 0.8, "orange": 0.2}, {"blue": 0.8, "black": 0.2}


@pytest.mark.parametrize(
    ("buses", "question", "expected"),
    [
        ([(LARGE, RED), (SMALL, BLUE)], "What colour is the bus?", "red"),
        ([(LARGE, RED), (SMALL, BLUE)], "What colour is the bus on the right?", "blue"),
        ([(LARGE, RED), (SMALL, BLUE)], "How many buses are there?", "2"),
        ([(LARGE, RED), (MEDIUM, BLUE)], "What colour is the bus?", "ambiguous"),
        ([(LARGE, RED), (MEDIUM, RED)], "What colour is the bus?", "red"),
        ([(LARGE, RED), (MEDIUM, RED), (SMALL, RED)], "What colour are the buses?", "red"),
        ([(LARGE, RED), (MEDIUM, BLUE)], "What colour are the buses?", "red, blue"),
    ],
)
def test_colours(model, buses, question, expected):
    objects = [{"label": "bus", "box": box, "color": colour} for box, colour in buses]
    scene = model.perception.read({"width": 640, "height": 480, "labels": ["bus"], "objects": objects})
    [(_, answer)] = model.step([model.start(scene)], [model.read(question)])
    assert (answer.declined.code if answer.declined else answer.answer) == expected
