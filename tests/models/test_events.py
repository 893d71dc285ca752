"""`event` in training and in `evaluate`, and `evaluate`'s weights and periods."""

import numpy as np
import pytest

from qgp import QuantileGP
from qgp.errors import InputError
from qgp.models import Model, TrainOptions, prepare
from qgp.models.training.verdict import judge
from qgp.models.updating.lineage import Lineage
from qgp.tables import from_python
from tests.models.fitting import TAU, ask, days, fit, warning, wave


def tickets(rows, seed=0, end=8.0):
    """The table, and the true hours. No ticket was followed past `end`."""
    rng = np.random.default_rng(seed)
    size = rng.uniform(0, 1, rows)
    hours, limit = np.exp(1 + size + 0.5 * rng.normal(size=rows)), np.minimum(rng.exponential(25, rows), end)
    return {"size": size, "hours": np.minimum(hours, limit), "closed": hours <= limit}, hours


@pytest.fixture(scope="module")
def model():
    return Model.from_state(fit(tickets(400)[0], method="auto", target="hours", event="closed").to_state())


def prepared(closed, **options):
    table = from_python({"size": np.arange(len(closed)), "hours": np.arange(len(closed)), "closed": closed})
    return prepare(table, None, TrainOptions(**{"target": "hours", "event": "closed"} | options))


@pytest.mark.parametrize(
    "words", [(True, False), (1, 0), (1.0, 0.0), ("TRUE", "false"), ("Yes", "no"), ("1", "0")]
)
def test_any_yes_and_no_are_read_and_the_column_is_no_feature(words):
    queued = Lineage.from_state(Lineage(prepared(list(words) * 10)).to_state()).training
    assert queued.seen.tolist() == [True, False] * 10
    assert (queued.event, queued.encoder.names) == ("closed", ("size",))


@pytest.mark.parametrize(
    ("closed", "options", "message"),
    [
        ([1, 2] * 10, {}, "row 1: 2 is not yes or no.* For R's coding as 1 and 2, subtract 1"),
        ([0, 1, 2] * 10, {}, "row 2: 2 is not yes or no"),
        (["dead", "alive"] * 10, {}, "'dead' is not yes or no"),
        ([1, 0.5] * 10, {}, "0.5 is not yes or no"),
        ([1, 0] * 10 + [None], {}, "row 20: None is missing"),
        ([1, 0] * 9, {}, "marks 9 outcomes as seen, but .* at least 10"),
        ([1, 0] * 10, {"method": "hqgp"}, "event needs method auto"),
        ([1, 0] * 10, {"event": "hours"}, "both target and event"),
        ([1, 0] * 10, {"group": "closed"}, "both event and group"),
        ([1, 0] * 10, {"features": ["closed"]}, "both event and features"),
    ],
)
def test_a_wrong_event_is_refused_with_the_cause(closed, options, message):
    with pytest.raises(InputError, match=message):
        prepared(closed, **options)


def test_with_every_outcome_seen_the_fit_is_the_usual_one():
    x, y = wave(30)
    told, plain = fit({"x": x, "seen": [1] * 30}, y, "auto", event="seen"), fit({"x": x}, y, "auto")
    assert np.array_equal(ask(told, x), ask(plain, x))


@pytest.mark.slow
def test_only_answers_past_the_follow_up_get_a_warning(model):
    rows = from_python({"size": [0.05, 0.95]})
    assert model.follow_up == model.diagnostics["follow_up"] == 8
    assert ask(model, [0.5], 0.5) == pytest.approx(np.exp(1.5), rel=0.1)
    assert not model.quantiles(rows, 0.25).warnings
    for answer in (
        model.quantiles(rows, 0.8),
        model.quantiles(rows, 0.25, elapsed=[0, 7.9]),
        model.cdf(rows, [3, 9]),
        model.explain(rows, 0.8),
        model.totals(rows, 0.8),
    ):
        assert warning(answer.warnings, "beyond_follow_up")["rows"] == [1]
    assert 1 in warning(model.samples(rows, 50).warnings, "beyond_follow_up")["rows"]
    mean = model.moments(from_python({"size": [0.6]}), 0.01)
    assert mean.mean_above < 8
    assert warning(mean.warnings, "beyond_follow_up")


@pytest.mark.slow
def test_ranges_of_small_censored_counts_are_not_blamed_for_their_ties():
    rng = np.random.default_rng(0)
    price = rng.uniform(0, 1, 500)
    demand, stock = rng.poisson(2 - price), rng.integers(1, 7, 500)
    table = {"price": price, "left": demand < stock}
    model = fit(table, np.minimum(demand, stock - 1.0), "auto", event="left")
    assert model.diagnostics["below"][0] == 0
    assert "miss" not in (found := judge(model.diagnostics, 500)).message
    assert found.verdict in ("ok", "unknown")


@pytest.mark.slow
def test_a_censored_model_answers_when_every_row_is_bad(model):
    rows = from_python({"size": ["big"]})
    for answer in (
        model.quantiles(rows, 0.5, elapsed=1, on_error="null").quantiles,
        model.moments(rows, on_error="null").mean,
        model.explain(rows, 0.5, on_error="null").contributions,
        model.samples(rows, 2, joint=True, on_error="null").samples,
    ):
        assert np.isnan(answer).all()


