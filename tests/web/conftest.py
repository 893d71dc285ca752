import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.live import PATIENCE
from tests.web.steps import PLAIN_HOST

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
OWN = ("http://127.0.0.1:", f"http://{PLAIN_HOST}:")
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


@pytest.fixture
def page(browser):
    """A tab that fails its test on a script error, an alert, a policy breach or a call to another host."""
    faults = []

    def guard(route):
        faults.append(f"fetched {route.request.url}")
        route.abort()

    with browser.new_context(
        permissions=["clipboard-read", "clipboard-write"], has_touch=True, **GERMAN
    ) as context:
        context.set_default_timeout(1000 * PATIENCE / 3)
        context.route(lambda url: not url.startswith(OWN), guard)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults
