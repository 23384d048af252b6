"""The playground when its server restarts, hangs or loses replies, and when speech recognition fails."""

import random
import re
import shutil
import signal

import pytest
from playwright.sync_api import expect

from tests.playground.page import Playground
from tests.service.processes import ROOT, Nginx, Server

KEY = "a/base64+key%of+some+length=="
PREFIX = re.search(r"location (/\w+)/", (ROOT / "deploy/nginx.conf").read_text())[1]
SPEECH_ERRORS = {
    "aborted": "interrupted",
    "audio-capture": "microphone",
    "bad-grammar": "failed",
    "language-not-supported": "language",
    "network": "speech service",
    "no-speech": "Nothing was heard",
    "not-allowed": "permission",
    "phrases-not-supported": "failed",
    "service-not-allowed": "not allowed",
}
QUESTIONS = ["How many cubes are there?", "What colour is the cube?", "pick up the purple sphere"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    bundle = shutil.copytree(ROOT / "models/bundles/cam-mac", folder / "my-robot")
    with Server(folder, "--root-path", PREFIX, "--bundle", bundle, env={"DEIXIS_API_KEY": KEY}) as server:
        yield server


def questions_in(record):
    return [turn["question"] for turn in record["turns"]]


def test_the_page_and_the_record_agree_whatever_is_lost(playground, server):
    page, chance, said, written = playground.page, random.Random(1), [], set()

    def lose_some(route):
        """The first attempt at each write is carried out unheard. Any other request may be dropped."""
        request = route.request
        write = request.method != "GET" and (request.url, request.headers.get("idempotency-key"))
        if write and write not in written:
            written.add(write)
            route.fetch()
        elif chance.random() < 0.85:
            return route.continue_()
        return route.abort() if chance.random() < 0.5 else route.fulfill(status=504, body="<h1>Timeout</h1>")

    page.route("**/v1/dialogs/**", lose_some)
    for step in [
        *QUESTIONS,
        "wait",
        "Undo",
        "Who won?",
        QUESTIONS[0],
        "Undo",
        "wait",
        "Undo",
        "Undo",
        QUESTIONS[2],
    ]:
        if step == "wait":
            expect(page.locator("#rows .waiting")).to_have_count(0)
        elif step == "Undo":
            playground.click("Undo")
            said.pop()
        else:
            playground.send(step)
            said.append(step)
    expect(page.locator("#rows .question")).to_have_text(said)
    expect(page.locator("#rows .answer")).to_have_count(len(said))
    playground.expect_problems()
    assert questions_in(playground.stored(server)) == said == [QUESTIONS[0], QUESTIONS[2]]
    page.unroute("**/v1/dialogs/**")


def test_a_reply_that_is_lost_before_a_reload_counts_once(playground, server):
    page = playground.page
    page.route("**/turns", lambda route: (route.fetch(), route.abort()))
    playground.send("What colour is the cube?")
    playground.expect_problems("cannot be reached")
    expect(page.locator("#rows .waiting")).to_be_visible()
    page.reload()
    expect(page.locator("#rows .waiting")).to_be_visible()
    page.unroute("**/turns")
    playground.expect_answers("brown")
    playground.expect_problems()
    assert len(playground.stored(server)["turns"]) == 1


def test_spoken_words_count_once_when_the_socket_loses_their_reply(blank, server):
    lost = []

    def lose_the_first_final(socket):
        def pass_on(reply):
            if '"final":true' in reply and not lost:
                return lost.append(reply)
            return socket.send(reply)

        socket.connect_to_server().on_message(pass_on)

    blank.page.clock.install()
    blank.page.route_web_socket("**/v1/stream", lose_the_first_final)
    blank.visit(server.url).click("Speak")
    blank.hear(["what colour is the cube", 0.9, True])
    blank.expect_preview("brown")
    blank.click("Speak")
    while not lost:
        expect(blank.page.locator("#rows .waiting")).to_be_visible()
    blank.page.clock.fast_forward(5000)
    blank.expect_answers("brown")
    assert questions_in(blank.stored(server)) == ["what colour is the cube"]


def test_it_follows_another_tab_and_outlives_its_dialog(playground, server):
    playground.send("What colour is the cube?")
    playground.expect_answers("brown")
    other = Playground(playground.page.context.new_page()).visit(server.url)
    other.click("Undo")
    other.send("How many spheres are there?")
    other.expect_answers("3")
    other.page.close()
    playground.send("How many cubes are there?")
    playground.expect_answers("3", "one")
    server.http.put(f"{playground.dialog}/scene", json={"objects": playground.stored(server)["objects"][:4]})
    playground.send("How many things are there?")
    playground.expect_answers("3", "one", "4")
    playground.expect_objects(4)
    expect(playground.page.locator("#rows .turn:enabled .question")).to_have_text(
        ["How many things are there?"]
    )

    server.http.delete(playground.dialog)
    playground.send("What colour is the cube?")
    playground.expect_answers("3", "one", "4", "brown")
    expect(playground.page.locator(".note").last).to_contain_text("no longer has the conversation")
    assert questions_in(playground.stored(server)) == ["What colour is the cube?"]


def test_a_server_with_a_key_and_a_prefix_that_hangs_and_restarts(blank, guarded):
    page, server = blank.page, guarded
    page.clock.install()
    page.set_viewport_size({"width": 375, "height": 667})
    blank.go_to(f"{server.url}{PREFIX}")
    for offered in ("wrong", f" {KEY} "):
        expect(page.get_by_role("dialog")).to_be_in_viewport(ratio=1)
        page.get_by_role("textbox", name="API key").fill(offered)
        page.keyboard.press("Enter")
        blank.expect_problems(*["did not accept"] * (offered == "wrong"))
    blank.type("the purple one ")
    blank.expect_marks(target=["small purple rubber sphere"])

    def expect_no_answer():
        expect(page.locator("#preview .waiting")).to_be_visible()
        expect(page.locator("#preview .answer, .share:not(:empty)")).to_have_count(0)
        blank.expect_marks()

    server.process.send_signal(signal.SIGSTOP)
    blank.type("the cyan one ")
    expect_no_answer()
    blank.box.press("Enter")
    expect(page.locator("#rows .waiting")).to_be_visible()
    page.clock.fast_forward(5000)
    blank.expect_problems("not answering")
    server.process.send_signal(signal.SIGCONT)
    blank.expect_answers("cyan")

    server.kill()
    blank.type("the red one ")
    blank.expect_problems("cannot be reached")
    expect_no_answer()
    blank.send("the red one", "the green ball")
    blank.click("Undo")
    expect(page.locator("#rows .question")).to_have_text(["the cyan one", "the red one"])
    blank.type("what is it made of ")
    server.start()
    page.clock.fast_forward(4000)
    blank.expect_answers("cyan", "red")
    blank.expect_preview("rubber")
    blank.expect_problems()
    assert questions_in(blank.stored(server)) == ["the cyan one", "the red one"]

    blank.choose("my-robot")
    blank.send("How many spheres are there?")
    blank.expect_answers("3")


def test_a_fragment_is_never_sent_when_recognition_fails(playground, server):
    page = playground.page
    endings = {
        f"recognition.onerror({{error: '{code}'}})": message for code, message in SPEECH_ERRORS.items()
    }
    for ending, message in (endings | {"recognition.onnomatch()": "make out", "": "before.*sure"}).items():
        playground.type("")
        playground.expect_problems()
        page.get_by_role("button", name="Speak").dispatch_event("click")
        playground.hear(["pick up the cube", 0.9, bool(ending)])
        page.evaluate(f"{ending}; recognition.onend?.()")
        playground.expect_preview("cube")
        playground.expect_problems(f"{message}.*not been sent")
        expect(playground.box).to_have_value("pick up the cube")

    playground.click("Speak")
    playground.hear(["pick up the red cylinder", 0.9, True])
    playground.click("Speak")
    expect(playground.box).to_have_value("pick up the cube pick up the red cylinder")
    expect(page.locator("#rows li")).to_have_count(0)
    assert playground.stored(server)["turns"] == []


def test_it_says_so_where_the_browser_keeps_nothing(playground):
    playground.page.evaluate(
        """() => {
          window.put = IDBObjectStore.prototype.put;
          IDBObjectStore.prototype.put = () => { throw new DOMException("", "QuotaExceededError"); };
        }"""
    )
    playground.send("What colour is the cube?")
    playground.expect_answers("brown")
    playground.expect_problems("reload would lose")
    playground.page.evaluate("() => { IDBObjectStore.prototype.put = put; }")
    playground.type("the")
    playground.expect_problems()


def test_it_and_the_reference_work_behind_the_shipped_nginx(blank, guarded, tmp_path):
    page = blank.page
    for path in ("/", "/playground/main.js"):
        assert guarded.http.get(path).headers["Cache-Control"] == "no-cache"
    with Nginx(tmp_path, [guarded, guarded]) as nginx:
        blank.go_to(f"{nginx.url}{PREFIX}/")
        page.get_by_role("textbox", name="API key").fill(KEY)
        page.keyboard.press("Enter")
        blank.send("What colour is the cube?")
        blank.type("what is it made of ")
        blank.expect_preview("rubber")

        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("Ask Question")).to_be_visible()
        for text in ("Readiness", "Try it out", "Execute"):
            page.get_by_text(text, exact=True).click()
        expect(page.locator(".live-responses-table")).to_contain_text('"status": "ready"')
        expect(page.locator(".errors-wrapper")).to_have_count(0)
