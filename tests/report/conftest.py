import shutil

import pytest
from playwright.sync_api import sync_playwright

from trace_jax.report.page import write_page


# Not for the whole session: Playwright keeps an event loop running, in which Orbax could not save.
@pytest.fixture(scope="module")
def browser(request):
    stop = pytest.fail if request.config.getoption("--require-browser") else pytest.skip
    chromium = shutil.which("chromium") or stop("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, timeout=300_000)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all of a file's tests, since starting it costs more than most of them."""
    page = browser.new_page(offline=True)
    page.set_default_timeout(60_000)
    return page


@pytest.fixture
def open_report(tab, tmp_path):
    """Opens a run's page. Any error in it, or request from it, fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error.stack),
        "console": lambda message: faults.append(message.text),
        "request": lambda request: request.url.startswith((tmp_path.as_uri(), "blob:")) or faults.append(request.url),
    }

    def open_report(run, address="", width=1280, colours="light"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        write_page(path, run)
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media="null", color_scheme=colours)
        tab.goto(f"{path.as_uri()}#{address}")
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
