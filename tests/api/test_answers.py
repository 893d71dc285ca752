"""The five answers, and what always holds of them."""

import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.api.checks import CSV, ok, refused, shop_table

NEW = shop_table(40, seed=1)
ROW = {"size": 60, "city": "Oslo", "new": True}


def quantiles(client, model, x, tau):
    return np.array(ok(client.post(f"{model}/quantiles", json={"x": x, "tau": tau}))["quantiles"])


def test_the_reply_keeps_the_order_of_tau(client, motorcycle):
    reply = ok(client.post(f"{motorcycle}/quantiles", json={"x": [20, 30], "tau": [0.9, 0.1]}))
    assert reply.keys() == {"model", "outcomes", "warnings", "tau", "quantiles"}
    assert (f"/models/{reply['model']}", reply["tau"], reply["warnings"]) == (motorcycle, [0.9, 0.1], [])
    (high, low), _ = reply["quantiles"]
    assert -170 < low < high < -60
    assert ok(client.get(f"{motorcycle}/quantiles?x=20&x=30&tau=0.9&tau=0.1")) == reply


def test_every_shape_gives_the_same_answer(client, shop):
    expected = quantiles(client, shop, [ROW], 0.3)
    shuffled = [{"new": True, "extra": "ignored", "city": "Oslo", "size": 60}]
    for x in (shuffled, {name: [cell] for name, cell in ROW.items()}, [[*ROW.values()]], [*ROW.values()]):
        assert quantiles(client, shop, x, 0.3) == expected
    assert ok(client.get(f"{shop}/quantiles?x=60&x=Oslo&x=true&tau=0.3"))["quantiles"] == expected
    missing = ok(client.get(f"{shop}/quantiles?x=&x=Oslo&x=true&tau=0.3"))["quantiles"]
    assert missing == quantiles(client, shop, [ROW | {"size": None}], 0.3)


def test_quantiles_are_finite_and_never_cross(client, shop):
    tau = [5e-324, 1e-9, *np.linspace(0.001, 0.999, 999), 1 - 1e-16]
    together = quantiles(client, shop, NEW, tau)
    assert np.isfinite(together).all()
    assert together.min() >= 0
    assert (np.diff(together) >= 0).all()
    apart = np.hstack([quantiles(client, shop, NEW, level) for level in (0.3, np.nextafter(0.3, 1), 0.3001)])
    assert (np.diff(apart) >= 0).all()


def test_a_quantile_does_not_depend_on_its_company(client, shop):
    alone = quantiles(client, shop, {name: cells[7:8] for name, cells in NEW.items()}, 0.25)
    among = quantiles(client, shop, NEW, (np.arange(1, 100) / 100).tolist())
    assert alone[0, 0] == pytest.approx(among[7, 24], abs=1e-6 * np.std(NEW["price"]))


def test_the_five_routes_describe_one_distribution(client, shop):
    def ask(route, **fields):
        return ok(client.post(f"{shop}/{route}", json={"x": NEW, **fields}))

    tau, y = np.array([0.1, 0.5, 0.9]), np.array(NEW["price"])[:, None]
    cuts = quantiles(client, shop, NEW, tau.tolist())
    interval = ask("intervals", level=0.8)
    assert np.column_stack([interval[key] for key in ("lower", "median", "upper")]) == pytest.approx(cuts)
    assert ask("cdf", y=cuts[:, 2].tolist())["cdf"] == pytest.approx([0.9] * 40, abs=1e-6)
    assert ask("cdf", target="price") == ask("cdf", y=NEW["price"])

    # More numbers than one piece of a streamed reply holds.
    draws = np.array(ask("samples", count=2000, seed=3)["samples"])
    assert (draws[:, :, None] <= cuts[:, None]).mean((0, 1)) == pytest.approx(tau, abs=0.01)
    assert (
        ask("samples", count=2, seed=3) == ask("samples", count=2, seed=3) != ask("samples", count=2, seed=4)
    )

    scores = ask("evaluate", target="price", tau=tau.tolist(), by="city")
    assert scores["pinball"] == pytest.approx(((y - cuts) * (tau - (y < cuts))).mean(0))
    assert scores["coverage"] == pytest.approx((y <= cuts).mean(0))
    crps = np.abs(draws - y).mean() - np.abs(draws[:, 1:] - draws[:, :-1]).mean() / 2
    assert scores["crps"] == pytest.approx(crps, rel=0.05)
    groups = {group["value"]: group["rows"] for group in scores["groups"]}
    assert groups == {city: NEW["city"].count(city) for city in ("Oslo", "Rome")}


