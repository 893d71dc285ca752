"""Asking a model about rows, and how far to trust it, in real Chromium."""

import json
import re
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from playwright.sync_api import expect

from qgp import examples
from tests.web.steps import (
    PHONE,
    answer,
    card,
    choose_file,
    downloaded,
    figures,
    intercepted,
    number,
    open_part,
    point_at,
    quantiles,
    show,
)

MARKUP = "<img src=x onerror=alert(1)>"
QUOTES = 'it\'s "$HOME" \\ `id`'
STEPS = np.arange(40)


@pytest.fixture(scope="module")
def growth(server):
    return server.train(examples.path("growth"), target="height", method="qgp")


@pytest.fixture(scope="module")
def skewed(server):
    """A target that spans four powers of ten, and a feature in whole numbers."""
    rng = np.random.default_rng(0)
    size, rooms = rng.uniform(0, 9, 80), 1 + np.arange(80) % 5
    price = np.exp(size + rooms / 9 + rng.normal(0, 0.5, 80))
    return server.train(x={"size": size.tolist(), "rooms": rooms.tolist()}, y=price.tolist())


@pytest.fixture(scope="module")
def awkward(server):
    """A model with a feature of each kind, whose names and levels try to be more than text."""
    rng = np.random.default_rng(0)
    columns = {
        MARKUP: STEPS.tolist(),
        QUOTES: [MARKUP, QUOTES] * 20,
        "when": [f"{2020 + step // 12}-{step % 12 + 1:02}-05T08:30" for step in rng.permutation(STEPS)],
        "clock": [f"{6 + step // 4:02}:{15 * (step % 4):02}" for step in rng.permutation(STEPS)],
        "w" * 120: [f"level {step % 20} of many" for step in STEPS],
        f"{MARKUP} constant": [1] * 40,
        f"{MARKUP} y": (STEPS + rng.normal(size=40)).tolist(),
    }
    return server.train(x=columns, target=f"{MARKUP} y", method="qgp")


def drawn(page):
    """The orange curve's vertices, read off the chart's own axes."""
    pixels = np.array(re.findall(r"[\d.]+", page.locator(".fan .chosen").get_attribute("d")), float)
    values = []
    for anchor, side, offset, along in [("middle", "x", 0, pixels[::2]), ("end", "y", 4, pixels[1::2])]:
        ticks = page.locator(f".fan text[text-anchor={anchor}]:not([class])").all()
        places = [float(tick.get_attribute(side)) - offset for tick in ticks]
        values.append(
            np.polyval(np.polyfit(places, [number(tick.text_content()) for tick in ticks], 1), along)
        )
    return values


def on_the_line(page):
    """A point of the orange line, in the window."""
    page.locator(".fan").scroll_into_view_if_needed()
    box = page.locator(".fan").bounding_box()
    vertices = re.findall(r"([\d.]+),([\d.]+)", page.locator(".fan .chosen").get_attribute("d"))
    x, y = map(float, vertices[len(vertices) // 2])
    return box["x"] + x, box["y"] + y


def test_the_curve_is_the_servers_quantile_and_only_a_drag_of_it_moves_tau(page, server, growth):
    show(page, server, growth)
    for sex, others in [("girl", 96), ("boy", 102)]:
        page.get_by_role("combobox", name="sex").select_option(sex)
        expect(page.get_by_text(f"The fan is for sex = {sex}")).to_be_visible()
        expect(page.locator(".fan .point.other")).to_have_count(others)
    slider = page.get_by_role("slider")
    slider.fill("0.23")
    ages, heights = drawn(page)
    assert np.allclose(
        heights, quantiles(server, growth, [[age, "boy"] for age in ages], 0.23)[:, 0], atol=0.1
    )

    x, y = on_the_line(page)
    for below in (15, -90):  # near enough to the line to grab it, and far from it
        page.mouse.click(x, y + below)
        expect(page.locator(".fan .readout")).to_be_visible()
        assert slider.input_value() == "0.23"
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 140, steps=3)
    expect(slider).to_have_value("0.99")
    assert np.all(drawn(page)[1] > heights + 10)
    page.mouse.up()

    page.set_viewport_size(PHONE)
    expect(page.locator(".fan .rule").first).to_have_attribute("x2", re.compile(r"^[23]\d\d$"))
    screen = page.context.new_cdp_session(page)

    def swipe(x, y, down):
        for kind, step in [("touchStart", 0), *(("touchMove", step) for step in range(1, 6))]:
            touch = {"x": x, "y": y + down * step / 5}
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [touch]})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe(*on_the_line(page), 170)
    expect(slider).to_have_value("0.01")
    box, scrolled = page.locator(".fan").bounding_box(), page.evaluate("scrollY")
    swipe(box["x"] + 60, box["y"] + 60, -100)
    page.wait_for_function("before => scrollY > before", arg=scrolled)
    expect(slider).to_have_value("0.01")


