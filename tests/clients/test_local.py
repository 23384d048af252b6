import asyncio
import os
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from deixis import DeixisError, Local, RefusedError
from deixis.service.dialogs.keeper import Keeper
from tests.clients.desk import DESK
from tests.clients.test_stream import outcome, random_event
from tests.service.processes import PATIENCE, environment, wait_until
from tests.service.talk import ANSWERS, QUESTIONS, TABLE, sample_image


def everything(client):
    def refusal(call, *arguments):
        with pytest.raises(RefusedError) as raised:
            call(*arguments)
        return raised.value.args

    yield client.models()
    yield client.create_dialog(image=sample_image()).ask("What colour is the cube?")
    dialog = client.create_dialog(DESK)
    for text in ["Where is the cup?", "the red one", "put it in the bowl", "Who won?"]:
        yield dialog.ask(text)
    dialog.undo()
    dialog.set_scene(DESK["objects"][:2])
    yield client.open_dialog(dialog.id).read().turns, dialog.objects
    yield refusal(dialog.ask, " ")
    yield refusal(dialog.set_scene, [{"label": "cup"}])
    yield refusal(client.open_dialog, "no such/dialog?")
    dialog.delete()
    yield refusal(dialog.read)
    with client.create_dialog(TABLE).stream() as stream:
        yield stream.hypothesis(QUESTIONS[0]), stream.end(), refusal(stream.revoke, 9)


def test_each_reply_is_the_servers(local, client):
    assert list(everything(local)) == list(everything(client))


def test_so_is_each_reply_to_random_frames(local, client):
    rng = random.Random(0)
    with local.stream(TABLE) as here, client.stream(TABLE) as there:
        for _ in range(100):
            frame = [random_event(rng) for _ in range(rng.choice([1, 2]))]
            assert outcome(here, frame) == pytest.approx(outcome(there, frame), abs=1e-5)


def test_threads_share_it(local):
    def talk(_):
        dialog = local.create_dialog(TABLE)
        return [dialog.ask(question).answer for question in QUESTIONS]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(talk, range(8))) == [ANSWERS] * 8


def test_a_folder_keeps_dialogs_and_all_of_it_works_inside_an_event_loop(tmp_path):
    async def cell():
        with Local(data_dir=str(tmp_path), max_turns=1) as first:
            stream = (dialog := first.create_dialog(TABLE)).stream()
            stream.hypothesis(QUESTIONS[0])
            assert stream.end().answer == ANSWERS[0]
            with pytest.raises(RefusedError, match="too_many_turns"):
                dialog.ask(QUESTIONS[1])
        for call in (dialog.read, stream.end):
            with pytest.raises(DeixisError, match="closed"):
                call()
        first.close()
        with Local(data_dir=tmp_path) as second:
            return second.open_dialog(dialog.id).ask(QUESTIONS[1]).answer

    assert asyncio.run(cell()) == ANSWERS[1]


def test_it_lasts_as_long_as_its_dialogs_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    threads = set(threading.enumerate())
    dialog = Local().create_dialog(TABLE)
    assert dialog.stream().hypothesis(QUESTIONS[0]).answer == ANSWERS[0]
    assert any(tmp_path.iterdir())
    del dialog
    wait_until(lambda: not any(tmp_path.iterdir()))
    wait_until(lambda: not any(thread.daemon for thread in set(threading.enumerate()) - threads))


def test_a_program_that_forks_and_never_closes_it_ends_quietly(tmp_path):
    program = f"""
import os, deixis
dialog = deixis.Local().create_dialog({TABLE})
(stream := dialog.stream()).hypothesis("what colour is the cube")
if os.fork() == 0:
    try:
        stream.end()
    except deixis.DeixisError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(stream.end().answer)
"""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", program]
    variables = environment({"TMPDIR": str(tmp_path)})
    run = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=PATIENCE)
    assert (run.stdout, run.stderr) == (
        "a Local does not survive a fork: make one in each process\nred\n",
        "",
    )
    assert not any(tmp_path.glob("deixis-*"))


def test_an_interrupted_cell_leaves_the_stream_in_step(local, monkeypatch):
    async def interrupt(*_):
        monkeypatch.undo()
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.sleep(0.2)

    with local.create_dialog(TABLE).stream() as stream:
        stream.insert(1, "blue")
        monkeypatch.setattr(Keeper, "change", interrupt)
        with pytest.raises(KeyboardInterrupt):
            stream.insert(2, "cube")
        assert stream.insert(2, "ball").best == "b"


def test_a_failure_is_the_servers_error_and_its_cause_is_shown(local, monkeypatch, capfd):
    monkeypatch.setattr(Keeper, "read", lambda *_: 1 / 0)
    with pytest.raises(RefusedError, match="internal_error"):
        local.open_dialog("any")
    assert "ZeroDivisionError" in capfd.readouterr().err


def test_mistaken_settings_are_named(tmp_path):
    with pytest.raises(TypeError, match="bundles"):
        Local(bundles=[])
    with pytest.raises(ValueError, match="device"):
        Local(device="gpu")
    with pytest.raises(DeixisError, match="nowhere"):
        Local(bundle=[tmp_path / "nowhere"])
