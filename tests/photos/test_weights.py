"""Downloading, and the graphs that are joined to the weights."""

import hashlib
import json
from dataclasses import replace

import pytest

from deixis.models.bundle import Bundle
from deixis.models.errors import SetupError
from deixis.models.photos import pretrained as names
from deixis.models.photos.weights import DETR, OWL_VIT, SIGLIP
from deixis.training.dialog.corpora import Lines
from deixis.training.photos.commands import detect
from deixis.training.photos.data import unscored_photographs
from deixis.training.photos.detr import build_detr
from deixis.training.photos.owl_vit import build_owl_vit_images, build_owl_vit_texts
from deixis.training.photos.siglip import build_siglip_images
from tests.photos.pictures import DESK, ON_THE_DESK
from tests.service.processes import run_deixis

SMALL = replace(DETR, checksums={"config.json": DETR.checksums["config.json"]})


@pytest.fixture
def fetched(pretrained, monkeypatch):
    """The hub's client, serving from the cache. Lists what it is asked for."""
    asked, content = [], SMALL.path("config.json").read_bytes()

    def download(repository, name, revision, local_dir, force_download):
        asked.append((repository, name, revision, force_download))
        local_dir.mkdir(parents=True, exist_ok=True)
        (local_dir / name).write_bytes(content)
        return local_dir / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return asked


def test_only_what_is_missing_or_damaged_is_fetched(fetched, tmp_path):
    with pytest.raises(SetupError, match="not been downloaded; run `deixis download photos"):
        SMALL.path("config.json", tmp_path)
    folder = SMALL.download(tmp_path)
    assert SMALL.download(tmp_path) == folder
    (folder / "config.json").write_text("{}")
    with pytest.raises(SetupError, match="damaged"):
        SMALL.path("config.json", tmp_path)
    SMALL.download(tmp_path)
    assert SMALL.path("config.json", tmp_path) == folder / "config.json"
    assert fetched == [(DETR.repository, "config.json", DETR.revision, again) for again in (False, True)]


def test_a_file_with_another_checksum_is_refused(fetched, tmp_path):
    with pytest.raises(SetupError, match="checksum"):
        replace(DETR, checksums={"config.json": hashlib.sha256().hexdigest()}).download(tmp_path)


def test_offline_the_command_keeps_what_is_there_or_fails_in_a_line(pretrained, tmp_path):
    offline = {"HF_HUB_OFFLINE": 1}
    run = run_deixis("download", "photos", "--no-labels", "--no-looks", env=offline)
    assert [line.split()[0] for line in run.stdout.splitlines()] == [DETR.repository]
    run = run_deixis("download", "photos", "--photo-weights", tmp_path, env=offline)
    assert run.returncode == 1
    assert run.stderr.splitlines()[-1].startswith("deixis: cannot download model.safetensors")


def test_the_shipped_graphs_are_what_the_code_builds(pretrained):
    bundle, owl_vit = Bundle.open(names.SHIPPED), OWL_VIT.path()
    assert bundle.read(names.DETR_GRAPH) == build_detr(DETR.path())
    assert bundle.read(names.OWL_VIT_TEXTS) == build_owl_vit_texts(owl_vit)
    assert bundle.read(names.SIGLIP_GRAPH) == build_siglip_images(SIGLIP.path(), in_8_bits=False)
    assert bundle.read(names.SIGLIP_8_BITS) == build_siglip_images(SIGLIP.path(), in_8_bits=True)
    assert len(bundle.read(names.OWL_VIT_IMAGES)) == len(build_owl_vit_images(owl_vit))  # logarithms vary


def write_lines(path, lines):
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def test_recordings_get_detected_scenes_and_a_missed_target_fits_nothing(pretrained, tmp_path):
    objects = [
        {"id": "m", "label": "mouse", "box": ON_THE_DESK["mouse"]},
        {"id": "x", "box": [0, 400, 60, 470]},
    ]
    line = {"scene": {"width": 640, "height": 478, "objects": objects}, "image": str(DESK), "text": "that"}
    data = write_lines(
        tmp_path / "true.jsonl", [line | {"target": "m"}, line | {"target": "x"}, {"text": "it"}]
    )
    detect(data, tmp_path / "seen.jsonl", Lines.ALL)
    mouse, missed = map(json.loads, (tmp_path / "seen.jsonl").read_text().splitlines())
    assert [mouse["scene"]["objects"][int(id)]["label"] for id in mouse["fitting"]] == ["mouse"]
    assert missed["fitting"] == []


def test_nothing_is_fitted_on_a_photograph_that_a_scored_line_is_about(tmp_path):
    files = [
        write_lines(tmp_path / f"{images}.jsonl", [{"image": image} for image in images])
        for images in ("abac", "cd")
    ]
    assert [photograph.path.name for photograph in unscored_photographs(files)] == ["b", "d"]
