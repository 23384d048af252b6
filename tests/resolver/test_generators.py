"""Generated descriptions mean the object that they are labelled with."""

import math
import re
from pathlib import Path
from random import Random

import pytest

from deixis.models.domain import Domain
from deixis.models.scene import encode_objects
from deixis.training.resolver.augment import roughened
from deixis.training.resolver.examples import Example
from deixis.training.resolver.generator import EnglishGenerator
from deixis.training.resolver.german import GermanGenerator, mirror
from deixis.training.resolver.meanings import random_meaning
from deixis.training.scenes import random_objects

KITCHEN = Path(__file__).parents[2] / "examples/kitchen/kitchen.toml"
AXES = {"left": ("x", -1), "right": ("x", 1), "back": ("y", -1), "front": ("y", 1)}


@pytest.fixture(scope="module", params=["clevr", KITCHEN])
def domain(request):
    return Domain.load(request.param)


def gap(one, other):
    return math.dist((one["x"], one["y"]), (other["x"], other["y"]))


def toward(entry, place):
    return -gap(entry, {"x": 0.5, "y": 0.5}) if place == "middle" else entry[AXES[place][0]] * AXES[place][1]


def read(thing, objects):
    """The objects with a thing's attributes, from the end that it names."""
    found = [
        entry
        for entry in objects
        if all(entry[name] == value for name, value in thing.values.items())
        and all(entry[name] not in values for name, values in thing.excluded.items())
    ]
    return sorted(found, key=lambda entry: -sum(toward(entry, place) for place in thing.place))


def test_meanings_against_an_independent_reading(domain):
    rng, checked = Random(0), 0
    for _ in range(1500):
        objects = random_objects(rng, domain, rng.randint(1, 16), ties=rng.random() < 0.2)
        meaning, target = random_meaning(rng, domain, objects)
        if not meaning.has_one_reading(objects):
            continue  # ambiguous on purpose
        found, pulls = read(meaning.target, objects), []
        for link in meaning.links:
            for mark in read(link.landmark, objects)[: 1 + link.pair]:
                found = [entry for entry in found if entry is not mark]
                if link.relation in AXES:
                    found = [e for e in found if toward(e, link.relation) > toward(mark, link.relation)]
                elif link.relation:
                    name = link.relation.removeprefix("same ")
                    found = [entry for entry in found if entry[name] == mark[name]]
                if link.distance:
                    pulls.append((mark, 1 if link.distance == "near" else -1))
        found.sort(key=lambda entry: sum(sign * gap(entry, mark) for mark, sign in pulls))
        assert found[meaning.rank - 1] is target, meaning
        assert len(found) == 1 or pulls or meaning.target.place, meaning
        checked += 1
    assert checked > 1300


def test_plain_wordings_against_an_independent_reading_of_their_words(domain):
    meanings = {
        word: (name, value)
        for name, a in domain.attributes.items()
        for word, value in a.value_by_word.items()
    }
    value = "|".join(sorted(meanings, key=len, reverse=True))
    plain = re.compile(rf"(?:take |grab |pick up )?the((?: (?:{value}))+)(?: one| thing)?(?: please)?")
    checked = 0
    for example in EnglishGenerator(domain, noisy=False).draw(Random(0), 4000):
        if said := plain.fullmatch(" ".join(example.words)):
            named = [meanings[word] for word in re.findall(rf"\b(?:{value})\b", said[1])]
            if len({name for name, _ in named}) == len(named):
                fitting = [
                    at for at, entry in enumerate(example.scene.objects) if set(named) <= entry.items()
                ]
                assert fitting == ([] if example.target is None else [example.target]), example.words
                checked += 1
    assert checked > 40


def test_plain_german_against_an_independent_reading_of_its_words():
    """All but the few pieces that are misnamed on purpose."""
    domain = Domain.load("pentomino")
    colours, shapes = (domain.attributes[name].value_by_word for name in ("color", "shape"))
    plain = re.compile(rf"(?:das|der|die) ({'|'.join(colours)})e ({'|'.join(shapes)})(?: ja| richtig)?")
    sizes, agreed = set(), []
    for example in GermanGenerator(domain).draw(Random(0), 5000):
        if said := plain.fullmatch(" ".join(example.words)):
            looks, pieces = (colours[said[1]], shapes[said[2]]), example.scene.objects
            fitting = [at for at, piece in enumerate(pieces) if (piece["color"], piece["shape"]) == looks]
            agreed.append(fitting == ([] if example.target is None else [example.target, *example.ties]))
            sizes.add(len(fitting))
    assert sizes >= {0, 1, 2}
    assert sum(agreed) >= 0.9 * len(agreed)


def test_a_tie_takes_the_place_of_a_target_that_is_removed():
    domain = Domain.load("pentomino")
    tied = Example(["das"], encode_objects(random_objects(Random(0), domain, 4), domain), 0, ties=[2, 3])
    assert [(e.target, e.ties) for e in map(tied.without, ([0], [1, 2], [0, 2, 3]))] == [
        (1, [2]),
        (0, [1]),
        (None, []),
    ]


def test_an_utterance_without_words_can_be_roughened():
    silent = Example([], encode_objects([], Domain.load("pentomino")), None)
    assert all(roughened(Random(seed), silent, ["äh"], 0.1).words == [] for seed in range(20))


def test_a_seed_gives_the_same_descriptions(domain):
    one, other = ([e.words for e in EnglishGenerator(domain).draw(Random(3), 200)] for _ in range(2))
    assert one == other


@pytest.mark.parametrize("text", ["oben links", "im oberen linken feld", "das oberste ganz links"])
def test_a_mirrored_board_gets_mirrored_words(text):
    piece = {"id": "a", "x": 0.25, "y": 0.25, "color": "red", "shape": "X"}
    example, seen = Example(text.split(), encode_objects([piece], Domain.load("pentomino")), 0), set()
    for seed in range(20):
        mirrored = mirror(Random(seed), example)
        said, (x, y) = " ".join(mirrored.words), mirrored.scene.positions[0]
        assert ("link" in said, "recht" in said, "obe" in said, "unte" in said) == (
            x < 0.5,
            x > 0.5,
            y < 0.5,
            y > 0.5,
        )
        seen.add((x, y))
    assert len(seen) == 4
