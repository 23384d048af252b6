"""Nothing that was acknowledged is lost, and nothing is acknowledged that was not stored."""

import json
import os
import resource
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import onnx
import pytest
from onnx import numpy_helper
from websockets.exceptions import ConnectionClosed

from deixis.models.bundle import Bundle
from deixis.schemas import CLOSE_RESTART
from tests.service.processes import PATIENCE, Server, wait_until
from tests.service.talk import (
    ANSWERS,
    QUESTIONS,
    TABLE,
    Stream,
    ask,
    assert_same_turn,
    create,
    events,
    post_question,
    refusal,
    thing,
    turns,
)


def test_concurrent_questions_through_two_workers_are_put_in_one_order(server, start_server):
    other = start_server(data_dir=server.data_dir)
    dialog, questions = create(server.http), QUESTIONS[::2] * 8
    with ThreadPoolExecutor(8) as pool:
        workers = [server.http, other.http] * 12
        replies = list(pool.map(lambda http, question: ask(http, dialog, question), workers, questions))
    stored = turns(other.http, dialog)
    assert sorted(reply["turn"] for reply in replies) == list(range(1, 25))
    assert [stored[reply["turn"] - 1] for reply in replies] == [
        {"question": question, **reply} for question, reply in zip(questions, replies, strict=True)
    ]
    in_order = create(server.http)
    for turn in stored:
        assert_same_turn(turn, ask(server.http, in_order, turn["question"]))

    # An undo and a new turn leave as many turns as before, which must not pass for no change.
    ask(server.http, dialog, QUESTIONS[0])
    other.http.delete(f"{dialog}/turns/25")
    ask(other.http, dialog, QUESTIONS[2])
    assert ask(server.http, dialog, "What is its size?")["objects"] == ["b"]
    other.http.delete(dialog)
    assert refusal(post_question(server.http, dialog, "Wie spät ist es?")) == (404, "unknown_dialog")


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_or_locked_store_gives_503_and_recovers(start_server):
    server = start_server()
    dialog = create(server.http)
    ask(server.http, dialog, QUESTIONS[0])

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    refused = post_question(server.http, dialog, QUESTIONS[2], key="k")
    assert refusal(refused) == (503, "store_unavailable")
    assert refused.headers["Retry-After"]
    assert server.http.post("/v1/dialogs", json={"scene": TABLE}).status_code == 503
    assert (server.http.get("/readyz").status_code, server.http.get("/healthz").status_code) == (503, 200)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    intruder = sqlite3.connect(server.data_dir / "dialogs.sqlite3", PATIENCE, isolation_level=None)
    intruder.execute("BEGIN IMMEDIATE")
    assert refusal(post_question(server.http, dialog, QUESTIONS[2])) == (503, "store_unavailable")
    intruder.close()

    assert server.http.get("/readyz").status_code == 200
    assert ask(server.http, dialog, QUESTIONS[1], key="k")["answer"] == ANSWERS[1]
    assert [turn["question"] for turn in turns(server.restart().http, dialog)] == QUESTIONS[:2]


def test_a_dialog_keeps_its_answers_and_goes_on_after_a_model_upgrade(start_server, tmp_path):
    old = start_server()
    dialog = create(old.http)
    for question in QUESTIONS[:3]:
        ask(old.http, dialog, question)
    given, models = turns(old.http, dialog), old.http.get("/v1/models").json()["models"]
    old.kill()

    new = start_server("--bundle", retrained(tmp_path), data_dir=old.data_dir)
    assert new.http.get("/v1/models").json()["models"][0]["fingerprint"] != models[0]["fingerprint"]
    reply = ask(new.http, dialog, QUESTIONS[3])
    assert (reply["turn"], reply["answer"]) == (4, ANSWERS[3])
    assert turns(new.http, dialog)[:3] == given


def test_a_dialog_whose_model_has_gone_can_still_be_read(server, start_server, tmp_path):
    other = start_server("--bundle", retrained(tmp_path, name="mine"), data_dir=server.data_dir)
    dialog = create(other.http, model="mine")
    ask(other.http, dialog, QUESTIONS[0])
    assert len(turns(server.http, dialog)) == 1
    assert refusal(post_question(server.http, dialog, QUESTIONS[1])) == (409, "model_unavailable")


def retrained(folder, name="clevr"):
    """The shipped dialog bundle, with slightly different weights."""
    bundle = Bundle.open("clevr")
    files = {name: bundle.read(name) for name in bundle.manifest.checksums}
    for file in (file for file in files if file.endswith(".onnx")):
        graph = onnx.load_from_string(files[file])
        for tensor in graph.graph.initializer:
            if (weights := numpy_helper.to_array(tensor)).dtype.kind == "f" and weights.size > 1000:
                tensor.CopyFrom(numpy_helper.from_array(weights * weights.dtype.type(1.002), tensor.name))
        files[file] = graph.SerializeToString()
    return Bundle.write(folder / name, bundle.manifest.model_copy(update={"name": name}), files).folder