def test_the_readout_is_the_servers_answer_and_the_line_stays_on_the_chart(page, server, skewed):
    show(page, server, skewed)
    row = {"size": float(page.get_by_role("textbox", name="size").input_value()), "rooms": 3}
    for feature in reversed(row):
        page.get_by_label("Across").select_option(feature)
        expect(page.get_by_role("img", name=f"by {feature},")).to_be_visible()
        for share in (0.12, 0.43, 0.81):
            y, x = point_at(page, share)
            assert y == pytest.approx(quantiles(server, skewed, [row | {feature: x}], 0.9).item(), rel=0.005)
            assert feature == "size" or x.is_integer()
    page.locator(".fan").press("ArrowRight")
    assert x < number(page.locator(".fan .readout").text_content().split(" at ")[1]) < x + 0.2
    expect(card(page, "y by size")).to_contain_text("τ 0.01 is beyond what 80")

    page.get_by_role("slider").fill("0.99")
    sizes, prices = drawn(page)
    expected = quantiles(server, skewed, [[size, 3] for size in sizes], 0.99)[:, 0]
    assert np.allclose(prices, expected, rtol=0.02, atol=expected.max() / 500)


def test_a_fan_along_a_date_follows_the_typed_moment(page, server):
    hours = np.arange("2024-01-01", "2024-07-01", 37, "datetime64[h]")
    hour = hours.astype(int) % 24
    y = 100 - 50 * np.cos(hour / 24 * 2 * np.pi) + np.random.default_rng(0).normal(size=len(hours))
    model = server.train(x={"when": [f"{each}:00" for each in hours]}, y=y.tolist(), method="qgp")
    show(page, server, model)
    expect(page.get_by_label("Part of the date")).to_have_value("hours")
    page.get_by_label("Part of the date").select_option("dates")
    for typed, held, level in [
        ("15.03.2024 12:00", "Fridays at 12:00", 150),
        ("2024-03-16", "Saturdays at 00:00", 50),
    ]:
        page.get_by_role("textbox", name="when").fill(typed)
        expect(page.get_by_text(f"The fan is for moments on {held}")).to_be_visible()
        assert point_at(page, 0.5)[0] == pytest.approx(level, abs=6)
        assert answer(page)[2] == pytest.approx(level, abs=6)
        assert 0 < page.locator(".fan .point.other").count() <= len(hours)


