"""Domain files, recordings and bundles, as users write, save and damage them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from deixis.models.bundle import MANIFEST, Bundle, shipped_bundles
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.training.records import read_records

KITCHEN = Path("examples/kitchen/kitchen.toml")


def test_a_domain_saved_on_windows(tmp_path):
    saved = tmp_path / "kitchen.toml"
    saved.write_text(KITCHEN.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert Domain.load(saved).model_dump() == Domain.load(KITCHEN).model_dump()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[attributes.size]\nvalues = ["big", small]', "line 2"),
        ('[attributes.size]\nvalue = ["big", "small"]', "attributes.size.values"),
        ('[attributes.size]\nvalues = ["big"]', "at least 2"),
        (
            '[attributes.size]\nvalues = { big = "huge", small = "Huge" }',
            "means both size = big and size = small",
        ),
        ('[attributes.x]\nvalues = ["a", "b"]', "'x' cannot name an attribute"),
        ("", "at least one"),
    ],
)
def test_a_mistake_in_a_domain(tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(SetupError, match=f"mine.toml: .*{re.escape(cause)}"):
        Domain.load(path)


def test_recordings_with_a_mark_and_blank_lines_keep_their_line_numbers(tmp_path):
    (path := tmp_path / "mine.jsonl").write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n\r\n{"a": 2}\r\n')
    assert [(record.place[-6:], record.fields) for record in read_records(path)] == [
        ("line 1", {"a": 1}),
        ("line 3", {"a": 2}),
    ]
    path.write_text('{"a": 1}\n{"a": }')
    with pytest.raises(SetupError, match="line 2: Expecting value at column 7"):
        read_records(path)


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(Bundle.open("pento-de").folder, tmp_path / "copy"))


def test_a_damaged_bundle_is_refused_by_name(copy):
    graph = next(copy.glob("*.onnx"))
    graph.write_bytes(graph.read_bytes()[:-1])
    with pytest.raises(SetupError, match=f"copy: {graph.name} is damaged"):
        Bundle.open(copy)


def test_a_newer_bundle_is_refused_by_name(copy):
    (copy / MANIFEST).write_text(json.dumps({"format": 2}))
    with pytest.raises(SetupError, match="copy: it has format 2"):
        Bundle.open(copy)


def test_the_shipped_bundles_fit_their_budget():
    names = ["cam-mac", "clevr", "clevr-detector", "clevr-en", "open-en", "pento-de", "photos"]
    assert [folder.name for folder in shipped_bundles()] == names
    assert sum(path.stat().st_size for folder in shipped_bundles() for path in folder.rglob("*")) < 40e6


@pytest.mark.parametrize(("extra", "noun"), [("", "Kind"), ("noun = false", None)])
def test_the_attribute_that_names_objects_need_not_be_marked(tmp_path, extra, noun):
    path = tmp_path / "tools.toml"
    path.write_text(
        f"[attributes.shape]\nvalues = ['a', 'b']\n[attributes.Kind]\nvalues = ['saw', 'file']\n{extra}"
    )
    assert Domain.load(path).noun == noun
