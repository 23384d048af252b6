"""Dialogs beside a camera, and long ones."""

import random

import pytest

from deixis import schemas
from deixis.service.catalog import load_catalog
from deixis.service.dialogs import keeper
from deixis.service.dialogs.dialog import SHORT_TURNS, UNDO_STATES
from deixis.service.dialogs.keeper import Keeper
from deixis.service.errors import Refusal
from deixis.service.settings import Settings
from deixis.service.store.redis import RedisStore
from deixis.service.store.sqlite import SqliteStore
from tests.service.talk import (
    QUESTIONS,
    TABLE,
    Stream,
    ask,
    assert_same_turn,
    camera_frame,
    create,
    detections,
    thing,
    without_ids,
)

SETTINGS = Settings()
DECLINED = "Wie spät ist es?"
TWINS = [thing("a", 0.2, 0.5, "large red metal cube"), thing("b", 0.8, 0.5, "large red metal cube")]


def ids(reply):
    return [entry["id"] for entry in reply["objects"]]


def test_it_stays_the_same_object_without_ids(server, tight):
    for http in (server.http, tight.http):
        dialog = create(http, without_ids(TABLE))
        assert ask(http, dialog, "What is the size of the cube?")["objects"] == ["0"]
        cube, ball, cylinder = without_ids(TABLE)["objects"]
        newcomer = ball | {"color": "yellow", "shape": "cylinder"}
        frames = [[cylinder, ball, cube], [ball, cylinder], [newcomer, cube | {"x": 0.25}, ball]]
        replies = [http.put(f"{dialog}/scene", json={"objects": objects}).json() for objects in frames]
        assert list(map(ids, replies)) == [["2", "1", "0"], ["1", "2"], ["3", "0", "1"]]
        reply = ask(http, dialog, "What is its color?")
        assert (reply["answer"], reply["objects"]) == ("red", ["0"])


@pytest.mark.parametrize("key", ["id", "track_id"])
def test_given_ids_are_kept_even_if_all_are_new(server, key):
    """Like parts on a belt come to the same place, and each is another."""
    renamed = [entry | {key: 7 + n} for n, entry in enumerate(without_ids(TABLE)["objects"])]
    assert ids(server.http.put(f"{create(server.http)}/scene", json={"objects": renamed}).json()) == [
        "7",
        "8",
        "9",
    ]


@pytest.mark.parametrize("attached", [False, True])
def test_a_stream_tracks_too(server, attached):
    left, right = without_ids({"objects": TWINS})["objects"]
    source = {"dialog": create(server.http, {"objects": TWINS}).split("/")[-1]} if attached else {}
    with Stream(server.ws_url) as stream:
        stream.start(model="clevr-en", **source or {"scene": {"objects": TWINS}})
        frames = [[right, left], [right], [left | {"x": 0.22}, right]]
        replies = [stream.send({"type": "scene", "objects": objects}) for objects in frames]
    assert list(map(ids, replies)) == [["b", "a"], ["b"], ["a", "b"]]


# The rest runs workers in this process, to put their steps in a chosen order and to count them.


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def catalog():
    return load_catalog([], "cpu")


class Worker:
    def __init__(self, catalog, store):
        self.engine, self.store, self.keeper = (
            catalog.dialog("clevr"),
            store,
            Keeper(catalog, store, SETTINGS),
        )

    async def create(self):
        scene = self.engine.model.perception.read(camera_frame(0))
        return (await self.keeper.create(self.engine, scene, None, None, None)).id

    async def ask(self, id, question, key=None):
        return await self.keeper.change(id, lambda dialog: dialog.ask(question, key))

    async def undo(self, id, turn):
        await self.keeper.change(id, lambda dialog: dialog.undo(turn))

    async def show(self, id, scene):
        async def propose(dialog):
            return await dialog.change_scene(schemas.Scene(**scene), 0, SETTINGS), None

        await self.keeper.change(id, propose)

    async def look(self, id):
        async def propose(dialog):
            return dialog, dialog

        return await self.keeper.change(id, propose)


@pytest.fixture(params=["sqlite", "redis"])
async def workers(request, catalog, tmp_path):
    """Makes a worker with an empty cache, on the one store."""
    if request.param == "redis":
        store = RedisStore(request.getfixturevalue("redis").url, 100)
    else:
        store = SqliteStore(tmp_path / "store", 100)
    await store.open()
    yield lambda: Worker(catalog, store)
    await store.close()


@pytest.fixture
def steps(catalog, monkeypatch):
    """The utterances that the model has been given."""
    model, given = catalog.dialog("clevr").model, []
    prepare = model.prepare
    monkeypatch.setattr(model, "prepare", lambda states, said: given.extend(said) or prepare(states, said))
    return given


