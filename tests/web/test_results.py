"""A ready model's page, in real Chromium."""

import codecs
import csv
import datetime as dt
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from qgp import examples

MARKUP = "<img src=x onerror=alert(1)>"
QUOTES = 'it\'s "$HOME" \\ `id`'
STEPS = np.arange(40)


@pytest.fixture(scope="module")
def growth(server):
    return server.train(examples.path("growth"), target="height", method="qgp")


@pytest.fixture(scope="module")
def awkward(server):
    """A model with a feature of each kind, whose names and levels try to be more than text."""
    rng = np.random.default_rng(0)
    columns = {
        MARKUP: STEPS.tolist(),
        QUOTES: [MARKUP, QUOTES] * 20,
        "when": [f"{2020 + step // 12}-{step % 12 + 1:02}-05T08:30" for step in rng.permutation(STEPS)],
        "clock": [f"{6 + step // 4:02}:{15 * (step % 4):02}" for step in rng.permutation(STEPS)],
        "w" * 120: [f"level {step % 13} of many" for step in STEPS],
        f"{MARKUP} constant": [1] * 40,
        f"{MARKUP} y": (STEPS + rng.normal(size=40)).tolist(),
    }
    return server.train(x=columns, target=f"{MARKUP} y", method="qgp")


def show(page, server, model):
    page.goto(f"{server.url}/#models/{model['id']}")
    expect(page.locator(".fan svg")).to_be_visible()
    expect(page.locator(".density svg")).to_be_visible()


def quantiles(server, model, x, tau):
    reply = server.client.post(f"/models/{model['id']}/quantiles", json={"x": x, "tau": tau})
    return np.array(reply.json()["quantiles"])


def drawn(page):
    """The orange curve's vertices, read off the chart's own axes."""
    pixels = np.array(re.findall(r"[\d.]+", page.locator(".fan .chosen").get_attribute("d")), float)
    values = []
    for anchor, side, offset, along in [("middle", "x", 0, pixels[::2]), ("end", "y", 4, pixels[1::2])]:
        ticks = page.locator(f".fan text[text-anchor={anchor}]:not([class])").all()
        places = [float(tick.get_attribute(side)) - offset for tick in ticks]
        values.append(
            np.polyval(np.polyfit(places, [float(tick.text_content()) for tick in ticks], 1), along)
        )
    return values


def test_the_curve_is_the_servers_quantile_as_tau_is_dragged(page, server, growth):
    show(page, server, growth)
    page.get_by_role("combobox", name="sex").select_option("boy")
    expect(page.locator("code")).to_contain_text("boy")
    expect(page.locator(".stale")).to_have_count(0)
    page.get_by_role("slider").fill("0.23")
    ages, heights = drawn(page)
    assert np.allclose(
        heights, quantiles(server, growth, [[age, "boy"] for age in ages], 0.23)[:, 0], atol=0.1
    )

    page.locator(".fan").scroll_into_view_if_needed()
    box = page.locator(".fan").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 5, steps=3)
    expect(page.get_by_role("slider")).to_have_value("0.99")
    assert np.all(drawn(page)[1] > heights + 10)


def test_the_fan_names_its_group_and_sets_the_other_rows_apart(page, server, growth):
    show(page, server, growth)
    for sex, others in [("boy", 102), ("girl", 96)]:
        page.get_by_role("combobox", name="sex").select_option(sex)
        expect(page.get_by_text(f"The fan is for sex = {sex}")).to_be_visible()
        expect(page.locator(".fan .point.other")).to_have_count(others)


def test_a_fan_along_dates_names_the_weekday_and_the_hour_that_it_holds_still(page, server, awkward):
    show(page, server, awkward)
    page.get_by_label("Across").select_option("when")
    first = server.client.get(f"/models/{awkward['id']}/profile?feature=when").json()["grid"][0]
    weekday = dt.datetime.fromisoformat(first).strftime("%A")
    expect(page.get_by_text(f"Every date on the fan is a {weekday} at 08:30.")).to_be_visible()


def test_a_typed_row_gets_its_range_and_its_warning(page, server, growth):
    show(page, server, growth)
    page.get_by_role("combobox", name="sex").select_option("boy")
    page.get_by_label("age", exact=True).fill("25")
    expect(page.get_by_text("Training had age only from 8.25 to 18.42")).to_be_visible()
    shown = [float(text) for text in page.locator(".lead strong").all_text_contents()]
    assert np.allclose(shown, quantiles(server, growth, [25, "boy"], [0.05, 0.95, 0.5]), atol=0.06)
    page.get_by_label("age", exact=True).press_sequentially("e")
    expect(page.get_by_role("alert")).to_have_text("age is not a complete number.")


