"""Telling things of one kind apart by what only their pixels show."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from deixis.models.bundle import Bundle
from deixis.models.detector.image import Picture
from deixis.models.errors import InputError, SetupError
from deixis.models.photos.appearance import crop_of, rivals_in
from deixis.models.photos.look_words import WIDTH, shipped_look_words
from deixis.models.photos.pretrained import SHIPPED, Pretrained
from deixis.models.photos.weights import DETR, SIGLIP, TENSORS
from deixis.service.settings import Settings
from deixis.training.photos.look_words import WORDS, embed_words
from tests.photos.pictures import CAFE, saved


def two_cups(is_striped_left):
    """A sample's cup twice, and on one of the two, stripes."""
    plain = Image.open(CAFE).crop((355, 170, 595, 400))
    striped = plain.copy()
    for x in range(50, 160, 22):
        ImageDraw.Draw(striped).line((x, 85, x + 4, 150), (70, 60, 60), 8)
    image = Image.new("RGB", (480, 230))
    image.paste(plain, (240 * is_striped_left, 0))
    image.paste(striped.filter(ImageFilter.SMOOTH), (240 * (not is_striped_left), 0))
    return image


def person(box, looks_like=None):
    entry = {"label": "person", "box": box, "score": 0.9}
    return (
        entry | {"siglip": (0.5 * shipped_look_words().vectors[looks_like]).tolist()} if looks_like else entry
    )


def pointing(model, objects, words):
    scene = model.perception.read({"width": 640, "height": 480, "objects": objects})
    [(_, answer)] = model.step([model.start(scene)], [model.read(words)])
    return answer.pointing


@pytest.mark.parametrize("is_striped_left", [True, False])
def test_a_description_finds_the_cup_that_looks_so(pretrained, server, is_striped_left):
    dialog = server.http.post("/v1/dialogs", files={"image": saved(two_cups(is_striped_left))}).json()
    left, right = (entry["id"] for entry in dialog["objects"] if entry["label"] == "cup")
    turn = server.http.post(f"/v1/dialogs/{dialog['id']}/turns", json={"question": "the striped cup"}).json()
    assert turn["scores"][left if is_striped_left else right] > 0.55


@pytest.mark.parametrize(
    ("words", "leader"),
    [
        ("the kneeling person", "0"),
        ("the person with a beard", "1"),
        ("the person who is not kneeling", "1"),
        ("point at the kneeling man", "0"),
    ],
)
def test_looks_move_the_scores(model, words, leader):
    objects = [person([40, 50, 280, 450], "kneeling"), person([360, 50, 600, 450], "beard")]
    scores = pointing(model, objects, words).scores
    assert scores[leader] > 0.6
    assert sum(scores.values()) == pytest.approx(1, abs=0.01)


def test_looks_alone_give_a_robot_nothing_to_act_on(model):
    objects = [person([40, 50, 280, 450], "woman"), person([360, 50, 600, 450], "beard")]
    found = pointing(model, objects, "point at the person with a beard")
    assert found.scores["1"] > 0.8
    assert (found.main.best, list(found.main.candidates)) == (None, ["0", "1"])


@pytest.mark.parametrize("words", ["put the cup on the striped plate", "the cup next to the striped plate"])
def test_the_looks_of_a_destination_or_landmark_are_not_the_targets(model, words):
    plate = {"label": "plate", "box": [270, 200, 370, 300]}
    boxes = [[140, 200, 240, 300], [400, 200, 500, 300]]
    bare, seen = (
        pointing(
            model,
            [*(person(*each) | {"label": "cup"} for each in zip(boxes, looks, strict=True)), plate],
            words,
        )
        for looks in ([None, None], ["striped", "floral"])
    )
    assert seen.scores == bare.scores


def test_an_object_without_an_embedding_keeps_its_score(model):
    boxes = [[0, 50, 200, 450], [220, 50, 420, 450], [440, 50, 640, 450]]
    bare, seen = (
        pointing(model, list(map(person, boxes, looks)), "the kneeling person").scores
        for looks in ([None] * 3, ["kneeling", "beard", None])
    )
    assert seen["2"] == pytest.approx(bare["2"], abs=0.001)
    assert seen["0"] > bare["0"]


def test_an_embedding_of_another_width_is_refused(model):
    with pytest.raises(InputError, match=f"siglip must be a list of {WIDTH} numbers"):
        model.perception.read({"objects": [{"label": "cup", "x": 0.5, "y": 0.5, "siglip": [0.1] * 768}]})


@pytest.mark.parametrize(("most", "expected"), [(6, [3, 1, 4, 2]), (3, [3, 4]), (1, []), (0, [])])
def test_only_large_things_with_a_rival_are_looked_at(most, expected):
    things = [("bed", 95), ("cat", 70), ("cat", 30), ("dog", 80), ("dog", 50), ("dog", 10)]
    objects = [
        {"id": id, "label": label, "box": [0, 0, side, side], "score": 0.9}
        for id, (label, side) in enumerate(things)
    ]
    rivals = rivals_in({"width": 100, "height": 100, "objects": objects}, most)
    assert [entry["id"] for entry in rivals] == expected


def test_a_crop_is_taken_in_the_pixels_of_a_picture_that_was_reduced():
    image = Image.new("RGB", (400, 300), "blue")
    image.paste("red", (190, 140, 400, 300))
    assert (crop_of(Picture(image, (4000, 3000)), [2000, 1500, 4000.1, 3000]) == (255, 0, 0)).all()


def test_its_weights_may_be_left_out_but_not_damaged(pretrained, tmp_path):
    (tmp_path / DETR.repository).mkdir(parents=True)
    (tmp_path / DETR.repository / TENSORS).symlink_to(DETR.path())
    reader, picture = Pretrained(Bundle.open(SHIPPED), folder=tmp_path), Picture(two_cups(True), (480, 230))
    assert reader.looks == Settings().photo_looks
    assert [
        entry.get("siglip") for entry in reader.read([picture])[0]["objects"] if entry["label"] == "cup"
    ] == [None] * 2
    (tmp_path / SIGLIP.repository).mkdir(parents=True)
    (tmp_path / SIGLIP.repository / TENSORS).write_bytes(b"cut short")
    with pytest.raises(SetupError, match="damaged; run `deixis download photos"):
        reader.read([picture])


def test_the_shipped_table_is_what_the_code_builds(pretrained):
    vectors, axes = shipped_look_words()
    assert list(vectors) == WORDS
    striped, kneeling = embed_words(["striped", "kneeling"]) @ axes
    np.testing.assert_allclose(striped - kneeling, vectors["striped"] - vectors["kneeling"], atol=0.02)