@pytest.mark.anyio
async def test_any_worker_goes_on_as_if_only_the_standing_turns_and_their_scenes_had_been(workers):
    chance, pair = random.Random(0), [workers(), workers()]
    id, scene, standing = await pair[0].create(), camera_frame(0), []
    for number in range(1, 250):
        worker, roll = chance.choice(pair), chance.random()
        if roll < 0.35:
            scene = {
                "objects": [entry for entry in camera_frame(number)["objects"] if chance.random() > 0.04]
            }
            await worker.show(id, scene)
        elif roll < 0.45 and standing:
            await worker.undo(id, len(standing))
            standing.pop()
        else:
            question = chance.choice([*QUESTIONS, DECLINED])
            if (reply := await worker.ask(id, question, chance.choice([None, str(number)])))["turn"]:
                standing.append((scene, question, reply))
    assert len(standing) > SHORT_TURNS
    plain = await pair[0].create()
    for used, question, reply in standing:
        await pair[0].show(plain, used)
        assert_same_turn(await pair[0].ask(plain, question), reply)
    await pair[0].show(plain, scene)
    expected = await (await pair[0].look(plain)).answer(QUESTIONS[1])
    for worker in (*pair, workers()):
        dialog = await worker.look(id)
        assert dialog.scene.objects == scene["objects"]
        assert_same_turn(await dialog.answer(QUESTIONS[1]), expected)


@pytest.mark.anyio
async def test_a_replay_of_questions_and_orders_gives_the_cached_memory(workers, catalog):
    chance, worker, engine = random.Random(0), workers(), catalog.dialog("open-en")
    said = ["what colour is it", "how many books", "pick up the book", "the left one", "put it near the cup"]
    id = (await worker.keeper.create(engine, engine.model.perception.read(detections()), None, None, None)).id
    for number in range(90):
        if chance.random() < 0.5:
            await worker.show(id, detections(chance.randint(5, 10), number))
        reply = await worker.ask(id, chance.choice(said))
        if reply["turn"] and chance.random() < 0.1:
            await worker.undo(id, reply["turn"])
    cached, replayed = await worker.look(id), await workers().look(id)
    assert cached.turns == replayed.turns > SHORT_TURNS
    assert (replayed.state.memory, replayed.scene.record) == (cached.state.memory, cached.scene.record)


@pytest.mark.anyio
async def test_a_turn_or_an_undo_does_not_race_a_camera_on_another_worker(workers):
    talker, camera = workers(), workers()
    id, attempts = await talker.create(), []

    async def overtaken(propose):
        async def after_a_frame(dialog):
            attempts.append(dialog)
            await camera.show(id, camera_frame(len(attempts)))
            return await propose(dialog)

        return await talker.keeper.change(id, after_a_frame)

    assert (await overtaken(lambda dialog: dialog.ask(QUESTIONS[0])))["turn"] == 1
    await overtaken(lambda dialog: dialog.undo(1))
    assert len(attempts) == 3  # having lost once, it looks first
    record = await talker.keeper.read(id)
    assert (record.turns, record.scene["objects"]) == ([], camera_frame(3)["objects"])


@pytest.mark.anyio
async def test_a_request_that_always_loses_gives_up(workers, monkeypatch):
    monkeypatch.setattr(keeper, "MAX_ATTEMPTS", 3)
    loser, winner = workers(), workers()
    id = await loser.create()

    async def overtaken(dialog):
        await winner.ask(id, QUESTIONS[0])
        return await dialog.ask(QUESTIONS[2])

    with pytest.raises(Refusal) as refused:
        await loser.keeper.change(id, overtaken)
    assert refused.value.code == "overloaded"
    assert len((await loser.keeper.read(id)).turns) == 3


@pytest.mark.anyio
async def test_undos_in_a_long_dialog_replay_nothing(workers, steps):
    pair, length = [workers(), workers()], SHORT_TURNS + UNDO_STATES
    id = await pair[0].create()
    replies = [await pair[0].ask(id, QUESTIONS[0]) for _ in range(length)]
    await pair[1].look(id)
    steps.clear()
    for back in range(UNDO_STATES):
        await pair[(back + 1) % 2].undo(id, length - back)
    assert_same_turn(await pair[0].ask(id, QUESTIONS[0]), replies[-UNDO_STATES])
    assert len(steps) == 1


@pytest.mark.anyio
async def test_a_receipt_takes_little_of_the_cache(workers):
    worker = workers()
    keyed, plain = await worker.create(), await worker.create()
    for number in range(10):
        for id, key in ((keyed, f"{number:036}"), (plain, None)):
            await worker.show(id, camera_frame(number))
            await worker.ask(id, QUESTIONS[0], key)
    assert (await worker.look(keyed)).nbytes - (await worker.look(plain)).nbytes < 10 * 200
