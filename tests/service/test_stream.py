"""The stream protocol: one small case for each move, legal or not."""

import random

import pytest

from tests.service.talk import BOARD, TABLE, Stream, assert_same_scores, events, fresh_scores, thing


def test_the_scores_follow_german_words_on_a_board(server):
    with Stream(server.ws_url) as stream:
        ready = stream.start(model="pento-de", scene=BOARD)
        assert (ready["objects"], ready["utterance"]) == (BOARD["objects"], 0)
        reply = stream.play("+1:das +2:rote@0.9 +3:Kreuz")
        assert (reply["best"], reply["final"]) == ("a", False)
        assert sum(reply["scores"].values()) == pytest.approx(1, abs=1e-4)
        assert stream.play("-3 -2 +2:blaue +3:T !3")["best"] == "b"


@pytest.mark.parametrize("script", [".", "+1:the .", "+1:red@0 .", "+1:red -1 ."])
def test_an_utterance_that_describes_nothing_ends_without_a_best(stream, script):
    reply = stream.play(script)
    assert (reply["final"], reply["best"]) == (True, None)


def test_the_model_may_be_left_out_when_one_fits_the_scene(stream):
    assert stream.start(scene=BOARD)["model"] == "pento-de"
    assert stream.start(scene=TABLE)["model"] == "clevr-en"


@pytest.mark.parametrize(
    ("script", "standing"),
    [
        ("+1:blue -1 +1:red", "red"),
        ("+1:red +1:Red!", "red"),
        ("+1:red@0.3 +2:cube !1@0.9", "red@0.9 cube"),
        ("+1:red@0.3 !1 !1@0.9", "red@0.3"),
        ("+1:blue@0 +2:red", "red"),
        ("+1:the +2:... +3:RED,", "the red"),
        ("+1:blue . +1:red", "red"),
    ],
)
def test_only_the_standing_words_count(server, stream, script, standing):
    assert_same_scores(stream.play(script), fresh_scores(server, standing))


@pytest.mark.parametrize("seed", range(5))
def test_any_edits_score_as_the_surviving_words(server, stream, seed):
    chance, standing, committed = random.Random(seed), {}, 0
    for id in range(40):
        pending = list(standing)[committed:]
        confidence = chance.choice([0, 0.25, 0.8, 1])
        move = chance.choices("+-!", [5, 3, 1])[0] if pending else "+"
        if move == "+":
            standing[id] = chance.choice(["the", "red", "blue", "cube", "left", "t-shirt", "zzq"]), confidence
            reply = stream.play(f"+{id}:{standing[id][0]}@{confidence}")
        elif move == "-":
            del standing[(target := chance.choice(pending))]
            reply = stream.play(f"-{target}")
        else:
            target = chance.choice(pending)
            standing[target], committed = (standing[target][0], confidence), list(standing).index(target) + 1
            reply = stream.play(f"!{target}@{confidence}")
    assert_same_scores(reply, fresh_scores(server, " ".join(f"{w}@{p}" for w, p in standing.values())))


def test_ids_are_compared_as_strings(server, stream):
    stream.send({"type": "insert", "id": 7, "word": "red"})
    assert_same_scores(stream.send({"type": "revoke", "id": "7"}), fresh_scores(server, ""))


def test_a_hypothesis_replaces_only_the_uncommitted_part(server, stream):
    stream.hear("a blue")
    stream.hear("The big", final=True)
    stream.hear("glue")
    words = [{"word": "red", "confidence": 0.5, "start": 1.2}, {"word": "cube"}]
    reply = stream.send({"type": "hypothesis", "words": words, "final": True})
    assert (reply["utterance"], reply["final"]) == (0, False)
    assert_same_scores(reply, fresh_scores(server, "the big red@0.5 cube"))