def test_strange_rows_and_levels_are_answered_with_warnings(client, shop):
    x = [ROW, ROW | {"size": 1e6}, ROW | {"city": "Lima"}]
    reply = ok(client.post(f"{shop}/quantiles", json={"x": x, "tau": [1e-9, 0.5]}))
    rows = {warning["code"]: warning.get("rows") for warning in reply["warnings"]}
    assert (rows.pop("extrapolation"), rows.pop("unseen_category")) == ([1], [2])
    assert list(rows.values()) == [None]  # the one about τ


@pytest.mark.parametrize(
    ("route", "fields", "words"),
    [
        ("quantiles", {"tau": 95}, ["95", "0.95"]),
        ("quantiles", {"tau": [0.5, 0]}, ["0"]),
        ("quantiles", {"tau": "0.5"}, ["tau"]),
        ("quantiles", {"tau": []}, ["tau"]),
        ("quantiles", {}, ["'tau' is required"]),
        ("quantiles", {"taus": 0.5}, ["Did you mean 'tau'?"]),
        ("quantiles", {"tau": 0.5, "keep": ["size"]}, ["Accept: text/csv"]),
        ("quantiles", {"tau": 0.5, "x": [{"size": 1, "new": True}]}, ["city"]),
        ("quantiles?tau=0.1,0.9", {}, ["repeat the key"]),
        ("quantiles?tau=0.1", {"tau": 0.9}, ["both"]),
        ("quantiles?tau=nan", {}, ["tau"]),
        ("quantiles?tau=0.5&sheet=2", {}, ["sheet"]),
        ("intervals", {"level": 90}, ["0.9"]),
        ("intervals?tau=0.5", {}, ["'tau'", "level"]),
        ("cdf", {}, ["target"]),
        ("samples", {"count": 0}, ["count"]),
        ("evaluate", {"y": [1], "by": "colour"}, ["colour"]),
    ],
)
def test_a_wrong_question_is_told_its_fault(client, shop, route, fields, words):
    refused(client.post(f"{shop}/{route}", json={"x": [ROW], **fields}), 422, *words)


def test_a_csv_reply_keeps_columns_as_text_and_carries_the_warnings(client, shop):
    table = 'order,size,city,new\n007,60,Oslo,true\n"=SUM(A1,A2)",60,Łódź,true\n'
    reply = client.post(
        f"{shop}/quantiles?tau=0.1&tau=0.9&keep=order", content=table, headers=CSV | {"Accept": "text/csv"}
    )
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    header, first, second = csv.reader(io.StringIO(reply.text))
    assert header == ["order", "q0.1", "q0.9"]
    assert "007" in first[0]
    assert not second[0].startswith("=")
    assert list(map(float, first[1:])) == pytest.approx(quantiles(client, shop, [ROW], [0.1, 0.9])[0])
    assert shop.endswith(reply.headers["qgp-model"])
    assert [warning["code"] for warning in json.loads(reply.headers["qgp-warnings"])] == ["unseen_category"]


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("*/*", "application/json"),
        ("text/csv;q=0.5, application/json", "application/json"),
        ("text/csv;q=0", "application/json"),
        ("application/json;q=0.5, Text/CSV", "text/csv"),
    ],
)
def test_accept_chooses_the_reply(client, motorcycle, accept, kind):
    reply = client.get(f"{motorcycle}/quantiles?x=20&tau=0.5", headers={"Accept": accept})
    assert reply.headers["content-type"].startswith(kind)


def test_the_plot_is_an_svg_that_may_run_nothing(client, shop):
    reply = client.get(f"{shop}/plot?feature=size")
    assert reply.headers["content-type"] == "image/svg+xml"
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert ElementTree.fromstring(reply.text).tag.endswith("svg")
    refused(client.get(f"{shop}/plot?feature=colour"), 422, "colour")


def test_the_profile_and_columns_describe_the_table(client, shop):
    profile = ok(client.get(f"{shop}/profile?feature=city"))
    assert sorted(profile["grid"]) == ["Oslo", "Rome"]
    columns = ok(client.post("/columns", json={"x": NEW}))
    assert columns["rows"] == 40
    assert [column["type"] for column in columns["columns"]][:2] == ["number", "category"]


def test_with_no_seed_other_rows_get_independent_draws(client, motorcycle):
    def draws(time, **fields):
        return ok(client.post(f"{motorcycle}/samples", json={"x": [time], "count": 2000, **fields}))[
            "samples"
        ][0]

    assert draws(20) == draws(20)
    assert abs(np.corrcoef(draws(20), draws(21))[0, 1]) < 0.1
    # A given seed keeps its draws: the quantiles at the levels that numpy's generator gives for it.
    levels = np.random.default_rng(0).random(2000).tolist()
    assert draws(20, seed=0) == pytest.approx(quantiles(client, motorcycle, [20], levels)[0])
