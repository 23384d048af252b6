"""From proposals to a scene: duplicates, scores, colours, and batches."""

import asyncio
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms, ImageDraw

from deixis.models.boxes import overlaps
from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture, open_picture
from deixis.models.photos.detector import Candidates, Proposals
from deixis.models.photos.pretrained import SHIPPED, Pretrained
from deixis.models.photos.reader import read_photographs
from deixis.service.photographs import Photographs
from deixis.service.settings import Settings
from tests.photos.pictures import CAFE, DESK, ON_THE_DESK, found_at, saved

PAINTS = {
    "black": (25, 25, 28),
    "gray": (125, 125, 128),
    "white": (240, 240, 236),
    "red": (190, 30, 35),
    "orange": (240, 125, 20),
    "yellow": (235, 210, 40),
    "green": (45, 135, 60),
    "blue": (40, 80, 180),
    "purple": (115, 50, 150),
    "pink": (240, 150, 190),
    "brown": (115, 75, 45),
}
SKINS = [(245, 205, 180), (200, 145, 110), (140, 90, 60), (85, 55, 40)]
NO_MASK = np.zeros((1, 1, 1))


@pytest.fixture(scope="module")
def colours():
    return Pretrained(Bundle.open(SHIPPED)).colours


def likeliest(distribution):
    return max(distribution, key=distribution.get)


@pytest.mark.parametrize("name", PAINTS)
def test_a_things_colour_is_its_own_and_not_its_backgrounds(colours, name):
    for background in PAINTS.keys() - {name}:
        image = Image.new("RGB", (320, 240), PAINTS[background])
        draw = ImageDraw.Draw(image)
        draw.rectangle((0, 0, 40, 240), "white")
        draw.ellipse((96, 48, 224, 192), PAINTS[name])
        for label in ("thing", "banana"):  # whatever colour it usually has
            [found] = colours.of(image, np.array([[0.3, 0.2, 0.7, 0.8]]), [label], NO_MASK)
            assert likeliest(found) == name, (label, background)


@pytest.mark.parametrize("skin", SKINS)
@pytest.mark.parametrize("shirt", ["red", "white", "blue", "green"])
def test_a_person_has_the_colour_of_their_shirt(colours, skin, shirt):
    image = Image.new("RGB", (300, 400), (150, 150, 145))
    draw = ImageDraw.Draw(image)
    draw.ellipse((125, 40, 175, 100), skin)
    draw.rectangle((90, 105, 210, 215), skin)
    draw.rectangle((110, 100, 190, 220), PAINTS[shirt])
    draw.rectangle((115, 220, 185, 360), PAINTS["black"])
    assert likeliest(*colours.of(image, np.array([[0.3, 0.1, 0.7, 0.9]]), ["person"], NO_MASK)) == shirt


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(float, st.tuples(st.integers(0, 30), st.just(7)), elements=st.floats(-0.2, 1.2)), st.data())
def test_any_proposals_make_a_scene_of_distinct_objects(colours, numbers, data):
    size = data.draw(st.tuples(st.integers(1, 900), st.integers(1, 900)))
    proposals = Proposals(numbers[:, :4], numbers[:, 4:].clip(0, 1))
    detector = SimpleNamespace(detect=lambda *_: [proposals], calibration=None)
    [scene] = read_photographs(detector, colours, [Picture(Image.new("RGB", size), size)], ["a", "b", "man"])
    for entry in scene["objects"]:
        assert 0 <= entry["box"][0] <= entry["box"][2] <= size[0]
        assert sum(entry["color"].values()) == pytest.approx(1, abs=0.01)
    twice = Proposals(np.r_[proposals.boxes, proposals.boxes], np.r_[proposals.chances, proposals.chances])
    assert Candidates.among(twice).chances.tolist() == Candidates.among(proposals).chances.tolist()


def test_the_person_in_the_red_shirt_is_found_from_pixels(colours, model):
    image = Image.new("RGB", (600, 400), (150, 150, 145))
    draw = ImageDraw.Draw(image)
    for left, shirt in ((90, "blue"), (390, "red")):
        draw.ellipse((left + 35, 40, left + 85, 100), SKINS[1])
        draw.rectangle((left, 100, left + 120, 220), PAINTS[shirt])
        draw.rectangle((left + 25, 220, left + 95, 360), PAINTS["black"])
    proposals = Proposals(np.array([[0.15, 0.1, 0.35, 0.9], [0.65, 0.1, 0.85, 0.9]]), np.full((2, 1), 0.95))
    detector = SimpleNamespace(detect=lambda *_: [proposals], calibration=None)
    [scene] = read_photographs(detector, colours, [Picture(image, image.size)], ["person"])
    start = model.start(model.perception.read(scene))
    [(_, answer)] = model.step([start], [model.read("the man in the red shirt")])
    assert answer.pointing.main.best == "1"


