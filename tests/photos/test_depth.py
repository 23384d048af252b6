"""What boxes in a picture show of depth, and what they do not."""

import pytest

DOG = ("dog", [100, 200, 250, 400])


@pytest.mark.parametrize(
    ("things", "question", "expected"),
    [
        ([DOG, ("cat", [230, 150, 330, 260])], "Is the cat behind the dog?", "yes"),
        ([DOG, ("cat", [230, 150, 330, 260])], "Is the cat in front of the dog?", "no"),
        ([DOG, ("cat", [400, 300, 500, 402])], "Is the cat behind the dog?", "no"),
        ([DOG, ("kite", [230, 20, 330, 90])], "Is the kite behind the dog?", "cannot_see"),
        (
            [("dog", [50, 90, 250, 480]), ("cat", [230, 99, 400, 479])],
            "Is the cat behind the dog?",
            "cannot_see",
        ),
        (
            [("dog", [50, 90, 250, 480]), ("cat", [230, 99, 400, 479])],
            "What is behind the dog?",
            "cannot_see",
        ),
        (
            [("table", [0, 200, 640, 450]), ("cup", [300, 220, 350, 280])],
            "Is the cup behind the table?",
            "no",
        ),
        (
            [("bus", [0, 50, 400, 480], "red"), ("bus", [450, 380, 550, 480], "blue")],
            "Is the blue bus behind the red bus?",
            "yes",
        ),
    ],
)
def test_behind(model, things, question, expected):
    objects = [dict(zip(("label", "box", "color"), thing, strict=False)) for thing in things]
    scene = model.perception.read({"width": 640, "height": 480, "objects": objects})
    [(_, answer)] = model.step([model.start(scene)], [model.read(question)])
    assert (answer.declined.code if answer.declined else answer.answer) == expected
