"""Photographs over HTTP and on the command line, with the real weights."""

import base64
import json

import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps

from deixis.schemas import MAX_LABELS
from tests.photos.pictures import CAFE, DESK, RENDERING, blank, found_at, ids_on_the_desk, saved
from tests.service.processes import run_deixis

pytestmark = pytest.mark.usefixtures("pretrained")


def post(server, image, **fields):
    return server.http.post("/v1/dialogs", files={"image": image}, data=fields)


def created(server, image, **fields):
    reply = post(server, image, **fields)
    assert reply.status_code == 201, reply.text
    return reply.json()


def ask(server, dialog, question):
    return server.http.post(f"/v1/dialogs/{dialog['id']}/turns", json={"question": question}).json()


def error_of(reply):
    assert reply.status_code == 422, reply.text
    return reply.json()["error"]


def test_a_photograph_starts_a_dialog_about_everyday_things(server):
    dialog = created(server, DESK.read_bytes())
    assert (dialog["model"], dialog["width"], dialog["height"]) == ("open-en", 640, 478)
    assert len(dialog["labels"]) == 80
    ids = ids_on_the_desk(dialog)
    assert ask(server, dialog, "How many laptops are there?")["answer"] == "1"
    assert ask(server, dialog, "Where is the mouse?")["objects"] == [ids["mouse"]]
    assert ask(server, dialog, "What colour is it?")["answer"] == "black"
    assert ask(server, dialog, "Is there a dog?")["answer"] == "no"
    assert ask(server, dialog, "Is there a rug?")["declined"]["code"] == "cannot_see"
    record = server.http.get(f"/v1/dialogs/{dialog['id']}").json()
    assert all(record[key] == dialog[key] for key in ("objects", "width", "height", "labels"))


def test_a_rendering_and_a_named_model_keep_their_own_detector(server):
    assert created(server, RENDERING.read_bytes())["model"] == "clevr"
    named = created(server, RENDERING.read_bytes(), model="open-en")
    assert ask(server, named, "How many cubes are there?")["answer"] == "1"
    gray = saved(ImageOps.grayscale(Image.open(RENDERING)), "PNG")
    assert "seems to be" in error_of(post(server, gray))["message"]
    assert error_of(post(server, DESK.read_bytes(), model="cam-mac"))["code"] == "nothing_recognised"
    assert error_of(post(server, DESK.read_bytes(), model="cam-mac", labels="cup"))["code"] == "no_detector"


def test_objects_keep_their_ids_in_frames_of_every_form_and_size(server):
    dialog = created(server, DESK.read_bytes())
    ids, path = ids_on_the_desk(dialog), f"/v1/dialogs/{dialog['id']}/scene"
    ask(server, dialog, "Where is the mouse?")
    larger = saved(Image.open(DESK).resize((1920, 1434)))
    assert ids_on_the_desk(server.http.put(path, files={"image": larger}).json(), scale=3) == ids
    assert server.http.put(path, content=blank()).json()["objects"] == []
    assert (
        ids_on_the_desk(server.http.put(path, json={"image": base64.b64encode(larger).decode()}).json(), 3)
        == ids
    )
    assert error_of(server.http.put(path, content=larger[:5000]))["code"] == "bad_image"
    assert ask(server, dialog, "What is it?")["answer"] == "mouse"


def test_renderings_are_frames_too(server):
    dialog = created(server, RENDERING.read_bytes())
    frame = server.http.put(f"/v1/dialogs/{dialog['id']}/scene", content=RENDERING.read_bytes())
    assert frame.json()["objects"] == dialog["objects"]


def test_the_users_own_labels_are_looked_for_in_later_frames_too(server):
    labels = ["plate", "slice of cake", "giraffe"]
    dialog = created(server, CAFE.read_bytes(), labels=["plate, slice of cake,", "giraffe"])
    assert dialog["labels"] == labels
    cake = found_at(dialog, "slice of cake", [179, 264, 305, 405])
    assert ask(server, dialog, "Is there a giraffe?")["answer"] == "no"
    frame = server.http.put(f"/v1/dialogs/{dialog['id']}/scene", content=CAFE.read_bytes()).json()
    assert frame["labels"] == labels
    assert cake in frame["objects"]


@pytest.mark.parametrize("labels", [["x" * 129], [str(n) for n in range(MAX_LABELS + 1)], '["cup", 3]'])
def test_labels_beyond_the_limits_are_refused(server, labels):
    assert error_of(post(server, DESK.read_bytes(), labels=labels))["message"].startswith("labels")


def test_a_picture_of_nothing_starts_no_dialog(server):
    assert error_of(post(server, blank()))["code"] == "nothing_recognised"


def test_a_phones_pictures_are_read_upright_and_in_their_own_pixels(server, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = Image.open(DESK).transpose(Image.Transpose.ROTATE_90)
    pillow_heif.from_pillow(sideways).save(
        tmp_path / "heic", exif=exif.tobytes(), enc_params={"preset": "ultrafast"}
    )
    fifty_megapixels = saved(sideways.resize((6144, 8192), Image.Resampling.NEAREST), exif=exif)
    for image, size in (((tmp_path / "heic").read_bytes(), (640, 478)), (fifty_megapixels, (8192, 6144))):
        dialog = created(server, image)
        assert (dialog["width"], dialog["height"]) == size
        assert ids_on_the_desk(dialog, scale=size[0] / 640)


def test_without_weights_a_photograph_names_the_command_and_its_dialogs_go_on(server, start_server, tmp_path):
    desk = created(server, DESK.read_bytes())
    bare = start_server("--photo-weights", tmp_path, data_dir=server.data_dir)
    error = error_of(post(bare, DESK.read_bytes()))
    assert error["code"] == "no_detector"
    assert "deixis download photos" in error["message"]
    assert created(bare, RENDERING.read_bytes())["model"] == "clevr"
    assert ask(bare, desk, "How many laptops are there?")["answer"] == "1"


def test_the_command_line_reads_a_photograph():
    run = run_deixis(
        "ask", DESK, "--labels", "Laptop, dog", "--json", "Is there a laptop?", "Is there a book?"
    )
    laptop, book = map(json.loads, run.stdout.splitlines())
    assert (laptop["answer"], book["declined"]["code"]) == ("yes", "cannot_see")


def test_the_sample_photographs_come_first_with_their_credit(server):
    samples = server.http.get("/v1/samples").json()["samples"]
    assert [sample["name"] for sample in samples if sample["licence"]] == ["cafe-table", "desk"]
    assert server.http.get(samples[0]["url"]).content == CAFE.read_bytes()
