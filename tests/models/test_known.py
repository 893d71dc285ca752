"""`increasing`, `decreasing` and `exposure`: guarantees that hold for any rows, after export and update."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from qgp.core.censoring.mixture import MayNeverEnd
from qgp.core.censoring.tail import WithTail
from qgp.core.constraints.index import fit_index
from qgp.core.constraints.tables import pooled
from qgp.core.data import Dataset, Roles
from qgp.core.distributions import NegativeBinomial
from qgp.core.distributions.slices import moments
from qgp.core.methods.auto.model import AutoModel
from qgp.core.methods.auto.widening import widened
from qgp.core.numerics.regression import Regression
from qgp.core.preprocessing.ordered_columns import OrderedColumns
from qgp.errors import InputError
from qgp.models import TrainOptions, prepare
from qgp.models.storage import Export
from qgp.tables import from_python
from tests.models.fitting import ask, is_sound, warning
from tests.models.living import daily, trained
from tests.models.test_observing import observed

TAU = [1e-300, 1e-9, 0.003, 0.1, 0.37, 0.5, 0.9, 0.9991, 1 - 1e-16]
KINDS = ["counts", "zeros", "no zeros", "never used"]
SIGNS = {"a": 1, "b": -1, "c": 1}


def houses(count, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.random((count, 4)), columns=list("abcd"))
    y = 3 * rows.a - 2 * rows.b + np.sin(5 * rows.d) + (0.2 + 0.4 * rows.a) * rng.normal(size=count)
    return rows.assign(c=rows.c.where(rows.c > 0.1), town=rng.choice(["x", "y"], count), y=y)


def policies(kind, count, seed):
    rng = np.random.default_rng(seed)
    x, years = rng.random(count), np.exp(rng.uniform(-1.5, 1.5, count))
    claims = rng.poisson(years * np.exp(x))
    y = {
        "counts": claims,
        "zeros": rng.gamma(2 * claims),
        "no zeros": rng.gamma(5 * years, np.exp(x)),
        "never used": (rng.random(count) < 0.5) * years * rng.gamma(9, np.exp(x)),
    }
    return pd.DataFrame({"x": x, "years": years, "y": y[kind]})


def lives(kept, new_rows):
    """The model as trained, as imported, and as updated."""
    export = Export.from_bytes(Export(kept.model, None, None, None, 0.0, kept.lineage).to_bytes())
    return kept.model, export.model, kept.updated(new_rows).model


def means(model, rows):
    return model.moments(from_python(rows), 0.5).mean


def loss(model, rows):
    return np.mean(model.evaluate(from_python(rows), target="y").pinball)


def never_falls(values):
    """Along the second axis, to within rounding."""
    return (np.diff(values, axis=1) >= -1e-12 * np.abs(values).max(axis=1, keepdims=True)).all()


@pytest.fixture(scope="module")
def ordered():
    return lives(trained(houses(150, 0), increasing=["a", "c"], decreasing=["b"]), houses(20, 1))


def rearranged(model):
    """With other knots than its rows asked for, with a floor, and with an index that was never taught."""
    own, rng = model.predictor, np.random.default_rng(0)
    weights = "log_slopes", "log_mixing", "biases", "log_heights"
    wild = replace(own.index, **{name: rng.normal(size=getattr(own.index, name).shape) for name in weights})
    for change in {"knots": 2}, {"knots": 48, "limits": np.array([-1, np.inf])}, {"index": wild}:
        yield replace(model, predictor=replace(own, **change))


@pytest.mark.parametrize("column", SIGNS)
def test_no_quantile_or_mean_moves_against_a_column_whatever_the_others_are(ordered, column):
    rng = np.random.default_rng(0)
    others = pd.DataFrame(rng.normal(0.5, 0.6, (12, 4)), columns=list("abcd")).mask(
        rng.random((12, 4)) < 0.15
    )
    others["town"] = rng.choice(["x", "y", "new"], 12)
    steps = np.sort(np.r_[-1e4, rng.uniform(-0.1, 1.1, 38), 1e4])[:: SIGNS[column]]
    rows = others.loc[others.index.repeat(40)].assign(**{column: np.tile(steps, 12)})
    for model in *ordered, *rearranged(ordered[0]):
        quantiles = ask(model, rows, TAU)
        assert is_sound(quantiles)
        assert never_falls(quantiles.reshape(12, 40, -1))
        assert never_falls(means(model, rows).reshape(12, 40))


def test_a_true_order_costs_little_and_gets_no_warning(ordered):
    free, new = trained(houses(150, 0)).model, houses(300, 2)
    assert not never_falls(ask(free, new[:1].loc[[0] * 50].assign(c=np.linspace(0, 1, 50)), TAU)[None])
    assert loss(ordered[0], new) < 1.05 * loss(free, new)
    assert ordered[0].warnings == ()


def step(rng, count):
    rows = pd.DataFrame(rng.random((count, 2)), columns=["a", "b"])
    return rows.assign(y=3 * (rows.a > 0.37) + rows.b + 0.1 * rng.normal(size=count))


def tied(rng, count):
    """`a` and `b` are nearly fixed by other columns, so most of their combinations never occur."""
    rows = pd.DataFrame(rng.normal(size=(count, 2)), columns=["c", "d"])
    rows["a"], rows["b"] = (rows.c + sign * rows.d + 0.2 * rng.normal(size=count) for sign in (1, -1))
    return rows.assign(y=np.tanh(rows.a) + rows.b / 2 + np.sin(2 * rows.c) + 0.1 * rng.normal(size=count))


def moving_step(rng, count):
    rows = pd.DataFrame(rng.random((count, 3)), columns=["a", "b", "c"])
    return rows.assign(y=3 * (rows.a > 0.3 + 0.4 * rows.c) + rows.b + 0.2 * rng.normal(size=count))


def hinge(rng, count):
    rows = pd.DataFrame(rng.random((count, 2)), columns=["a", "b"])
    return rows.assign(y=np.maximum(2 * rows.a + rows.b - 1 + 0.01 * rng.normal(size=count), 0))


@pytest.mark.parametrize("table", [step, tied, moving_step, hinge])
def test_a_true_order_costs_little_on_tables_that_no_sum_of_curves_fits(table):
    rng = np.random.default_rng(0)
    model, new = trained(table(rng, 400), increasing=["a", "b"]).model, table(rng, 500)
    assert loss(model, new) < 1.05 * loss(replace(model, predictor=model.predictor.predictor), new)
    assert model.diagnostics["order"]["contradicted"] == []
    assert model.diagnostics["order"]["cost"] > -0.01  # or else its scores have seen their own rows


def test_a_false_order_is_kept_and_warned_of_and_its_ranges_still_hold():
    model, new = trained(houses(400, 0), decreasing=["a", "b"]).model, houses(300, 2)
    assert "along 'a'." in warning(model.warnings, "order_contradicted")["message"]
    assert never_falls(-ask(model, new[:1].loc[[0] * 50].assign(a=np.linspace(0, 1, 50)), TAU)[None])
    low, high = ask(model, new, [0.05, 0.95]).T
    assert np.mean((low <= new.y) & (new.y <= high)) > 0.8
    assert np.mean(model.diagnostics["pinball"]) == pytest.approx(loss(model, new), rel=0.2)


def test_counts_stay_whole_and_in_order_for_known_and_new_groups():
    rows = policies("counts", 120, 0).assign(who=[f"p{each % 20}" for each in range(120)])
    model = trained(rows, increasing=["years"], group="who").model
    asked = pd.DataFrame(
        {"x": 0.5, "years": np.tile(np.linspace(0, 5, 30), 2), "who": np.repeat(["p1", "z"], 30)}
    )
    quantiles = ask(model, asked, TAU)
    assert never_falls(quantiles.reshape(2, 30, -1))
    assert (quantiles == quantiles.round()).all()


def test_forecasts_keep_the_order_and_follow_their_outcomes():
    rng = np.random.default_rng(0)

    def sales(count, first, level):
        rows = pd.concat([daily(count, first, shop, level, seed) for seed, shop in enumerate("ns")])
        price = rng.uniform(1, 2, len(rows))
        return rows.assign(price=price, y=rows.y - 4 * price)

    kept = trained(sales(80, 0, 20), time="day", group="shop", decreasing=["price"], horizon=3)
    assert kept.model.diagnostics["order"]["cost"] < 0.05
    later = sales(15, 80, 26)
    asked = pd.concat([daily(1, 95, "n"), daily(1, 400, "new"), daily(1, 7, "s")], ignore_index=True)
    asked = asked.loc[asked.index.repeat(20)].assign(price=np.tile(np.linspace(0.5, 2.5, 20), 3))
    medians = []
    for model in observed(kept.model, later), *lives(kept, later):
        quantiles = ask(model, asked, TAU)
        assert never_falls(-quantiles.reshape(3, 20, -1))
        np.testing.assert_allclose(ask(model, asked[9:10], TAU), quantiles[9:10])
        medians.append(quantiles[[5, 14], TAU.index(0.5)])
    assert medians[1] == pytest.approx([16, 12], abs=0.7)
    assert (medians[0] > medians[1] + 2).all()


@pytest.mark.parametrize("rate", [0.4, 30.0])
def test_forecasts_are_in_proportion_to_the_exposure_and_follow_their_outcomes(rate):
    rng = np.random.default_rng(0)

    def sales(count, first, rate):
        rows = pd.concat([daily(count, first, shop) for shop in "ns"])
        hours = rng.uniform(2, 12, len(rows))
        return rows.assign(hours=hours, y=rng.poisson(rate * hours))

    kept = trained(sales(80, 0, rate), time="day", group="shop", exposure="hours", horizon=3)
    assert kept.model.diagnostics["validation"] == "forward"
    later, hours = sales(30, 80, 3 * rate), np.geomspace(0.1, 100, 12)
    asked = pd.concat([daily(1, 110, "n"), daily(1, 400, "new"), daily(1, 7, "s")], ignore_index=True)
    asked = asked.loc[asked.index.repeat(12)].assign(hours=np.tile(hours, 3))
    found = []
    for model in observed(kept.model, later), *lives(kept, later):
        assert never_falls(ask(model, asked, TAU).reshape(3, 12, -1))
        rates = means(model, asked).reshape(3, 12) / hours
        np.testing.assert_allclose(rates / rates[:, :1], 1, rtol=1e-6)
        found.append(rates[0, 0] / rate)
    assert found == pytest.approx([3, 1, 1, 3], rel=0.25)


def test_a_total_over_an_exposure_has_the_errors_that_last_in_its_series():
    rng = np.random.default_rng(0)
    hours = rng.uniform(6, 10, 110)
    rows = (
        daily(110).drop(columns="shop").assign(hours=hours, y=hours * (100 + rng.normal(size=110).cumsum()))
    )
    model = trained(rows[:100], time="day", exposure="hours", horizon=10).model
    of_total = np.ptp(model.totals(from_python(rows[100:]), [0.1, 0.9]).quantiles)
    assert of_total > 2 * np.linalg.norm(np.diff(ask(model, rows[100:], [0.1, 0.9])))


def test_pooling_is_the_weighted_isotonic_regression():
    rng = np.random.default_rng(0)
    tables, weight = np.sort(rng.normal(size=(20, 9, 3))), rng.random((20, 9))
    for found, own, its_weight in zip(pooled(tables, weight), tables, weight, strict=True):
        expected = [optimize.isotonic_regression(level, weights=its_weight).x for level in own.T]
        np.testing.assert_allclose(found.T, expected)


def test_rising_weights_are_the_likeliest_that_are_not_negative():
    rng = np.random.default_rng(0)
    matrix, y = rng.normal(size=(30, 8)) + rng.normal(size=(30, 1)), rng.normal(size=30)
    regression = Regression(matrix, np.zeros(8, int), np.ones(1), (1, 1), rising=5)
    least = np.r_[np.full(3, -np.inf), np.zeros(5)]
    expected = optimize.lsq_linear(np.r_[matrix, np.eye(8)], np.pad(y, (0, 8)), (least, np.inf), "bvls").x
    assert 0 < np.sum(expected == 0) < 5
    np.testing.assert_allclose(regression.solve(matrix.T @ matrix, y).weights, expected, atol=1e-12)


def test_the_index_is_taught_by_its_true_gradient(monkeypatch):
    rng, minimize = np.random.default_rng(0), optimize.minimize
    cells, others, answers = rng.random((9, 4, 2)), rng.normal(size=(9, 3)), rng.normal(size=(9, 4))
    data = replace(Dataset.of(cells[:, 0], answers[:, 0]), roles=Roles(increasing=(0, 1)))
    losses = []

    def spy(loss, start, **options):
        losses.append((loss, start + 0.1 * rng.normal(size=len(start))))
        return minimize(loss, start, **options)

    monkeypatch.setattr(optimize, "minimize", spy)
    fit_index(OrderedColumns.of(data), cells, others, answers, rng)
    ((loss, at),) = losses
    np.testing.assert_allclose(loss(at)[1], optimize.approx_fprime(at, lambda flat: loss(flat)[0]), atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"exposure": "years"}], ids=str)
def test_an_ordered_column_may_vary_in_nothing_but_its_gaps(options):
    rows = policies("zeros", 60, 0).assign(flag=[1, None] * 30)
    model = trained(rows, increasing=["flag"], **options).model
    assert is_sound(ask(model, rows.assign(flag=[0, None, 2] * 20), TAU))


@pytest.mark.parametrize("kind", KINDS)
def test_the_mean_is_proportional_to_the_exposure_and_no_quantile_falls(kind):
    years = np.geomspace(1e-3, 300, 40)
    rows = pd.DataFrame({"x": np.repeat([-3, 0.2, 0.9, np.nan], 40), "years": np.tile(years, 4)})
    models = lives(trained(policies(kind, 300, 0), exposure="years"), policies(kind, 30, 1))
    for model in models:
        rates, quantiles = means(model, rows).reshape(4, 40) / years, ask(model, rows, TAU)
        np.testing.assert_allclose(rates / rates[:, :1], 1, rtol=1e-6)
        assert is_sound(quantiles)
        assert never_falls(quantiles.reshape(4, 40, -1))

    new = policies(kind, 1000, 2)
    assert means(models[0], new).sum() == pytest.approx(new.y.sum(), rel=0.15)
    for part in new[new.years < 0.6], new[new.years > 1.7]:
        low, high = ask(models[0], part, [0.1, 0.9]).T
        assert np.mean(part.y < low) < 0.18
        assert np.mean(part.y > high) < 0.18
    low, high = models[0].totals(from_python(new[:100]), [0.001, 0.999]).quantiles[0]
    assert low < new.y[:100].sum() < high


@pytest.mark.parametrize("kind", KINDS)
def test_an_order_and_an_exposure_both_hold(kind):
    def with_idle(rows):
        """`idle` has no effect, so only the order keeps it in line. It has gaps, and cells of 0."""
        return rows.assign(
            idle=np.resize([0, 1, None, 2, 3, 5, 8], len(rows)), kind=np.resize([*"ab"], len(rows))
        )

    table, new = with_idle(policies(kind, 300, 0)), with_idle(policies(kind, 1000, 2))
    kept = trained(table, exposure="years", increasing=["x"], decreasing=["idle"])
    axes = {"x": np.linspace(-2, 3, 16), "idle": np.arange(9, -2, -1), "years": np.geomspace(0.01, 50, 6)}
    rows = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False).assign(kind="a")
    for model in lives(kept, with_idle(policies(kind, 30, 1))):
        quantiles, rates = ask(model, rows, TAU).reshape(16, 11, 6, -1), means(model, rows) / rows.years
        assert all(never_falls(quantiles.swapaxes(1, axis)) for axis in range(4))
        np.testing.assert_allclose(np.ptp(np.log(rates.to_numpy().reshape(-1, 6)), axis=1), 0, atol=1e-6)
    assert loss(kept.model, new) < 1.05 * loss(trained(table, exposure="years").model, new)
    assert kept.model.warnings == ()
    false = trained(table, exposure="years", decreasing=["x"]).model
    if kind != "never used":  # half of whose rows say nothing of x
        assert "along 'x'." in warning(false.warnings, "order_contradicted")["message"]
    assert never_falls(-ask(false, rows, TAU).reshape(1, 16, -1))


@pytest.mark.parametrize("are_counts", [True, False])
def test_with_an_exposure_a_known_group_has_its_own_rate_and_a_new_one_wider_ranges(are_counts):
    rng = np.random.default_rng(0)
    rates = np.exp(0.6 * rng.normal(size=240))

    def fleets(codes):
        years = rng.uniform(0.5, 3, len(codes))
        claims = rng.poisson(2 * years * rates[codes])
        y = claims if are_counts else rng.gamma(3 * claims)
        return pd.DataFrame({"fleet": [f"f{code}" for code in codes], "years": years, "y": y})

    known, new = fleets(np.arange(1000) % 40), fleets(40 + np.arange(1000) % 200)
    kept = trained(fleets(np.arange(480) % 40), exposure="years", group="fleet")
    for model in lives(kept, fleets(np.arange(30) % 45)):
        assert np.corrcoef(means(model, known[:40]) / known.years[:40], rates[:40])[0, 1] > 0.85
        for rows in known, new:
            low, high = ask(model, rows, [0.1, 0.9]).T
            assert np.mean(rows.y < low) < 0.15
            assert 0.04 < np.mean(rows.y > high) < 0.17
            np.testing.assert_allclose(
                means(model, rows.assign(years=3 * rows.years)), 3 * means(model, rows)
            )
    assert kept.model.diagnostics["validation"] == "by_group"
    assert np.mean(kept.model.diagnostics["pinball"]) == pytest.approx(loss(kept.model, new), rel=0.25)


@pytest.mark.parametrize(
    ("follow_up", "share_ending", "kind"), [(9, 1, AutoModel), (0.5, 1, WithTail), (60, 0.6, MayNeverEnd)]
)
def test_censored_durations_keep_an_order(follow_up, share_ending, kind):
    def cases(count, seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame(rng.random((count, 3)), columns=list("abc"))
        lasts = np.exp(1.5 * rows.a - rows.c + 0.6 * rng.normal(size=count))
        lasts = lasts.where(rng.random(count) < share_ending ** (2 * rows.a), np.inf)
        stops = rng.uniform(0.5, 1, count) * follow_up
        return rows.assign(y=np.minimum(lasts, stops), ended=(lasts <= stops).astype(int))

    kept = trained(cases(400, 0), event="ended", increasing=["a"], decreasing=["b"])
    assert kind in {type(kept.model.predictor), type(kept.model.predictor.predictor)}
    axes = {"a": np.linspace(-0.5, 1.5, 15), "b": np.linspace(1.5, -0.5, 15), "c": [0.1, 0.8, np.nan]}
    rows = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    for model in lives(kept, cases(30, 1)):
        quantiles = np.nan_to_num(ask(model, rows, TAU), nan=1e100).reshape(15, 15, 3, -1)
        assert all(never_falls(np.log1p(quantiles).swapaxes(1, axis)) for axis in (0, 1, 3))
    free, new = trained(cases(400, 0), event="ended").model, cases(600, 2)
    assert loss(kept.model, new) < 1.05 * loss(free, new)
    assert kept.model.diagnostics["order"]["contradicted"] == []


def test_counts_follow_a_rule_that_no_sum_of_effects_can():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((800, 4)), columns=list("abcd")).assign(years=rng.uniform(1, 3, 800))
    rate = np.where((rows.a > 0.5) ^ (rows.b > 0.5), 5, 1)
    model = trained(rows.assign(y=rng.poisson(rate * rows.years)), exposure="years").model
    assert model.diagnostics["hyperparameters"]["exposure"]["share"] > 0.5
    assert np.abs(means(model, rows) / rows.years - rate).mean() < 0.6


def test_an_exposure_that_never_varied_still_scales_the_answers():
    model = trained(policies("zeros", 60, 0).assign(years=1), exposure="years").model
    half, double = means(model, {"x": [0.5, 0.5], "years": [0.5, 2]})
    assert double == pytest.approx(4 * half)
    for bad in (0, -1, None):
        with pytest.raises(InputError, match="not an exposure"):
            ask(model, {"x": [0.5], "years": [bad]})


@pytest.mark.parametrize("options", [{"increasing": ["x"]}, {"exposure": "x"}], ids=str)
@pytest.mark.parametrize("y", [[1, 2, 2, 4, 3, 7], [0, 2.5, 1.5, 4.5, 3.5, 9.5], [1.5, 1.5, 3, 3, 4.5, 4.5]])
def test_a_few_rows_of_one_column_are_enough(options, y):
    model = trained(pd.DataFrame({"x": [1, 1, 2, 2, 3, 3], "y": y}), **options).model
    quantiles = ask(model, {"x": [0.5, 1, 2.5, 3, 9]}, TAU)
    assert is_sound(quantiles)
    assert never_falls(quantiles[None])
    assert 1 < quantiles[2, TAU.index(0.5)] < 7


def test_widening_reaches_counts_and_keeps_their_mean():
    model = trained(policies("counts", 60, 0), exposure="years").model
    rows = from_python({"x": [0.5], "years": [1]})
    before, after = model.moments(rows), replace(model, predictor=widened(model.predictor, 1.5)).moments(rows)
    assert after.mean == pytest.approx(before.mean)
    assert after.deviation == pytest.approx(1.5 * before.deviation, rel=0.15)


def test_widening_keeps_the_mean_of_amounts():
    model = trained(policies("no zeros", 60, 0), exposure="years").model
    rows = from_python({"x": [0.5], "years": [1]})
    before, after = model.moments(rows), replace(model, predictor=widened(model.predictor, 1.5)).moments(rows)
    assert after.mean == pytest.approx(before.mean, rel=0.01)
    assert after.deviation == pytest.approx(1.5 * before.deviation, rel=0.15)


def test_the_negative_binomial_agrees_with_scipy():
    mean, shape, tau = np.array([0.05, 3, 400]), np.array([0.5, 1e5, 4]), np.array([0.01, 0.5, 0.97])
    ours, theirs = NegativeBinomial(mean, shape), stats.nbinom(shape, shape / (shape + mean))
    np.testing.assert_array_equal(ours.quantiles(tau), theirs.ppf(tau[:, None]).T)
    np.testing.assert_allclose(ours.cdf(mean), theirs.cdf(mean))
    np.testing.assert_allclose(ours.log_chance(np.round(mean)), theirs.logpmf(np.round(mean)))
    found, levels = moments(ours, tau), (np.arange(2000) + 0.5) / 4000
    np.testing.assert_allclose([found.mean, found.deviation], [mean, theirs.std()])
    np.testing.assert_allclose(found.mean_below[:, 1], theirs.ppf(levels[:, None]).mean(axis=0), rtol=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"increasing": ["a"], "decreasing": ["a"]}, "both increasing and decreasing"),
        ({"increasing": ["a", "a"]}, "increasing names the column 'a' twice"),
        ({"increasing": ["y"]}, "both target and increasing"),
        ({"increasing": ["town"]}, "'town' holds categories"),
        ({"increasing": ["a"], "categorical": ["a"]}, "both increasing and categorical"),
        ({"decreasing": ["a"], "method": "qgp"}, "decreasing needs method auto"),
        ({"exposure": "a", "time": "d", "increasing": ["b"]}, "combined with both time and increasing"),
        ({"exposure": "a", "event": "d"}, "exposure cannot be combined with event"),
        ({"exposure": "a"}, "is below 0"),
        ({"exposure": "c", "target": "d"}, "not an exposure"),
    ],
)
def test_what_could_not_be_guaranteed_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        prepare(from_python(houses(40, 0)), None, TrainOptions(**{"target": "y"} | options))


def test_text_that_is_ignored_as_an_id_cannot_be_ordered_but_a_constant_can():
    rows = houses(40, 0).assign(label=[f"house no. {'i' * row}" for row in range(40)], one=1)
    with pytest.raises(InputError, match="'label' holds text"):
        prepare(from_python(rows), None, TrainOptions(target="y", increasing=["label"]))
    assert prepare(from_python(rows), None, TrainOptions(target="y", increasing=["one"])).rows == 40
