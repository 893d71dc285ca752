"""The main journeys as a colleague makes them: with a key, on a plain-http address, and in Firefox too."""

import csv
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.live import Server, until
from tests.web.firefox import ENTER, firefox
from tests.web.steps import PLAIN_HOST, card, drop, number, open_part, quantiles


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_keys="full", read_keys="read") as server:
        server.plain_url = f"http://{PLAIN_HOST}:{server.port}"
        yield server


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("firefox")


@pytest.fixture(scope="module")
def signed_in(keyed, downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs firefox on PATH")
    with firefox(program, downloads) as tab:
        tab.goto(keyed.plain_url)
        tab.type("dialog input", f"full{ENTER}")
        until(lambda: tab.evaluate("!document.querySelector('dialog')"))
        assert tab.evaluate("`${isSecureContext} ${1234.5.toLocaleString()}`") == "false 1.234,5"
        yield tab


@pytest.fixture
def tab(signed_in):
    """Firefox, which fails its test on a script error."""
    signed_in.faults.clear()
    yield signed_in
    assert not signed_in.faults


def enter_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)


def trained(tab, server, file):
    tab.click("a", "New model")
    tab.choose_file(".upload input[type=file]", file)
    tab.type("[aria-label=Training] [name=name]", f"{file.stem}{ENTER}")
    tab.find(".density svg")
    return server.wait(file.stem)


def test_a_key_keeps_the_form_and_copying_needs_no_clipboard(page, keyed):
    page.goto(keyed.plain_url)
    page.get_by_role("button", name="Back").click()
    drop(page, "rows.csv", b"a,b\n1,2\n2,1\n3,4\n4,3\n5,5\n")
    enter_key(page, "full")
    page.get_by_label("Column to predict").select_option("a")
    page.get_by_role("button", name="API key").click()
    enter_key(page, "full")
    page.get_by_role("button", name="Train the model").click()
    expect(page.get_by_role("heading", name="a by b")).to_be_visible()
    assert page.evaluate("navigator.clipboard") is None
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("getSelection().toString()") == page.locator("code").text_content()


def test_a_read_key_gets_answers_without_the_rows_and_is_offered_only_what_it_may_do(page, keyed):
    step, shop = np.divmod(np.arange(60), 2)
    table = {"step": step.tolist(), "shop": shop.tolist(), "price": (step * 5 % 9 + 0.5).tolist()}
    y = (np.arange(60) * 7 % 11 + 0.1).tolist()
    keyed.train(x=table, y=y, time="step", group="shop", name="series")
    later = {"step": [30, 30], "shop": [0, 1], "price": [1, 1]}
    keyed.client.post("/models/series/outcomes", json={"x": later, "y": [3, 4]}).raise_for_status()
    page.goto(f"{keyed.plain_url}/#models/series")
    enter_key(page, "read")
    expect(page.get_by_text("own price is not known here")).to_be_visible()
    expect(card(page, "Forecast").get_by_role("status")).to_be_hidden()
    page.get_by_role("group", name="Plan").get_by_label("price", exact=True).fill("3")
    expect(page.get_by_text("the total of y")).to_be_visible()
    expect(page.get_by_text("is not shown the training rows")).to_have_count(2)
    expect(page.locator("svg .history, svg:has(.chosen) .point")).to_have_count(0)
    open_part(page, "Trust")
    expect(card(page, "Calibration")).to_be_visible()
    open_part(page, "Keep in service")
    expect(page.get_by_text("has it now")).to_be_visible()
    expect(card(page, "In use")).to_contain_text("Too few rows to tell")
    expect(page.locator("main :is(button, .drop):visible")).to_have_count(0)
    expect(page.locator("[role=alert]:not(:empty)")).to_have_count(0)
    page.goto(f"{keyed.plain_url}/#")
    expect(page.get_by_text("need a full key")).to_be_visible()
    expect(page.locator("main button:visible")).to_have_count(0)


def test_firefox_trains_a_german_file_answers_and_downloads(tab, keyed, downloads, tmp_path):
    rows = "".join(f"{row / 4};{row + row * 7 % 5}\n".replace(".", ",") for row in range(40))
    (file := tmp_path / "preise.csv").write_text(f"Größe;Preis\n{rows}")
    model = trained(tab, keyed, file)

    assert tab.evaluate("document.querySelector('.row input').value") == "4,75"
    tab.type(".row input", "2.125")
    tab.click(".fault button", "2,125")
    tab.find("code", '"2,125"')
    assert number(tab.text(".answer strong")) == pytest.approx(
        quantiles(keyed, model, [2.125], 0.05).item(), abs=0.05
    )
    tab.click(".fan .grip", drag=90)
    tab.find(".slider", "τ = 0.01")
    y, x = map(number, tab.text(".fan .readout").split(" at "))
    assert y == pytest.approx(quantiles(keyed, model, [x], 0.01).item(), abs=0.05)
    tab.type(".row input", "viel")
    tab.find(".row .fault", "'viel' is not a number")

    tab.choose_file("[aria-labelledby=batch-title] input[type=file]", file)
    tab.click("button", "Download CSV")
    saved = downloads / "preise-quantiles.csv"
    lines = until(lambda: saved.exists() and saved.read_text("utf-8-sig").splitlines())
    assert next(csv.reader(lines)) == ["Größe", "Preis", "q0.1", "q0.5", "q0.9"]
    tab.click("button", "Copy")
    assert "/models/preise/quantiles" in tab.evaluate("getSelection().toString()")

    tab.click("button", "Delete")
    tab.find("dialog", "callers of preise will get an error")
    tab.click("button", "Delete the model")
    until(lambda: keyed.client.get("/models/preise").status_code == 404)


def test_firefox_forecasts_records_outcomes_and_updates(tab, keyed, tmp_path):
    days = np.arange("2024-01-01", "2024-04-01", dtype="datetime64[D]").tolist()
    sold = np.random.default_rng(0).normal(50, 3, len(days))
    rows = [f"{day:%d.%m.%Y};{each:.0f}\n" for day, each in zip(days, sold, strict=True)]
    for name, part in [("absatz", rows[:60]), ("danach", rows[60:])]:
        (tmp_path / f"{name}.csv").write_text("".join(["Tag;Absatz\n", *part]))
    model = trained(tab, keyed, tmp_path / "absatz.csv")
    tab.find("path.history")
    tab.type(".choosers input", "10")
    tab.find(".answer", "over the next 10 days")
    assert 450 < number(tab.text(".answer strong")) < 500

    tab.click("a", "Keep in service")
    tab.choose_file("[aria-labelledby=outcomes-title] input[type=file]", tmp_path / "danach.csv")
    tab.click("button", "Record the outcomes")
    tab.find(".coverage .trace circle")
    tab.click("button", "Update the model")
    tab.click("dialog button", "Update")
    tab.find("code", "2024-04-01")
    tab.click("a", "Trust")
    tab.find("dd a", model["id"])
