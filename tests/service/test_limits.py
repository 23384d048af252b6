"""Past each limit comes a clear refusal. Most of the limits here are those of the `tight` fixture."""

import json
import socket
import sqlite3
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import pytest
from websockets.exceptions import ConnectionClosed

from tests.service.processes import PATIENCE, wait_until
from tests.service.talk import (
    QUESTIONS,
    TABLE,
    Stream,
    ask,
    create,
    post_question,
    refusal,
    sample_image,
    thing,
    turns,
)

CROWD = {"objects": [thing(id, 0.5, 0.5, "large red metal cube") for id in range(5)]}
POST = b"POST /v1/dialogs HTTP/1.1\r\nContent-Length: %d\r\n\r\n"


def open_socket(server, sent):
    connection = socket.create_connection(("127.0.0.1", server.port), PATIENCE)
    connection.sendall(sent)
    return connection


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"json": {"scene": TABLE, "caption": " " * 4000}}, (413, "too_large")),
        ({"json": {"image": "", "scene": [[]] * 2000}}, (413, "too_large")),
        ({"content": iter([b" " * 100_000] * 30)}, (413, "too_large")),
        ({"json": {"scene": [[[[[[]]]]]]}}, (422, "too_deep")),
        ({"json": {"scene": CROWD}}, (422, "too_many_objects")),
        ({"json": {"scene": TABLE, "caption": "cube " * 13}}, (422, "too_many_words")),
    ],
)
def test_a_new_dialog_is_bounded(tight, request_, expected):
    assert refusal(tight.http.post("/v1/dialogs", **request_)) == expected


def test_brackets_in_text_are_not_nesting(tight):
    create(tight.http, caption='a cube \\" ' + "[" * 50)


def test_an_image_is_bounded(tight):
    assert refusal(tight.http.post("/v1/dialogs", files={"image": sample_image()})) == (
        413,
        "image_too_large",
    )


def test_a_request_is_refused_before_it_is_read(tight):
    with open_socket(tight, POST % 10**10) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")
    with open_socket(tight, b"GET / HTTP/1.1\r\nCookie: " + b"a" * 65_536) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 431")
    chunked = b"POST /v1/dialogs HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
    with open_socket(tight, chunked + b"0\r\nTrailer: " + b"a" * 65_500) as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 431")
    with open_socket(tight, b"\x16\x03\x01") as connection:  # how TLS begins
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_a_dialog_is_bounded_and_stays_usable(tight):
    dialog = create(tight.http)
    for number in range(8):
        ask(tight.http, dialog, QUESTIONS[0], key=f"k{number}")
    assert refusal(post_question(tight.http, dialog, QUESTIONS[0])) == (422, "too_many_turns")
    assert refusal(post_question(tight.http, dialog, " " * 4000)) == (413, "too_large")
    assert ask(tight.http, dialog, QUESTIONS[0], key="k7")["turn"] == 8
    scenes = ({"objects": [thing("a" * 128, x / 100, 0, "large red metal cube")]} for x in range(100))
    assert all(tight.http.put(f"{dialog}/scene", json=scene).is_success for scene in scenes)
    replies = (post_question(tight.http, dialog, "Wie spät ist es?", key=str(n)) for n in range(100))
    assert refusal(next(reply for reply in replies if reply.is_error)) == (413, "dialog_too_large")
    assert len(turns(tight.http, dialog)) == 8
    assert tight.http.delete(f"{dialog}/turns/8").status_code == 204


def test_a_stream_is_bounded(tight):
    wait_until(lambda: tight.metric("deixis_open_streams") == 0)
    with Stream(tight.ws_url) as stream:
        stream.start()
        assert stream.hear(" " * 4000)["code"] == "too_large"
        assert stream.hear("red " * 13)["code"] == "too_many_words"
        assert stream.send({"type": "scene", **CROWD})["code"] == "too_many_objects"
        assert stream.hear("red " * 12)["type"] == "scores"
        with pytest.raises(ConnectionClosed) as closed:
            stream.hear(" " * 16_000)
        assert closed.value.rcvd.code == 1009


def test_large_uploads_are_counted_and_small_ones_pass(tight):
    def post_large():
        return tight.http.post("/v1/dialogs", files={"image": b"x" * 5000})

    def refused_beside_another():
        """Either upload may get the one slot first, so this can take several tries."""
        with open_socket(tight, POST % 100_000 + b" " * 5000):
            create(tight.http)
            return post_large().status_code == 429 and create(tight.http)

    wait_until(refused_beside_another)
    wait_until(lambda: post_large().status_code == 422)


def test_a_full_queue_refuses_at_once(start_server):
    server = start_server("--max-queue", 2)
    dialog = create(server.http)
    stalled_store = sqlite3.connect(server.data_dir / "dialogs.sqlite3", PATIENCE, isolation_level=None)
    stalled_store.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(3) as pool:
        asked = [pool.submit(post_question, server.http, dialog, QUESTIONS[0]) for _ in range(3)]
        [first], others = wait(asked, return_when=FIRST_COMPLETED)
        stalled_store.close()
    assert (*refusal(first.result()), first.result().headers["Retry-After"]) == (429, "overloaded", "1")
    assert sorted(other.result().json()["turn"] for other in others) == [1, 2]


def test_slow_and_silent_clients_hold_up_nobody_and_are_sent_away(start_server):
    server = start_server("--request-seconds", 2)
    slow = [open_socket(server, sent) for sent in (b"", b"POST /v1/dia", POST % 100 + b"{")]
    idle = open_socket(server, b"GET /healthz HTTP/1.1\r\n\r\n")
    quiet = Stream(server.ws_url)
    slow.append(open_socket(server, b"GET /healthz HTTP/1.1\r\n\r\nGET /hea"))
    small_ears = socket.socket()
    small_ears.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    small_ears.connect(("127.0.0.1", server.port))
    with Stream(server.ws_url, sock=small_ears, max_queue=1, close_timeout=0, ping_interval=None) as deaf:
        deaf.start()
        for _ in range(200):
            deaf.socket.send(json.dumps({"type": "scene", **CROWD}))
        assert ask(server.http, create(server.http), QUESTIONS[0])["turn"] == 1
        wait_until(lambda: server.metric("deixis_open_streams") == 1)
    for connection in slow:
        with connection:
            assert b"request_timeout" in connection.makefile("rb").read()
    with idle, quiet:  # between requests, no time runs
        quiet.start()
        idle.sendall(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert idle.makefile("rb").read().count(b"200 OK") == 2