def test_an_idle_dialog_expires_and_makes_room(start_server):
    server = start_server("--dialog-idle-seconds", 3, "--max-dialogs", 1)
    dialog = create(server.http)
    first_expiry = server.http.get(dialog).json()["expires_at"]
    refused = server.http.post("/v1/dialogs", json={"scene": TABLE})
    assert (*refusal(refused), refused.headers["Retry-After"]) == (429, "too_many_dialogs", "1")
    ask(server.http, dialog, QUESTIONS[0])
    assert server.http.get(dialog).json()["expires_at"] > first_expiry
    wait_until(lambda: time.sleep(0.2) or server.http.get(dialog).status_code == 410)
    assert refusal(post_question(server.http, dialog, QUESTIONS[1])) == (410, "dialog_expired")
    create(server.http)


def test_sigterm_finishes_work_in_flight_and_tells_streams_to_reconnect(start_server):
    server = start_server("--drain-seconds", PATIENCE)
    dialog, body = create(server.http), json.dumps({"question": QUESTIONS[0]}).encode()
    with (
        Stream(server.ws_url) as idle,
        Stream(server.ws_url) as busy,
        socket.create_connection(("127.0.0.1", server.port), PATIENCE) as half_sent,
    ):
        idle.start()
        half_sent.sendall(
            b"POST /%s/turns HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (dialog.encode(), len(body))
        )
        words = " ".join(f"+{id}:red" for id in range(1000))
        busy.socket.send(json.dumps([{"type": "start", "scene": TABLE}, *events(words)]))
        wait_until(lambda: server.metric("deixis_batch_size_sum", queue="clevr-en") > 1)
        server.process.terminate()
        assert busy.receive()["type"] == "scores"
        for stream in (idle, busy):
            with pytest.raises(ConnectionClosed) as closed:
                stream.receive()
            assert closed.value.rcvd.code == CLOSE_RESTART
        half_sent.sendall(body)
        assert half_sent.recv(4096).startswith(b"HTTP/1.1 200")
    assert server.process.wait(PATIENCE) == 0
    assert len(turns(server.restart().http, dialog)) == 1


def test_workers_share_their_metrics_are_replaced_and_die_with_their_supervisor(start_server):
    server = start_server("--workers", 2)
    workers = wait_until(lambda: len(ready := server.events("ready")) == 2 and ready)
    server.http = httpx.Client(base_url=server.url, headers={"Connection": "close"}, timeout=PATIENCE)
    dialog = create(server.http)
    with Stream(server.ws_url) as stream:
        stream.start()
        for paused, question in zip(workers * 2, QUESTIONS, strict=False):
            os.kill(paused["pid"], signal.SIGSTOP)  # so that the other one answers
            assert ask(server.http, dialog, question)["answer"] == ANSWERS[QUESTIONS.index(question)]
            assert server.metric("deixis_open_streams") == 1
            os.kill(paused["pid"], signal.SIGCONT)
        wait_until(lambda: server.metric("deixis_request_seconds_count", route="/v1/dialogs/{id}/turns") == 4)
        for worker in workers:
            os.kill(worker["pid"], signal.SIGKILL)
        wait_until(lambda: len(server.events("ready")) == 4)
        assert server.metric("deixis_open_streams") == 0
    assert ask(server.http, dialog, QUESTIONS[4])["turn"] == 5
    server.process.kill()
    wait_until(lambda: len(server.events("draining")) == 2)


class OnASmallDisk(Server):
    """Its data folder is a file system of 6 MB that it alone sees."""

    def command(self):
        self.data_dir.mkdir()
        mount = [
            "unshare",
            "-Urm",
            "sh",
            "-c",
            'mount -t tmpfs -o size=6m none "$0" && exec "$@"',
            self.data_dir,
        ]
        if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
            pytest.skip("needs Linux, and leave to mount in a namespace")
        return [*mount, *super().command()]


def test_deleting_makes_room_on_a_full_disk(tmp_path):
    crowd = {"objects": [thing(f"{n:0128}", 0.5, 0.5, "large red metal cube") for n in range(25)]}
    with OnASmallDisk(tmp_path) as server:
        http = server.http
        dialogs = [create(http, crowd, caption="There is a cube." + " " * 16_000) for _ in range(60)]
        for _ in range(3):
            filler = Path(f"/proc/{server.process.pid}/root{server.data_dir}/filler")
            with filler.open("ab", buffering=0) as file, pytest.raises(OSError, match="No space"):
                while True:
                    file.write(bytes(4096))
            wait_until(lambda: http.post("v1/dialogs", json={"scene": crowd}).status_code == 503)
            assert http.get(dialogs[-1]).is_success
            assert [http.delete(dialogs.pop()).status_code for _ in range(15)] == [204] * 15
            wait_until(lambda: http.post("v1/dialogs", json={"scene": TABLE}).is_success)
        assert all(http.get(dialog).is_success for dialog in dialogs)
