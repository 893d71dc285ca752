"""What the tests of the page do again and again."""

import codecs
import csv

import numpy as np
from playwright.sync_api import expect

from tests.live import until

LINE = {"x": [1, 2, 3, 4, 5], "y": [2, 1, 4, 3, 5], "method": "qgp"}
DESKTOP = {"width": 1280, "height": 720}
PHONE = {"width": 360, "height": 700}
PLAIN_HOST = "qgp.test"
"""The browsers map it to loopback. Unlike localhost, it is no secure context."""


def drop(page, name, content):
    files = page.evaluate_handle(
        """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [name, list(content)],
    )
    page.locator(".drop").first.dispatch_event("drop", {"dataTransfer": files})


def intercepted(page, routes, count):
    """The last of so many `routes` that a handler collects. Handlers run only during a call to the page."""
    until(lambda: page.title() and len(routes) >= count)
    return routes[count - 1]


def show(page, server, model):
    page.goto(f"{server.url}/#models/{model['id']}")
    expect(page.get_by_role("img", name=f"The distribution of {model['target']} for")).to_be_visible()
    settled(page)


def settled(page):
    expect(page.locator(".stale:visible, .waiting:visible")).to_have_count(0)


def card(page, title):
    return page.get_by_role("region", name=title)


def open_part(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose_file(within, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    within.locator("input[type=file]").set_input_files(file)


def downloaded(page, button):
    """The rows of the CSV file that a button saves. Excel needs its byte-order mark."""
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)
    return list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))


def shown_model(page, server):
    page.wait_for_url("**/#models/*")
    return server.wait(page.url.partition("#models/")[2].partition("/")[0])


def quantiles(server, model, x, tau):
    reply = server.client.post(f"/models/{model['id']}/quantiles", json={"x": x, "tau": tau})
    return np.array(reply.json()["quantiles"])


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def figures(within, selector="strong"):
    return [number(text) for text in within.locator(selector).all_text_contents()]


def answer(page):
    """The typed row's low, high, median and mean."""
    settled(page)
    return figures(card(page, "One row").get_by_role("status"))


def point_at(page, share):
    """The readout's y and x, with the mouse so far across the fan. An x that is no number stays text."""
    fan = page.locator(".fan").first
    box = fan.bounding_box()
    fan.hover(position={"x": share * box["width"], "y": box["height"] / 2})
    y, x = fan.locator(".readout").text_content().split(" at ")
    return number(y), x if " " in x else number(x)