def test_a_box_with_two_labels_is_one_object_and_a_thing_on_another_is_two():
    boxes = np.array(
        [[0.1, 0.1, 0.5, 0.5], [0.1, 0.1, 0.5, 0.51], [0.1, 0.1, 0.5, 0.6], [0.1, 0.1, 0.5, 0.61]]
    )
    chances = np.array([[0.9, 0], [0, 0.8], [0.7, 0], [0, 0.6]])
    assert Candidates.among(Proposals(boxes, chances)).chances.tolist() == [0.9, 0.6]


def test_nested_boxes_are_one_object_between_the_two_unless_the_detector_is_sure_of_both():
    boxes = np.array([[0.1, 0.1, 0.9, 0.9], [0.1, 0.55, 0.9, 0.9]])
    merged = Candidates.among(Proposals(boxes, np.array([[0.85], [0.8]])))
    assert (overlaps(merged.boxes, boxes) > 0.5).tolist() == [[True, True]]
    assert len(Candidates.among(Proposals(boxes, np.array([[0.99], [0.98]]))).boxes) == 2


def test_a_mask_tells_a_thing_from_what_else_is_in_its_box(colours):
    image, box = Image.new("RGB", (200, 200), PAINTS["blue"]), np.array([[0.0, 0, 1, 1]])
    image.paste(PAINTS["red"], (0, 0, 100, 200))
    [left], [right] = (colours.of(image, box, ["car"], np.array([[mask]])) for mask in ([1, 0], [0, 1]))
    assert left["red"] > right.get("red", 0) + 0.1


def test_the_samples_objects_and_colours_and_a_batch_like_its_pictures_alone(pretrained):
    cafe, desk = (open_picture(path.read_bytes()) for path in (CAFE, DESK))
    upright = Picture(desk.image.crop((200, 0, 560, 478)), (360, 478))
    scenes = pretrained.read([cafe, upright, desk])
    assert scenes[2] == pretrained.read([desk])[0]
    assert likeliest(found_at(scenes[0], "cup", [382, 221, 567, 346])["color"]) == "white"
    assert likeliest(found_at(scenes[0], "cake", [179, 264, 305, 405])["color"]) == "brown"
    assert [entry["label"] for entry in scenes[0]["objects"]].count("dining table") == 1
    assert [entry["label"] for entry in scenes[2]["objects"]].count("keyboard") == 2  # one is the laptop's
    assert found_at(scenes[1], "laptop", [56, 34, 327, 296])["score"] > 0.9
    assert likeliest(found_at(scenes[2], "mouse", ON_THE_DESK["mouse"])["color"]) == "black"


def test_on_a_gpu_waiting_photographs_run_together_and_each_gets_its_own_scene():
    photographs, batches = Photographs(Settings(), "cuda"), []

    def read(pictures, labels):
        batches.append(len(pictures))
        return [{"picture": picture.image, "labels": labels} for picture in pictures]

    async def crowd():
        asked = [(Picture(index, (640, 480)), ("cup",) if index % 3 else ()) for index in range(12)]
        scenes = await asyncio.gather(*(photographs.read(*each, "camera") for each in asked))
        assert scenes == [{"picture": picture.image, "labels": labels} for picture, labels in asked]

    photographs.detectors = SimpleNamespace(read=read)
    asyncio.run(crowd())
    assert max(batches) >= 5


def test_the_event_loop_goes_on_while_a_photograph_is_read():
    photographs, started, go_on = Photographs(Settings(), "cpu"), Event(), Event()

    def read(pictures, labels):
        started.set()
        return [{"was let go": go_on.wait(10)}]

    async def meanwhile():
        reading = asyncio.create_task(photographs.read(Picture(None, (640, 480)), None, "camera"))
        await asyncio.to_thread(started.wait)
        go_on.set()
        assert await reading == {"was let go": True}

    photographs.detectors = SimpleNamespace(read=read)
    asyncio.run(meanwhile())


def test_a_colour_profile_is_applied():
    """This one is sRGB's with red and blue exchanged, under another name."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "Wide".encode("utf-16-be"))
    file = saved(Image.new("RGB", (8, 8), "red"), "PNG", icc_profile=profile)
    assert open_picture(file).image.getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=3)
    damaged = saved(Image.new("RGB", (8, 8), "red"), "PNG", icc_profile=profile[:100])
    assert open_picture(damaged).image.getpixel((0, 0)) == (255, 0, 0)
