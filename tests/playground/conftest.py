import pytest
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.service.processes import PATIENCE

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would be in the way of other tests' own."""
    chromium = needs.program("chromium")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def blank_page(browser):
    """A test fails if its page throws, or tries what its content security policy forbids."""
    page, faults = browser.new_page(reduced_motion="reduce"), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield page
    page.context.close()
    assert not faults
