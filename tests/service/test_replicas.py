"""Several hosts: Redis, and the nginx configuration that is shipped."""

import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Thread
from urllib.parse import urljoin

import httpx
from redis import Redis

from tests.service import processes
from tests.service.processes import PATIENCE, Nginx, wait_until
from tests.service.talk import (
    ANSWERS,
    QUESTIONS,
    TABLE,
    Stream,
    ask,
    assert_same_turn,
    create,
    post_question,
    refusal,
    turns,
)


def test_a_dialog_goes_on_when_a_replica_is_killed(server, start_server, redis, tmp_path):
    env = {"DEIXIS_API_KEY": "key", "DEIXIS_STORE": redis.url, "DEIXIS_ROOT_PATH": "/deixis"}
    replicas = [start_server(env=env) for _ in range(2)]
    with Nginx(tmp_path, replicas) as nginx:
        http = httpx.Client(
            base_url=f"{nginx.url}/deixis/", headers=replicas[0].http.headers, timeout=PATIENCE
        )
        dialog, undisturbed = create(http), create(server.http)
        replies = [ask(http, dialog, question) for question in QUESTIONS]
        for replica in replicas:
            assert replica.metric("deixis_request_seconds_count", route="/v1/dialogs/{id}/turns")
        replicas[0].kill()
        for number, question in enumerate(QUESTIONS):
            wait_until(
                lambda n=number, q=question: post_question(http, dialog, q, f"k{n}").status_code != 503
            )
            replies.append(ask(http, dialog, question, f"k{number}"))
        for question, reply, stored in zip(QUESTIONS * 2, replies, turns(http, dialog), strict=True):
            assert stored == {"question": question, **reply}
            assert_same_turn(reply, ask(server.http, undisturbed, question))

        page = httpx.get(f"{nginx.url}/deixis", follow_redirects=True)
        links = re.findall(r'<(?:script|link)[^>]*(?:src|href)="(?!data:)([^"]+)"', page.text)
        links += [sample["url"] for sample in http.get("v1/samples").json()["samples"]]
        assert {httpx.get(urljoin(str(page.url), link)).status_code for link in links} == {200}
        assert http.get("docs").is_success
        assert http.get("openapi.json").json()["servers"] == [{"url": "/deixis"}]
        url = f"ws://127.0.0.1:{nginx.port}/deixis/v1/stream"
        with Stream(url, origin=nginx.url, subprotocols=["bearer", "key"], ping_interval=None) as stream:
            stream.start(dialog=dialog.split("/")[-1])
            time.sleep(float(os.environ.get("IDLE_SECONDS", 0.5)))
            assert stream.hear(QUESTIONS[0])["answer"] == ANSWERS[0]


def test_the_service_rides_out_a_redis_that_is_down_or_full(start_server, redis):
    redis.kill()
    server = start_server("--store", redis.url)
    assert refusal(server.http.get("/readyz")) == (503, "store_unavailable")
    redis.start()
    dialog = create(server.http)
    ask(server.http, dialog, QUESTIONS[0])

    redis.stop()
    assert refusal(post_question(server.http, dialog, QUESTIONS[2])) == (503, "store_unavailable")
    with Stream(server.ws_url) as stream:
        stream.start()
        assert stream.send({"type": "start", "dialog": dialog.split("/")[-1]})["code"] == "store_unavailable"
    redis.start()
    Redis.from_url(redis.url).config_set("maxmemory", 1)
    assert refusal(post_question(server.http, dialog, QUESTIONS[2])) == (503, "store_unavailable")
    assert server.http.get("/readyz").status_code == 503
    Redis.from_url(redis.url).config_set("maxmemory", 0)

    assert server.http.get("/readyz").status_code == 200
    reply = ask(server.http, dialog, QUESTIONS[1])
    assert (reply["turn"], reply["answer"]) == (2, ANSWERS[1])


def test_a_restored_redis_is_not_mistaken_for_the_cached_state(start_server, redis):
    one, other = (start_server("--store", redis.url).http for _ in range(2))
    dialog, admin = create(one), Redis.from_url(redis.url)
    key = f"deixis:dialog:{dialog.split('/')[-1]}"
    backup = admin.dump(key)
    # The new log is shorter than the cached one, as long, and longer.
    for asked_since in (1, 2, 3):
        admin.restore(key, 0, backup, replace=True)
        for number in range(2):
            ask(one, dialog, QUESTIONS[0], key=f"k{number}")
        one.put(f"{dialog}/scene", json={"objects": TABLE["objects"][:1]})
        admin.restore(key, 0, backup, replace=True)
        for _ in range(asked_since):
            ask(other, dialog, QUESTIONS[2])
        reply = ask(one, dialog, QUESTIONS[1], key="k1")
        assert (reply["turn"], reply["answer"], reply["objects"]) == (asked_since + 1, "small", ["b"])


def test_a_failover_behind_one_address_heals(start_server, redis, tmp_path):
    with processes.Redis(tmp_path) as standby, closing(Switch(redis.port)) as address:
        server = start_server("--store", f"redis://127.0.0.1:{address.port}")
        dialog = create(server.http)
        ask(server.http, dialog, QUESTIONS[0])
        old, new = Redis.from_url(redis.url), Redis.from_url(standby.url)
        for key in old.scan_iter():
            new.restore(key, 0, old.dump(key))
        old.config_set("masterauth", "wrong")  # it stays as it is, and refuses writes
        old.replicaof("127.0.0.1", standby.port)
        address.target = standby.port
        post_question(server.http, dialog, QUESTIONS[1], key="k")
        assert ask(server.http, dialog, QUESTIONS[1], key="k")["answer"] == ANSWERS[1]
        assert len(turns(server.http, dialog)) == 2


def test_all_who_wait_for_a_frozen_redis_share_one_timeout(start_server, redis):
    server = start_server("--store", redis.url)
    dialogs = [create(server.http)] * 4 + [create(server.http)]
    redis.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(5) as pool:
        replies = list(
            pool.map(lambda dialog: post_question(server.http, dialog, QUESTIONS[0], "k"), dialogs)
        )
    redis.process.send_signal(signal.SIGCONT)
    assert set(map(refusal, replies)) == {(503, "store_unavailable")}
    wait_until(lambda: server.http.get("/readyz").is_success)
    assert [ask(server.http, dialog, QUESTIONS[0], "k")["turn"] for dialog in dialogs] == [1] * 5
    events = wait_until(lambda: server.events("store_unavailable"))
    assert sum("Timeout" in event["cause"] for event in events) == 1


class Switch:
    """An address whose new connections go to `target`, while the old ones stay where they are."""

    def __init__(self, target):
        self.target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port, self.close = self._listener.getsockname()[1], self._listener.close
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", self.target))
                for ends in ((near, far), (far, near)):
                    Thread(target=self._copy, args=ends, daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with suppress(OSError), sink:
            while content := source.recv(65_536):
                sink.sendall(content)
