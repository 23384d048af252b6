"""`deixis-train cam-mac`, from a user's files to a bundle that answers."""

import json
from functools import partial
from random import Random

import pytest
import torch
from PIL import Image
from torch import nn
from typer.testing import CliRunner

from deixis.models.bundle import Bundle
from deixis.models.cam_mac.network import CamMac
from deixis.models.cam_mac.settings import MacSettings
from deixis.models.detector.image import open_picture
from deixis.models.dialog.loading import open_dialog_model
from deixis.models.errors import InputError, SetupError
from deixis.models.perception.grid import GRID_GRAPH, GRID_PIXELS, GridPerception
from deixis.models.perception.stems import ObjectStem
from deixis.models.scene import read_scene
from deixis.training.cam_mac.batches import Batcher
from deixis.training.cam_mac.commands import TABLE_1
from deixis.training.cam_mac.grid import CachedGrids
from deixis.training.cam_mac.objective import unroll
from deixis.training.cam_mac.train import Recipe, train_bundle
from deixis.training.cli import build_app
from deixis.training.dialog.corpora import Dialog, Question, read_official, read_recorded
from deixis.training.export import export_graph
from deixis.training.loop import Plan
from deixis.training.records import infer_domain, read_records
from tests.conversation import Conversation

FRUIT = {"Apfel": "rot", "Birne": "grün", "Zitrone": "gelb"}


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def recording(fruit, colour):
    turns = [{"question": "Was ist das?", "answer": fruit}, {"question": "Welche Farbe?", "answer": colour}]
    return {"scene": {"objects": [{"x": 0.5, "y": 0.5, "sorte": fruit, "farbe": colour}]}, "turns": turns}


def test_recorded_dialogs_become_a_bundle_that_answers(tmp_path):
    lines = [json.dumps(recording(fruit, colour)) for fruit in FRUIT for colour in FRUIT.values()]
    data, out = tmp_path / "Obst.jsonl", tmp_path / "obst"
    data.write_text("\r\n".join([*lines, "", ""]), encoding="utf-8-sig")
    run("dialog", "--data", data, "--out", out, "--steps", 80, "--batch-size", 8)

    assert "18 of 18 right" in run("evaluate", "dialog", out, "--data", data, "--report", tmp_path / "report")
    assert {path.name for path in (tmp_path / "report").iterdir()} == {"Obst.md", "Obst-by-turn.png"}
    pear = recording("birne", "Gelb")["scene"]
    assert Conversation(open_dialog_model(Bundle.open(out)), pear).ask("was ist das") == "Birne"

    data.write_text(json.dumps({"scene": pear, "turns": [{"question": "Was kostet sie?", "answer": "viel"}]}))
    run(
        "cam-mac",
        "--data",
        data,
        "--start-from",
        out,
        "--out",
        tmp_path / "mehr",
        "--steps",
        40,
        "--batch-size",
        2,
    )
    further = Conversation(open_dialog_model(Bundle.open(tmp_path / "mehr")), pear)
    further.ask("was kostet sie")
    assert (further.last.answer, further.last.unknown_words) == ("viel", [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"turns": []}, "turns"),
        ({"turns": [{"question": "Was?"}]}, "answer"),
        ({"turns": [{"question": "?", "answer": "rot"}]}, "1 to 64 words"),
        ({"turns": [{"question": "Was?", "answer": " "}]}, "blank"),
        ({"caption": "rot " * 65}, "64 words"),
        ({"captoin": "ein Apfel"}, "captoin"),
        ({"scene": {"objects": [{"x": 3, "y": 0.5, "sorte": "Apfel", "farbe": "rot"}]}}, "x"),
    ],
)
def test_a_mistake_in_recorded_dialogs_is_reported_with_its_line(tmp_path, change, cause):
    path = tmp_path / "obst.jsonl"
    path.write_text(
        f"{json.dumps(recording('Birne', 'gelb'))}\n{json.dumps(recording('Apfel', 'rot') | change)}"
    )
    records = read_records(path)
    with pytest.raises(SetupError, match=f"line 2: .*{cause}"):
        domain = infer_domain(path, records)
        read_recorded(records, domain, partial(read_scene, domain=domain, max_objects=32))


