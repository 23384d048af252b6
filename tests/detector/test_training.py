import shutil

import numpy as np
import pytest
import torch

from deixis.models.bundle import Bundle
from deixis.models.detector.camera import Camera
from deixis.models.detector.certainty import Calibration
from deixis.models.detector.network import DetectorNetwork
from deixis.models.detector.runner import Detector
from deixis.models.detector.windows import corrected, correction, cut, overview, peaks
from deixis.models.domain import Domain
from deixis.models.errors import SetupError
from deixis.models.scene import read_scene
from deixis.training.clevr import LabelledImage, read_images
from deixis.training.detector import commands
from deixis.training.detector.augment import varied
from deixis.training.detector.data import Example, read_examples
from deixis.training.detector.evaluate import compare, saved, score
from deixis.training.detector.objective import finder_target
from deixis.training.detector.renderer import random_objects, render, render_scene
from deixis.training.detector.stage import BEHIND, EYE, RIGHT, STAGE
from deixis.training.export import load_weights

DOMAIN = Domain.load("clevr")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rendered")
    commands.render(folder, count=6, seed=1_000_000)
    return folder


@pytest.fixture(scope="module")
def examples(folder):
    return [file.open() for file in read_examples(folder, DOMAIN)]


def test_a_seed_gives_the_same_picture_again(examples):
    assert np.array_equal(render_scene(1_000_001)[0], examples[1].picture)


def test_the_camera_leads_from_pixels_back_to_the_ground():
    rng = np.random.default_rng(0)
    points = rng.uniform((-3, -3, 0.3), (3, 3, 0.7), (50, 3))
    camera = Camera(EYE + rng.uniform(-0.5, 0.5, 3), 525)
    assert camera.unproject(camera.project(points)[:, :2], points[:, 2]) == pytest.approx(points)
    expected = np.stack([points @ RIGHT, -points @ BEHIND], axis=1)
    assert STAGE.camera.on_ground(points) == pytest.approx(expected, abs=0.01)


def test_training_targets_decode_to_the_true_windows(examples):
    for example in examples:
        windows = example.objects.windows
        found, _ = peaks(finder_target(windows), least_logit=0.5, most=24)
        assert np.sort(found, axis=0) == pytest.approx(np.sort(windows, axis=0))
        assert corrected(windows + 2, correction(windows + 2, windows)) == pytest.approx(windows)


def test_labels_follow_the_picture_through_augmentation(examples):
    objects, rng = examples[0].objects, np.random.default_rng(0)
    index = np.abs(objects.windows[:, :2] - (150, 160)).sum(1).argmin()
    picture = examples[0].picture.point(lambda _: 0)
    picture.paste("white", tuple(objects.boxes[index].round().astype(int).tolist()))
    for _ in range(40):
        changed = varied(Example(picture, objects), rng)
        box = changed.picture.convert("L").point(lambda level: level > 110).getbbox()
        assert box == pytest.approx(changed.objects.boxes[index], abs=2)
        centre = changed.objects.windows[index, :2]
        assert centre == pytest.approx(np.reshape(box, (2, 2)).mean(0), abs=8)


@pytest.mark.parametrize("count", [1, 16])
def test_the_shipped_detector_reads_the_fewest_and_the_most_objects(count):
    rng = np.random.default_rng(3_000_000)
    objects = []
    for row, column in list(np.ndindex(4, 4))[:count]:  # a skewed grid, where no two share an x or a y
        x, y, _ = 0.3 * np.dot([4 * column + row - 7.5, 4 * row - column - 4.5], [RIGHT, BEHIND])
        objects.append(random_objects(rng, 1)[0] | {"size": "small", "3d_coords": [x, y, 0.35]})
    picture, _ = render(objects, STAGE.camera, rng)
    record = {"objects": objects, "directions": {"right": list(RIGHT), "front": [-part for part in BEHIND]}}
    found = Detector(Bundle.open(commands.SHIPPED_DETECTOR)).detect(saved(picture))
    checks = compare(found, read_scene(record, DOMAIN, count).objects, list(DOMAIN.attributes))
    assert len(found) == count
    assert [what for _, what, passed in checks if not passed] == []


