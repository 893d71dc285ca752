"""Kaplan-Meier curves, the scores of censored rows, and the fit to them."""

import numpy as np
import pytest
from scipy import optimize, stats

from qgp.core.censoring import completion
from qgp.core.censoring.tobit import Tobit
from qgp.core.data import Dataset
from qgp.core.distributions import Gaussian, Rounded
from qgp.core.fit import TAU
from qgp.core.run import Run
from qgp.core.scoring.censored import Scoring, follow_up
from qgp.core.scoring.diagnostics import summarise
from qgp.core.scoring.kaplan_meier import kaplan_meier, levels_of
from qgp.core.scoring.scores import pinball_loss
from tests.core.small import trained

ALL = np.s_[:]


def cut(x, y, limit):
    data = Dataset.of(x, np.minimum(y, limit))
    return Dataset(data.x, data.y, data.weight, data.levels, seen=y <= limit)


def durations(rows, seed=0):
    """log y is x plus noise of deviation 0.5, and about a third of the rows are censored."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, rows)
    return cut(x, np.exp(x + 0.5 * rng.normal(size=rows)), rng.exponential(3, rows))


def scores(distribution, y, limit):
    seen, y = y <= limit, np.minimum(y, limit)
    scoring = Scoring(y, np.ones(len(y)), np.zeros(len(y), int), seen, levels_of(distribution, y, seen))
    quantiles = distribution.quantiles(TAU)
    found = scoring.pinball(ALL, quantiles, TAU), scoring.coverage(ALL, distribution, quantiles, TAU)
    return *(each.mean(axis=0) for each in found), scoring.reach(0)


def test_the_curve_is_scipys_with_ties_and_weights_as_repeats():
    rng = np.random.default_rng(0)
    y, seen, repeats = rng.poisson(5, 60).astype(float), rng.random(60) < 0.6, rng.integers(1, 4, 60)
    expected = stats.ecdf(stats.CensoredData.right_censored(y.repeat(repeats), ~seen.repeat(repeats))).sf
    curve = kaplan_meier(y, seen, repeats / 2)
    assert curve.surviving == pytest.approx(expected.evaluate(curve.values))

    limit, stands_for = follow_up(y, seen, repeats / 2)
    below = curve.values[curve.values < limit]
    assert np.average(y[:, None] <= below, 0, stands_for * repeats) == pytest.approx(
        1 - expected.evaluate(below)
    )


@pytest.mark.parametrize("deviation", [0.5, 1, 2])
def test_scores_of_censored_rows_are_those_of_the_true_values_even_for_a_wrong_model(deviation):
    rng = np.random.default_rng(0)
    mean = rng.normal(size=20_000)
    y, model = mean + rng.normal(size=20_000), Gaussian(mean - 0.3, np.full(20_000, deviation))
    pinball, coverage, reach = scores(model, y, rng.uniform(-2, 4, 20_000))
    quantiles, end = model.quantiles(TAU), reach["follow_up"]
    assert end == pytest.approx(3.7, abs=0.1)
    real = pinball_loss(np.minimum(y, end)[:, None], np.minimum(quantiles, end), TAU).mean(axis=0)
    assert pinball == pytest.approx(real, rel=0.04)
    assert coverage == pytest.approx(np.mean(y[:, None] <= quantiles, axis=0), abs=0.015)


def test_coverage_holds_for_counts_whose_censoring_follows_x_and_says_where_it_ends():
    rng = np.random.default_rng(0)
    mean = rng.uniform(5, 50, 10_000)
    model = Rounded(Gaussian(mean, np.full(10_000, 2.0)), np.arange(-20.0, 80))
    y = np.rint(mean + 2 * rng.normal(size=10_000))
    _, coverage, reach = scores(model, y, np.floor(mean + rng.uniform(-2, 1.5, 10_000)))
    assert coverage == pytest.approx(np.mean(y[:, None] <= model.quantiles(TAU), axis=0), abs=0.02)
    assert 0.75 < reach["highest_tau"] < 0.9


def test_the_first_model_finds_the_log_and_is_near_the_maximum_likelihood_line():
    data = durations(1500)
    t, x = np.log(data.y), data.x[:, 0]

    def misfit(guess):
        normal = stats.norm(guess[0] + guess[1] * x, np.exp(guess[2]))
        return -np.where(data.seen, normal.logpdf(t), normal.logsf(t)).sum()

    intercept, slope, log_deviation = optimize.minimize(misfit, np.zeros(3)).x
    new = np.array([[-0.8], [0], [0.8]])
    found = Tobit.fit(data, np.random.default_rng(0)).predict(new)
    expected = intercept + slope * new + np.exp(log_deviation) * stats.norm.ppf(TAU)
    assert np.log(found.quantiles(TAU)) == pytest.approx(expected, abs=0.04)


@pytest.mark.slow
def test_a_fit_finds_the_true_quantiles_and_its_scores_foretell_the_real_ones():
    data, new = durations(800), np.linspace(-0.9, 0.9, 50)[:, None]
    fit = trained("auto", data)
    quantiles = fit.predictor.predict(new).quantiles(TAU)
    assert np.abs(np.log(quantiles) - new - 0.5 * stats.norm.ppf(TAU)).mean() < 0.07
    said = summarise(data, fit)
    assert said["censored"] == np.mean(~data.seen)
    assert said["coverage"] == pytest.approx(TAU, abs=0.04)
    truth = np.exp(new + 0.5 * np.random.default_rng(1).normal(size=(50, 400)))[..., None]
    end = said["follow_up"] or np.inf
    real = pinball_loss(np.minimum(truth, end), np.minimum(quantiles, end)[:, None], TAU).mean()
    assert np.mean(said["pinball"]) == pytest.approx(real, rel=0.2)


@pytest.mark.slow
def test_drawn_values_lie_above_their_bounds_on_the_grid_and_copies_share_theirs(monkeypatch):
    monkeypatch.setattr(completion, "TEACHING_ROWS", 100)
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 150)
    once = cut(x, rng.poisson(np.exp(1 + x)) * 5.0, rng.integers(2, 9, 150) * 5.0)
    twice = once.take(np.r_[0:150, 0:150])

    first = completion.Completion.start(twice, None, Run())
    y = first.redrawn(trained("auto", first.teaching_rows())).table().y
    assert np.array_equal(y[:150], y[150:])
    assert np.array_equal(y[twice.seen], twice.y[twice.seen])
    assert (y[~twice.seen] > twice.y[~twice.seen]).all()
    assert not (y % 5).any()
