"""The playground in Chromium, against a real server."""

import json
import re

import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect

from deixis.models.errors import SetupError
from deixis.models.photos.weights import DETR
from tests import needs
from tests.playground.page import KITCHEN, SAMPLES, saved

MARKUP = "<img src=x onerror=alert(1)>"


def test_it_opens_on_a_photograph_and_takes_another_with_the_camera(blank, server):
    try:
        DETR.path()
    except SetupError as error:
        needs.missing(str(error))
    page, names = blank.page, blank.page.locator("#objects .name")
    page.goto(server.url)
    expect(page.get_by_role("link", name="CC BY")).to_have_attribute("href", re.compile("creativecommons"))
    blank.send("put the knife next to the book")
    expect(page.locator(".box[data-role=target] .name")).to_have_text("knife")
    expect(page.locator(".box[data-role=destination] .name")).to_have_text("book")

    page.get_by_label("Things to look for").fill("cup, cake")
    blank.click("Look for")
    expect(names.filter(has_text="knife")).to_have_count(0)
    expect(names.filter(has_text="cake").first).to_be_visible()

    blank.click("Take a picture")
    blank.expect_problems("may not use the camera")
    page.context.grant_permissions(["camera"])
    blank.click("Take a picture")
    blank.click("Take picture")
    expect(names.filter(has_text="laptop")).to_have_count(1)
    blank.expect_problems()
    assert page.evaluate("document.querySelector('video').srcObject.active") is False


def test_questions_and_commands_share_a_conversation_and_scores_follow_the_words(playground):
    page = playground.page
    playground.open_scene()
    playground.type("pick up the cup ")
    playground.expect_marks(candidate=["red cup", "blue cup"])
    playground.type("pick up the blue cup ")
    playground.expect_marks(target=["blue cup"])
    expect(page.locator("#objects .share:not(:empty)")).to_have_text([re.compile(r"(9\d|100)%")])
    playground.type("pick up the banana ")
    playground.expect_preview("nothing")
    playground.expect_marks()
    shares = page.locator("#objects li").evaluate_all(
        "all => all.map(li => +li.style.getPropertyValue('--share'))"
    )
    assert max(shares) < 0.1

    playground.send("What colour is the laptop?")
    playground.expect_marks(evidence=["black laptop"])
    playground.send("pick up the red cup", "put it in the bowl")
    playground.expect_answers("black", "red cup", "red cup.*in the bowl")
    playground.expect_marks(target=["red cup"], destination=["white bowl"])
    looks = page.locator(".box:not([data-role=''])").evaluate_all(
        "all => all.map(it => getComputedStyle(it).outlineStyle)"
    )
    assert looks == ["solid", "dashed"]
    expect(page.locator("#rows .understood").last).to_be_visible()
    expect(page.locator("#rows .understood").last).to_contain_text("put")
    expect(page.locator("#rows .weight")).to_have_text(["", "drawn on: 100%", ""])
    playground.click("What colour is the laptop?")
    playground.expect_marks(evidence=["black laptop"])


def test_nothing_vanishes_until_the_user_says_so(playground, server):
    page = playground.page
    playground.open({"mine.png": saved(Image.open(SAMPLES / "five-objects.webp"))})
    playground.expect_objects(5)
    playground.send("What colour is the cube?", "Who is the president of France?")
    playground.type("and the ball")
    playground.expect_answers("gray", "cannot")
    dialog = playground.dialog

    def leave_for_another_scene():
        playground.click("eight objects")
        playground.expect_answers()
        expect(playground.box).to_have_value("")
        playground.click("mine.png")

    def leave_for_the_reference():
        page.get_by_role("link", name="API").click()
        page.go_back()

    for leave in (leave_for_another_scene, page.reload, leave_for_the_reference):
        leave()
        playground.expect_answers("gray", "cannot")
        expect(playground.box).to_have_value("and the ball")
    expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 480)

    playground.click("Undo")
    playground.expect_answers("gray")
    assert playground.dialog == dialog
    assert len(playground.stored(server)["turns"]) == 1
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        playground.click("Start over")
    playground.expect_answers()
    assert server.http.get(dialog).status_code == 404
    page.once("dialog", lambda question: question.accept())
    playground.click("Remove")
    playground.expect_objects(8)
    expect(page.get_by_role("button", name="mine.png")).to_have_count(0)


def test_a_correction_reaches_the_server_and_sets_earlier_answers_apart(playground, server):
    playground.open_scene(KITCHEN | {"relations": [["mug", "in", "bowl"]]})
    playground.send("How many cups are there?")
    playground.correct("blue cup", label="vase")
    expect(playground.page.locator("#rows .turn")).to_be_disabled()
    playground.expect_marks()
    playground.send("How many cups are there?", "Is the cup in the bowl?")
    playground.expect_answers("2", "one", "yes")
    assert playground.stored(server)["objects"][3]["label"] == "vase"

    for _ in range(3):
        playground.click("Undo")
    playground.expect_marks(evidence=["red cup", "blue cup"])
    playground.page.locator(".box").first.click()
    playground.click("It is not there")
    playground.expect_objects(3)
    assert [thing["id"] for thing in playground.stored(server)["objects"]] == ["pc", "bowl", "mug-2"]


