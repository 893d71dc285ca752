"""`increasing`, `decreasing` and `exposure`: guarantees that hold for any rows, after export and update."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from qgp.core.constraints.tables import pooled
from qgp.core.distributions import NegativeBinomial
from qgp.core.distributions.slices import moments
from qgp.core.methods.auto.widening import widened
from qgp.errors import InputError
from qgp.models import TrainOptions, prepare
from qgp.models.storage import Export
from qgp.tables import from_python
from tests.models.fitting import ask, is_sound, warning
from tests.models.living import daily, trained
from tests.models.test_observing import observed

TAU = [1e-300, 1e-9, 0.003, 0.1, 0.37, 0.5, 0.9, 0.9991, 1 - 1e-16]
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
    """With other knots than its rows asked for, and with columns that multiply."""
    for sizes, neighbours, floor in ((1, 1, 1), 1, -np.inf), ((3, 2, 4), 32, -20.0), ((6, 1, 2), 150, -20.0):
        axes = zip(model.predictor.axes, sizes, strict=True)
        axes = tuple(replace(axis, size=size, neighbours=neighbours, floor=floor) for axis, size in axes)
        yield replace(model, predictor=replace(model.predictor, axes=axes))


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


@pytest.mark.parametrize("table", [step, tied])
def test_a_true_order_costs_little_at_a_jump_and_among_tied_columns(table):
    rng = np.random.default_rng(0)
    model, new = trained(table(rng, 400), increasing=["a", "b"]).model, table(rng, 500)
    assert loss(model, new) < 1.05 * loss(replace(model, predictor=model.predictor.predictor), new)


def test_a_false_order_is_kept_and_warned_of_and_its_ranges_still_hold():
    model, new = trained(houses(150, 0), decreasing=["a", "b"]).model, houses(300, 2)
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


def test_pooling_is_the_weighted_isotonic_regression():
    rng = np.random.default_rng(0)
    values, weight = rng.normal(size=(20, 9)), rng.random(9)
    expected = [optimize.isotonic_regression(each, weights=weight).x for each in values]
    np.testing.assert_allclose(pooled(values, weight, 1), expected)


@pytest.mark.parametrize("kind", ["counts", "zeros", "no zeros", "never used"])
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
        ({"exposure": "a", "time": "d"}, "exposure cannot be combined with time"),
        ({"increasing": ["a"], "event": "d"}, "increasing cannot be combined with event"),
        ({"exposure": "a", "group": "town"}, "exposure cannot be combined with group"),
        ({"exposure": "a", "increasing": ["b"]}, "exposure cannot be combined with increasing"),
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
