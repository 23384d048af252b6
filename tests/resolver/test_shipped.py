"""What the shipped resolvers make of model-written sentences."""

from itertools import product

import pytest

from tests.resolver.talk import hear

TABLE = [
    dict(zip(("id", "x", "y", "size", "color", "material", "shape"), row, strict=True))
    for row in [
        ("red cube", 0.15, 0.55, "large", "red", "metal", "cube"),
        ("green ball", 0.35, 0.85, "small", "green", "rubber", "sphere"),
        ("blue ball", 0.5, 0.15, "large", "blue", "metal", "sphere"),
        ("gray cube", 0.7, 0.5, "small", "gray", "rubber", "cube"),
        ("cylinder", 0.85, 0.6, "large", "yellow", "metal", "cylinder"),
    ]
]
BOARD = [
    {"id": id, "x": (column + 0.5) / 6, "y": (row + 0.5) / 6, "color": colour, "shape": shape}
    for id, column, row, colour, shape in [
        ("cross", 0, 1, "red", "X"),
        ("other cross", 4, 4, "red", "X"),
        ("tee", 4, 0, "yellow", "T"),
        ("bar", 1, 5, "blue", "I"),
        ("stairs", 2, 2, "yellow", "W"),
    ]
]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Pass me the little grey block, please", "gray cube"),
        ("the one furthest from the camera", "blue ball"),
        ("the second one from the left", "green ball"),
        ("the ball behind the red cube", "blue ball"),
        ("the closest thing to the cylinder", "gray cube"),
        ("um, the, uh, shiny ball", "blue ball"),
        ("the blue, no, the green one", "green ball"),
        ("the cube that isn't red", "gray cube"),
        ("the red", "red cube"),
        ("the yelow cylindr", "cylinder"),
        ("the purple one", None),
        ("the red ball", None),
        ("hand me the umbrella", None),
        ("what time is it", None),
        ("my daughter really likes yellow", None),
        ("don't touch the cylinder", None),
        ("don't take the cylinder, take the red cube", "red cube"),
        ("both cubes", None),
        ("the cylinders", None),
        ("the red cube and the blue ball", None),
        ("the thing between the green ball and the cylinder", "gray cube"),
    ],
)
def test_english(english, text, meant):
    assert hear(english, TABLE, text).best == meant


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("das rote Kreuz oben links", "cross"),
        ("äh, unten rechts das rote", "other cross"),
        ("das gelbe T", "tee"),
        ("der blaue Balken", "bar"),
        ("nicht das gelbe T, sondern der blaue Balken", "bar"),
        ("das grüne Kreuz", None),
        ("die rote Treppe", None),
        ("das rote Kreuz", None),
        ("beide Kreuze", None),
        ("fass den blauen Balken nicht an", None),
        ("meine Tochter mag Blau", None),
        ("wie spät ist es", None),
    ],
)
def test_german(german, text, meant):
    assert hear(german, BOARD, text).best == meant


def test_a_colour_and_a_shape_must_both_fit_one_piece(german):
    colours, shapes = (german.domain.attributes[name].values for name in ("color", "shape"))
    present = {(piece["color"], piece["shape"]) for piece in BOARD}
    chosen = [
        hear(german, BOARD, f"das {colours[colour][0]}e {word}").best
        for colour, shape in product(colours, shapes)
        if (colour, shape) not in present
        for word in (shape, shapes[shape][0])
    ]
    assert chosen.count(None) >= 0.98 * len(chosen)


def test_an_ambiguous_description_shares_its_score(english):
    scores = hear(english, TABLE, "the ball").scores
    assert sum(scores.values()) == pytest.approx(1)
    assert min(scores["green ball"], scores["blue ball"]) > 0.2


def test_an_unsure_attribute_counts_for_its_probability(english):
    cubes = [TABLE[0] | {"id": str(p), "x": p, "color": {"red": p, "brown": 1 - p}} for p in (0.2, 0.7)]
    brown, red = (hear(english, cubes, f"the {colour} cube").scores for colour in ("brown", "red"))
    assert min(brown["0.2"], red["0.7"]) > 0.6