def test_the_official_layout_is_read(tmp_path, clevr):
    thing = {
        "size": "large",
        "color": "red",
        "material": "metal",
        "shape": "cube",
        "3d_coords": [0, 0.9, 0.7],
    }
    directions = {"right": [0, 1, 0], "front": [1, 0, 0]}
    scene = {"image_filename": "a.png", "directions": directions, "objects": [thing]}
    turns = [{"question": "How many cubes?", "answer": 1, "template": "count-attribute"}] * 2
    history = [{}, {"dependence": None}, {"dependence": 0}]
    dialog = {"caption": "A cube.", "dialog": turns, "graph": {"history": history}}
    for name, content in {
        "scenes/CLEVR_val_scenes.json": {"scenes": [scene]},
        "dialogs/clevr_val_raw.json": [{"image_filename": "a.png", "dialogs": [dialog]}],
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(content))

    (read,) = read_official(tmp_path, "val", partial(read_scene, domain=clevr, max_objects=10))
    assert [(question.answer, question.source) for question in read.questions] == [("1", None), ("1", 1)]
    assert read.scene.positions[0].tolist() == pytest.approx([0.6, 0.5])


@pytest.mark.parametrize("row", TABLE_1)
def test_each_row_of_table_1_uses_what_its_switches_say(row, clevr, model):
    settings, _ = TABLE_1[row]
    network = CamMac(
        settings, ObjectStem(len(clevr.values), 10, settings.width), len(model.vocabulary), len(model.answers)
    )
    batch = Batcher(model.vocabulary, model.answers, settings.concatenate_history).generated(
        Random(2), clevr, 2
    )
    assert bool((batch.tokens[:, -1] > 0).sum(-1).min() > 40) == settings.concatenate_history

    other_caption = batch._replace(tokens=torch.cat([batch.tokens[:, 5:6], batch.tokens[:, 1:]], 1))

    def hears_the_caption():
        return not torch.equal(*(unroll(network, each)[0][:, 1] for each in (batch, other_caption)))

    assert hears_the_caption() == (settings.context_attention or settings.multi_turn_memory)
    network.settings = settings.model_copy(update={"context_attention": False})
    assert hears_the_caption() == settings.multi_turn_memory


class MeanColours(nn.Module):
    """In a ResNet's place: three channels for each cell."""

    def forward(self, pixels):
        return nn.functional.avg_pool2d(pixels.permute(2, 0, 1) / 255, 16).flatten(1).T


def test_a_grid_is_another_knowledge_base(tmp_path, clevr, start_server):
    pixels = torch.zeros(GRID_PIXELS, GRID_PIXELS, 3, dtype=torch.uint8)
    resnet = export_graph(MeanColours(), {"pixels": pixels}, ["grid"], {})
    colours = {tmp_path / f"{colour}.png": colour for colour in ("red", "blue")}
    for image, colour in colours.items():
        Image.new("RGB", (480, 320), colour).save(image)
    dialogs = [Dialog(None, None, [Question("Colour?", colour)], image) for image, colour in colours.items()]
    grids = CachedGrids(GridPerception(resnet, "cpu"), tmp_path / "grids")
    recipe = Recipe(
        "grid", clevr, MacSettings(width=32, steps=2), dialogs, 4, None, {GRID_GRAPH: resnet}, grids
    )
    model = open_dialog_model(
        train_bundle(recipe, Plan(0, 120, learning_rate=4e-3, muon=True), tmp_path / "grid")
    )
    with pytest.raises(InputError, match="images only"):
        model.perception.read({"objects": []})
    scene = model.perception.perceive(open_picture(dialogs[0].image.read_bytes()))
    assert (model.perception.restore(model.perception.store(scene)).features == scene.features).all()

    server = start_server("--bundle", tmp_path / "grid", "--cache-bytes", 1)  # so each turn is replayed
    for image, colour in colours.items():
        dialog = server.http.post(
            "/v1/dialogs", data={"model": "grid"}, files={"image": image.read_bytes()}
        ).json()
        assert (
            server.http.post(f"/v1/dialogs/{dialog['id']}/turns", json={"question": "Colour?"}).json()[
                "answer"
            ]
            == colour
        )
