"""What the tests of the page do again and again."""

import numpy as np
from playwright.sync_api import expect

from tests.live import until

LINE = {"x": [1, 2, 3, 4, 5], "y": [2, 1, 4, 3, 5], "method": "qgp"}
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
    expect(page.locator(".fan svg")).to_be_visible()
    expect(page.locator(".density svg")).to_be_visible()


def shown_model(page, server):
    page.wait_for_url("**/#models/*")
    return server.wait(page.url.rpartition("/")[2])


def quantiles(server, model, x, tau):
    reply = server.client.post(f"/models/{model['id']}/quantiles", json={"x": x, "tau": tau})
    return np.array(reply.json()["quantiles"])


def number(text):
    return float(text.replace("−", "-").replace(",", ""))


def figures(within, selector="strong"):
    return [number(text) for text in within.locator(selector).all_text_contents()]


def point_at(page, share):
    """The readout's y and x, with the mouse so far across the fan. An x that is no number stays text."""
    box = page.locator(".fan").bounding_box()
    page.locator(".fan").hover(position={"x": share * box["width"], "y": box["height"] / 2})
    y, x = page.locator(".fan .readout").text_content().split(" at ")
    return number(y), x if " " in x else number(x)