def test_a_scene_as_another_program_wrote_it_gets_fitting_examples_and_can_be_corrected(playground, server):
    page = playground.page
    things = [
        {"id": "a", "class": "crate", "color": "red", "box": [0, 0, 90, 90], "weight": 12, "fragile": False},
        {"id": "b", "class": "drum", "color": "blue", "box": [100, 0, 190, 90], "weight": 20.5},
        {"id": "c", "class": "cone", "box": [200, 0, 290, 90], "score": 0.02},
    ]
    playground.open({"a.json": json.dumps({"Objects": things, "Relations": [["c", "on", "b"]]}).encode()})
    playground.expect_objects(3)
    expect(page.locator("#examples")).to_contain_text("Put the drum next to the crate")
    expect(page.locator("#examples")).not_to_contain_text("cone")

    page.locator("#objects").get_by_role("button", name="red crate").click()
    page.get_by_label("fragile").check()
    page.get_by_label("weight").fill("30.5")
    playground.click("Save")
    expect(page.locator("#rows .what")).to_have_text("The red crate now has weight: 30.5; fragile: true.")
    page.locator("#objects").get_by_role("button", name="cone").click()
    playground.click("It is not there")
    playground.expect_objects(2)
    assert playground.stored(server)["objects"] == [things[0] | {"weight": 30.5, "fragile": True}, things[1]]


def test_each_model_has_its_own_conversation(playground):
    playground.choose("cam-mac")
    playground.send("How many spheres are there?")
    playground.expect_answers("3")
    playground.choose("clevr-en")
    playground.send("the purple one", "the yellow cube")
    playground.expect_answers("small purple rubber sphere", "nothing here fits")
    expect(playground.page.locator(".share:not(:empty)")).to_have_count(0)
    playground.choose("pento-de")
    playground.expect_problems("^The model pento-de cannot read this scene. Object number 1")
    playground.choose("cam-mac")
    playground.expect_answers("3")
    playground.expect_problems()

    playground.click("Pentomino")
    playground.click("das blaue Kreuz")
    playground.expect_words(["das", "blaue", "Kreuz"], ["graue"])
    playground.expect_answers("blue X")
    playground.expect_marks(target=["blue X"])


def test_typing_into_the_middle_strikes_nothing_and_keeps_a_doubt(playground):
    page = playground.page
    playground.type("the red cylinder ")
    page.locator("#heard").get_by_role("button", name="red").click()
    page.get_by_role("slider").fill("60")
    playground.box.evaluate("box => { box.focus(); box.setSelectionRange(4, 4); }")
    page.keyboard.type("small ")
    playground.expect_words(["the", "small", "red60%", "cylinder"])

    playground.type("the cyan red cylinder ")
    page.locator("#heard").get_by_role("button", name="red").click()
    page.get_by_role("slider").fill("0")
    playground.expect_marks(target=["small cyan rubber cylinder"])
    playground.click("Send")
    expect(page.locator("#rows .question")).to_have_text(["the cyan cylinder"])


def test_speech_with_a_shrinking_list_and_androids_false_finals(playground, server):
    playground.click("Speak")
    playground.hear(["the green", 0.9, False], [" ball", 0.01, False])
    playground.expect_marks(target=["small green rubber sphere"])
    playground.hear(["the green", 0.9, False])
    playground.expect_words(["the", "green"], ["ball"])
    playground.hear(["red", 0, True], ["red cylinder", 0.9, True], ["red cylinder", 0.9, True])
    expect(playground.page.locator("#heard button")).to_have_text(["red90%", "cylinder90%"])
    playground.click("Speak")
    playground.expect_answers("red cylinder")
    playground.send("What is it made of?")
    playground.expect_answers("red cylinder", "rubber")
    assert [turn["question"] for turn in playground.stored(server)["turns"]] == [
        "red cylinder",
        "What is it made of?",
    ]


