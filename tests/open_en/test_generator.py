"""The grammar's tags are meanings, and every meaning can be worked out on every scene."""

from random import Random

import pytest

from deixis.models.open_en.meaning import ORDERS, Operation, Role, assemble
from deixis.models.open_en.reading import Reading
from deixis.training.open_en.fillers import Fillers
from deixis.training.open_en.generator import ENGLISH, Generator
from tests.open_en.scenes import DESK, ROOM, sample

STAND_INS = {
    Role.NOUN: ["cups", "apple", "table", "cube", "book"],
    Role.TERM: ["red", "small", "metal", "cheap"],
    Role.ATTRIBUTE: ["color", "size", "price", "kind"],
    Role.BASIS: ["color", "bigger", "cheaper"],
    Role.MOST: ["largest", "cheapest"],
}


@pytest.fixture(scope="module")
def sentences(model):
    generator, rng = Generator(Fillers(model.speller.vocabulary, ENGLISH.words())), Random(0)
    return [generator.sentence(rng) for _ in range(6000)]


def test_the_shipped_network_knows_the_grammars_words(model):
    assert model.speller.indices.keys() >= ENGLISH.words()


def test_every_tagged_sentence_is_a_whole_meaning(sentences):
    assert {example.operation for example in sentences} == set(Operation)
    for example in (each for each in sentences if each.tags and each.operation not in ORDERS):
        assert assemble(example.operation, example.negated, example.line.words, example.tags), (
            example.line.words
        )


@pytest.mark.parametrize(
    "scene", [DESK, ROOM, sample("ten"), {"objects": []}], ids=["boxes", "metres", "plane", "empty"]
)
def test_every_meaning_gets_a_verdict(model, sentences, scene):
    rng, state, answered = Random(0), model.start(model.perception.read(scene)), 0
    for example in (example for example in sentences if example.tags):
        words = [
            rng.choice(STAND_INS.get(tag.role, [word]))
            for word, tag in zip(example.line.words, example.tags, strict=True)
        ]
        meaning = assemble(example.operation, example.negated, words, example.tags)
        reading = Reading(meaning, 1.0, example.tags, words, example.operation, 1.0)
        state = model.start(state.scene) if example.line.is_caption else state
        state, answer = model.reply(state, [reading], example.line.is_caption)
        assert 0 <= answer.confidence <= 1
        assert set(answer.objects) <= set(state.scene.ids)
        answered += not answer.declined
    assert answered > 100
    assert state.memory.nbytes < 8000


def test_the_shipped_network_reads_new_sentences(model, sentences):
    lines = [example.line for example in sentences[:500]]
    readings = model.speller.decode(lines, model.graph(model.speller.encode(lines)))
    wanted = [
        each.tags and assemble(each.operation, each.negated, each.line.words, each.tags)
        for each in sentences[:500]
    ]
    assert sum(reading.meaning == meaning for reading, meaning in zip(readings, wanted, strict=True)) > 450
    alone = model.speller.decode(lines[:1], model.graph(model.speller.encode(lines[:1])))
    assert alone[0].chance == pytest.approx(readings[0].chance, abs=1e-4)