def test_a_new_scene_keeps_the_words(server, stream):
    moved = {"objects": [thing("z", 0.1, 0.1, "small red rubber cube"), TABLE["objects"][1]]}
    stream.play("+1:red !1 +2:cube")
    emptied = stream.send({"type": "scene", "objects": []})
    assert (emptied["scores"], emptied["best"]) == ({}, None)
    reply = stream.send({"type": "scene", **moved})
    assert (reply["best"], reply["objects"]) == ("z", moved["objects"])
    assert_same_scores(stream.play("-2"), fresh_scores(server, "red", moved))


def test_unknown_words_are_those_that_stand_now(stream):
    script = {
        "+1:qzxv +2:red": ["qzxv"],
        "+3:vxzq +4:qzxv +5:cube": ["qzxv", "vxzq"],
        "-1": ["vxzq", "qzxv"],
        "-3 -4": [],
        "+6:zzqx": ["zzqx"],
        ".": ["zzqx"],
        "+1:red": [],
    }
    assert {edits: stream.play(edits)["unknown_words"] for edits in script} == script


def test_end_finishes_the_utterance_and_start_may_set_its_number(server, stream):
    ended = stream.play("+1:red +2:qzxv .")
    assert (ended["final"], ended["utterance"], ended["unknown_words"]) == (True, 0, ["qzxv"])
    assert_same_scores(ended, fresh_scores(server, "red qzxv"))
    assert stream.play("+1:blue")["utterance"] == 1
    restarted = stream.start(scene=TABLE, utterance=7)
    assert_same_scores(restarted, fresh_scores(server, ""))
    assert stream.send({"type": "end", "utterance": 7})["utterance"] == 7


def test_a_reconnect_replays_in_one_frame(server):
    with Stream(server.ws_url) as stream:
        assert stream.play("+1:red")["code"] == "not_started"
        reply = stream.send([{"type": "start", "scene": TABLE, "utterance": 3}, *events("+1:red !1 +2:cube")])
    assert (reply["type"], reply["utterance"]) == ("scores", 3)
    assert_same_scores(reply, fresh_scores(server, "red cube"))


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        ("red", "bad_json"),
        (b"\x00\x01", "bad_frame"),
        ("[" * 100, "too_deep"),
        ("3", "bad_event"),
        ([], "bad_frame"),
        ({"type": "shout"}, "bad_event"),
        ({"type": "insert", "id": "3"}, "bad_event"),
        ({"type": "insert", "id": "3", "word": "big", "conf": 0.2}, "bad_event"),
        ({"type": "insert", "id": "2", "word": "blue"}, "id_in_use"),
        ({"type": "revoke", "id": "1"}, "already_committed"),
        ({"type": "revoke", "id": "9"}, "unknown_id"),
        ({"type": "commit", "id": "9"}, "unknown_id"),
        ({"type": "hypothesis", "text": "blue"}, "words_pending"),
        ({"type": "hypothesis"}, "bad_event"),
        ({"type": "scene", **BOARD}, "bad_scene"),
        ({"type": "start"}, "bad_event"),
        ({"type": "start", "model": "clevr", "scene": TABLE}, "unknown_model"),
        ({"type": "start", "model": "pento-de", "scene": TABLE}, "bad_scene"),
        ({"type": "start", "dialog": "nothing"}, "unknown_dialog"),
        ({"type": "end", "utterance": 1}, "wrong_utterance"),
        (list(events(". +3:blue")), "bad_frame"),
        (list(events("-2 +3:blue !3 -9")), "unknown_id"),
        ([{"type": "scene", "objects": []}, *events("-9")], "unknown_id"),
        ([{"type": "start", "model": "pento-de", "scene": BOARD}, *events("-9")], "unknown_id"),
    ],
)
def test_a_bad_frame_changes_nothing_and_leaves_the_socket_open(stream, frame, code):
    before = stream.play("+1:the !1 +2:red")
    assert stream.send(frame)["code"] == code
    after = stream.play("-2 +2:red")
    assert_same_scores(after, before)
    assert after["utterance"] == 0
