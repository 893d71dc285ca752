"""On a coarse grid, each value gets the chance that it really has."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from qgp import QuantileGP
from qgp.core.censoring.draws import grid_step
from qgp.core.data import Dataset
from qgp.core.distributions import Gaussian, Rounded
from qgp.core.forecasting.correction import scores_of
from qgp.core.preprocessing.support import grid_after
from qgp.core.state import dump, load
from tests.core.small import trained

KINDS = {
    "a rare yes": lambda signal, u: u > special.expit(2.8 - 0.5 * signal),
    "a rare no": lambda signal, u: u > special.expit(0.5 * signal - 2.8),
    "three grades": lambda signal, u: np.searchsorted([0.7, 1.9], 0.5 * signal + special.ndtri(u)),
    "a small count": lambda signal, u: stats.poisson.ppf(u, np.exp(0.4 * signal - 1)),
}


def fitted(kind, rng, rows=3000):
    x = rng.normal(size=(rows, 2))
    y = KINDS[kind](x[:, 0], rng.random(rows)).astype(float)
    return x, y, trained("auto", Dataset.of(x, y)).predictor


@pytest.mark.parametrize("kind", KINDS)
def test_the_chances_average_to_the_shares_and_the_means_to_the_mean(kind, rng):
    x, y, model = fitted(kind, rng)
    distribution = model.predict(x)
    for value in np.unique(y)[:2].tolist():
        chance = distribution.cdf(np.full(len(y), value)) - distribution.cdf(np.full(len(y), value - 0.5))
        assert chance.mean() == pytest.approx(np.mean(y == value), rel=0.08)
    mean = distribution.partial_moments(np.ones((len(y), 1)), np.zeros(len(y)))[0]
    assert mean.mean() == pytest.approx(y.mean(), rel=0.08)


def test_a_clear_case_is_all_but_certain(rng):
    x = rng.normal(size=(800, 2))
    y = (rng.random(800) < special.expit(5 * x[:, 0])).astype(float)
    model = trained("auto", Dataset.of(x, y)).predictor
    no = model.predict(np.array([[-1.5, 0], [1.5, 0]])).cdf(np.zeros(2))
    assert no == pytest.approx([1, 0], abs=0.01)


def test_quantiles_agree_with_the_cdf_once_stored(rng):
    x, _, model = fitted("three grades", rng, rows=400)
    conditional = load(type(model), dump(model)).conditional
    distribution, tau = conditional.predict(x), np.linspace(0.01, 0.99, 50)
    for level, quantiles in zip(tau, distribution.quantiles(tau).T, strict=True):
        assert np.all(distribution.cdf(quantiles) >= level)
        assert np.all(distribution.cdf(quantiles - 0.5) < level)


def test_tied_outcomes_of_a_right_forecast_have_standard_normal_scores(rng):
    mean = np.exp(rng.normal(size=20_000) - 1.5)
    forecast = Rounded(Gaussian(mean, np.full(len(mean), 0.4)), np.arange(40.0))
    y = forecast.samples(1, rng)[:, 0]
    assert scores_of(forecast, y).mean(axis=0) == pytest.approx([0, 1], abs=0.02)


def test_a_forecast_gives_a_rare_event_its_chance(rng):
    a, (step, shop) = rng.normal(size=2000), np.divmod(np.arange(2000), 10)
    rows = pd.DataFrame({"a": a, "step": step, "shop": shop.astype(str)})
    y = KINDS["a rare yes"](a, rng.random(2000)).astype(float)
    model = QuantileGP(time="step", group="shop", horizon=5).fit(rows, y)
    later = rows.assign(step=200 + step % 5)
    assert 1 - model.cdf(later, np.zeros(2000)).mean() == pytest.approx(y.mean(), rel=0.25)


@pytest.mark.parametrize("values", [[10, 20, 50, 100], [-60, -10, -3.3, 0]], ids=["pack sizes", "uneven"])
def test_a_few_values_with_gaps_are_the_only_answers_and_keep_their_shares(values, rng):
    x, y = rng.normal(size=(600, 1)), rng.choice(values, 600, p=[0.1, 0.3, 0.4, 0.2]).astype(float)
    distribution = trained("auto", Dataset.of(x, y)).predictor.predict(x)
    assert np.isin(distribution.quantiles(np.linspace(0.001, 0.999, 99)), values).all()
    for value in values:
        assert distribution.cdf(np.full(600, value)).mean() == pytest.approx(np.mean(y <= value), abs=0.015)


def test_a_new_value_in_a_gap_ends_the_rounding_of_forecasts():
    sizes = np.array([10.0, 20, 50, 100])
    np.testing.assert_array_equal(grid_after(sizes, 10, 100, np.array([50.0])), sizes)
    assert grid_after(sizes, 10, 100, np.array([30.0])) is None


def test_censored_values_with_gaps_are_still_drawn_on_their_step():
    assert grid_step(np.repeat([1.0, 2, 3, 6, 12], 20)) == 1
    assert grid_step(np.repeat([1.0, 2.3, 7], 20)) == 0


def test_a_yes_or_no_is_never_two_however_few_its_rows(rng):
    x = rng.normal(size=(14, 1))
    model = trained("auto", Dataset.of(x, np.arange(14.0) % 2)).predictor
    assert model.predict(x).quantiles(np.array([0.9999])).max() == 1


def test_an_order_leaves_a_smooth_chance_with_no_cliff(rng):
    x = rng.normal(size=(400, 1))
    y = (rng.random(400) < special.expit(x[:, 0] - 1)).astype(float)
    chance = QuantileGP(increasing=[0]).fit(x, y).summary(np.arange(-1.5, 1.5, 0.05)[:, None]).mean
    assert np.all((np.diff(chance) > -1e-9) & (np.diff(chance) < 0.04))
    assert chance[-1] - chance[0] > 0.3
