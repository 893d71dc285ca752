"""A planner's week, in real Chromium: forecast under a plan, record what sold, and update."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.web.steps import (
    PHONE,
    card,
    choose_file,
    downloaded,
    figures,
    number,
    open_part,
    point_at,
    quantiles,
    settled,
    shown_model,
)

DAYS = np.arange("2024-01-01", "2024-06-01", dtype="datetime64[D]")
TRAINED = 60  # days, up to 29 February
PRICES = {"apples": 2, "bread": 3, "caviar": 60}
AHEAD = ["2024-03-01", "2024-03-02", "2024-03-03"]


def sales(start, stop, surge=0):
    """A file of these days. Each product sells less at its higher price, and bread may sell `surge` more."""
    noise, lines = np.random.default_rng(start), ["day,product,price,sold"]
    for day in range(start, stop):
        for product, price in PRICES.items():
            price += day % 3 / 2
            sold = 400 - 5 * price + surge * (product == "bread") + noise.normal(0, 1)
            lines.append(f"{DAYS[day]},{product},{price},{sold:.1f}")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def shop(server, tmp_path_factory):
    (file := tmp_path_factory.mktemp("shop") / "sales.csv").write_text(sales(0, TRAINED))
    return server.train(file, target="sold", time="day", group="product", horizon=7)


def caviar(prices):
    return [
        {"day": day, "product": "caviar", "price": price} for day, price in zip(AHEAD, prices, strict=True)
    ]


def table_of(page):
    """The low, median, high and chosen quantile of each step, and then of their total."""
    settled(page)
    texts = card(page, "Forecast").locator("td:not(:has(input))").all_text_contents()
    return np.reshape([number(text) for text in texts if text], (-1, 4))


def test_a_forecast_starts_at_the_series_own_price_and_follows_a_plan(page, server, shop):
    page.goto(f"{server.url}/#models/{shop['id']}")
    forecast, price = (
        card(page, "Forecast of sold"),
        page.get_by_role("group", name="Plan").get_by_label("price", exact=True),
    )
    expect(forecast.locator("path.history")).to_be_visible()
    forecast.get_by_role("combobox", name="Series").select_option("caviar")
    expect(price).to_have_value("61")
    expect(page.locator("code")).to_contain_text('{"day": "2024-03-01", "product": "caviar", "price": 61}')
    forecast.get_by_label("The next").fill("3")
    expect(forecast).to_contain_text("from Fri 1 Mar 2024 to Sun 3 Mar 2024")

    def check(prices):
        tau = [0.05, 0.5, 0.95, 0.9]
        reply = server.client.post(f"/models/{shop['id']}/totals", json={"x": caviar(prices), "tau": tau})
        expected = np.r_[quantiles(server, shop, caviar(prices), tau), reply.json()["quantiles"]]
        assert np.allclose(table_of(page), expected, atol=0.06)
        assert np.allclose(figures(forecast.get_by_role("status").first), expected[-1, [0, 2, 1]], atol=0.06)
        assert point_at(page, 0.999)[0] == pytest.approx(expected[2, 3], abs=0.06)

    check([61, 61, 61])
    price.fill("60")
    forecast.get_by_label("price, Sat 2 Mar").fill("70")
    check([60, 70, 60])
    expect(forecast.get_by_label("price, Sat 2 Mar")).to_be_focused()
    header, *lines = downloaded(page, "Download all series")
    assert header == ["day", "product", "price", "q0.05", "q0.5", "q0.9", "q0.95"]
    assert [float(line[2]) for line in lines] == [3, 3, 3, 4, 4, 4, 60, 70, 60]
    assert np.allclose(np.array(lines)[6:, [3, 4, 6, 5]].astype(float), table_of(page)[:3], atol=0.06)
    totals = {line[0]: float(line[2]) for line in downloaded(page, "Download the totals")[1:]}
    assert (list(totals), totals["caviar"]) == (list(PRICES), pytest.approx(table_of(page)[3, 1], abs=0.2))
    expect(forecast.locator(".warnings").first).to_contain_text("1 step lies outside the training range")

    for typed, words in [("dear", "'dear' is not a number."), ("1,250", "Do you mean 1250 or 1.25?")]:
        forecast.get_by_label("price, Sun 3 Mar").fill(typed)
        expect(forecast.get_by_role("alert")).to_have_text(words)
        expect(forecast.locator("[aria-invalid]")).to_have_value(typed)
        assert not table_of(page).size
    forecast.get_by_label("price, Sun 3 Mar").fill("")
    card(page, "One row").get_by_label("product").select_option("bread")
    expect(page.locator("code")).to_contain_text('"product": "bread", "price": 4}')

    page.set_viewport_size(PHONE)
    plan = "".join(f"0{day}.03.2024;caviar;{59 + day},5\n" for day in (1, 2, 3))
    choose_file(forecast, "plan.csv", f"day;product;price\n{plan}")
    expect(forecast).to_contain_text("It comes from the file")
    check([60.5, 61.5, 62.5])
    assert [line[2] for line in downloaded(page, "Download all series")[1:]] == ["60.5", "61.5", "62.5"]
    expect(forecast).to_contain_text("The plan has no row for 2 of the model's series")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    forecast.get_by_label("The next").fill("4")
    expect(forecast.get_by_role("alert")).to_contain_text("forecast fewer steps")
    expect(forecast.get_by_role("button", name="Download")).to_have_count(0)
    forecast.get_by_role("button", name="Remove the plan's file").click()
    expect(forecast).to_contain_text("over the next 4 days")
    expect(price).to_have_value("61")
    forecast.get_by_label("The next").fill("2")
    assert len(downloaded(page, "Download all series")) == 1 + 2 * 3  # even before the figures have followed
    forecast.get_by_label("The next").fill("0")
    expect(forecast.get_by_role("alert")).to_contain_text("from 1 to 1000")

    open_part(page, "Trust")
    bands = card(page, "Coverage by horizon").locator("tbody tr")
    expect(bands).to_have_count(len(shop["diagnostics"]["by_horizon"]))
    backtest, scores = card(page, "Backtest"), shop["diagnostics"]
    saved = 1 - sum(scores["pinball"]) / sum(scores["naive_pinball"])
    expect(backtest).to_contain_text(f"It errs {abs(saved):.0%} {'less' if saved > 0 else 'more'}")
    backtest.get_by_label("Series").select_option("caviar")
    expect(backtest.locator("svg text", has_text=re.compile("^9[4-9]$")).first).to_be_visible()  # it sells 97
    fans = backtest.locator("path.median").get_attribute("d")
    across = [float(x) for x in re.findall(r"[ML]([\d.]+),", fans)]
    assert fans.count("M") > 1
    assert across == sorted(set(across))


def record(page, name, text, receipt):
    choose_file(card(page, "Outcomes:"), name, text)
    page.get_by_role("button", name="Record the outcomes").click()
    expect(card(page, "Outcomes:").get_by_role("status")).to_have_text(receipt)


def test_a_names_outcomes_are_listed_show_a_drift_and_update_it(page, server, shop):
    server.client.put("/names/page-shop", json={"model": shop["id"]})
    page.goto(f"{server.url}/#models/{shop['id']}/keep")
    monitor, batches = card(page, "In use"), page.get_by_role("table", name="Batches").locator("tbody tr")
    expect(monitor).to_contain_text("No outcomes are recorded yet")
    week, wrong = sales(TRAINED, TRAINED + 7), sales(TRAINED + 7, TRAINED + 9, surge=5000)
    record(page, "week.csv", week, "Recorded 21 new outcomes from week.csv.")
    record(page, "again.csv", week, "again.csv was already there, so nothing has changed.")
    record(page, "wrong.csv", wrong, "Recorded 6 new outcomes from wrong.csv.")
    batches.filter(has=page.get_by_role("cell", name="6", exact=True)).get_by_role("button").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Remove the batch").click()
    expect(batches.locator("th + td")).to_have_text(["0", "21"])
    expect(card(page, "Outcomes:")).to_be_focused()
    assert len(downloaded(page, "Download them")) == 1 + 21
    open_part(page, "Ask")
    expect(card(page, "Forecast").locator("tbody th").first).to_have_text("Fri 8 Mar")  # after the outcomes
    open_part(page, "Keep in service")

    record(
        page, "spring.csv", sales(TRAINED + 7, len(DAYS), 60), "Recorded 255 new outcomes from spring.csv."
    )
    expect(monitor).to_contain_text("The ranges have drifted.")
    expect(page.locator("#models [aria-current] .status")).to_have_text("drifted")
    expect(card(page, "Groups")).to_contain_text("1 of 3 groups drifted: bread.")
    periods = server.client.get("/models/page-shop/monitor").json()["periods"]
    shares = [f"{period['coverage'][-1]:.0%} of {period['rows']}" for period in periods]
    expect(monitor.locator(".trace.high circle title")).to_contain_text(shares)
    monitor.get_by_label("Periods").select_option("Days")
    dots = monitor.locator(".trace.high circle")
    expect(dots).not_to_have_count(len(periods))
    assert np.diff(dots.evaluate_all("dots => dots.map((dot) => dot.cx.baseVal.value)")).min() > 15
    assert monitor.locator("rect.drifted").evaluate_all(
        "marks => marks.every((mark) => mark.getBBox().height < 10)"
    )

    monitor.get_by_role("button", name="Update the model").click()
    page.get_by_label("Forget rows before").fill("2024-02-01")
    page.get_by_role("button", name="Update", exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    updated = shown_model(page, server)
    assert (updated["parent"], updated["names"], updated["rows"]) == (shop["id"], ["page-shop"], 3 * 121)
    expect(card(page, "Forecast").locator("tbody th").first).to_have_text("Sat 1 Jun")
    open_part(page, "Keep in service")
    expect(monitor.locator("path.change")).to_have_count(1)
    expect(batches).to_have_count(3)


def test_the_plan_shows_the_values_that_the_forecast_uses(page, server, tmp_path):
    def with_commas(text):
        return text.replace(",", ";").replace(".", ",")

    (file := tmp_path / "sales.csv").write_text(with_commas(sales(0, 30)))
    model = server.train(file, target="sold", time="day", group="product", horizon=3, name="page-commas")
    page.goto(f"{server.url}/#models/{model['id']}")
    forecast = card(page, "Forecast of sold")
    step = forecast.get_by_label("price, Thu 1 Feb")
    step.fill("1.250")
    step.blur()
    expect(forecast.get_by_role("alert")).to_have_text("Do you mean 1250 or 1,25?")
    expect(step).to_have_value("1.250")
    step.fill("")

    for price, receipt in [("2,5", "Recorded 1 new outcome"), ("2,75", "It corrected 1 earlier row")]:
        open_part(page, "Keep in service")
        choose_file(
            card(page, "Outcomes:"), "day.csv", f"day;product;price;sold\n2024-01-31;apples;{price};388"
        )
        page.get_by_role("button", name="Record the outcomes").click()
        expect(card(page, "Outcomes:")).to_contain_text(receipt)
        open_part(page, "Ask")
        expect(step).to_have_attribute("placeholder", price)
        expect(page.get_by_role("group", name="Plan").get_by_label("price", exact=True)).to_have_value(price)
