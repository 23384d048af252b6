"""Faults that users of similar systems have reported. Each docstring names the report."""

import io
import json
import math
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from websockets.exceptions import ConnectionClosed

from deixis.schemas import CLOSE_BUSY, CLOSE_IDLE
from tests.service.processes import PATIENCE, wait_until
from tests.service.talk import TABLE, Stream, assert_same_scores, events, fresh_scores, sample_image


def test_a_final_arrives_twice(server, stream):
    """vosk-server 40"""
    assert_same_scores(stream.play("+1:red !1 !1 +1:red"), fresh_scores(server, "red"))
    assert_same_scores(stream.play("+2:red"), fresh_scores(server, "red red"))


def test_the_interim_has_words_and_the_final_is_empty(server, stream):
    """pipecat 455"""
    stream.hear("red")
    assert_same_scores(stream.hear("", final=True), fresh_scores(server, ""))


def test_no_final_ever_comes(server, stream):
    """livekit/agents 931"""
    assert_same_scores(stream.play("+1:red ."), fresh_scores(server, "red"))
    assert_same_scores(stream.play("+2:blue"), fresh_scores(server, "blue"))


def test_a_late_transcript_does_not_land_in_the_next_turn(server, stream):
    """livekit/agents 6504"""
    stream.play("+1:red .")
    assert (
        stream.send({"type": "insert", "id": 2, "word": "cube", "utterance": 0})["code"] == "wrong_utterance"
    )
    assert_same_scores(stream.play("."), fresh_scores(server, ""))


def test_a_confidence_is_missing_or_in_the_hundreds(server, stream):
    """Vosklet 27"""
    insert = {"type": "insert", "id": 1, "word": "red"}
    for confidence in (297, -25, math.nan, "high", True):
        assert stream.send(insert | {"confidence": confidence})["type"] == "error"
    for sure in (insert, insert | {"confidence": None}):
        assert_same_scores(stream.send(sure), fresh_scores(server, "red@1"))
        stream.play("-1")


def test_one_word_is_repeated_endlessly(server, stream):
    """linto-stt 61"""
    replies = [stream.send({"type": "insert", "id": id, "word": "red"}) for id in range(5000)]
    assert all(math.isfinite(score) for reply in replies[:1024] for score in reply["scores"].values())
    assert {reply["code"] for reply in replies[1024:]} == {"too_many_words"}
    assert stream.play(".")["final"]
    assert_same_scores(stream.play("+1:blue"), fresh_scores(server, "blue"))


def test_queued_frames_outlive_the_idle_limit(start_server):
    """triton server 4178. The process is paused for longer than the limit, with 20 frames waiting."""
    server = start_server("--stream-idle-seconds", 1)
    with Stream(server.ws_url) as stream:
        stream.socket.send(json.dumps({"type": "start", "scene": TABLE}))
        server.process.send_signal(signal.SIGSTOP)
        for id in range(20):
            stream.socket.send(json.dumps({"type": "insert", "id": id, "word": "red"}))
        time.sleep(1.5)
        server.process.send_signal(signal.SIGCONT)
        assert [stream.receive()["seq"] for _ in range(21)] == list(range(21))
        with pytest.raises(ConnectionClosed) as closed:
            stream.receive()
    assert closed.value.rcvd.code == CLOSE_IDLE
    assert "idle" in closed.value.rcvd.reason


def test_images_do_not_block_pings_or_words(server, stream):
    """FunASR 3533. Were images read on the event loop, each would let one or two replies through."""
    large = io.BytesIO()
    Image.open(io.BytesIO(sample_image())).convert("RGB").resize((4800, 3200)).save(large, "JPEG")
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(server.http.post, "/v1/dialogs", files={"image": large.getvalue()})
        answered = 0
        while not upload.done() and answered < 1000:
            assert stream.socket.ping().wait(PATIENCE)
            stream.play("+1:red -1")
            answered += 1
    assert upload.result().status_code == 201
    assert answered >= 3


def test_a_leaving_client_gives_its_slot_back(tight):
    """whisper_streaming 106"""
    wait_until(lambda: tight.metric("deixis_open_streams") == 0)
    with Stream(tight.ws_url) as first, Stream(tight.ws_url) as second:
        assert second.receive()["code"] == "too_many_streams"
        with pytest.raises(ConnectionClosed) as closed:
            second.receive()
        assert closed.value.rcvd.code == CLOSE_BUSY
        first.socket.send(json.dumps([{"type": "start", "scene": TABLE}, *events("+1:red")]))
        first.socket.socket.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: tight.metric("deixis_open_streams") == 0)
    with Stream(tight.ws_url) as third:
        third.start()


def test_streams_keep_no_compression_state(stream):
    """uvicorn 1862. `test_endurance.py` measures the memory."""
    assert "deflate" in stream.socket.request.headers["Sec-WebSocket-Extensions"]
    assert "Sec-WebSocket-Extensions" not in stream.socket.response.headers


def test_revokes_come_from_the_middle_and_oldest_first(server, stream):
    """retico"""
    assert_same_scores(stream.play("+1:the +2:uh +3:red -2"), fresh_scores(server, "the red"))
    assert_same_scores(stream.play(". +1:red +2:cross -1 -2"), fresh_scores(server, ""))