def test_a_scene_of_gray_objects_is_not_taken_for_grayscale():
    rng, detector = np.random.default_rng(1), Detector(Bundle.open(commands.SHIPPED_DETECTOR))
    picture, objects = render(
        [item | {"color": "gray"} for item in random_objects(rng, 4)], STAGE.camera, rng
    )
    for kind in ("PNG", "JPEG"):
        assert [item["color"] for item in detector.detect(saved(picture, kind))] == ["gray"] * len(objects)


def test_a_mostly_covered_object_is_as_unsure_as_it_is(tmp_path):
    """The networks take the shape or the material of an object in each of these for another."""
    images = []
    for seed in (3_000_143, 3_000_176, 3_000_239, 3_000_274):
        picture, record = render_scene(seed, hardest_of=3)
        picture.save(path := tmp_path / f"{seed}.png", compress_level=1)
        images.append(LabelledImage(path, record))
    result = score(Detector(Bundle.open(commands.SHIPPED_DETECTOR)), images)
    assert (result.refused, result.figures["scenes right"], result.sure_and_wrong) == (0, 0, 0)
    assert result.unsure < result.objects


def test_calibration_is_stored_and_trusts_a_hidden_object_less(folder, tmp_path):
    copy = shutil.copytree(commands.SHIPPED_DETECTOR, tmp_path / "detector")
    commands.calibrate(copy, folder)
    detector = Detector(Bundle.open(copy))
    assert detector.calibration != Calibration()
    picture = read_examples(folder, DOMAIN)[0].open().picture
    objects = detector.read(picture)
    seen, hidden = (
        Calibration().probabilities(shown, objects)[-1].max(1)
        for shown in (picture, picture.point(lambda _: 0))
    )
    assert (hidden <= seen).all() and hidden.sum() < seen.sum()


def test_the_shipped_graphs_are_the_shipped_weights(examples):
    bundle, example = Bundle.open(commands.SHIPPED_DETECTOR), examples[0]
    detector, network = Detector(bundle), DetectorNetwork(len(DOMAIN.values)).eval()
    load_weights(network, bundle)
    picture, windows = overview(example.picture)[None].copy(), example.objects.windows.astype(np.float32)
    crops = cut(example.picture, example.objects.windows)
    with torch.no_grad():
        cells, _ = network.finder(torch.from_numpy(picture))
        readings = network.reader(torch.from_numpy(crops), torch.from_numpy(windows))
    assert detector.finder({"picture": picture})[0] == pytest.approx(cells.numpy(), abs=1e-3)
    alone = detector.reader({"crops": crops[:1], "windows": windows[:1]})[0]
    assert alone == pytest.approx(readings[:1].numpy(), abs=1e-3)


def test_training_goes_on_from_a_bundle_and_exports_one_that_reads_pictures(folder, tmp_path):
    commands.train(
        tmp_path / "detector",
        rendered=[folder],
        unlabelled=folder / "images/train",
        start_from=commands.SHIPPED_DETECTOR,
        steps=2,
        learning_rate=1e-4,
    )
    bundle, start = Bundle.open(tmp_path / "detector"), Bundle.open(commands.SHIPPED_DETECTOR)
    assert bundle.fingerprint != start.fingerprint
    assert bundle.manifest.training[:-1] == start.manifest.training
    figures = score(Detector(bundle), list(read_images(folder, "train").values())).figures
    assert min(figures["recall"], figures["precision"], figures["shape"]) > 0.9


def test_training_without_images_says_so(tmp_path):
    with pytest.raises(SetupError, match="no images"):
        commands.train(tmp_path)


def test_scoring_notices_each_kind_of_mistake():
    def scene(*objects):
        return [dict(zip(("x", "y", "color"), item, strict=True)) for item in objects]

    truth = scene((0.1, 0.5, "red"), (0.5, 0.55, "blue"), (0.9, 0.9, "gray"))
    found = scene((0.1, 0.56, "red"), (0.5, 0.55, "cyan"), (0.9, 0.1, "gray"))
    failed = [name for name, _, passed in compare(found, truth, ["color"]) if not passed]
    assert failed == ["recall", "precision", "color", "order in y"]
