"""Commands word by word, on scenes that nothing was trained for."""

from random import Random

import pytest

from tests.open_en.scenes import DESK, ROOM
from tests.service.processes import Server
from tests.service.talk import Stream, ask, assert_same_scores, create, detections, events, turns

WORDS = "pick up put the red blue mug apple next to laptop in bowl left one not it um".split()  # noqa: SIM905


def say(stream, text, **end):
    return stream.send([{"type": "hypothesis", "text": text}, {"type": "end", **end}])


def attach(stream, dialog):
    return stream.start(dialog=dialog.rpartition("/")[2])


def test_a_labelled_scene_needs_no_model_and_gives_its_words(server):
    with Stream(server.ws_url) as stream:
        ready = stream.start(scene=DESK)
        assert (ready["model"], ready["best"], ready["targets"]) == ("open-en", None, [])
        assert {"cup", "laptop", "red", "Acme"} <= set(ready["words"])
        replies = [stream.send(event) for event in events("+1:put +2:the +3:red +4:mug +5:in +6:the +7:bowl")]
    assert [reply["best"] for reply in replies[:2] + replies[3:]] == [None] * 2 + ["mug-1"] * 4
    assert [reply["destination"] for reply in replies[3::3]] == [None, {"relation": "in", "object": "bowl-1"}]
    assert replies[-1]["action"] == "put"
    assert sum(replies[-1]["scores"].values()) == pytest.approx(1)


def test_scores_depend_only_on_the_words_that_stand(server):
    rng = Random(0)
    with Stream(server.ws_url) as edited, Stream(server.ws_url) as fresh:
        for _ in range(12):
            edited.start(scene=DESK)
            standing = {}
            for id in range(12):
                if standing and rng.random() < 0.3:
                    event = {"type": "revoke", "id": (taken := rng.choice(list(standing)))}
                    del standing[taken]
                else:
                    standing[id] = {"word": rng.choice(WORDS), "confidence": rng.choice((1, 1, 0, 0.2, 0.7))}
                    event = {"type": "insert", "id": id, **standing[id]}
                reply = edited.send(event)
            fresh.start(scene=DESK)
            words = [word for word in standing.values() if word["confidence"]]
            expected = fresh.send({"type": "hypothesis", "words": words})
            assert_same_scores(reply, expected)
            assert reply["orders"] == expected["orders"]


def test_a_new_scene_keeps_the_words_and_brings_its_viewer(server):
    table = {"objects": ROOM["objects"][:3]}
    with Stream(server.ws_url) as stream:
        stream.start(scene=table | {"viewer": [0, -3, 1.6]})
        assert stream.send({"type": "hypothesis", "text": "the left thing on the table"})["best"] == "b"
        assert stream.send({"type": "scene", **table, "viewer": [0, 3, 1.6]})["best"] == "v"
        assert stream.send({"type": "scene", "objects": []})["scores"] == {}


def test_rambling_gets_no_target_and_can_be_ended(server):
    with Stream(server.ws_url) as stream:
        stream.start(scene=DESK)
        assert say(stream, "don't " + "um " * 100 + "touch the bowl")["targets"] == []
        assert say(stream, "touch the bowl")["targets"] == ["bowl-1"]


def test_questions_and_commands_share_one_memory_through_undo_and_restart(tmp_path):
    with Server(tmp_path) as server, Stream(server.ws_url) as stream:
        dialog = create(server.http, DESK)
        attach(stream, dialog)
        ask(server.http, dialog, "what colour is the left mug")
        assert stream.send({"type": "hypothesis", "text": "take the bowl"})["best"] == "bowl-1"
        first = say(stream, "pick it up", idempotency_key="once")
        assert (first["targets"], first["turn"], first["answer"]) == (["mug-1"], 2, None)
        assert say(stream, "pick it up", idempotency_key="once")["scores"] == first["scores"]
        heard = [{"word": word, "confidence": 0.8} for word in ("no", "the", "other", "one")]
        assert stream.send([{"type": "hypothesis", "words": heard}, {"type": "end"}])["best"] == "mug-2"
        assert say(stream, "grab the laptop")["turn"] == 4
        assert server.http.delete(f"{dialog}/turns/4").is_success
        assert [turn.get("best") for turn in turns(server.http, dialog)] == [None, "mug-1", "mug-2"]
    with Server(tmp_path) as server, Stream(server.ws_url) as stream:
        attach(stream, dialog)
        question = say(stream, "what colour is it")
        assert (question["answer"], question["best"]) == ("blue", None)
        assert max(question["scores"], key=question["scores"].get) == "mug-2"


def test_a_cameras_first_frame_may_be_empty(server):
    empty = {"objects": [], "width": 640, "height": 480, "labels": ["cup", "book"]}
    dialog = create(server.http, empty)
    assert ask(server.http, dialog, "is there a cup")["answer"] == "no"
    assert ask(server.http, dialog, "is there a rug")["declined"]["code"] == "cannot_see"
    with Stream(server.ws_url) as stream:
        assert stream.start(scene=empty)["model"] == "open-en"
        assert stream.hear("pick up the cup")["best"] is None
        assert stream.send({"type": "scene", **detections()})["best"] == "0"


def test_words_that_were_just_scored_are_not_scored_again(server):
    with Stream(server.ws_url) as stream:
        stream.start(scene=DESK)
        first = stream.play("+1:the +2:laptop")
        stream.play("+3:bowl")
        steps = server.metric("deixis_batch_size_sum", queue="open-en")
        assert_same_scores(stream.play("-3 !2 ."), first)
        assert server.metric("deixis_batch_size_sum", queue="open-en") == steps