def test_a_typed_row_gets_its_range_warning_and_reasons_even_after_a_network_cut(page, server, growth):
    show(page, server, growth)
    page.get_by_role("combobox", name="sex").select_option("boy")
    page.get_by_role("textbox", name="age").fill("22,5")
    expect(page.get_by_text("This row lies outside the training range of 'age'")).to_be_visible()
    mean = server.client.post(f"/models/{growth['id']}/summary", json={"x": [22.5, "boy"]}).json()["mean"]
    expected = [*quantiles(server, growth, [22.5, "boy"], [0.05, 0.95, 0.5])[0], *mean]
    assert np.allclose(answer(page), expected, atol=0.06)
    page.get_by_label("Across").select_option("sex")
    expect(card(page, "height by sex")).to_contain_text("2 points of the fan lie outside the training range")

    page.context.set_offline(True)
    page.get_by_role("textbox", name="age").fill("9")
    page.get_by_label("Across").select_option("age")
    open_part(page, "Keep in service")
    expect(card(page, "In use").get_by_role("alert")).to_contain_text("does not answer")
    open_part(page, "Ask")
    expect(card(page, "One row").get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    reasons = page.get_by_role("table", name="Reasons")
    expect(reasons).to_contain_text("age = 9")
    expect(page.get_by_role("heading", name="height by age")).to_be_visible()
    expect(page.get_by_text("does not answer")).to_have_count(0)

    low, high, median, _ = answer(page)
    base, total = figures(reasons, "tbody th ~ td"), figures(reasons, "tfoot td")
    parts = np.reshape(figures(reasons, ".effect span"), (-1, 2))
    assert np.allclose([parts.sum(0) + base, total], [median, high - low], atol=0.2)


def test_a_bad_or_doubtful_value_marks_its_field_and_takes_the_answer_away(page, server, skewed):
    show(page, server, skewed)
    size, rooms = (page.get_by_role("textbox", name=name) for name in ("size", "rooms"))
    size.fill("big")
    rooms.fill("2")
    expect(size.locator("../..").get_by_role("alert")).to_have_text("'big' is not a number.")
    expect(page.locator("[aria-invalid]")).to_have_count(1)
    expect(page.get_by_text("Nine times in ten")).to_be_hidden()
    expect(card(page, "y by size")).to_have_css("opacity", "0.35")
    size.fill("2,400")
    expect(page.get_by_role("alert")).to_have_text("Do you mean 2400 or 2.4?")
    page.get_by_role("button", name="2.4").click()
    expect(page.locator("code")).to_contain_text('{"size": 2.4, "rooms": 2}')
    expect(page.locator("[aria-invalid]")).to_have_count(0)
    expect(size).to_be_focused()


def test_a_model_of_groups_opens_on_a_new_one(page, server):
    rng = np.random.default_rng(0)
    day, patient = np.divmod(np.arange(60), 12)
    y = day + rng.normal(0, 3, 12)[patient] + rng.normal(size=60)
    x = {"day": day.tolist(), "patient": patient.tolist()}
    show(page, server, server.train(x=x, y=y.tolist(), group="patient"))
    expect(page.get_by_text("The fan is for a new patient")).to_be_visible()
    expect(page.get_by_text("has no value")).to_have_count(0)
    low, high, *_ = answer(page)
    page.get_by_role("combobox", name="patient").select_option("3")
    expect(page.get_by_text("The fan is for patient = 3")).to_be_visible()
    known_low, known_high, *_ = answer(page)
    assert known_high - known_low < high - low


def test_trust_is_in_words_and_two_models_are_compared_on_one_file(page, server, growth):
    fixed = json.dumps({"noise_variance": 0.01, "signal_variance": 1, "lengths": 3})
    rows = examples.path("growth")
    narrow = server.train(rows, target="height", method="qgp", hyperparameters=fixed)
    page.goto(f"{server.url}/#models/{narrow['id']}/trust")
    expect(card(page, "Calibration")).to_contain_text("They run narrow.")

    page.goto(f"{server.url}/#models/{growth['id']}/trust")
    coverage = growth["diagnostics"]["coverage"]
    expect(card(page, "Calibration")).to_contain_text(
        f"Yes. The 90% range held {coverage[-1] - coverage[0]:.0%} of the rows."
    )
    expect(card(page, "Relevance").locator("td").first).to_have_text("age")

    compare = card(page, "Compare")
    choose_file(compare, "known.csv", rows.read_text())
    compare.get_by_label("The other model").select_option(narrow["id"])
    compare.get_by_role("button", name="Compare").click()
    expect(compare.locator("tbody tr")).to_have_count(2)
    scores = [
        server.client.post(f"/models/{model['id']}/evaluate?target=height", content=rows.read_bytes()).json()
        for model in (growth, narrow)
    ]
    losses = [np.mean(each["pinball"]) for each in scores]
    assert figures(compare, "tbody th + td") == pytest.approx(losses, rel=0.01)
    expect(compare.get_by_role("status")).to_contain_text("This model is better")

    # A slow comparison ends with the choice that it was for, or its verdict would stand under another.
    held = []
    page.route("**/evaluate?*", lambda route: held.append(route))
    for change in (
        lambda: compare.get_by_label("The other model").select_option(""),
        lambda: choose_file(compare, "other.csv", rows.read_text()),
    ):
        held.clear()
        compare.get_by_role("button", name="Compare").click()
        intercepted(page, held, 1)
        change()
        expect(compare.get_by_role("button", name="Compare")).to_be_enabled()
        expect(compare.locator("tbody tr")).to_have_count(0)


def test_counts_are_drawn_without_gaps_and_their_ties_are_not_taken_for_narrow_ranges(page, server):
    y = np.random.default_rng(0).poisson(np.linspace(0.2, 2, 300))
    show(page, server, server.train(x=list(range(300)), y=y.tolist()))
    heights = [float(bar.get_attribute("height")) for bar in page.locator(".density .bin").all()]
    assert 4 <= len(heights) <= 9  # one to each count
    assert min(heights) > 0
    open_part(page, "Trust")
    expect(card(page, "Calibration")).to_contain_text(re.compile(r"Yes. The 90% range held 9\d%"))
    expect(card(page, "Calibration").get_by_text("rows that equal the quantile")).to_be_visible()


def test_new_rows_come_back_as_csv_and_a_files_messages_go_with_it(page, server, growth):
    show(page, server, growth)
    batch = card(page, "Quantiles for new rows")
    levels = batch.get_by_label("Quantiles", exact=True)
    expected = quantiles(server, growth, [[10, "girl"], [12, "unknown"]], [0.03, 0.97])
    for name, typed in [("child", "0.03, 0.97"), ("", "0,03 0,97")]:
        choose_file(batch, f"new{name}.csv", f"{name},sex,age\nA,girl,10\nB,unknown,12\n")
        batch.get_by_role("checkbox", name="age").uncheck()
        levels.fill(typed)
        header, *lines = downloaded(page, "Download CSV")
        assert header == [name, "sex", "q0.03", "q0.97"]
        assert np.allclose(np.array(lines)[:, 2:].astype(float), expected)
        expect(batch.get_by_role("listitem")).to_contain_text("1 row has a category")

    choose_file(batch, "bad.csv", "sex\ngirl\n")
    batch.get_by_role("button", name="Download CSV").click()
    expect(batch.get_by_role("alert")).to_contain_text("'age'")
    names = [f"a rather long name for column {place}" for place in range(300)]
    choose_file(batch, "wide.csv", f"age,sex,{','.join(names)}\n10,girl{',1' * 300}\n")
    expect(batch.get_by_text("302 columns")).to_be_visible()
    expect(batch.locator("[role=alert]:visible, .warnings li")).to_have_count(0)
    levels.fill("high")
    levels.press("Enter")
    expect(levels.locator("../..").get_by_role("alert")).to_have_text("“Quantiles”: 'high' is not a number.")
    levels.fill("0.5")
    assert downloaded(page, "Download CSV")[0][2:] == [*names, "q0.5"]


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
    expect(page.locator(".folded")).to_contain_text(f"{MARKUP} constant")
    ticks = {MARKUP: "20", QUOTES: "<img s", "when": "2022", "clock": "12:00", "w" * 120: "level"}
    for feature, tick in ticks.items():
        page.get_by_label("Across").select_option(feature)
        expect(page.get_by_role("img", name=f"by {feature},")).to_contain_text(tick)
        assert "NaN" not in page.locator(".fan").inner_html()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    labels = [each.bounding_box() for each in page.locator(".fan text[transform]").all()]
    assert len(labels) >= 10
    assert all(after["x"] - label["x"] >= 12 for label, after in pairwise(labels))  # the font's size
    for part, title in [("Trust", "Relevance"), ("Keep in service", "Names")]:
        open_part(page, part)
        expect(card(page, title)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
    assert page.locator("img").count() == 1  # the logo

    page.goto(f"{server.url}/models/{awkward['id']}/plot")
    assert f"{MARKUP} y" in page.locator("text").all_text_contents()
    assert page.locator("img, image, script").count() == 0


def test_a_constant_target_and_a_model_with_no_feature_still_show(page, server):
    for x, y, words in [
        ([1, 2, 3, 4, 5], [5000] * 5, "5000 and 5000"),
        ([1] * 5, [1, 2, 3, 4, 5], "between"),
    ]:
        model = server.train(x=x, y=y, method="qgp")
        page.goto(f"{server.url}/#models/{model['id']}")
        expect(page.locator("code")).to_contain_text(model["id"])
        expect(page.locator(".density svg")).to_be_visible()
        expect(page.get_by_role("status").filter(has_text="Nine")).to_contain_text(words)
        open_part(page, "Trust")
        expect(page.get_by_text("say little about y")).to_be_visible()
        assert "NaN" not in page.locator("main").inner_html()
