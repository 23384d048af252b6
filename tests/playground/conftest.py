import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.playground.page import RECOGNITION, SAMPLES, Playground
from tests.service.processes import PATIENCE

WINDOW = {"width": 840, "height": 560}  # small, since pixels are most of these tests' work
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Not for the whole session: Playwright's event loop would be in the way of other tests' own."""
    chromium = needs.program("chromium")
    film = shutil.copy(SAMPLES / "desk.jpg", tmp_path_factory.mktemp("camera") / "film.mjpeg")
    camera = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={film}"]
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, *camera])


@contextmanager
def new_playground(browser):
    context = browser.new_context(reduced_motion="reduce", viewport=WINDOW)
    context.set_default_timeout(1000 * PATIENCE)
    context.add_init_script(RECOGNITION)
    yield Playground(context.new_page())
    context.close()


@pytest.fixture
def blank(browser):
    """In a browser that has kept nothing."""
    with new_playground(browser) as playground:
        yield playground
    assert not playground.faults


@pytest.fixture(scope="module")
def shared(browser, server):
    with new_playground(browser) as playground:
        yield playground.visit(server.url)


@pytest.fixture
def playground(shared, request):
    """A new conversation about eight objects. Tests share its page, which takes seconds to load."""
    name = shared.name = f"{request.node.name}.webp"
    shared.page.set_viewport_size(WINDOW)
    shared.open({name: (SAMPLES / "eight-objects.webp").read_bytes()})
    expect(shared.page.get_by_alt_text(name)).to_be_attached()
    shared.expect_objects(8)
    yield shared
    faults, shared.faults = shared.faults, []
    assert not faults
