"""One client's input, however large, holds up nobody else. What is asserted is counted, never timed."""

import asyncio
import io
import json
import random
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import orjson
import pytest
from PIL import Image
from pydantic import ValidationError

from deixis import schemas
from deixis.models.errors import InputError
from deixis.models.resolver.history import History
from deixis.models.resolver.vocabulary import Vocabulary
from deixis.service import json_structure, threads
from deixis.service.images import Images
from deixis.service.inputs import parse_json
from deixis.service.settings import Settings
from deixis.service.slots import SharedSlots
from deixis.service.stream.connection import FRAMES_IN_A_ROW, Connection
from tests.service.processes import PATIENCE
from tests.service.talk import (
    TABLE,
    Stream,
    ask,
    assert_same_scores,
    create,
    detections,
    events,
    fresh_scores,
)

CUBE = TABLE["objects"][0]
RED_IN_MANY_SPELLINGS = {"red" + "".join(".,;:!?-+/*"[int(d)] for d in str(n)): 0.1 for n in range(50_000)}
HEAVY_FRAMES = {
    "an unspaced hypothesis": {"type": "hypothesis", "text": "红" * 4096},
    "scenes": [{"type": "scene", **TABLE}] * 2500,
    "starts": [{"type": "start", "scene": TABLE}] * 600,
    "hypotheses": [{"type": "hypothesis", "text": ". " * 8192}] * 30,
    "a long distribution": {"type": "scene", "objects": [CUBE | {"color": RED_IN_MANY_SPELLINGS}]},
}


@pytest.mark.parametrize("attached", [False, True])
@pytest.mark.parametrize("kind", HEAVY_FRAMES)
def test_others_are_answered_during_a_heavy_frame(server, stream, kind, attached):
    """A frame that held the event loop would let two or three replies through, while it was arriving."""
    with Stream(server.ws_url) as heavy:
        heavy.start(**{"dialog": create(server.http).split("/")[-1]} if attached else {})
        heavy.socket.send(json.dumps(HEAVY_FRAMES[kind], separators=",:"))
        for _ in range(3):
            stream.play("+1:red -1")
        with pytest.raises(TimeoutError):
            heavy.socket.recv(0)
        assert heavy.receive()["type"] != "error"


def test_frames_that_wait_for_nothing_still_take_turns():
    async def converse():
        frames, replies = asyncio.Queue(), asyncio.Queue()
        for _ in range(100):
            frames.put_nowait({"type": "websocket.receive", "text": "{}"})
        context = SimpleNamespace(draining=False, settings=Settings())
        talking = asyncio.create_task(Connection(context, frames.get, replies.put, "").converse())
        await asyncio.sleep(0)
        talking.cancel()
        return replies.qsize()

    assert asyncio.run(converse()) == FRAMES_IN_A_ROW


def test_a_frame_means_the_same_in_a_thread(server, stream):
    padded = json.dumps(list(events("+1:qzxv +2:red@0.5"))) + " " * 5000
    assert_same_scores(stream.send(padded), fresh_scores(server, "qzxv red@0.5"))
    assert stream.send(list(events("+3:cube " * 20 + "-9")))["message"].startswith("event 20: ")
    phrase = "the-big-red-metal-cube-on-the-left"
    assert_same_scores(stream.play(f". +1:{phrase}"), fresh_scores(server, phrase.replace("-", " ")))


def test_an_utterance_is_bounded_in_characters():
    history = History(None, max_words=4)
    history.hypothesis([("a" * 300, None)], final=True)
    for id in "123":
        history.insert(id, "b" * 200)
        history.revoke(id)
    history.hypothesis([("c" * 212, None)])
    with pytest.raises(InputError, match="512 characters"):
        history.copy().hypothesis([("c" * 213, None)])


def test_long_words_are_not_kept():
    vocabulary = Vocabulary.of(["red"])
    tracemalloc.start()
    for number in range(100):
        vocabulary.encode(f"{number:a>16384}")
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 3 * 16_384


@pytest.mark.parametrize(
    "event", [{"type": "scene", "objects": [1] * 9}, {"type": "hypothesis", "words": [1] * 9}]
)
def test_a_list_is_checked_only_up_to_its_first_mistake(event):
    with pytest.raises(ValidationError) as refused:
        schemas.EVENT.validate_python(event)
    assert refused.value.error_count() == 1


def test_what_would_be_slow_to_parse_or_check_is_refused(stream):
    assert stream.send({"type": "scene", "objects": [{}] * 32_767})["code"] == "too_large"
    assert "1024 keys" in stream.send({"type": "end"} | dict.fromkeys(range(1024)))["message"]


