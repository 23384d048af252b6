"""The long demonstrations. The suite runs them small; FULL_SIZE=1 runs them as docs/deployment.md reports."""

import asyncio
import itertools
import json
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress

import httpx
import pytest
from websockets.asyncio.client import connect

from deixis.service.process.system import allow_more_sockets
from tests.service.processes import PATIENCE, wait_until
from tests.service.talk import QUESTIONS, TABLE, Stream, ask, create, events, sample_image, thing, turns

FULL_SIZE = bool(os.environ.get("FULL_SIZE"))
UTTERANCE = [{"type": "start", "model": "clevr-en", "scene": TABLE}, *events("+1:the +2:big +3:red +4:cube")]


def test_acknowledged_turns_survive_kills_under_load(start_server):
    kills, server = 50 if FULL_SIZE else 3, start_server()
    http = httpx.Client(base_url=server.url, timeout=PATIENCE)
    acknowledged, interrupted, finished = {}, [], threading.Event()

    def insist(path, body, key):
        for attempt in range(PATIENCE * 10):
            with suppress(httpx.TransportError):
                reply = http.post(path, json=body, headers={"Idempotency-Key": key})
                interrupted.append(attempt > 0)
                return reply.raise_for_status().json()
            time.sleep(0.1)
        raise TimeoutError("the server did not come back")

    def converse(client):
        for number in itertools.takewhile(lambda _: not finished.is_set(), itertools.count()):
            dialog = "/v1/dialogs/" + insist("/v1/dialogs", {"scene": TABLE}, f"{client}-{number}")["id"]
            acknowledged[dialog] = []
            for question in QUESTIONS:
                reply = insist(f"{dialog}/turns", {"question": question}, question)
                acknowledged[dialog].append({"question": question, **reply})

    chance = random.Random(0)
    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(converse, client) for client in range(8)]
        try:
            for _ in range(kills):
                enough = len(interrupted) + chance.randrange(30, 120)
                wait_until(lambda enough=enough: len(interrupted) > enough)
                server.restart()
        finally:
            finished.set()
    assert [client.result() for client in clients] == [None] * 8
    server.restart()
    assert {dialog: turns(server.http, dialog) for dialog in acknowledged} == acknowledged
    print(
        f"{kills} kills, {len(interrupted)} requests acknowledged, {sum(interrupted)} after a retry, 0 lost"
    )


def test_open_streams_are_small_and_their_memory_is_used_again(start_server):
    count, server = 5000 if FULL_SIZE else 200, start_server()
    allow_more_sockets()

    async def megabytes_with_streams_open():
        async with AsyncExitStack() as stack:
            for _ in range(count):
                stream = await stack.enter_async_context(
                    connect(server.ws_url, proxy=None, ping_interval=None)
                )
                await stream.send(json.dumps(UTTERANCE))
                assert json.loads(await stream.recv())["type"] == "scores"
            assert server.metric("deixis_open_streams") == count
            return server.resident_megabytes()

    idle = server.resident_megabytes()
    rounds = [asyncio.run(megabytes_with_streams_open()) for _ in range(3)]
    print(
        f"{idle:.0f} MB idle; with {count} streams open, three times: {[round(size) for size in rounds]} MB"
    )
    assert idle + (rounds[0] - idle) * 5000 / count < 500
    assert rounds[2] == pytest.approx(rounds[1], rel=0.1)


def test_memory_levels_off(start_server):
    """Each round has ten new dialogs at once, an image, a stream and a return to an old dialog."""
    rounds, pause = (600, 1) if FULL_SIZE else (12, 0)
    server = start_server() if FULL_SIZE else start_server("--cache-bytes", 500_000)
    chance, dialogs, sizes, image, start = random.Random(0), [], [], sample_image(), time.monotonic()

    def converse(seed):
        """Scenes and questions of many sizes, since a runtime may keep something for each."""
        own = random.Random(seed)
        others = [
            thing(id, own.random(), own.random(), "small gray metal sphere")
            for id in range(own.randrange(20))
        ]
        dialog = create(server.http, {"objects": TABLE["objects"] + others}, caption="There is a cube.")
        for question in QUESTIONS[:3]:
            ask(server.http, dialog, "so " * own.randrange(20) + question, key=question)
        return dialog

    for number in range(rounds):
        with ThreadPoolExecutor(10) as pool:
            dialogs += pool.map(converse, range(len(dialogs), len(dialogs) + 10))
        ask(server.http, chance.choice(dialogs), QUESTIONS[4])
        server.http.post("/v1/dialogs", files={"image": image}).raise_for_status()
        with Stream(server.ws_url) as stream:
            stream.send(UTTERANCE)
            stream.play("-2 !3 +5:left .")
        sizes.append(server.resident_megabytes())
        time.sleep(max(0, start + (number + 1) * pause - time.monotonic()))
    print(
        f"MB after each tenth of the run: {[round(size) for size in sizes[rounds // 10 - 1 :: rounds // 10]]}"
    )
    assert sizes[-1] < sizes[rounds * 2 // 3] * 1.05
