"""A name with a time answers from its outcomes, takes a plan, and gives its backtest."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

import qgp
from tests.api.checks import CSV, ok, refused

pytestmark = pytest.mark.filterwarnings("ignore::qgp.ServerWarning", "ignore::qgp.EstimatorWarning")

TAU = [0.1, 0.5, 0.9]
SHOPS = ["north", "south"]


def sales(days=130):
    """Random walks, less 3 for each unit of the price. They jump by 10 after training."""
    rng, day = np.random.default_rng(0), np.arange(days)
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d")
    price = rng.choice([1.0, 1.5, 2.0], (2, days))
    y = 50 + rng.normal(0, 0.5, (2, days)).cumsum(axis=1) - 3 * price + 10 * (day >= 100)
    rows = {"day": np.tile(dates, 2), "shop": np.repeat(SHOPS, days), "price": price.ravel(), "y": y.ravel()}
    return pd.DataFrame(rows).sort_values("day", kind="stable", ignore_index=True)


ROWS = sales()
PAST, LATER = ROWS[:200], ROWS[200:240]
ASKED = ROWS[240:246].drop(columns="y").to_dict("list")
PLAN = {"shop": SHOPS, "price": [1, 2]}


@pytest.fixture(scope="module")
def estimator():
    return qgp.QuantileGP(time="day", group="shop", horizon=3).fit(PAST.drop(columns="y"), PAST.y)


@pytest.fixture(scope="module")
def exported(estimator, tmp_path_factory):
    return estimator.export(tmp_path_factory.mktemp("live") / "sales.qgp")


@pytest.fixture
def own(server):
    with qgp.Client(server.url) as client:
        yield client


@pytest.fixture
def name(own, exported, request):
    name = request.node.name[5:60].replace("_", "-")
    own.import_model(exported, name=name)
    return name


def ask(client, reference, route="quantiles"):
    return ok(client.post(f"/models/{reference}/{route}", json={"x": ASKED, "tau": TAU}))


def copy_of(estimator):
    return pickle.loads(pickle.dumps(estimator))


def observed(estimator, *batches):
    estimator = copy_of(estimator)
    for rows in batches:
        estimator.observe(rows.drop(columns="y"), rows.y)
    return estimator


def test_a_name_follows_its_outcomes_and_an_id_does_not(client, own, name, estimator):
    model, before = own.get(name).id, ask(client, name)
    scores = own.evaluate(name, ROWS[240:])
    for _, rows in LATER.groupby("day"):
        own.record(name, rows)
    after = ask(client, name)
    assert (before["outcomes"], after["outcomes"], ask(client, model)) == (0, 40, before)
    np.testing.assert_allclose(np.array(after["quantiles"])[:, 1], ROWS.y[240:246], atol=2.5)
    np.testing.assert_allclose(after["quantiles"], observed(estimator, LATER).predict(ASKED, TAU))
    assert own.evaluate(name, ROWS[240:]) == scores
    assert {ask(client, name, route)["outcomes"] for route in ("totals", "summary", "explain")} == {40}

    history = ok(client.get(f"/models/{name}/history"))
    assert (history["y"][-1], history["ahead"][0]) == (LATER.y[238], ASKED["day"][0])
    assert history["latest"] == {"price": LATER.price[-2:].tolist()}
    assert client.get(f"/models/{name}/plot").text != client.get(f"/models/{model}/plot").text
    # Each day was scored from the day before, so only the jump's first days were missed.
    assert own.monitor(name, last=20).pinball[own.monitor(name).tau.index(0.5)] < 1


def test_repeats_corrections_and_deleted_batches_leave_no_trace(client, own, name, estimator):
    own.record(name, LATER[:30])
    first = ask(client, name)
    wrong = own.record(name, LATER[30:].assign(y=0)).batch
    assert ask(client, name)["outcomes"] == 40
    right = own.record(name, ROWS[:240]).batch  # with the training rows, which tell nothing new
    corrected = ask(client, name)
    assert corrected["outcomes"] == 40
    np.testing.assert_allclose(corrected["quantiles"], observed(estimator, LATER).predict(ASKED, TAU))
    history = ok(client.get(f"/models/{name}/history"))
    assert len(set(history["x"])) == len(history["x"])
    for batch in (wrong, right):
        own.delete_batch(name, batch)
    assert ask(client, name) == first


def test_an_update_takes_the_outcomes_in_and_a_rollback_observes_them_again(client, own, name):
    own.record(name, LATER[:30])
    child = own.update(name, name=name, progress=False)
    assert ask(client, name) == ask(client, child.id)
    own.record(name, LATER[30:])
    assert ask(client, name)["outcomes"] == 10
    own.delete(child)
    assert ask(client, name)["outcomes"] == 40


def test_a_new_series_is_forecast_and_drawn(client, own, name):
    for rows in (LATER[:20], LATER[20:]):
        own.record(name, rows.replace({"shop": {"south": "west"}}))
    history = ok(client.get(f"/models/{name}/history?group=west"))
    assert (history["choices"], len(history["y"])) == ([["north"], ["south"], ["west"]], 20)
    x, _ = own.forecast(name, 1, 0.5, x={"price": 1})
    assert x["day"] == ["2024-04-30", "2024-04-10", "2024-04-30"]


def test_every_piece_of_a_large_question_is_answered_from_the_outcomes(own, name, tmp_path, monkeypatch):
    own.record(name, LATER)
    whole = own.quantiles(name, ASKED, TAU)
    monkeypatch.setattr("qgp.client.batches._NUMBERS", 12)
    np.testing.assert_allclose(own.quantiles(name, ASKED, TAU), whole)
    monkeypatch.setattr("qgp.client.answers._EXPLAINED_ROWS", 3)
    pd.DataFrame(ASKED).to_csv(tmp_path / "asked.csv", index=False)
    lines = b"".join(own.stream_csv(name, tmp_path / "asked.csv", "explain", tau=0.5))
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(lines))["q0.5"], whole[:, 1])


def test_an_estimator_counts_each_row_once_and_its_pickle_keeps_them(estimator):
    plain = observed(estimator, LATER)
    messy = observed(estimator, LATER[:30].assign(y=0), LATER[:30], LATER[10:], LATER[10:])
    for each in (messy, copy_of(messy), observed(messy, LATER)):
        assert each.outcomes_ == 40
        np.testing.assert_allclose(each.predict(ASKED, TAU), plain.predict(ASKED, TAU))
    assert plain.forecast(3, X=PLAN).x["day"][:3] == ASKED["day"][::2]
    assert plain.score(ASKED, ROWS.y[240:246]) == estimator.score(ASKED, ROWS.y[240:246])


def test_a_plan_gives_the_quantiles_of_its_rows(client, own, name, tmp_path):
    own.record(name, LATER)
    path, question = f"/models/{name}/forecast", {"steps": 3, "tau": TAU}
    by_series = ok(client.post(path, json=question | {"x": PLAN}))
    assert by_series["x"] == {
        "day": ASKED["day"][::2] * 2,
        "shop": sorted(SHOPS * 3),
        "price": [1] * 3 + [2] * 3,
    }
    assert own.quantiles(name, by_series["x"], TAU).tolist() == by_series["quantiles"]

    # A whole quarter's plan, as a German spreadsheet saves it.
    plan = ROWS.drop(columns="y").assign(day=pd.to_datetime(ROWS.day).dt.strftime("%d.%m.%Y"))
    plan.to_csv(tmp_path / "plan.csv", sep=";", decimal=",", index=False)
    x, quantiles = own.forecast(name, 3, TAU, x=tmp_path / "plan.csv", groups=["south"])
    assert x == {column: cells[1::2] for column, cells in ASKED.items()}
    np.testing.assert_allclose(quantiles, ask(client, name)["quantiles"][1::2])

    some = ok(client.post(f"{path}?steps=1&tau=0.5", content="shop,price\nsouth,1\neast,2\n", headers=CSV))
    assert some["x"]["shop"] == ["south", "east"]
    assert {"new_series", "unplanned_series"} <= {each["code"] for each in some["warnings"]}


def test_a_plan_that_does_not_say_is_refused(client, name):
    def code(words, **fields):
        return refused(
            client.post(f"/models/{name}/forecast", json={"steps": 2, "tau": 0.5} | fields), 422, words
        )

    assert code("'price'") == "needs_features"
    assert code("'price'", x={"shop": SHOPS}) == "missing_column"
    assert code("'2024-04-11'", x={"day": ["2024-04-10"], "price": [1]}) == "incomplete_plan"
    assert code("'east'", x=PLAN, groups=["east"]) == "incomplete_plan"
    assert code("rows 0 and 1", x={"price": [1, 2]}) == "ambiguous_plan"
    assert code("row 1: 'dear'", x={"shop": SHOPS, "price": [1, "dear"]}) == "invalid_cell"


def test_the_backtest_has_training_rows_with_the_diagnostics_loss(client, own, name, estimator, shop):
    found, facts = own.backtest(name), estimator.diagnostics_
    rows = pd.DataFrame(found.x | {"y": found.y})
    assert len(rows.merge(PAST)) == len(rows) > 30
    assert (pd.to_datetime(rows.day) - pd.to_datetime(found.origin)).dt.days.between(1, 3).all()
    error = found.y[:, None] - found.quantiles
    loss = np.maximum(found.tau * error, (found.tau - 1) * error).mean(axis=0)
    np.testing.assert_allclose(loss, facts["pinball"], rtol=1e-6)
    np.testing.assert_array_equal(estimator.backtest().quantiles, found.quantiles)

    south = pd.read_csv(io.BytesIO(own.backtest_csv(name, [0.5], group="south")))
    assert list(south) == ["day", "shop", "price", "origin", "y", "q0.5"]
    np.testing.assert_allclose(south.y, rows.y[rows.shop == "south"])
    refused(client.get(f"/models/{name}/backtest?group=west"), 422, "'west'")
    assert ok(client.get(f"{shop}/backtest"))["origin"] is None
