"""The playground as a user sees it."""

import io
import json
import re

from playwright.sync_api import expect

from tests.service.processes import ROOT

SAMPLES = ROOT / "service/samples"
LOCAL = re.compile(r"(blob:)?http://127.0.0.1:|data:")
KITCHEN = {
    "width": 640,
    "height": 480,
    "objects": [
        {"id": "mug", "label": "cup", "box": [40, 300, 110, 380], "color": "red"},
        {"id": "pc", "label": "laptop", "box": [125, 200, 330, 390], "color": "black"},
        {"id": "bowl", "label": "bowl", "box": [400, 320, 520, 390], "color": "white"},
        {"id": "mug-2", "label": "cup", "box": [540, 150, 600, 220], "color": "blue"},
    ],
}
# Headless Chromium has no speech service, so the test plays its part: [transcript, confidence, isFinal].
RECOGNITION = """
window.SpeechRecognition = class {
  start() { window.recognition = this; }
  stop() { this.onend?.(); }
  abort() {}
  hear(results) {
    this.onresult?.({results: results.map(([transcript, confidence, isFinal]) =>
      Object.assign([{transcript, confidence}], {isFinal}))});
  }
};
"""


def saved(image, format="PNG", **options):
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


class Playground:
    def __init__(self, page):
        self.page, self.box = page, page.get_by_label("Your words")
        self.dialog = None  # the address of the newest
        page.on("response", self._note_dialog)
        self.faults = []  # it has thrown, tried what its content security policy forbids, or left loopback
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and self.faults.append(said.text))
        page.on("request", lambda request: LOCAL.match(request.url) or self.faults.append(request.url))

    def _note_dialog(self, response):
        if response.status == 201:
            self.dialog = (
                response.url.partition("/v1/")[0] + "/v1/" + response.headers["location"].split("/v1/")[1]
            )

    def go_to(self, url):
        """With one rendering as its only sample, since each photograph takes a second."""
        sample = {"name": "eight-objects", "url": "samples/eight-objects.webp"}
        self.page.route("**/v1/samples", lambda route: route.fulfill(json={"samples": [sample]}))
        self.page.goto(url)

    def visit(self, url):
        self.go_to(url)
        self.expect_objects(8)
        return self

    def click(self, name):
        self.page.get_by_role("button", name=re.compile(f"^{re.escape(name)}")).click()

    def choose(self, model):
        self.page.get_by_label("Model", exact=True).select_option(model)

    def type(self, text):
        self.box.fill(text)

    def send(self, *texts):
        for text in texts:
            self.box.fill(text)
            self.box.press("Enter")

    def hear(self, *results):
        self.page.evaluate("results => recognition.hear(results)", list(results))

    def open(self, files):
        given = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
        self.page.locator("#file").set_input_files(given)

    def open_scene(self, scene=KITCHEN):
        self.open({"kitchen.json": json.dumps(scene).encode()})
        self.expect_objects(len(scene["objects"]))

    def correct(self, name, **values):
        self.page.locator("#objects").get_by_role("button", name=name).click()
        for key, value in values.items():
            self.page.locator("#editor").get_by_label(key).fill(value)
        self.page.keyboard.press("Enter")

    def stored(self, server):
        return server.http.get(self.dialog).json()

    def expect_objects(self, count):
        expect(self.page.locator(".box")).to_have_count(count)

    def expect_answers(self, *parts):
        """And that nothing waits."""
        expect(self.page.locator("#rows .answer")).to_have_text([re.compile(part, re.I) for part in parts])
        expect(self.page.locator("#rows .waiting")).to_have_count(0)

    def expect_preview(self, part):
        expect(self.page.locator("#preview .answer")).to_contain_text(part, ignore_case=True)

    def expect_marks(self, **names):
        for role in ("target", "destination", "candidate", "evidence"):
            marked = self.page.locator(f"#objects [data-role={role}] .name")
            expect(marked).to_have_text(names.get(role, []))

    def expect_words(self, standing, revoked=()):
        expect(self.page.locator("#heard button")).to_have_text(standing)
        expect(self.page.locator("#heard del")).to_have_text(list(revoked))

    def expect_problems(self, *parts):
        expect(self.page.get_by_role("alert")).to_have_text([re.compile(part) for part in parts])
