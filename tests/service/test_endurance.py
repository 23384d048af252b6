"""The long demonstrations. The suite runs them small; FULL_SIZE=1 runs them as docs/deployment.md reports."""

import asyncio
import itertools
import json
import os
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress

import httpx
import pytest
from websockets.asyncio.client import connect

from deixis.service.process.system import allow_more_sockets
from deixis.service.settings import Settings
from tests.service.processes import PATIENCE, wait_until
from tests.service.talk import (
    QUESTIONS,
    TABLE,
    Stream,
    ask,
    assert_same_turn,
    create,
    detections,
    events,
    sample_image,
    thing,
    turns,
    without_ids,
)

FULL_SIZE = bool(os.environ.get("FULL_SIZE"))
ASKED = {"What colour is the cup?": "red", "What colour is the laptop?": "blue"}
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
    server = (start_server() if FULL_SIZE else start_server("--cache-bytes", 500_000)).cap_memory(600)
    chance, dialogs, sizes, image, start = random.Random(0), [], [], sample_image(), time.monotonic()

    def converse(seed):
        """Scenes and questions of many sizes, since a runtime may keep something for each."""
        own = random.Random(seed)
        if seed % 2:
            dialog = create(server.http, detections(own.randint(2, 100), seed=seed))
            for words in (*ASKED, "put it next to the cup"):
                ask(server.http, dialog, words, key=words)
            return dialog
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


def test_a_days_frames_cost_a_dialog_nothing(start_server):
    """The same conversation twice: with one frame before each turn, and with many. No frame has ids."""
    rounds, frames = 24, int(os.environ.get("FRAMES", 30 * 86_400 if FULL_SIZE else 480))

    def converse(frames_a_round):
        server, questions = start_server("--no-access-log").cap_memory(), list(ASKED)
        dialog = create(server.http, without_ids(detections()))
        with Stream(server.ws_url) as stream:
            stream.start(dialog=dialog.split("/")[-1])
            for lap in range(1, rounds + 1):
                for number in range(frames_a_round):
                    scene = without_ids(detections(frame=lap + (frames_a_round - 1 - number) / 1000))
                    if number % 8:
                        assert stream.send({"type": "scene", **scene})["type"] == "scores"
                    else:
                        server.http.put(f"{dialog}/scene", json=scene).raise_for_status()
                stream.hear("pick up the red cup")
                assert stream.send({"type": "end"})["targets"] == ["0"]
                standing = ask(server.http, dialog, questions[lap % 2], key=str(lap))["turn"]
                if lap % 8 == 0:
                    server.http.delete(f"{dialog}/turns/{standing}").raise_for_status()
        last = server.http.put(f"{dialog}/scene", json=without_ids(detections(frame=-1))).json()["objects"]
        assert [entry["id"] for entry in last] == list(map(str, range(10)))

        def cpu_seconds(work, times):
            before = server.cpu_seconds()
            for _ in range(times):
                work()
            return (server.cpu_seconds() - before) / times

        def ask_and_undo():
            reply = ask(server.http, dialog, "What colour is it?")
            server.http.delete(f"{dialog}/turns/{reply['turn']}").raise_for_status()
            return reply

        cached = ask_and_undo()
        costs = {
            "cached bytes": server.metric("deixis_cache_bytes"),
            "resident MB": server.resident_megabytes(),
        }
        with closing(sqlite3.connect(server.data_dir / "dialogs.sqlite3")) as db:
            costs["stored pages"] = db.execute("PRAGMA page_count").fetchone()[0]
            costs["entries to replay"] = db.execute("SELECT count(*) FROM entries").fetchone()[0]
        assert server.restart().http.get(dialog).json()["objects"] == last
        assert_same_turn(ask_and_undo(), cached)
        if frames > 10_000:  # else the machine's noise would decide
            costs["CPU s of a GET"] = cpu_seconds(lambda: server.http.get(dialog), 300)
            costs["CPU s of a turn and its undo"] = cpu_seconds(ask_and_undo, 300)
        return costs

    few, many = converse(1), converse(frames // rounds)
    print(f"{rounds} frames: {few}\n{frames} frames: {many}")
    assert [name for name in few if many[name] > 1.5 * few[name]] == []


def test_dialogs_in_rotation_stay_cached(start_server):
    count, server = 5000 if FULL_SIZE else 20, start_server("--no-access-log")
    dialogs = [create(server.http, detections(seed=seed)) for seed in range(count)]
    for question in ASKED:
        for dialog in dialogs:
            ask(server.http, dialog, question, key=question)
    cached = server.metric("deixis_cache_bytes")
    print(f"{count} dialogs: {cached / 2**20:.0f} MB cached, {server.resident_megabytes():.0f} MB resident")
    assert server.metric("deixis_cache_misses_total") == 0
    assert cached * 5000 / count < Settings().cache_bytes


@pytest.mark.skipif(not FULL_SIZE, reason="only its length is of interest")
def test_a_conversation_goes_on_all_day(start_server):
    """A turn every five seconds for sixteen hours, each on a new scene."""
    count, server = 11_520, start_server("--no-access-log", patience=600)
    dialog, asked = create(server.http, detections()), itertools.cycle(ASKED.items())
    for number, (question, answer) in zip(range(1, count + 1), asked, strict=False):
        server.http.put(f"{dialog}/scene", json=detections(frame=number)).raise_for_status()
        reply = ask(server.http, dialog, question, key=str(number))
        assert (reply["turn"], reply["answer"]) == (number, answer)
    assert len(turns(server.http, dialog)) == count
    cached, before = server.metric("deixis_cache_bytes"), server.restart().cpu_seconds()
    assert ask(server.http, dialog, question)["turn"] == count + 1
    stored = (server.data_dir / "dialogs.sqlite3").stat().st_size
    print(f"{stored / 2**20:.0f} MB stored, {cached / 2**20:.1f} MB cached")
    print(f"replayed in {server.cpu_seconds() - before:.1f} CPU s")