@pytest.mark.slow
def test_evaluate_uses_the_models_event_column_or_says_that_it_is_absent(model):
    table, hours = tickets(4000, seed=1)
    table["kind"] = np.arange(4000) % 2
    found = model.evaluate(from_python(table), target="hours", tau=TAU, by="kind")
    truth = model.evaluate(from_python({"size": table["size"]}), hours, tau=TAU)
    assert warning(truth.warnings, "no_event")
    assert found.coverage == pytest.approx(truth.coverage, abs=0.02)
    assert (found.rows, found.follow_up, truth.follow_up) == (4000, 8, None)
    odd = model.evaluate(from_python({name: each[1::2] for name, each in table.items()}), None, "hours", TAU)
    assert found.groups[1]["pinball"] == pytest.approx(odd.pinball)
    assert found.groups[1]["crps"] == pytest.approx(odd.crps)


@pytest.mark.slow
@pytest.mark.parametrize("closed", [[False], [False, False], [True, False], [False, True]])
def test_a_handful_of_censored_rows_get_finite_scores_and_a_warning(model, closed):
    table = from_python({"size": [0.5] * len(closed), "hours": [2.0, 0.0][: len(closed)], "closed": closed})
    found = model.evaluate(table, target="hours")
    assert np.isfinite([found.crps, *found.pinball, *found.coverage]).all()
    assert warning(found.warnings, "beyond_follow_up")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("roles", "validation"), [({"group": "shop"}, "by_group"), ({"group": "shop", "time": "day"}, "forward")]
)
def test_sales_cut_off_by_the_stock_give_the_demand_of_groups_and_of_later_days(roles, validation):
    """One table's error has a deviation of about 1, and sales alone would err by about 2. So take eight."""
    level, errors, coverages = np.repeat(np.linspace(20, 30, 6), 50), [], []
    for rng in map(np.random.default_rng, range(8)):
        demand, stock = rng.normal(level, 4), level + rng.normal(0, 3, 300)
        table = {"day": days(50) * 6, "shop": np.repeat(list("abcdef"), 50), "left": demand <= stock}
        model = fit(table, np.minimum(demand, stock), "auto", event="left", **roles)
        quantiles = ask(model, {"day": ["2024-02-20"] * 6, "shop": list("abcdef")}, [0.5, 0.8])
        errors.extend(quantiles - level[::50, None] - [0, 0.84 * 4])
        # Stock follows a shop's level, so censoring is independent of y only where the shop is known.
        coverages.append(model.diagnostics.get("known_groups", model.diagnostics)["coverage"][3])
        assert model.diagnostics["validation"] == validation
    assert np.mean(errors, axis=0) == pytest.approx([0, 0], abs=1)
    assert np.mean(coverages) == pytest.approx(0.5, abs=0.1)


@pytest.fixture(scope="module")
def plain():
    return fit(*wave())


def test_weights_count_as_repeats_and_zero_drops_a_row(plain):
    (x, y), weight = wave(30, seed=1), np.arange(30) % 4
    found = plain.evaluate(from_python({"x1": x, "w": weight, "odd": weight % 2}), y, by="odd", weight="w")
    repeated = from_python({"x1": x.repeat(weight), "odd": (weight % 2).repeat(weight)})
    expected = plain.evaluate(repeated, y.repeat(weight), by="odd")
    for one, other in zip([vars(found), *found.groups], [vars(expected), *expected.groups], strict=True):
        for score in ("pinball", "coverage", "crps"):
            assert one[score] == pytest.approx(other[score])
    assert (found.rows, warning(found.warnings, "dropped_rows")["count"]) == (22, 8)


@pytest.mark.parametrize(
    ("period", "groups"),
    [
        ("day", {"1969-12-31": 1, "2023-12-31": 1, "2024-01-01": 1, "2024-01-07": 2}),
        ("week", {"1969-12-29": 1, "2023-12-25": 1, "2024-01-01": 3}),
        ("month", {"1969-12": 1, "2023-12": 1, "2024-01": 3}),
        ("year", {"1969": 1, "2023": 1, "2024": 3}),
    ],
)
def test_dates_are_grouped_by_their_periods_on_their_own_clocks(plain, period, groups):
    dates = ["2024-01-07T23:30-05:00", "2024-01-01", None, "2023-12-31", "1969-12-31 18:00", "2024-01-07"]
    found = plain.evaluate(from_python({"x1": [0.5] * 6, "on": dates}), [0] * 6, by="on", period=period)
    assert [(each["value"], each["rows"]) for each in found.groups] == [*groups.items(), (None, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": "week"}, "needs by"),
        ({"period": "week", "by": "x1"}, "by must name a column of dates"),
        ({"period": "week", "by": "at"}, "times of day"),
        ({"period": "decade", "by": "at"}, "must be one of day, week"),
        ({"weight": "w"}, "is not a weight"),
    ],
)
def test_a_wrong_period_or_weight_is_refused(plain, options, message):
    with pytest.raises(InputError, match=message):
        plain.evaluate(from_python({"x1": [0.5], "at": ["10:30"], "w": [-1]}), [0], **options)


@pytest.mark.slow
def test_the_estimator_takes_events_and_gives_the_new_answers():
    table, _ = tickets(120)
    estimator = QuantileGP().fit(table["size"][:, None], table["hours"], event=table["closed"])
    assert estimator.diagnostics_["censored"] == np.mean(~table["closed"])
    median = estimator.predict([[0.2]])
    assert estimator.predict([[0.2]], 0.2, elapsed=median) == pytest.approx(estimator.predict([[0.2]], 0.6))
    assert estimator.explain([[0.2]]).quantiles[0] == median
    with pytest.warns(UserWarning, match="beyond the follow-up"):
        assert estimator.summary([[0.9]]).mean > median
    with pytest.warns(UserWarning, match="'big' is not a number"):
        assert np.isnan(estimator.predict([["big"]], on_error="null"))
