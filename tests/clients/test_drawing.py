import copy
import pickle
import re
import tracemalloc
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageColor

from deixis import scene_from, schemas
from deixis.drawing import CANDIDATE, DESTINATION, EVIDENCE, TARGET
from deixis.pictures import RECENT
from tests.clients.desk import DESK
from tests.service.talk import TABLE, sample_image

BLANK = (244, 244, 244)


def marked(reply):
    """Each object of the desk whose bottom edge is drawn in a role's colour."""
    roles = {ImageColor.getrgb(role.colour): role for role in (TARGET, DESTINATION, CANDIDATE, EVIDENCE)}
    drawn = reply.draw()
    edges = {
        thing["id"]: drawn.getpixel((thing["box"][0] + 9, thing["box"][3] - 1)) for thing in DESK["objects"]
    }
    return {id: roles[colour] for id, colour in edges.items() if colour in roles}


def pictured(scene, shade, shift=0):
    """With boxes, and on a picture of one shade."""
    given = scene_from([], image=np.full((480, 640, 3), shade, np.uint8))
    for index, thing in enumerate(scene["objects"]):
        given["objects"].append({"box": [100 * index + shift, 300, 100 * index + 80, 380]} | thing)
    return given


def background(reply):
    return reply.draw().getpixel((5, 5))


def test_each_role_has_its_colour(local):
    dialog = local.create_dialog(DESK)
    assert marked(dialog.ask("pick up the cup")) == {"red": CANDIDATE, "blue": CANDIDATE}
    assert marked(dialog.ask("put the red cup in the bowl")) == {"red": TARGET, "bowl": DESTINATION}
    assert marked(dialog.ask("How many laptops are there?")) == {"laptop": EVIDENCE}


def test_the_names_of_close_neighbours_do_not_cover_each_other(local):
    cups = [{"label": "cup", "box": [left, 200, left + 30, 260]} for left in (100, 140)]
    drawn = local.create_dialog(DESK | {"objects": cups}).ask("pick up the cup").draw()
    assert drawn.getpixel((101, 270)) == drawn.getpixel((141, 190)) == ImageColor.getrgb(CANDIDATE.colour)


def test_a_notebook_gets_the_picture_and_text_that_stays_text(local):
    reply = local.create_dialog(sample_image()).ask("What colour is the cube?")
    [source] = re.findall('src="data:image/jpeg;base64,(.*?)"', reply._repr_html_())
    shown = Image.open(BytesIO(b64decode(source)))
    original = Image.open(BytesIO(sample_image())).convert("RGB").resize(shown.size)
    assert np.median(abs(np.asarray(shown, int) - original)) < 3
    assert "gray" in reply._repr_html_()

    thing = {"id": '"><img>', "label": "<script>杯\n子", "box": [0, 0, 9, 9]}
    html = local.create_dialog([thing]).ask("What do you see?")._repr_html_()
    assert "&lt;script&gt;杯" in html
    assert (html.count("<img"), html.count("<script")) == (1, 0)


def test_a_reply_is_drawn_on_its_own_frame_and_no_other(local):
    dialog = local.create_dialog(pictured(TABLE, 10))
    with dialog.stream() as stream:
        replies = [dialog.ask("What colour is the cube?"), stream.hypothesis("the cube")]
        dialog.set_scene(pictured(TABLE, 20, shift=1))
        replies += [dialog.ask("How big is it?"), stream.hypothesis("the ball")]
        replies += [stream.set_scene(pictured(TABLE, 30, shift=2)), dialog.ask("How big is it?")]
        local.open_dialog(dialog.id).set_scene(pictured(TABLE, 40, shift=3))
        replies += [
            stream.hypothesis("the cube"),
            stream.start(pictured(TABLE, 50)),
            dialog.ask("How big is it?"),
        ]
    assert [background(reply)[0] for reply in replies[:-1]] == [10, 10, 20, 20, 30, 30, BLANK[0], 50]
    assert background(replies[-1])[0] != 50
    assert replies[0].draw(Image.new("L", (64, 48), 60)).getpixel((5, 5)) == (60, 60, 60)


def test_a_log_of_replies_does_not_hold_the_video(local):
    buffer, replies = np.zeros((480, 640, 3), np.uint8), []
    still, moving = local.create_dialog(pictured(DESK, 200)), local.create_dialog(DESK)
    tracemalloc.start()
    for shade in range(4 * RECENT):
        buffer[:] = shade
        (scene := scene_from([], image=buffer))["objects"] = DESK["objects"]
        moving.set_scene(scene)
        replies.append(moving.ask("Where is the bowl?"))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < (RECENT + 4) * buffer.nbytes
    assert [background(replies[at])[0] for at in (0, -2)] == [BLANK[0], 4 * RECENT - 2]
    assert background(still.ask("Where is the bowl?"))[0] == 200


@pytest.mark.parametrize(
    "places",
    [
        [{"x": 0.2, "y": 0.5}, {"x": 0.8, "y": 0.5}],
        [{"position": [-1, 2, 0], "extent": [0.1, 0.1, 0.1]}, {"position": [1, 2.5, 0]}],
        [{"box": [900, 900, 950, 950]}, {"box": [1200, 900, 1200, 900]}],
    ],
)
def test_a_scene_with_no_picture_is_a_plan(local, places):
    dialog = local.create_dialog([{"label": "cup"} | places[0], {"label": "bowl"} | places[1]])
    drawn = np.asarray(dialog.ask("put the cup in the bowl").draw())
    cup, bowl = (
        (drawn == ImageColor.getrgb(role.colour)).all(2).nonzero()[1] for role in (TARGET, DESTINATION)
    )
    assert cup.max() < bowl.min()
    dialog.set_scene([])
    assert background(dialog.ask("What do you see?")) == BLANK


@pytest.mark.parametrize("side", ["width", "height"])
@pytest.mark.parametrize("size", [np.nan, np.inf, np.float32("nan")])
def test_a_size_that_is_no_number_is_drawn_as_if_not_given(local, side, size):
    with local.stream(DESK | {side: size}) as odd, local.stream(DESK["objects"]) as plain:
        assert odd.hypothesis("the bowl").draw().size == plain.hypothesis("the bowl").draw().size


def test_a_reply_is_still_plain_data(local):
    reply = local.create_dialog(pictured(DESK, 10)).ask("Where is the bowl?")
    assert reply.model_dump().keys() == schemas.TurnReply.model_fields.keys()
    assert pickle.loads(pickle.dumps(reply)) == copy.deepcopy(reply) == reply
    assert copy.deepcopy(reply)._repr_html_() is None