def test_boxes_lie_on_their_objects_however_the_file_is_turned(playground):
    page, upright = playground.page, Image.open(SAMPLES / "five-objects.webp")
    objects = json.loads((SAMPLES / "five-objects.json").read_text())["objects"]
    cube = next(thing["box"] for thing in objects if thing["shape"] == "cube")
    cases = [("JPEG", 6, 4), ("PNG", 8, 1), *(("WEBP", orientation, 1) for orientation in range(2, 9))]
    for format, orientation, zoom in cases:
        image, name = upright.resize((480 * zoom, 320 * zoom)), f"turned-{orientation}.{format}"
        image.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)  # the turn that undoes it
        (exif := Image.Exif())[0x0112] = orientation
        playground.open({name: saved(ImageOps.exif_transpose(image), format, exif=exif, quality=95)})
        picture = page.get_by_alt_text(name).bounding_box()
        box = page.locator(".box", has_text="cube").bounding_box()
        shown = [(box[axis] - picture[axis]) * 480 / picture["width"] for axis in "xy"]
        assert shown == pytest.approx(cube[:2], abs=6), name


def test_scenes_open_as_people_save_and_drop_them(playground):
    page = playground.page
    rooms = [{"label": "chair", "position": [x, 2, 0.4]} for x in (-1, 1)]
    body = {"scene": json.loads((SAMPLES / "five-objects.json").read_text()), "model": "cam-mac"}
    for content, count, model in [
        (json.dumps(KITCHEN).encode("utf-8-sig"), 4, "open-en"),
        (json.dumps(rooms, indent=2).replace("\n", "\r\n").encode("utf-16"), 2, "open-en"),
        (json.dumps(body).encode(), 5, "cam-mac"),
    ]:
        dragged = page.evaluate_handle(
            """bytes => {
              const dragged = new DataTransfer();
              dragged.items.add(new File([new Uint8Array(bytes)], "scene.txt"));
              return dragged;
            }""",
            list(content),
        )
        page.dispatch_event("#stage", "drop", {"dataTransfer": dragged})
        playground.expect_objects(count)
        expect(page.locator(".box").last).to_be_in_viewport(ratio=1)
        expect(page.get_by_label("Model", exact=True)).to_have_value(model)

    playground.open({"desk.jpg": (SAMPLES / "desk.jpg").read_bytes(), "a.json": json.dumps(KITCHEN).encode()})
    playground.expect_objects(4)
    expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 640)


def test_messages_are_plain_and_go_with_their_cause_and_text_stays_text(playground):
    page = playground.page
    playground.send("What colour is the cube?")
    for name, content, message in [
        ("letter.doc", b"Dear Ada", "“letter.doc” is neither a picture"),
        ("cut.json", b'{"objects": [', "“cut.json” is not valid JSON"),
        ("other.json", b"[1, 2]", "“other.json” is not a scene"),
        ("folder", b"", "“folder” is empty, or is a folder"),
    ]:
        playground.open({name: content})
        playground.expect_problems(message)
    playground.type(f"the {'w' * 200} ")
    playground.expect_problems()
    expect(page.locator("#preview")).to_have_text("A word may have at most 128 characters.")
    playground.send(rambling := "red " * 100 + "cube")
    expect(page.locator("#rows .refused")).to_contain_text("101 words")
    playground.click("Undo")
    expect(playground.box).to_have_value(rambling)

    playground.open({"huge.json": json.dumps(KITCHEN | {"note": "x" * 2**20}).encode()})
    playground.expect_problems("^That is too large: the server takes 1 MB at most.$")
    screenshot = ImageOps.expand(Image.open(SAMPLES / "five-objects.webp"), 300, "white")
    playground.open({"screenshot.png": saved(screenshot)})
    expect(page.get_by_alt_text("screenshot.png")).to_be_visible()
    playground.choose("cam-mac")
    playground.expect_problems("margin.*crop")
    playground.click(playground.name)
    playground.expect_problems()
    playground.expect_answers("brown")

    scene = {"objects": [{"id": MARKUP, "label": MARKUP, "x": 0.5, "y": 0.5}]}
    playground.open({f"{MARKUP}.json": json.dumps(scene).encode()})
    expect(page.locator("#objects .name")).to_have_text([MARKUP])
    playground.send(MARKUP)
    expect(page.locator("#rows .question")).to_have_text([MARKUP])
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_it_works_by_keyboard_on_a_phones_first_screen(playground):
    page = playground.page
    page.set_viewport_size({"width": 375, "height": 667})
    playground.box.focus()
    page.keyboard.press("Shift+Tab")
    example = page.evaluate("document.activeElement.textContent")
    page.keyboard.press("Enter")
    expect(page.locator("#rows .question")).to_have_text([example])
    expect(page.get_by_role("button", name="Send")).to_be_focused()

    playground.send("w" * 100, "How many cubes are there?", "What colour is the cube?")
    expect(page.locator("#rows .answer")).to_have_count(4)
    for part in (page.locator("#stage"), page.locator("#rows .answer").last, playground.box):
        expect(part).to_be_in_viewport(ratio=1)
    playground.type(f"{'w' * 100} pick up the cube ")
    expect(page.locator("#preview .answer")).to_be_visible()
    expect(playground.box).to_be_in_viewport(ratio=1)
    assert page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [375, 0]
