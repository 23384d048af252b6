"""The open model through the server and the commands."""

import json
from pathlib import Path

import numpy as np

from deixis import Client
from tests.cam_mac.test_training import run
from tests.open_en.scenes import DESK
from tests.service.processes import run_deixis

KITCHEN = Path(__file__).parents[2] / "examples/kitchen"


def test_labelled_objects_go_to_the_open_model(server):
    boxes = np.array([entry["box"] for entry in DESK["objects"]], np.float32)
    objects = [
        entry | {"box": box, "score": np.float32(0.9)}
        for entry, box in zip(DESK["objects"], boxes, strict=True)
    ]
    with Client(server.url) as client:
        dialog = client.create_dialog(DESK | {"objects": objects})
        assert (dialog.model, dialog.ask("How many mugs are there?").text) == ("open-en", "There are 2.")
        order = dialog.ask("put the red one in the bowl")
    assert (order.turn, order.answer, order.best, order.destination.object) == (2, None, "mug-1", "bowl-1")


def test_a_question_asked_back_outlives_the_cache_and_an_undo_ends_it(start_server):
    with Client(start_server("--cache-bytes", 1).url) as client:  # so each turn is replayed
        dialog = client.create_dialog(DESK)
        asked = dialog.ask("What colour is the cup?")
        assert (asked.turn, asked.declined.candidates) == (None, ["mug-1", "mug-2"])
        assert dialog.ask("thanks a lot, robot").declined
        assert (dialog.ask("the right one").answer, dialog.ask("what is it").objects) == ("blue", ["mug-2"])
        assert [turn.question for turn in dialog.read().turns] == ["the right one", "what is it"]

        assert dialog.ask("What colour is the apple?").declined.code == "ambiguous"
        dialog.undo(2)
        assert dialog.ask("the left apple").targets == ["apple-1"]


def test_a_frame_without_ids_keeps_it_on_its_object(server):
    def frame(shift):
        return [
            {"label": "cup", "box": [x + shift, 10, x + shift + 40, 60], "color": color}
            for x, color in ((10, "red"), (300, "blue"))
        ]

    with Client(server.url) as client:
        dialog = client.create_dialog(frame(0))
        dialog.ask("what colour is the right cup")
        dialog.set_scene(frame(15)[::-1])
        assert dialog.ask("what colour is it").answer == "blue"


def test_a_domain_file_is_a_vocabulary_that_needs_no_training(tmp_path):
    bundle, scene = tmp_path / "kitchen", json.loads((KITCHEN / "table.json").read_text())
    run("dialog", "--domain", KITCHEN / "kitchen.toml", "--out", bundle, "--minutes", 10)
    scene["objects"].append({"id": "p", "x": 0.5, "y": 0.05, "kind": "person"})
    (tmp_path / "table.json").write_text(json.dumps(scene))
    pan = next(entry for entry in scene["objects"] if "pan" in entry["kind"])
    asked = run_deixis(
        "ask",
        tmp_path / "table.json",
        "--model",
        bundle,
        "What is the skillet made of?",
        "Is there a person?",
    )
    assert [line.partition("\t")[0] for line in asked.stdout.splitlines()] == [pan["material"], "yes"]
    assert "generated, from scenes" in run(
        "evaluate", "dialog", bundle, "--generated", 2, "--report", tmp_path
    )


def test_the_shipped_reader_trains_further_and_is_calibrated(tmp_path):
    recorded = tmp_path / "recorded.jsonl"
    turns = [
        {"turns": [{"question": "How many cups are there?", "answer": answer}]} for answer in (2, 2, 2, 3)
    ]
    recorded.write_text("\n".join(map(json.dumps, [turns[0] | {"scene": DESK}, *turns[1:]])))
    files = "--calibrate", recorded
    run(
        "open-en",
        "--start-from",
        "open-en",
        *files,
        "--steps",
        2,
        "--learning-rate",
        1e-4,
        "--out",
        tmp_path / "mine",
    )
    (tmp_path / "desk.json").write_text(json.dumps(DESK))
    reply = json.loads(
        run_deixis(
            "ask", tmp_path / "desk.json", "--model", tmp_path / "mine", "--json", "How many cups?"
        ).stdout
    )
    assert reply["confidence"] < 0.8  # half of the even lines disagree with it
    assert reply["objects"] == ["mug-1", "mug-2"]


def test_an_answer_is_printed_in_any_locale(tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps({"objects": [{"label": "crêpe", "x": 0.5, "y": 0.5}]}))
    asked = run_deixis("ask", tmp_path / "scene.json", "What do you see?", env={"PYTHONIOENCODING": "ascii"})
    assert "crêpe" in asked.stdout
