"""Everything else that a user waits for, on small inputs and on large ones."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle
from random import Random
from statistics import median
from time import perf_counter

from benchmarks import turns, words, workload
from benchmarks.measure import median_seconds, ms, print_table
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from deixis import AsyncClient, Client, Dialog
from deixis.models.bundle import Bundle
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.resolver.runner import Resolver
from deixis.models.scene import read_scene
from deixis.service.web.status_routes import SAMPLES
from deixis.training.scenes import random_objects
from tests.service.processes import Server, run_deixis

QUESTION = "how many objects are there"
BATCHES = (1, 4, 16, 64)

Work = Callable[[], object]
Case = tuple[str, str, Work, str, Work]
"""What is timed; then the small input and its work; then the large."""


async def start_up(bench: Bench) -> None:
    times = []
    for _ in range(3):
        start = perf_counter()
        with bench.deixis() as server:
            server.http.get("/readyz").raise_for_status()
            times.append(perf_counter() - start)
    with bench.deixis() as server:
        ready = server.resident_megabytes()
        await turns.converse(server, turns.DEIXIS, turns.CLIENTS, bench.seconds)
        await words.speak(server, words.STREAMS, bench.seconds / 8)
        server.http.post("/v1/dialogs", files={"image": workload.picture()}).raise_for_status()
        used, cached = server.resident_megabytes(), server.metric("deixis_cache_bytes") / 2**20
    rows = [
        ("Start to ready", f"{median(times):.2f} s"),
        ("Resident when ready", f"{ready:.0f} MB"),
        (f"Resident after turns, streams and an image, with {cached:.0f} MB of states", f"{used:.0f} MB"),
    ]
    print_table("Start and memory", ("", "Deixis"), rows)


async def calls(bench: Bench) -> None:
    seconds = bench.seconds / 20
    with (
        bench.deixis("--max-turns", sys.maxsize) as server,
        bench.deixis("--cache-bytes", 1) as forgetful,
        Client(server.url) as client,
        Client(forgetful.url) as replayer,
    ):
        cases = (*_dialog_cases(client, replayer), *_stream_cases(client), _command_case(bench))
        rows = [
            (what, small, ms(median_seconds(first, seconds)), large, ms(median_seconds(second, seconds)))
            for what, small, first, large, second in cases
        ]
        small, large = [ms(await _async_turn(server, size, seconds)) for size in (5, 32)]
    rows.insert(1, ("The same, from the asyncio client", "5 objects", small, "32 objects", large))
    print_table("Through the Python client", ("Call", "Small", "Median", "Large", "Median"), rows)


async def batches(bench: Bench) -> None:
    """Without a server, to show from which size on a device pays."""
    model = open_dialog_model(Bundle.open("clevr"), bench.device)
    resolver = Resolver(Bundle.open("clevr-en"), bench.device)
    dialogs = workload.dialogs()
    scenes = [read_scene(dialog.opening["scene"], model.domain, model.max_objects) for dialog in dialogs]
    asked = [
        (model.start(scene), model.read(dialog.questions[0]))
        for scene, dialog in zip(scenes, dialogs, strict=True)
    ]
    heard = [(resolver.initial_state, "red", 1, resolver.encode_scene(scene)) for scene in scenes]

    def each(step: Callable[..., object], rows: list, size: int) -> str:
        groups = [list(zip(*rows[at : at + size], strict=True)) for at in range(0, len(rows), size)]
        return ms(median_seconds(lambda: [step(*group) for group in groups], bench.seconds / 20) / len(rows))

    rows = ((str(size), each(model.step, asked, size), each(resolver.step, heard, size)) for size in BATCHES)
    print_table("The models alone", ("Batch", "Each turn", "Each word"), rows)


def _objects(size: int, seed: int = 0) -> list[Json]:
    return random_objects(Random(seed), Bundle.open("clevr").manifest.domain, size)


def _words(size: int, first: str = "the") -> str:
    return " ".join([first, *(["big", "red", "cube", "left", "of", "the", "ball"] * size)][:size])


def _dialog_cases(client: Client, replayer: Client) -> Iterator[Case]:
    def turn(size: int) -> Work:
        return partial(client.create_dialog(_objects(size)).ask, QUESTION)

    def question(size: int) -> Work:
        return partial(client.create_dialog(_objects(5)).ask, f"what color is {_words(size - 3)}")

    def scene_change(size: int) -> Work:
        dialog, scenes = client.create_dialog(_objects(size)), cycle([_objects(size, 1), _objects(size, 2)])
        return lambda: dialog.set_scene(next(scenes))

    def with_turns(client: Client, size: int) -> Dialog:
        dialog = client.create_dialog(_objects(5))
        if [dialog.ask(QUESTION).turn for _ in range(size)][-1] != size:
            raise workload.WrongAnswerError(f"the model declined {QUESTION!r}")
        return dialog

    def replay(size: int) -> Work:
        dialog = with_turns(replayer, size)
        return lambda: dialog.undo(dialog.ask(QUESTION).turn)

    def opening(**source: object) -> Work:
        return partial(client.create_dialog, **source)

    yield "A turn", "5 objects", turn(5), "32 objects", turn(32)
    yield "A turn", "6 words", question(6), "60 words", question(60)
    yield "A new dialog", "5 objects", opening(scene=_objects(5)), "32 objects", opening(scene=_objects(32))
    small, large = opening(image=workload.picture()), opening(image=workload.picture(8, "JPEG"))
    yield "A new dialog from an image", "480 x 320 PNG", small, "3840 x 2560 JPEG", large
    yield "A change of scene", "5 objects", scene_change(5), "32 objects", scene_change(32)
    yield "Reading a dialog", "5 turns", with_turns(client, 5).read, "500 turns", with_turns(client, 500).read
    yield "A turn after a cache miss, and its undo", "5 turns", replay(5), "50 turns", replay(50)


def _stream_cases(client: Client) -> Iterator[Case]:
    def word(objects: int = 5, standing: int = 0, at: int = -1) -> Work:
        """Revokes one of the standing words and adds another, in one frame."""
        stream, fresh = client.stream(_objects(objects), model="clevr-en"), count(standing + 1)
        ids = list(range(standing + 1))
        stream.send(*({"type": "insert", "id": id, "word": "red"} for id in ids))

        def work() -> None:
            revoke = {"type": "revoke", "id": ids.pop(at)}
            ids.append(next(fresh))
            stream.send(revoke, {"type": "insert", "id": ids[-1], "word": "cube"})

        return work

    def hypothesis(size: int, spoken: bool = False) -> Work:
        objects = _objects(5)
        stream = (
            client.create_dialog(objects).stream() if spoken else client.stream(objects, model="clevr-en")
        )
        guesses = cycle(f"{_words(size - 1)} {last}" for last in ("cube", "ball"))
        return lambda: stream.hypothesis(next(guesses))

    def scene_change(size: int) -> Work:
        return partial(client.stream(_objects(size), model="clevr-en").set_scene, _objects(size, 1))

    yield "A word", "5 objects", word(), "64 objects", word(64)
    yield "A word", "after 10 words", word(standing=10), "after 1,000", word(standing=1000)
    yield "Revoking the first word", "of 10", word(standing=9, at=0), "of 1,000", word(standing=999, at=0)
    yield "A hypothesis whose last word changes", "10 words", hypothesis(10), "1,000", hypothesis(1000)
    yield "The same, in a spoken dialog", "6 words", hypothesis(6, True), "60", hypothesis(60, True)
    yield "A stream's change of scene", "5 objects", scene_change(5), "64 objects", scene_change(64)


def _command_case(bench: Bench) -> Case:
    def ask(file: str, questions: int) -> Work:
        arguments = ("ask", SAMPLES / file, *[QUESTION] * questions, "--device", bench.device)
        return lambda: run_deixis(*arguments).check_returncode()

    small, large = ask("five-objects.json", 1), ask("ten-objects.webp", 100)
    return "`deixis ask`, start to exit", "a scene, 1 question", small, "an image, 100 questions", large


async def _async_turn(server: Server, size: int, seconds: float) -> float:
    async with AsyncClient(server.url) as client:
        dialog, times = await client.create_dialog(_objects(size)), []
        while sum(times) < seconds:
            start = perf_counter()
            await dialog.ask(QUESTION)
            times.append(perf_counter() - start)
    return median(times)
