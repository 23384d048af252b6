"""How the server's time grows with the objects of a scene, and with the words of an utterance."""

from collections.abc import Sequence
from itertools import cycle, islice, repeat
from random import Random
from statistics import median

from benchmarks import workload
from benchmarks.load import HttpClient, StreamClient, connected, frame, open_dialogs, post, question
from benchmarks.measure import ms, print_table
from benchmarks.peers.sessions import Json
from benchmarks.servers import Bench
from tests.service.processes import Server
from tests.service.talk import TABLE, detections

OBJECTS = (25, 256)
WORDS = (10, 1000)
PAIRWISE = ("How many things are hidden?", "Which thing is farthest from the others?")
FEWEST_TIMES = 9


async def compare(bench: Bench) -> None:
    times = max(FEWEST_TIMES, round(bench.seconds * 15))
    with bench.deixis() as server:
        by_size = [await _by_objects(server, size, times) for size in OBJECTS]
        revoking = {"Deixis": [await _revoke_first(server, size, times // 4) for size in WORDS]}
    if bench.checkout:
        with bench.released() as server:
            revoking["Version 0.1.1"] = [await _revoke_first(server, size, times // 4) for size in WORDS]
    rows = (
        (work, ms(small), ms(large := by_size[1][work]), f"{large / small:.1f}x")
        for work, small in by_size[0].items()
    )
    print_table("By objects", ("Median", *(f"{size} objects" for size in OBJECTS), "Ratio"), rows)
    rows = (
        (name, *map(ms, each), f"{each[-1] / revoking['Deixis'][-1]:.1f}x") for name, each in revoking.items()
    )
    head = ("Median", *(f"Of {size:,} words" for size in WORDS), "Deixis is")
    print_table("Revoking the first word, with `clevr-en`", head, rows)


async def _by_objects(server: Server, size: int, times: int) -> dict[str, float]:
    scenes = [detections(size, frame=number) for number in range(times)]
    [dialog] = await open_dialogs(server.port, [detections(size, frame=-1)])
    asked = list(islice(cycle(workload.asked_of(scenes[0])), times))
    changes = [post(f"/v1/dialogs/{dialog}/scene", scene, method="PUT") for scene in scenes]
    questions = [question(dialog, text) for text, _ in asked]
    async with (
        connected(HttpClient, server.port, 1) as [client],
        connected(StreamClient, server.port, 1) as [stream],
    ):
        changed, answered = await client.play(changes), await client.play(questions)
        both = await client.play([each for pair in zip(changes, questions, strict=True) for each in pair])
        await stream.play([frame({"type": "start", "scene": scenes[0]})])
        # The model keeps what it has made of some words in one scene, so each utterance has its own.
        rng, spoken = Random(size), []
        for scene in scenes[::FEWEST_TIMES]:
            spoken += [{"type": "scene", **scene}, *workload.order_for_the_cup(rng)]
        heard = await stream.play(list(map(frame, spoken)))
        pairwise = {text: await client.play([question(dialog, text)] * FEWEST_TIMES) for text in PAIRWISE}
    workload.check(changed.replies, "objects", (scene["objects"] for scene in scenes))
    for replies in (answered.replies, both.replies[1::2]):
        workload.check(replies, "answer", (answer for _, answer in asked))
    workload.check([reply for reply in heard.replies if reply["final"]], "best", repeat("0"))
    for text, played in pairwise.items():
        workload.check(played.replies, "answer", repeat(workload.answer_directly(scenes[-1], text)))
    return {
        "A change of scene": median(changed.seconds),
        "A word": median(
            taken for event, taken in zip(spoken, heard.seconds, strict=True) if "word" in event
        ),
        "A turn": median(answered.seconds),
        "A turn just after a change of scene": median(both.seconds[1::2]),
        **{f'"{text}"': median(played.seconds) for text, played in pairwise.items()},
    }


async def _revoke_first(server: Server, size: int, times: int) -> float:
    """Each frame also adds a word at the end, so that as many stand."""
    words = list(islice(cycle(["the", "big", "red", "cube", "left", "of", "the", "ball"]), size + times))
    inserts = [{"type": "insert", "id": id, "word": word} for id, word in enumerate(words)]
    edits = [frame([{"type": "revoke", "id": id}, inserts[size + id]]) for id in range(times)]

    def starting_with(standing: Sequence[Json]) -> bytes:
        return frame([{"type": "start", "model": "clevr-en", "scene": TABLE}, *standing])

    async with connected(StreamClient, server.port, 1) as [stream]:
        played = await stream.play([starting_with(inserts[:size]), *edits, starting_with(inserts[times:])])
    *_, edited, fresh = played.replies
    workload.check_scores([edited], [fresh])
    return median(played.seconds[1:-1])
