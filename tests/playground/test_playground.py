"""The playground in Chromium, against a real server."""

import io
import json
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.service.processes import ROOT, Nginx
from tests.service.talk import sample_image

MARKUP = "<img src=x onerror=alert(1)>"
# Headless Chromium has no speech service, so the test plays its part: [transcript, confidence, isFinal].
RECOGNITION = """
window.SpeechRecognition = class {
  start() { window.recognition = this; }
  stop() { this.onend(); }
  abort() {}
  hear(results) {
    this.onresult({results: results.map(([transcript, confidence, isFinal]) =>
      Object.assign([{transcript, confidence}], {isFinal}))});
  }
};
"""


def visit(page, url):
    page.goto(url)
    expect(page.locator(".box")).to_have_count(8)
    return page


@pytest.fixture
def page(blank_page, server):
    return visit(blank_page, server.url)


@pytest.fixture
def words_page(blank_page, server):
    blank_page.add_init_script(RECOGNITION)
    return visit(blank_page, f"{server.url}/#words")


def ask(page, question):
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")


def expect_answers(page, *answers):
    expect(page.locator("#turns .answer")).to_have_text(list(answers))


def expect_lit(page, *names):
    expect(page.locator("#objects .lit .name")).to_have_text(list(names))


def expect_words(page, standing, revoked=()):
    expect(page.locator("#heard button")).to_have_text(standing)
    expect(page.locator("#heard del")).to_have_text(list(revoked))


def say(page, text):
    page.get_by_label("Your description").fill(text)


def upload(page, content, name="scene.png"):
    page.locator("#file").set_input_files({"name": name, "mimeType": "image/png", "buffer": content})


def png(image, **options):
    image.save(content := io.BytesIO(), "PNG", **options)
    return content.getvalue()


def test_a_conversation_shows_its_evidence_and_attention_and_can_be_undone(blank_page, server):
    urls = []
    blank_page.on("request", lambda request: urls.append(request.url))
    page = visit(blank_page, server.url)
    page.get_by_role("button", name="What colour is the large cube?").click()
    with page.expect_response(lambda reply: "made of" in (reply.request.post_data or "")) as second:
        page.get_by_role("button", name="What is it made of?").click()
    expect_answers(page, "brown", "rubber")
    expect_lit(page, "large brown rubber cube")
    weight, first = second.value.json()["history_attention"][1], page.locator(".turn").first
    assert float(first.evaluate("turn => turn.style.getPropertyValue('--attention')")) == weight
    assert int(first.locator(".weight").inner_text()[:-1]) == pytest.approx(100 * weight, abs=0.51)

    ask(page, "What shape is the cyan thing?")
    expect_lit(page, "small cyan rubber cylinder")
    first.click()
    expect_lit(page, "large brown rubber cube")
    page.get_by_role("button", name="Undo").click()
    ask(page, "What shape is it?")
    expect_answers(page, "brown", "rubber", "cube")
    dialog = second.value.url.removesuffix("/turns")
    assert len(server.http.get(dialog).json()["turns"]) == 3

    page.get_by_role("button", name="Start over").click()
    expect_answers(page)
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    assert all(url.removeprefix("blob:").startswith(server.url) for url in urls)


def test_declines_and_errors_are_plain_words_and_text_stays_text(page):
    ask(page, f"Who is the president of France? {MARKUP}")
    expect(page.locator("#declined")).to_contain_text(MARKUP)
    expect(page.locator("#declined")).to_contain_text("Ask in English")
    ask(page, too_long := "red " * 2000 + "cube")
    expect(page.get_by_role("alert")).to_contain_text("words")
    expect(page.get_by_label("Your question")).to_have_value(too_long)
    page.get_by_role("link", name="Word by word").click()
    say(page, MARKUP)
    expect_words(page, MARKUP.split())
    expect(page.locator(".panel img")).to_have_count(0)


def test_a_refused_image_leaves_the_conversation_alone(page):
    ask(page, "What color is the cube?")
    for content, cause in [(png(Image.new("RGB", (480, 320), "white")), "CLEVR"), (b"a letter", "JPEG")]:
        upload(page, content)
        expect(page.get_by_role("alert")).to_contain_text(cause)
    ask(page, "What is its shape?")
    expect_answers(page, "brown", "cube")


def test_boxes_sit_on_the_objects_of_a_dropped_and_turned_photo(page):
    (exif := Image.Exif())[0x0112] = 6
    photo = Image.open(io.BytesIO(sample_image())).resize((960, 640)).rotate(90, expand=True)
    photo.save(content := io.BytesIO(), "JPEG", exif=exif, quality=95)
    dragged = page.evaluate_handle(
        """bytes => {
          const dragged = new DataTransfer();
          dragged.items.add(new File([new Uint8Array(bytes)], "photo.jpg", {type: "image/jpeg"}));
          return dragged;
        }""",
        list(content.getvalue()),
    )
    page.dispatch_event("#stage", "drop", {"dataTransfer": dragged})
    expect(page.locator(".box")).to_have_count(5)
    ask(page, "What color is the cube?")
    expect_answers(page, "gray")
    objects = json.loads((ROOT / "service/samples/five-objects.json").read_text())["objects"]
    left, top, _, _ = next(thing["box"] for thing in objects if thing["shape"] == "cube")
    stage, box = page.locator("#picture").bounding_box(), page.locator(".box.lit").bounding_box()
    shown = [(box[axis] - stage[axis]) * 480 / stage["width"] for axis in "xy"]
    assert shown == pytest.approx([left, top], abs=10)

    page.get_by_role("button", name="ten objects").click()
    expect(page.locator(".box")).to_have_count(10)
    expect_answers(page)


