import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.live import PATIENCE
from tests.web.steps import DESKTOP, PLAIN_HOST

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-quic",
    "--disable-sync",
    "--metrics-recording-only",
    "--no-pings",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
OWN = ("http://127.0.0.1:", f"http://{PLAIN_HOST}:", "blob:")
# Every test runs where numbers and times are not written as the page writes them.
GERMAN = {"locale": "de-DE", "timezone_id": "Europe/Berlin"}


# Playwright runs an event loop in this thread, so it must end before other folders' tests start theirs.
@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=1000 * PATIENCE / 3)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE])


@pytest.fixture(scope="module")
def shared_page(browser):
    """One tab for a file's tests, with its faults. A new one takes as much CPU as most tests do."""
    faults = []
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(permissions=permissions, has_touch=True, **GERMAN) as context:
        context.set_default_timeout(1000 * PATIENCE / 3)
        context.on("request", lambda request: request.url.startswith(OWN) or faults.append(request.url))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page, faults


@pytest.fixture
def page(shared_page):
    """A tab that fails its test on a script error, an alert, a policy breach or a call to another host."""
    page, faults = shared_page
    faults.clear()
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light", reduced_motion="reduce")
    page.context.set_offline(False)
    yield page
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("[localStorage, sessionStorage].forEach((storage) => storage.clear())")
    page.goto("about:blank")
    assert not faults
