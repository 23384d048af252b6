"""What `clevr`, a bundle trained with 0.1, makes of conversations about one known scene."""

from random import Random

import numpy as np
import pytest

from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.errors import InputError
from tests.cam_mac.scenes import TABLE
from tests.conversation import Conversation


@pytest.fixture(scope="module")
def model():
    return open_dialog_model(Bundle.open("clevr"))


def changed(name, **fields):
    return [thing | fields if thing["id"] == name else thing for thing in TABLE]


@pytest.mark.parametrize(
    "script",
    [
        {"What colour's the ball?": "blue", "is it shiny": "no", "what's behind it?": "cylinder"},
        {"What size is the red cube?": "large", "And material?": "metal", "and the ball?": "rubber"},
        {"how many cubes are there": "2", "how many of those are red": "1", "how big is it": "large"},
        {"How many things are left of the cylinder?": "3", "And to its right?": "0"},
        {"is the leftmost thing a cube or a ball": "cube", "How many other things share its material?": "1"},
        {"what shape is the thing nearest the camera": "sphere", "How many other things are there?": "3"},
        {"If there is a thing left of the red cube, what is its color?": "none"},
        {"could you tell me the colr of the cylindr please": "gray"},
        {
            "how many small shiny cubes": "1",
            "are there any yellow things": "no",
            "what about blue ones": "yes",
        },
        {"what are the cubes made of": "metal", "are they the same size": "no"},
        {"what is the cube made of": "metal"},
        {"is the ball left of the cylinder": "yes", "are they the same size": "no"},
        {"how many cubes": "2", "what colour is the bigger of the two": "red", "and the other one": "green"},
        {"how many different shapes are there": "3", "which shape is most common": "cube"},
        {"look at the cylinder. what's it made of?": "rubber", "how many cubes, no sorry, balls": "1"},
        {"what colour is the thing that has the same shape as the red one": "green"},
        {"how many things share the ball's size": "1", "what about its colour": "green"},
        {"how many shapes are there in the picture": "4", "how many things other than cubes": "2"},
        {"how many red or blue cubes are there": "1", "how many large cubes or cylinders are there": "2"},
        {
            "is the red cube metal": "yes",
            "is the ball?": "no",
            "is the red cube as big as the cylinder": "yes",
        },
        {"of the cubes, what colour is the big one": "red"},
        {"how many things are left of the cylinder and behind the ball": "out_of_domain"},
        {"is the yellow ball the leftmost object": "no_referent"},
        {"what colour is the cube": "ambiguous"},
        {"what colour is it": "no_referent"},
        {"how big is the yellow ball": "no_referent"},
        {"what is the capital of France": "out_of_domain", "Welche Farbe hat die Kugel?": "out_of_domain"},
        {
            "what colour is the ball": "blue",
            "who won the world cup": "out_of_domain",
            "how big is it": "small",
        },
    ],
    ids=lambda script: next(iter(script)),
)
def test_script(model, script):
    conversation = Conversation(model, TABLE)
    assert {question: conversation.ask(question) for question in script} == script


def test_a_caption_says_which_cube_is_meant(model):
    conversation = Conversation(model, TABLE, caption="There is a cube to the right of a blue thing.")
    assert conversation.ask("How many large things are there?") == "2"
    assert conversation.ask("What color is the earlier cube?") == "green"
    weights = conversation.last.history_attention
    assert (conversation.last.objects, len(weights), max(weights)) == (["c"], 2, weights[0])


@pytest.mark.parametrize(
    ("question", "objects"),
    [
        ("how many cubes are there", ["a", "c"]),
        ("is there anything behind the cylinder", ["a", "c"]),
        ("is the ball left of the cylinder", ["b"]),
        ("is the ball red", ["b"]),
        ("how many yellow things are there", []),
    ],
)
def test_the_objects_behind_an_answer(model, question, objects):
    conversation = Conversation(model, TABLE)
    conversation.ask(question)
    assert conversation.last.objects == objects


def test_level_objects_are_not_left_of_each_other(model):
    conversation = Conversation(model, changed("b", x=0.1))
    assert conversation.ask("how many things are left of the ball") == "0"
    assert conversation.ask("how many things are right of the ball") == "2"


def test_an_unsure_attribute_gives_an_unsure_answer(model):
    conversation = Conversation(model, changed("b", color={"red": 0.7, "brown": 0.3}))
    assert conversation.ask("what colour is the ball") == "red"
    assert conversation.last.confidence == pytest.approx(0.7, abs=0.12)
    assert conversation.last.alternatives[0][0] == "brown"


def test_it_survives_moving_leaving_and_returning(model):
    conversation = Conversation(model, TABLE)
    conversation.ask("what colour is the ball")
    conversation.show(changed("b", x=0.95)[::-1])
    assert conversation.ask("how many things are left of it") == "3"
    conversation.show([thing for thing in TABLE if thing["id"] != "b"])
    assert conversation.ask("how big is it") == "no_referent"
    conversation.show(TABLE)
    assert (conversation.ask("how big is it"), conversation.last.objects) == ("small", ["b"])


def test_any_words_give_probabilities(model):
    rng, conversation = (
        Random(0),
        Conversation(model, changed("b", color=None, shape={"cube": 0.5, "sphere": 0.5})),
    )
    for _ in range(300):
        words = " ".join(rng.choices(model.vocabulary.words[:400], k=rng.randint(1, 12)))
        ((conversation.state, answer),) = model.step([conversation.state], [model.read(words)])
        assert 0 <= answer.confidence <= 1
    assert all(np.isfinite(tensor).all() for tensor in conversation.state.carried)


@pytest.mark.parametrize(("typo", "word"), [("gren", "green"), ("thins", "things"), ("sphear", "sphere")])
def test_a_typo_is_read_as_the_likeliest_word(model, typo, word):
    conversation = Conversation(model, TABLE)
    conversation.ask(typo)
    assert conversation.last.understood == word


def test_a_script_without_spaces_is_read_a_character_at_a_time(model):
    conversation = Conversation(model, TABLE)
    conversation.ask("球是red吗")
    assert conversation.last.unknown_words == ["球", "是", "吗"]


def test_unknown_words_are_reported_and_real_ones_are_not_taken_for_typos(model):
    conversation = Conversation(model, TABLE)
    conversation.ask("what colour is the giraffe by the wall, or the cubbe")
    assert conversation.last.unknown_words == ["giraffe", "wall"]


@pytest.mark.parametrize(("text", "code"), [(" ?! ", "empty_question"), ("red " * 65, "too_many_words")])
def test_bad_questions(model, text, code):
    with pytest.raises(InputError) as refusal:
        model.read(text)
    assert refusal.value.code == code
