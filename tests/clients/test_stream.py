import asyncio
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from deixis import AsyncClient, Client, DeixisError, RefusedError, UnreachableError
from deixis.journal import Journal
from deixis.schemas import Commit, End, Hypothesis, Insert, Revoke, SceneChange, Start
from tests.service.processes import PATIENCE, free_port, wait_until
from tests.service.talk import BOARD, TABLE, assert_same_scores, fresh_scores

WORDS = ["the", "red", "blue", "green", "cube", "ball", "left", "no"]


def assert_hears(server, reply, text, scene=TABLE):
    assert_same_scores(reply.model_dump(), fresh_scores(server, text, scene))


def test_each_method_sends_its_event(client, server):
    with client.stream(TABLE, model="clevr-en") as stream:
        assert [thing["id"] for thing in stream.objects] == ["a", "b", "c"]
        stream.insert(1, "blue")
        assert_hears(server, stream.insert(2, "red", np.float32(0.5)), "blue red@0.5")
        assert_hears(server, stream.revoke(1), "red@0.5")
        assert_hears(server, stream.commit(2, 0.75), "red@0.75")
        assert_hears(server, stream.hypothesis(["big", ("cube", 0.5)]), "red@0.75 big cube@0.5")
        assert_hears(server, stream.hypothesis("cube", final=True), "red@0.75 cube")
        assert stream.set_scene(TABLE["objects"][:2]).scores.keys() == {"a", "b"}
        ended = stream.end()
        assert (ended.best, ended.final, ended.utterance) == ("a", True, 0)
        assert stream.start(BOARD).model == "pento-de"
        assert stream.send({"type": "hypothesis", "text": "das grüne L"}, End()).best == "c"


def test_a_detectors_numpy_values_and_nulls_are_sent(client):
    thing = TABLE["objects"][0] | {"x": np.float32(0.25), "size": None, "box": np.arange(4)}
    with client.stream([thing], model="clevr-en") as stream:
        assert stream.objects == [thing | {"box": [0, 1, 2, 3]}]


def test_an_event_may_hold_numpy_values(client, server):
    with client.stream(TABLE) as stream:
        event = {"type": "insert", "id": np.int64(1), "word": np.str_("red"), "confidence": np.float32(0.5)}
        assert_hears(server, stream.send(event), "red@0.5")
        with pytest.raises(ValueError, match="confidence"):
            stream.send(event | {"confidence": np.float32("nan")})


def test_a_refused_frame_raises_and_is_not_replayed(link, server):
    with Client(link.url) as client, client.stream(TABLE) as stream:
        with pytest.raises(RefusedError, match="unknown_id: event 1"):
            stream.send(Insert(id="1", word="blue"), Revoke(id="2"))
        with pytest.raises(ValueError, match="confidence"):
            stream.insert(1, "blue", 297)
        link.cut()
        assert_hears(server, stream.insert(1, "red"), "red")
    with pytest.raises(DeixisError, match="closed"):
        stream.end()


def random_event(rng):
    id, confidence = str(rng.randrange(4)), rng.choice([None, 0.3, 0.8])
    return rng.choice(
        [Insert(id=id, word=rng.choice(WORDS), confidence=confidence)] * 4
        + [Revoke(id=id), Commit(id=id, confidence=confidence)] * 2
        + [Hypothesis(text=" ".join(rng.sample(WORDS, 2)), final=rng.random() < 0.3)] * 3
        + [SceneChange(objects=rng.sample(TABLE["objects"], 2)), rng.choice([End(), Start(scene=TABLE)])]
    )


def outcome(stream, frame):
    try:
        reply = stream.send(*frame)
    except RefusedError as error:
        return {"code": error.code}
    return reply.scores | {"no_match": reply.no_match, "utterance": reply.utterance}


@pytest.mark.parametrize("seed", range(3))
def test_lost_connections_and_replies_never_show(client, link, seed):
    rng = random.Random(seed)
    with Client(link.url) as unlucky, unlucky.stream(TABLE) as broken, client.stream(TABLE) as whole:
        for _ in range(100):
            frame = [random_event(rng) for _ in range(rng.choice([1, 1, 2]))]
            if (luck := rng.random()) < 0.2:
                link.cut()
            elif luck < 0.3:
                link.lose = b'"type":"scores"'
            assert outcome(broken, frame) == pytest.approx(outcome(whole, frame), abs=1e-5)


def test_the_journal_does_not_grow_with_edits(client):
    start = Start(scene=TABLE)
    with client.stream(TABLE) as stream:
        journal, reply = Journal(start), stream.send(start)
    for _ in range(50):
        events = [Insert(id="1", word="red"), Revoke(id="1"), Hypothesis(text="a"), SceneChange(**TABLE)]
        journal.record(events, ["insert", "revoke", "hypothesis", "scene"], reply)
    assert journal.replay()[1:] == ["hypothesis"]


def test_it_outlives_a_kill_an_idle_close_and_a_full_server(start_server):
    limits = {"DEIXIS_STREAM_IDLE_SECONDS": 1, "DEIXIS_MAX_STREAMS": 1}
    server = start_server(env=limits)
    with Client(server.url, retry_for=PATIENCE) as client, client.stream(TABLE) as stream:
        stream.end()
        stream.insert(1, "blue")
        server.kill()
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(stream.insert, 2, "ball")
            server.start()
        assert (reply.result().best, reply.result().utterance) == ("b", 1)
        with client.stream(TABLE) as second:  # gets in once the first has been closed as idle
            assert second.insert(1, "red").best == "a"
        wait_until(lambda: server.metric("deixis_open_streams") == 0)
        assert stream.end().scores == pytest.approx(reply.result().scores, abs=1e-5)


def test_threads_take_turns(client):
    with client.stream(TABLE) as stream, ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda color: stream.hypothesis(f"the {color} one"), ["red", "blue"] * 20)
        assert [reply.best for reply in replies] == ["a", "b"] * 20


def test_async_tasks_take_turns_and_a_cancelled_call_leaves_no_trace(link, server):
    async def talk():
        async with AsyncClient(link.url) as client, client.stream(TABLE) as stream:
            replies = await asyncio.gather(*(stream.hypothesis(text) for text in ("red cube", "blue ball")))
            assert [reply.best for reply in replies] == ["a", "b"]
            call = asyncio.create_task(stream.insert(1, "green"))
            await asyncio.sleep(0)
            assert call.cancel()
            assert_hears(server, await stream.insert(1, "left"), "blue ball left")
            link.cut()
            assert_hears(server, await stream.revoke(1), "blue ball")

    asyncio.run(talk())


def test_the_blocking_client_works_inside_an_event_loop(client):
    async def talk():
        with client.stream(TABLE) as stream:
            return stream.hypothesis("the red cube").best

    assert asyncio.run(talk()) == "a"


def test_no_server_is_a_clear_error():
    with Client(f"http://127.0.0.1:{free_port()}", retry_for=0.1) as client:
        with pytest.raises(UnreachableError, match="deixis serve"):
            client.stream(TABLE).end()
        with pytest.raises(UnreachableError, match="deixis serve"):
            client.models()


def test_the_clients_import_nothing_of_the_server():
    program = """
import sys, deixis
assert not {"numpy", "pydantic"} & set(sys.modules)
sys.modules.update({f"deixis.{name}": None for name in ("models", "service", "training")})
from deixis import *
import deixis.adapters
"""
    subprocess.run([sys.executable, "-c", program], check=True)