def test_typed_words_are_scored_revoked_doubted_and_finished(words_page):
    page = words_page
    say(page, "the ")
    expect(page.get_by_role("status")).to_contain_text("no single object")
    expect_lit(page)
    say(page, "the purple one ")
    expect_lit(page, "small purple rubber sphere")
    say(page, "the red one ")
    expect_lit(page, "small red rubber cylinder")
    expect_words(page, ["the", "red", "one"], ["purple"])

    say(page, "the cyan red cyl")
    expect(page.locator("#heard button").last).to_have_text("cyl")
    say(page, "the cyan red cylinder ")
    page.get_by_role("button", name="red", exact=True).click()
    page.get_by_role("slider").fill("0")
    expect_lit(page, "small cyan rubber cylinder")
    expect(page.locator("#heard")).to_contain_text("red0%cylinder")
    expect(page.locator("#heard del", has_text="cyl")).to_have_count(0)

    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_role("status")).to_contain_text("Final choice")
    say(page, "the yellow cube ")
    expect_lit(page, "nothing here fits")
    expect_words(page, ["the", "yellow", "cube"])


def test_the_pentomino_board_plays_a_misheard_example(words_page):
    words_page.get_by_role("button", name="Pentomino").click()
    words_page.get_by_role("button", name="das blaue Kreuz").click()
    expect_words(words_page, ["das", "blaue", "Kreuz"], ["graue"])
    expect_lit(words_page, "blue X")


def test_speech_with_a_shrinking_list_and_androids_false_finals(words_page):
    page = words_page

    def hear(*results):
        page.evaluate("results => recognition.hear(results)", list(results))

    page.get_by_role("button", name="Speak").click()
    hear(["the green", 0.9, False], [" ball", 0.01, False])
    expect_lit(page, "small green rubber sphere")
    hear(["the green", 0.9, False])
    expect_words(page, ["the", "green"], ["ball"])
    page.get_by_role("button", name="Listening").click()
    expect(page.get_by_role("status")).to_contain_text("Final choice")

    page.get_by_role("button", name="Speak").click()
    hear(["red", 0, True], ["red cylinder", 0.9, True], ["red cylinder", 0.9, True])
    expect_words(page, ["red90%", "cylinder90%"])
    expect_lit(page, "small red rubber cylinder")
    page.evaluate("recognition.onerror({error: 'not-allowed'})")
    expect(page.get_by_role("alert")).to_contain_text("microphone")


def test_it_works_by_keyboard_on_a_narrow_screen(page):
    def tab_to(name):
        for _ in range(40):
            page.keyboard.press("Tab")
            if (
                page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")
                == name
            ):
                return
        pytest.fail(f"Tab never reaches {name}")

    def assert_fits():
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    page.set_viewport_size({"width": 320, "height": 640})
    tab_to("What colour is the large cube?")
    page.keyboard.press("Enter")
    expect_answers(page, "brown")
    expect(page.get_by_role("button", name="What is it made of?")).to_be_focused()
    tab_to("Your question")
    page.keyboard.insert_text("w" * 100)
    page.keyboard.press("Enter")
    expect(page.locator("#turns li")).to_have_count(2)
    assert_fits()
    tab_to("Word by word")
    page.keyboard.press("Enter")
    tab_to("Your description")
    page.keyboard.insert_text(f"{'w' * 100} purple ")
    tab_to("purple")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#heard button").last).to_have_text("purple95%")
    assert_fits()


def test_a_key_a_path_prefix_and_a_server_that_goes_and_comes_back(blank_page, start_server):
    page, key = blank_page, "a/base64+key%of+some+length=="
    server = start_server("--root-path", "/robot/deixis", env={"DEIXIS_API_KEY": key})
    page.goto(f"{server.url}/robot/deixis#words")
    for offered in ("wrong", f" {key} "):
        page.get_by_role("textbox", name="API key").fill(offered)
        page.keyboard.press("Enter")
        if offered == "wrong":
            expect(page.get_by_role("alert")).to_contain_text("did not accept")
    expect(page.locator(".box")).to_have_count(8)
    say(page, "the purple one ")
    expect_lit(page, "small purple rubber sphere")

    server.kill()
    say(page, "the cyan one ")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    server.start()
    say(page, "the red one ")
    expect_lit(page, "small red rubber cylinder")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("link", name="Ask questions").click()
    ask(page, "What color is the cube?")
    expect_answers(page, "brown")


def test_it_works_behind_the_shipped_nginx(blank_page, start_server, tmp_path):
    prefix = re.search(r"location (/\w+)/", (ROOT / "deploy/nginx.conf").read_text())[1]
    replica = start_server("--root-path", prefix)
    with Nginx(tmp_path, [replica, replica]) as nginx:
        page = visit(blank_page, f"{nginx.url}{prefix}/")
        ask(page, "What color is the cube?")
        expect_answers(page, "brown")
        page.get_by_role("link", name="Word by word").click()
        say(page, "the purple one ")
        expect_lit(page, "small purple rubber sphere")
