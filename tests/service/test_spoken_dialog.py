"""A stream attached to a dialog."""

import pytest

from tests.service.talk import QUESTIONS, TABLE, Stream, ask, assert_same_turn, create, events, thing, turns


@pytest.fixture
def dialog(server, stream):
    """A dialog to which `stream` is attached."""
    path = create(server.http)
    ready = stream.start(dialog=path.split("/")[-1])
    assert (ready["model"], ready["objects"], ready["answer"]) == ("clevr-en", TABLE["objects"], None)
    return path


def test_the_answer_comes_before_the_end_and_only_the_end_is_stored(server, stream, dialog):
    assert stream.hear("what color is the sphere")["answer"] == "blue"
    provisional = stream.hear("What color is the cube?")
    assert (provisional["answer"], provisional["answer_objects"], provisional["turn"]) == ("red", ["a"], None)
    assert turns(server.http, dialog) == []
    ended = stream.play(".")
    assert (ended["answer"], ended["turn"], ended["final"]) == ("red", 1, True)
    assert [turn["question"] for turn in turns(server.http, dialog)] == ["What color is the cube?"]

    typed = create(server.http)
    ask(server.http, typed, QUESTIONS[0])
    assert_same_turn(ask(server.http, dialog, QUESTIONS[1]), ask(server.http, typed, QUESTIONS[1]))


def test_words_of_no_confidence_are_not_part_of_the_question(server, stream, dialog):
    stream.play("+1:what +2:color +3:is +4:the +5:sphere@0 +6:cube@0.4 .")
    assert turns(server.http, dialog)[0]["question"] == "what color is the cube"


@pytest.mark.parametrize("text", ["", "what color is the brown cone next to the moon", "very " * 100])
def test_an_empty_declined_or_endless_utterance_ends_without_a_turn(server, stream, dialog, text):
    stream.hear(text)
    ended = stream.play(".")
    assert (ended["final"], ended["turn"], ended["answer"]) == (True, None, None)
    assert bool(ended["declined"]) == bool(text)
    assert turns(server.http, dialog) == []


def test_an_end_that_is_replayed_after_a_reconnect_adds_one_turn(server, dialog):
    frame = [
        {"type": "start", "dialog": dialog.split("/")[-1]},
        {"type": "hypothesis", "text": QUESTIONS[0]},
        {"type": "end", "idempotency_key": "k"},
    ]
    for _ in range(2):
        with Stream(server.ws_url) as again:
            assert again.send(frame)["turn"] == 1
    assert len(turns(server.http, dialog)) == 1


def test_the_stream_sees_what_happens_over_http(server, stream, dialog):
    ask(server.http, dialog, "What is the size of the cube?")
    assert stream.hear("what is its color")["answer"] == "red"
    repainted = [thing("a", 0.2, 0.7, "large yellow metal cube"), TABLE["objects"][1]]
    server.http.put(f"{dialog}/scene", json={"objects": repainted})
    reply = stream.hear("what is its color")
    assert (reply["answer"], reply["objects"], list(reply["scores"])) == ("yellow", repainted, ["a", "b"])
    server.http.delete(dialog)
    assert stream.play(".")["code"] == "unknown_dialog"


def test_a_scene_event_changes_the_dialog_with_its_whole_frame_or_not_at_all(server, stream, dialog):
    change = {"type": "scene", "objects": TABLE["objects"][:2]}
    assert stream.send([change, *events("-9")])["code"] == "unknown_id"
    assert server.http.get(dialog).json()["objects"] == TABLE["objects"]
    assert stream.send([change, {"type": "hypothesis", "text": QUESTIONS[0]}, *events(".")])["turn"] == 1
    assert server.http.get(dialog).json()["objects"] == change["objects"]
