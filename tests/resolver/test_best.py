"""`best` is null unless one object is meant."""

from random import Random

import numpy as np
import pytest

from deixis.models.resolver.best import choose_best
from deixis.models.resolver.runner import EncodedScene, Resolver
from deixis.training.scenes import random_objects
from tests.resolver.talk import hear


@pytest.mark.parametrize(
    ("scores", "no_match", "best"),
    [
        ({"a": 0.1, "b": 0.9}, 0.4, "b"),
        ({"a": 0.1, "b": 0.9}, 0.45, None),
        ({"a": 0.51, "b": 0.49}, 0, None),
        ({"a": 0.7, "b": 0.3}, 0, None),
        ({"a": 0.7, "b": 0.15, "c": 0.15}, 0, "a"),
        ({"a": 0.45} | dict.fromkeys("bcdef", 0.11), 0, None),
        ({"a": 0.98, "b": 0.97}, 0, None),  # the paper's sigmoids need not sum to 1
        ({"a": 1}, 0.05, "a"),
        ({"a": 1}, 0.2, None),
        ({}, 1, None),
    ],
)
def test_the_rule(scores, no_match, best):
    assert choose_best(scores, no_match) == best


def test_however_sure_a_network_is_before_the_first_word():
    scenes = [EncodedScene(("a", "b"), {}, 2)] * 2
    outputs = [np.array([[0, 0], [0, -0.1]]), np.tile([1.0, 0], (2, 1, 1, 1)), np.zeros(2)]
    assert [scores.best for _, scores in Resolver.finish(scenes, outputs)] == [None, "a"]


@pytest.mark.parametrize(
    ("language", "text"),
    [("english", text) for text in ("", "the", "um", "pick up the", "that's the wrong one")]
    + [("german", text) for text in ("", "das", "äh", "nimm das")],
)
def test_words_that_describe_nothing(request, language, text):
    resolver, rng = request.getfixturevalue(language), Random(0)
    for size in (1, 1, 2, 2, 3, 5, 10):
        assert hear(resolver, random_objects(rng, resolver.domain, size), text).best is None


@pytest.mark.parametrize("text", ["the {shape}", "the {color} {shape}", "the {color} one", "the {shape}s"])
def test_two_objects_that_fit_equally(english, text):
    rng = Random(0)
    for _ in range(20):
        one, other, *rest = random_objects(rng, english.domain, rng.randint(2, 8))
        twin = other | {"color": one["color"], "shape": one["shape"]}
        assert hear(english, [one, twin, *rest], text.format(**one)).best is None


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("{first} and {second}", None),
        ("pick up {first} and {second} please", None),
        ("the {color} and {second}", None),
        ("{first} as well as {second}", None),
        ("{first} and the thing next to it", None),
        ("{first} must not be moved", None),
        ("{first} isn't to be disturbed", None),
        ("{first} must be moved", "first"),
        ("take {first} and give it to me", "first"),
        ("{first}, no, {second}", "second"),
        ("leave {first} and take {second}", "second"),
    ],
)
def test_what_follows_a_description_decides_whether_it_is_meant(english, text, meant):
    rng = Random(0)
    for _ in range(20):
        objects = random_objects(rng, english.domain, rng.randint(2, 8))
        colours = rng.sample(list(english.domain.attributes["color"].values), len(objects))
        objects = [entry | {"color": colour} for entry, colour in zip(objects, colours, strict=True)]
        named = {"first": objects[0], "second": objects[1]}
        phrases = {role: "the {color} {shape}".format(**entry) for role, entry in named.items()}
        best = hear(english, objects, text.format(color=colours[0], **phrases)).best
        assert best == (meant and named[meant]["id"])


def test_the_only_object_is_chosen_once_it_is_described(english):
    rng = Random(0)
    for _ in range(10):
        [only] = random_objects(rng, english.domain, 1)
        assert hear(english, [only], f"the {only['shape']}").best == only["id"]