def test_calibration_and_relevance_are_in_words(page, server, growth):
    show(page, server, growth)
    coverage = growth["diagnostics"]["coverage"]
    calibration = page.get_by_role("region", name="Calibration")
    expect(calibration).to_contain_text(
        f"Yes. The 90% range held {coverage[-1] - coverage[0]:.0%} of the rows."
    )
    expect(page.get_by_role("region", name="Relevance").locator("td").first).to_have_text("age")


def test_ranges_that_run_narrow_are_called_so(page, server):
    fixed = {"noise_variance": 0.01, "signal_variance": 1, "lengths": 3}
    rows = examples.path("growth")
    show(page, server, server.train(rows, target="height", method="qgp", hyperparameters=json.dumps(fixed)))
    expect(page.get_by_role("region", name="Calibration")).to_contain_text("They run narrow.")


def test_ties_at_zero_are_not_taken_for_narrow_ranges(page, server):
    y = np.maximum(np.random.default_rng(0).normal(size=300) + np.linspace(-1, 3, 300), 0)
    show(page, server, server.train(x=list(range(300)), y=y.tolist(), lower=0, method="qgp"))
    expect(page.get_by_role("region", name="Calibration")).to_contain_text("many rows tie")


@pytest.mark.parametrize("name", ["child", ""])
def test_new_rows_come_back_as_csv(page, server, growth, tmp_path, name):
    show(page, server, growth)
    (tmp_path / "new.csv").write_text(f"{name},sex,age\nA,girl,10\nB,unknown,12\n")
    page.locator("input[type=file]").set_input_files(tmp_path / "new.csv")
    batch = page.get_by_role("form", name="Quantiles for new rows")
    batch.get_by_label("age").uncheck()
    batch.get_by_label("Quantiles", exact=True).fill("0.03, 0.97")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    header, *lines = csv.reader(download.value.path().read_text("utf-8-sig").splitlines())
    assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)  # for Excel
    assert header == [name, "sex", "q0.03", "q0.97"]
    expected = quantiles(server, growth, [[10, "girl"], [12, "unknown"]], [0.03, 0.97])
    assert np.allclose(np.array(lines)[:, 2:].astype(float), expected)
    expect(batch.get_by_role("listitem")).to_contain_text("'sex'")


def test_the_copied_calls_run_and_agree(page, server, awkward):
    show(page, server, awkward)
    page.get_by_label(MARKUP, exact=True).fill("")
    expect(page.locator("code")).to_contain_text("null")
    printed = []
    for language, command in [("curl", "bash"), ("Python", sys.executable)]:
        page.get_by_role("radiogroup").get_by_text(language).click()
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        code = page.evaluate("navigator.clipboard.readText()")
        printed.append(subprocess.check_output([command, "-c", code], text=True))
    from_python = np.array(printed[1].strip("[] \n").split(), float)
    assert np.allclose(json.loads(printed[0])["quantiles"], from_python)


def test_markup_stays_text_in_every_chart_and_fits_a_phone(page, server, awkward):
    page.set_viewport_size({"width": 340, "height": 700})
    show(page, server, awkward)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} y")
    expect(page.get_by_role("list", name="Warnings")).to_contain_text(f"{MARKUP} constant")
    ticks = {MARKUP: "20", QUOTES: "<img s", "when": "2022", "clock": "12:00", "w" * 120: "level 1"}
    for feature, tick in ticks.items():
        page.get_by_label("Across").select_option(feature)
        expect(page.get_by_role("img", name=f"by {feature},")).to_contain_text(tick)
        assert "NaN" not in page.locator(".fan").inner_html()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert page.locator("img").count() == 1  # the logo

    page.goto(f"{server.url}/models/{awkward['id']}/plot")
    assert f"{MARKUP} y" in page.locator("text").all_text_contents()
    assert page.locator("img, image, script").count() == 0


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        ([1, 2, 3, 4, 5], [5000] * 5, "between 5000 and 5000"),
        ([1] * 5, [1, 2, 3, 4, 5], "say little about y"),
    ],
    ids=["constant target", "no feature"],
)
def test_degenerate_models_still_show(page, server, x, y, words):
    page.goto(f"{server.url}/#models/{server.train(x=x, y=y, method='qgp')['id']}")
    expect(page.locator(".density svg")).to_be_visible()
    expect(page.get_by_text(words)).to_be_visible()
    assert "NaN" not in page.locator("main").inner_html()