@pytest.mark.parametrize("seed", range(20))
def test_structure_is_counted_exactly(seed):
    chance = random.Random(seed)
    depth, value = chance.randint(2, 9), 0
    for _ in range(depth):
        noise = "".join(chance.choices('[]{}"\\', k=chance.randrange(12)))
        value = chance.choice([[noise, value], {noise: value}])

    def passes(**limit):
        with suppress(InputError):
            json_structure.check_structure(json.dumps(value), Settings(**limit))
            return True
        return False

    for name in ("max_json_depth", "max_json_containers"):
        assert [passes(**{name: limit}) for limit in (depth - 1, depth)] == [False, True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("piece", [1, 2, 7, 50])
def test_a_huge_image_is_parsed_in_pieces_wherever_they_end(piece, encoding, monkeypatch):
    """PHP escapes slashes, .NET plus signs, and MIME breaks lines."""
    image = "".join(random.Random(piece).choices(["A", "bc", r"\/", r"\u002B", r"\r\n"], k=400))
    text, parsed, loads = (
        f'{{"caption": "\\"image\\": ü", "image" : "{image}", "model": "m"}}',
        [],
        orjson.loads,
    )
    monkeypatch.setattr(threads, "PIECE", piece)
    monkeypatch.setattr(orjson, "loads", lambda part: parsed.append(len(part)) or loads(part))
    value = parse_json(text.encode(encoding), Settings(max_body_bytes=100))
    assert value | {"image": value["image"].decode()} == json.loads(text)
    assert max(parsed) <= 100


@pytest.mark.parametrize(
    "text", ['{"caption": "%s"}', '{"scene": {"image": "%s"}}', '{"image": "%s', '["%s"]']
)
def test_only_the_image_may_be_huge(text):
    with pytest.raises(InputError, match="100 bytes beside its image"):
        parse_json((text % ("a" * 100)).encode(), Settings(max_body_bytes=100))


@pytest.mark.parametrize("junk", ["红", "\\x", "\n"])
def test_a_huge_image_that_is_no_base64_is_refused(server, junk):
    reply = server.http.post("/v1/dialogs", content=f'{{"image": "{junk * 2**20}"}}'.encode())
    assert reply.status_code in (400, 422)


@pytest.mark.parametrize(
    "question",
    ["how many things are near a thing that is near things", "pick up the book" + " next to a book" * 15],
)
def test_others_are_answered_during_a_hard_question(server, question):
    """Each relation is measured among all objects, once for each way in which their scores may fall."""
    hard, easy = create(server.http, detections(256, lowest_score=0.3)), create(server.http, detections())
    with ThreadPoolExecutor() as pool:
        slow, answered = pool.submit(ask, server.http, hard, question), 0
        while not slow.done():
            answered += ask(server.http, easy, "what colour is the cup")["answer"] == "red"
    assert slow.result()["understood"] and answered > 3


def png(side):
    file = io.BytesIO()
    Image.new("1", (side, side)).save(file, "PNG")
    return file.getvalue()


def test_a_small_image_passes_large_ones_and_senders_take_turns():
    gate, finished, large = threading.Event(), [], png(1500)

    def perceive(picture):
        """Reading a large image lasts until the gate opens."""
        assert picture.size == (100, 100) or gate.wait(PATIENCE)
        return SimpleNamespace(objects=[{}])

    model = SimpleNamespace(perception=SimpleNamespace(perceive=perceive))

    async def send(images, name, image, client):
        await images.see("slow", image, None, client)
        finished.append(name)

    async def crowd():
        images = Images(Settings(), lambda _: model, "cpu")
        flood = [send(images, "flood", large, "a") for _ in range(6)]
        others = [send(images, "other address", large, "b"), send(images, "other camera", png(3000), "a")]
        waiting = asyncio.gather(*flood, *others)
        await asyncio.sleep(0)
        await send(
            images, "small", png(100).ljust(len(large), b"\0"), "a"
        )  # like the flood in all but pixels
        gate.set()
        await waiting

    asyncio.run(crowd())
    assert finished[0] == "small"
    assert sorted(finished[1:4]) == ["flood", "other address", "other camera"]


def test_a_client_that_fills_a_queue_does_not_shut_out_others():
    slots, admitted = SharedSlots(2, "images"), ""
    for _ in range(2):
        with ExitStack() as held:
            for client in "aaabbcd":
                with suppress(InputError):
                    held.enter_context(slots.take(client))
                    admitted += client
    assert admitted == "aabc" * 2
