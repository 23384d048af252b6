"""Several hosts: Redis, and the nginx configuration that is shipped."""

import os
import re
import time
from urllib.parse import urljoin

import httpx
from redis import Redis

from tests.service.processes import PATIENCE, Nginx, wait_until
from tests.service.talk import (
    ANSWERS,
    QUESTIONS,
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
