"""The shipped detector, on the shipped samples."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image, ImageDraw, ImageOps

from deixis.models.bundle import Bundle
from deixis.models.detector.image import open_image
from deixis.models.detector.runner import Detector
from deixis.models.detector.windows import covered_shares
from deixis.models.errors import InputError
from deixis.models.scene import read_scene
from deixis.training.detector.commands import SHIPPED_DETECTOR
from deixis.training.detector.evaluate import SPOILED, VARIANTS, compare, saved

SAMPLES = sorted((Path(__file__).parents[2] / "service/samples").glob("*.webp"))


@pytest.fixture(scope="module")
def detector():
    detector = Detector(Bundle.open(SHIPPED_DETECTOR))
    detector.warm_up()
    return detector


def truth(sample):
    return json.loads(sample.with_suffix(".json").read_text())["objects"]


def mistakes(detector, file, sample):
    checks = compare(detector.detect(file), truth(sample), list(detector.domain.attributes))
    return [what for _, what, passed in checks if not passed]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_sample_is_read_right(detector, sample):
    assert mistakes(detector, sample.read_bytes(), sample) == []


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_format_or_size_gives_the_same_objects(detector, variant):
    for sample in SAMPLES[:2]:
        assert mistakes(detector, VARIANTS[variant](open_image(sample.read_bytes())), sample) == []


def test_objects_are_in_the_wire_form(detector):
    objects = detector.detect(SAMPLES[0].read_bytes())
    assert [item["id"] for item in objects] == [str(index) for index in range(len(objects))]
    assert read_scene({"objects": json.loads(json.dumps(objects))}, detector.domain, 16).objects == objects


@pytest.mark.parametrize(
    ("variant", "scale", "corner"),
    [
        ("rotated by EXIF", 1, (0, 0)),
        ("four times the size", 4, (0, 0)),
        ("large rotated JPEG", 8, (0, 0)),
        ("padded to a square", 1, (0, 80)),
    ],
)
def test_boxes_are_in_pixels_of_the_upright_image(detector, variant, scale, corner):
    objects = detector.detect(VARIANTS[variant](open_image(SAMPLES[0].read_bytes())))
    expected = scale * np.array([item["box"] for item in truth(SAMPLES[0])]) + corner * 2
    assert np.abs([item["box"] for item in objects] - expected).max() < 6 * scale


def page():
    image = Image.new("RGB", (900, 600), "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 900, 50), "navy")
    draw.ellipse((700, 250, 780, 330), "red")
    draw.multiline_text((40, 80), "Quarterly report, page 3\n" * 12, "black", font_size=28)
    return image


@pytest.mark.parametrize(
    "image",
    [
        Image.new("RGB", (480, 320), "white"),
        Image.new("RGB", (480, 320), (120, 120, 120)),
        Image.new("RGB", (1, 1)),
        Image.new("RGB", (5000, 2)),
        Image.fromarray(np.random.default_rng(0).integers(256, size=(320, 480, 3), dtype=np.uint8)),
        Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)),
        page(),
    ],
    ids=["white", "gray", "one pixel", "a line", "noise", "photograph", "screenshot"],
)
def test_an_image_of_something_else_is_refused(detector, image):
    with pytest.raises(InputError, match="this model reads CLEVR-style") as caught:
        detector.detect(saved(image))
    assert caught.value.code == "nothing_recognised"


@pytest.mark.parametrize("variant", SPOILED)
def test_a_turned_or_recoloured_copy_is_refused(detector, variant):
    for sample in SAMPLES:
        with pytest.raises(InputError) as caught:
            detector.detect(SPOILED[variant](open_image(sample.read_bytes())))
        assert caught.value.code == "nothing_recognised"


@pytest.mark.parametrize(("variant", "cause"), [("grayscale", "grayscale"), ("channels as BGR", "BGR")])
def test_a_refusal_names_what_is_wrong_with_the_colours(detector, variant, cause):
    with pytest.raises(InputError, match=cause):
        detector.detect(SPOILED[variant](open_image(SAMPLES[0].read_bytes())))


def test_clear_objects_have_plain_values(detector):
    for sample in SAMPLES:
        objects = detector.detect(sample.read_bytes())
        covered = covered_shares(np.array([item["box"] for item in objects]))
        clear = [item for item, share in zip(objects, covered, strict=True) if share < 0.5]
        assert {type(item[name]) for item in clear for name in detector.domain.attributes} == {str}


def test_a_scene_from_afar_is_refused_rather_than_given_wrong_sizes(detector):
    with pytest.raises(InputError):
        detector.detect(saved(ImageOps.expand(open_image(SAMPLES[0].read_bytes()), (120, 80), "gray")))


def test_threads_do_not_disturb_each_other(detector):
    files = [sample.read_bytes() for sample in SAMPLES]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(detector.detect, files * 2)) == [detector.detect(file) for file in files] * 2


def test_serving_needs_no_torch():
    program = "import sys, deixis.models.detector.runner; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
