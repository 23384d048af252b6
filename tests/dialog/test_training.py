"""`deixis-train dialog`, from a user's files to a bundle that answers."""

import json
from pathlib import Path
from random import Random

import pytest
import torch
from typer.testing import CliRunner

from deixis.models.bundle import Bundle
from deixis.models.dialog.network import CamMac
from deixis.models.dialog.runner import DialogModel
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.scene import read_scene
from deixis.training.cli import build_app
from deixis.training.dialog.batches import generated_batch
from deixis.training.dialog.corpora import read_official, read_recorded
from deixis.training.dialog.generator import Generator
from deixis.training.dialog.lexicon import build_vocabulary, generated_words
from deixis.training.dialog.objective import losses
from deixis.training.dialog.sources import Generated
from deixis.training.dialog.train import TABLE_1
from deixis.training.dialog.transfer import transfer
from deixis.training.export import load_weights
from deixis.training.records import infer_domain, read_records

KITCHEN = Path(__file__).parents[2] / "examples/kitchen/kitchen.toml"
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
    model = DialogModel(Bundle.open(out))
    state = model.start(read_scene(recording("birne", "Gelb")["scene"], model.domain, model.max_objects))
    assert model.step([state], [model.read("was ist das")])[0][1].answer == "Birne"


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
        read_recorded(records, infer_domain(path, records))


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

    (read,) = read_official(tmp_path, "val", clevr)
    assert [(question.answer, question.source) for question in read.questions] == [("1", None), ("1", 1)]
    assert read.scene.positions[0].tolist() == pytest.approx([0.6, 0.5])


@pytest.mark.parametrize("row", TABLE_1)
def test_each_row_of_table_1_uses_what_its_switches_say(row, clevr, model):
    settings, _ = TABLE_1[row]
    network = CamMac(settings, clevr, len(model.vocabulary))
    batch = Generated(clevr, settings, model.vocabulary).batch(Random(0), 2)
    losses(network, batch)["loss"].backward()
    assert (network.context.query.weight.grad is not None) == settings.context_attention
    assert bool((batch.tokens[:, -1] > 0).sum(-1).min() > 40) == settings.concatenate_history


def test_a_value_that_is_spelled_like_a_count_is_another_answer(model):
    domain = Domain.model_validate({"name": "shelves", "attributes": {"shelf": {"values": [1, 2]}}})
    generator, rng, answers = Generator(domain), Random(0), model.settings.answers(domain)
    dialogs = [generator.dialog(rng, 3, 11) for _ in range(40)]
    targets = generated_batch(dialogs, domain, model.vocabulary, answers).answers.flatten().tolist()
    turns = (turn for dialog in dialogs for turn in dialog)
    twos = {
        (t.meaning.operation, at) for t, at in zip(turns, targets, strict=True) if t.outcome.answer == "2"
    }
    assert {pair for pair in twos if pair[0] in ("value", "count")} == {("value", 1), ("count", 4)}


def test_transfer_to_the_same_domain_changes_nothing(clevr, model):
    started, loaded = (CamMac(model.settings, clevr, len(model.vocabulary)) for _ in range(2))
    transfer(model.bundle, started, clevr, model.vocabulary)
    load_weights(loaded, model.bundle)
    torch.testing.assert_close(started.state_dict(), loaded.state_dict(), rtol=0, atol=0)


def test_a_new_domain_starts_out_knowing_english(model):
    kitchen = Domain.load(KITCHEN)
    vocabulary = build_vocabulary(generated_words(kitchen))
    torch.manual_seed(0)
    network = CamMac(model.settings, kitchen, len(vocabulary))
    batch = Generated(kitchen, model.settings, vocabulary).batch(Random(0), 16)
    untrained = losses(network, batch, guided=1)["accuracy"]
    transfer(model.bundle, network, kitchen, vocabulary)
    assert losses(network, batch, guided=1)["accuracy"] > untrained + 0.25
