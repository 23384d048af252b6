"""Everything else that a user waits for, on small inputs and on large ones."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from time import perf_counter

from benchmarks import turns, words, workload
from benchmarks.measure import median_seconds, ms, print_table, spread
from benchmarks.servers import Bench
from deixis import Client, Dialog, Local, scene_from
from deixis.service.web.status_routes import SAMPLES
from tests.service.processes import run_deixis
from tests.service.talk import detections

QUESTION, ANSWER = "What colour is the cup?", "red"
FEW, MANY = 10, 256

Work = Callable[[], object]
Case = tuple[str, str, Work, str, Work]
"""What is timed; then the small input and its work; then the large."""


async def start_up(bench: Bench) -> None:
    times: dict[str, list[float]] = {"`deixis serve`, to ready": [], "`Local()`, to its first answer": []}
    script = f"import deixis; print(deixis.Local().create_dialog({detections()}).ask({QUESTION!r}).answer)"
    for _ in range(bench.passes):
        start = perf_counter()
        with bench.deixis() as server:
            server.http.get("/readyz").raise_for_status()
            times["`deixis serve`, to ready"].append(perf_counter() - start)
        start = perf_counter()
        _expect(subprocess.check_output([sys.executable, "-c", script], text=True).strip(), ANSWER)
        times["`Local()`, to its first answer"].append(perf_counter() - start)
    rows = [(name, spread(each, "{:.2f} s")) for name, each in times.items()]
    with bench.deixis() as server:
        rows.append(("Resident when ready", f"{server.resident_megabytes():.0f} MB"))
        await turns.converse(server, turns.DEIXIS, turns.CLIENTS, bench.seconds / 4)
        await words.speak(server, workload.speeches("clevr-en"), words.STREAMS, bench.seconds / 8)
        rows.append(("After turns and streams", f"{server.resident_megabytes():.0f} MB"))
        server.http.post("/v1/dialogs", content=(SAMPLES / "desk.jpg").read_bytes()).raise_for_status()
        rows.append(("After a photograph", f"{server.resident_megabytes():.0f} MB"))
    print_table("Start and memory", ("", "Deixis"), rows)


async def compare(bench: Bench) -> None:
    seconds = bench.seconds / 20
    with (
        bench.folder() as folder,
        bench.deixis() as server,
        bench.deixis("--cache-bytes", 1) as forgetful,
        Client(server.url) as client,
        Client(forgetful.url) as replayer,
        Local(device=bench.device) as local,
    ):
        cases = (
            *_conversation_cases(client, "`Client`"),
            *_conversation_cases(local, "`Local`"),
            *_dialog_cases(client, replayer),
            _detector_case(),
            _command_case(bench, folder),
        )
        rows = [
            (what, small, ms(median_seconds(first, seconds)), large, ms(median_seconds(second, seconds)))
            for what, small, first, large, second in cases
        ]
    print_table("Other calls", ("Call", "Small", "Median", "Large", "Median"), rows)


def _expect(got: object, wanted: object) -> None:
    workload.check([{"answer": got}], "answer", [wanted])


def _ask(dialog: Dialog) -> None:
    _expect(dialog.ask(QUESTION).answer, ANSWER)


def _by_objects(what: str, work: Callable[[int], Work]) -> Case:
    return what, f"{FEW} objects", work(FEW), f"{MANY} objects", work(MANY)


def _conversation_cases(client: Client, name: str) -> Iterator[Case]:
    def scene_change(size: int) -> Work:
        dialog, scenes = (
            client.create_dialog(detections(size)),
            cycle([detections(size, 1), detections(size, 2)]),
        )
        return lambda: dialog.set_scene(next(scenes))

    def hypothesis(size: int) -> Work:
        stream, guesses = client.stream(detections(size)), cycle([("the red cup", "0"), ("the laptop", "1")])
        return lambda: _expect(stream.hypothesis((guess := next(guesses))[0]).best, guess[1])

    yield _by_objects(f"{name}: a turn", lambda size: partial(_ask, client.create_dialog(detections(size))))
    yield _by_objects(f"{name}: a change of scene", scene_change)
    yield _by_objects(f"{name}: a hypothesis", hypothesis)


def _dialog_cases(client: Client, replayer: Client) -> Iterator[Case]:
    def with_turns(client: Client, size: int) -> Dialog:
        dialog = client.create_dialog(detections())
        for _ in range(size):
            _ask(dialog)
        return dialog

    def replay(size: int) -> Work:
        dialog = with_turns(replayer, size)
        return lambda: dialog.undo(dialog.ask(QUESTION).turn)

    def opening(image: bytes) -> Work:
        return lambda: _expect(len(client.create_dialog(image=image).objects), 7)

    yield _by_objects("A new dialog", lambda size: partial(client.create_dialog, detections(size)))
    small, large = opening(workload.picture()), opening(workload.picture(8, "JPEG"))
    yield "A new dialog from a CLEVR image", "480 x 320 PNG", small, "3840 x 2560 JPEG", large
    yield "Reading a dialog", "5 turns", with_turns(client, 5).read, "500 turns", with_turns(client, 500).read
    yield "A turn and its undo, each after a cache miss", "5 turns", replay(5), "50 turns", replay(50)


def _detector_case() -> Case:
    def from_pipeline(size: int) -> Work:
        found = [
            entry | {"box": dict(zip(("xmin", "ymin", "xmax", "ymax"), entry["box"], strict=True))}
            for entry in detections(size)["objects"]
        ]
        return lambda: _expect(len(scene_from(found, width=640, height=480)["objects"]), size)

    return _by_objects("`scene_from`", from_pipeline)


def _command_case(bench: Bench, folder: Path) -> Case:
    def ask(file: Path, *questions: str) -> Work:
        return lambda: run_deixis("ask", file, *questions, "--device", bench.device).check_returncode()

    (scene := folder / "scene.json").write_text(json.dumps(detections()))
    small, large = ask(scene, QUESTION), ask(SAMPLES / "desk.jpg", *[QUESTION] * 100)
    return "`deixis ask`, start to exit", "a scene, 1 question", small, "a photograph, 100 questions", large
