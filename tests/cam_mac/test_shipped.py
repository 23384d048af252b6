"""What the shipped CAM-MAC answers, and what it needs its memory and its control states for."""

import json
from dataclasses import replace

import pytest

from deixis.models.errors import InputError
from deixis.service.web.status_routes import SAMPLES
from deixis.training.dialog import evaluate as scoring
from tests.cam_mac.scenes import TABLE
from tests.conversation import Conversation

BALL = "There is a sphere."


@pytest.fixture(scope="module")
def dialogs(model, clevr):
    return scoring.generate(model, clevr, 150, 10)


def accuracy(model, dialogs, monkeypatch, hidden=None):
    """With one of the two carried tensors, the history or the memory, wiped before each turn."""
    prepare = type(model).prepare

    def forgetful(self, states, utterances):
        wiped = [
            tuple(tensor * (at != hidden) for at, tensor in enumerate(state.carried)) for state in states
        ]
        return prepare(
            self, [replace(state, carried=own) for state, own in zip(states, wiped, strict=True)], utterances
        )

    monkeypatch.setattr(type(model), "prepare", forgetful)
    return scoring.share(result.right for result in scoring.ask_all(model, dialogs))


def test_it_answers_the_benchmarks_kinds_of_question(model, dialogs, monkeypatch):
    assert accuracy(model, dialogs, monkeypatch) > 0.98


def test_hiding_earlier_control_states_costs_accuracy(model, dialogs, monkeypatch):
    assert accuracy(model, dialogs, monkeypatch, hidden=0) < 0.9


def test_resetting_the_memory_each_turn_costs_accuracy(model, dialogs, monkeypatch):
    assert accuracy(model, dialogs, monkeypatch, hidden=1) < 0.6


def test_a_dialog(model):
    script = {
        "If there is a thing right of it, what is its color?": "green",
        "And material?": "metal",
        "How about the earlier ball?": "rubber",
        "How many things are behind it?": "3",
        "And to its left?": "1",
        "How many other things are there?": "0",
        "How many other things share the same material with the previous green thing?": "1",
    }
    conversation = Conversation(model, TABLE, BALL)
    assert conversation.replies(script) == script
    assert (conversation.last.objects, conversation.last.text) == (["a"], "1.")


def test_an_images_dialog_over_http(server):
    picture, truth = (SAMPLES / f"five-objects.{suffix}" for suffix in ("webp", "json"))
    objects = sorted(json.loads(truth.read_text())["objects"], key=lambda entry: entry["x"])
    form = {"model": "cam-mac", "caption": f"The leftmost thing is a {objects[0]['shape']}."}
    dialog = server.http.post("/v1/dialogs", data=form, files={"image": picture.read_bytes()}).json()
    questions = "What color is it?", "If there is a thing right of it, what is its shape?", "And size?"
    replies = [
        server.http.post(f"/v1/dialogs/{dialog['id']}/turns", json={"question": text}).json()
        for text in questions
    ]
    assert dialog["model"] == "cam-mac"
    assert [reply["answer"] for reply in replies] == [
        objects[0]["color"],
        objects[1]["shape"],
        objects[1]["size"],
    ]


@pytest.mark.parametrize(
    ("question", "code"),
    [
        ("How many giraffes are there?", "out_of_domain"),
        ("What color is it, roughly?", "out_of_domain"),
        ("Is it red?", "out_of_domain"),
        ("How many red cubes are left of it?", "out_of_domain"),
        ("What size is the earlier yellow thing?", "no_referent"),
    ],
)
def test_declines(model, question, code):
    conversation = Conversation(model, TABLE, BALL)
    assert conversation.replies([question, "What color is it?"]) == {
        question: code,
        "What color is it?": "blue",
    }


def test_an_unsure_attribute_gives_an_unsure_answer(model):
    def with_colour(colour):
        return Conversation(model, [TABLE[0], TABLE[1] | {"color": colour}, *TABLE[2:]], BALL)

    assert with_colour(None).replies(["What color is it?", "What size is it?"]) == {
        "What color is it?": "unsure",
        "What size is it?": "small",
    }
    conversation = with_colour({"red": 0.7, "brown": 0.3})
    for question, answer in (("What color is it?", "red"), ("How many red things are there?", "2")):
        assert (conversation.ask(question), conversation.last.confidence) == (
            answer,
            pytest.approx(0.7, abs=0.03),
        )


def test_no_answer_is_given_below_one_half(model, clevr):
    results = scoring.ask_all(model, scoring.generate(model, clevr, 8, 100))
    assert all(result.answer.declined for result in results if result.answer.confidence < 0.5)
    torn = {"color": {"red": 0.4, "blue": 0.35, "green": 0.25}}
    scene = [entry | torn if entry["shape"] == "sphere" else entry for entry in TABLE]
    assert Conversation(model, scene, BALL).ask("What color is it?") == "unsure"


@pytest.mark.parametrize("caption", [None, "A lovely sphere on a lawn."])
def test_it_needs_a_turn_or_a_caption_that_was_understood(model, caption):
    assert Conversation(model, TABLE, caption).ask("What color is it?") == "no_referent"


def test_the_memory_outlasts_jitter_but_no_change_of_order(model):
    conversation = Conversation(model, TABLE, BALL)
    conversation.show([entry | {"x": entry["x"] + 0.01} for entry in reversed(TABLE)])
    assert conversation.ask("What color is it?") == "blue"
    conversation.show([entry | {"x": 1 - entry["x"]} for entry in TABLE])
    assert conversation.ask("What color is it?") == "no_referent"


def test_more_objects_than_clevr_has_are_refused(model):
    with pytest.raises(InputError, match="the limit is 10"):
        Conversation(model, [entry | {"id": at} for at, entry in enumerate(TABLE * 3)])
