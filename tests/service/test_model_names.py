"""The name under which --bundle serves a folder."""

import shutil
from pathlib import Path

import pytest

from deixis.models.bundle import Bundle, TrainingRun, shipped_bundles
from deixis.models.errors import SetupError
from deixis.service.catalog import load_catalog
from deixis.service.errors import Refusal
from tests.service.talk import BOARD, QUESTIONS, Stream, ask, create, turns

SERVED = [bundle for bundle in map(Bundle.open, shipped_bundles()) if bundle.manifest.kind != "detector"]


def trained(folder, name, *commands, source="pento-de"):
    """A bundle of the user's own, as these training commands leave it."""
    bundle = Bundle.open(source)
    runs = [
        TrainingRun(command=f"deixis-train {command}", seed=0, steps=1, minutes=1) for command in commands
    ]
    files = {file: bundle.read(file) for file in bundle.manifest.checksums} | {"notes.txt": b"mine"}
    return Bundle.write(
        folder, bundle.manifest.model_copy(update={"name": name, "training": runs}), files
    ).folder


def folders_by_name(*folders):
    catalog = load_catalog(folders, "cpu")
    engines = catalog.dialogs | catalog.resolvers
    assert all(engine.model.name == name for name, engine in engines.items())
    return {name: engine.model.bundle.folder for name, engine in engines.items()}


def test_a_copy_of_any_shipped_bundle_is_served_beside_it(tmp_path):
    originals = {bundle.manifest.name: bundle.folder for bundle in SERVED}
    copies = {f"my-{name}": shutil.copytree(at, tmp_path / f"my-{name}") for name, at in originals.items()}
    assert folders_by_name(*copies.values()).items() >= (originals | copies).items()


@pytest.mark.parametrize(
    ("folder", "name", "commands", "served_as"),
    [
        ("my-robot", "pento-de", ["resolver --out pento-de"], "my-robot"),
        ("pento-de", "mine", ["resolver --out mine"], "pento-de"),
        ("second-try", "mine", ["resolver --out second-try --name mine"], "mine"),
        ("second-try", "pento-de", ["resolver --name=pento-de --out second-try"], "pento-de"),
        ("moved", "b", ["resolver --out a --name mine", "resolver --start-from a --out b"], "moved"),
    ],
)
def test_the_folder_names_a_model_unless_its_last_training_did(tmp_path, folder, name, commands, served_as):
    bundle = trained(tmp_path / folder, name, *commands)
    assert [name for name, at in folders_by_name(bundle).items() if at == bundle] == [served_as]


def test_a_link_and_a_dot_are_named_as_the_user_sees_them(tmp_path, monkeypatch):
    (tmp_path / "current").symlink_to(trained(tmp_path / "second-try", "mine"))
    monkeypatch.chdir(trained(tmp_path / "here", "other"))
    assert folders_by_name(tmp_path / "current", Path()).keys() >= {"current", "here"}


@pytest.mark.parametrize(
    ("folders", "complaint"),
    [
        (["a/mine", "b/mine"], "both named mine"),
        (["clevr-detector"], "is a resolver bundle, and the shipped clevr-detector is not"),
        (["two\nlines"], "cannot name a model"),
    ],
)
def test_a_name_that_cannot_work_is_refused(tmp_path, folders, complaint):
    with pytest.raises(SetupError, match=complaint):
        load_catalog([trained(tmp_path / folder, "old") for folder in folders], "cpu")


def test_a_former_name_that_two_bundles_share_leads_to_neither(tmp_path):
    catalog = load_catalog([trained(tmp_path / folder, "mine") for folder in "ab"], "cpu")
    with pytest.raises(Refusal, match="no resolver named 'mine'"):
        catalog.resolver("mine")


def test_stored_dialogs_follow_a_moved_bundle_and_a_replacement_is_logged(start_server, tmp_path):
    kitchen = trained(tmp_path / "kitchen", "kitchen", "dialog --out kitchen", source="clevr")
    before = start_server("--bundle", kitchen)
    dialog = create(before.http, model="kitchen")
    ask(before.http, dialog, QUESTIONS[0])
    before.stop()
    assert not before.events("shipped_model_replaced")

    moved, german = kitchen.rename(tmp_path / "my-robot"), trained(tmp_path / "pento-de", "mine")
    after = start_server("--bundle", moved, "--bundle", german, data_dir=before.data_dir)
    ask(after.http, dialog, QUESTIONS[1])
    assert len(turns(after.http, dialog)) == 2
    assert after.http.get(create(after.http, model="kitchen")).json()["model"] == "my-robot"
    with Stream(after.ws_url) as stream:
        assert stream.start(model="mine", scene=BOARD)["model"] == "pento-de"
    after.stop()
    assert [event["model"] for event in after.events("shipped_model_replaced")] == ["pento-de"]
