"""The whole stack on series whose truth is known."""

from functools import cache

import numpy as np
import pytest
from scipy import special

from qgp.core.data import Dataset, Roles
from qgp.core.scoring.diagnostics import TAU, summarise
from qgp.core.state import dump, load
from tests.core.small import trained

pytestmark = pytest.mark.slow

SERIES, DAYS = 6, 200


def panel(y, horizon=None):
    series, day = np.divmod(np.arange(y.size), y.shape[1])
    roles = Roles(time=0, group=1, horizon=horizon)
    return Dataset(np.c_[day, series] * 1.0, y.ravel(), np.ones(y.size), np.array([0, len(y)]), roles)


@cache
def random_walks():
    y = np.random.default_rng(0).normal(size=(SERIES, DAYS)).cumsum(axis=1)
    return y, trained("auto", panel(y))


def ahead(steps, series=0):
    return np.c_[DAYS - 1 + np.asarray(steps), np.full(len(steps), series)] * 1.0


def widths(predictor, x):
    return np.ptp(predictor.predict(x).quantiles([0.05, 0.95]), axis=1)


def test_a_random_walks_range_grows_as_the_root_of_the_horizon():
    steps, predictor = np.array([1, 4, 16, 25]), random_walks()[1].predictor
    found = np.mean([widths(predictor, ahead(steps, series)) for series in range(SERIES)], axis=0)
    assert found == pytest.approx(2 * 1.645 * steps**0.5, rel=0.15)


def test_a_lone_random_walks_first_steps_are_as_sharp_as_the_truth():
    steps, found = np.array([1, 4, 9]), []
    for seed in range(4):
        y = np.random.default_rng(seed).normal(size=700).cumsum()
        data = Dataset(np.arange(700.0)[:, None], y, np.ones(700), np.array([0]), Roles(time=0))
        found.append(widths(trained("auto", data).predictor, 699.0 + steps[:, None]))
    assert np.mean(found, axis=0) == pytest.approx(2 * 1.645 * steps**0.5, rel=0.15)


def test_the_diagnostics_are_those_of_forecasts():
    y, fit = random_walks()
    claimed = summarise(panel(y), fit)
    losses = [np.mean(band["pinball"]) for band in claimed["by_horizon"]]
    true_loss = np.mean(np.exp(-(special.ndtri(TAU) ** 2) / 2) / np.sqrt(2 * np.pi))
    assert (claimed["validation"], claimed["horizon"]) == ("forward", 20)
    assert losses == sorted(losses)
    assert np.mean(claimed["pinball"]) == pytest.approx(
        true_loss * np.mean(np.arange(1, 21) ** 0.5), rel=0.25
    )


def test_a_sum_over_time_is_as_wide_as_the_truth(rng):
    predictor, x = random_walks()[1].predictor, ahead(np.arange(1, 15))
    sums = predictor.predict(x).invert(special.ndtr(predictor.copula(x).draw(4000, rng))).sum(axis=0)
    assert sums.std() == pytest.approx(np.sum(np.arange(1, 15) ** 2) ** 0.5, rel=0.2)


def test_a_gap_in_the_past_is_narrow_and_a_new_series_is_wide():
    y, fit = random_walks()
    predictor = load(type(fit.predictor), dump(fit.predictor))
    gap, later, new = widths(predictor, np.array([[100.5, 0], [DAYS + 5, 0], [DAYS + 5, -1]]))
    assert gap < later / 2
    assert new > 2 * y[:, -1].std()


def test_counts_with_many_zeros_stay_counts_and_are_covered(rng):
    y = rng.poisson(np.array([0.1, 0.3, 1, 2])[:, None], (4, 400)) * 1.0
    future = panel(y).take(panel(y).x[:, 0] >= 300)
    quantiles = trained("auto", panel(y[:, :300])).predictor.predict(future.x).quantiles([0.05, 0.9])
    assert (quantiles == np.maximum(quantiles.round(), 0)).all()
    assert np.mean(future.y < quantiles[:, 1]) - 0.03 < 0.9 < np.mean(future.y <= quantiles[:, 1]) + 0.03


@pytest.mark.parametrize("horizon", [None, 1, 10**6])
@pytest.mark.parametrize("shape", [(1, 8), (3, 9), (30, 8), (1, 70)])
def test_short_series_give_ordered_answers(shape, horizon, rng):
    data = panel(rng.normal(size=shape).cumsum(axis=1), horizon)
    fit = trained("auto", data)
    quantiles = fit.predictor.predict(np.array([[-5, 0], [3, 0], [3, -1], [99, 0], [1e6, -2.0]])).quantiles(
        TAU
    )
    assert np.isfinite([*quantiles.ravel(), *summarise(data, fit)["pinball"]]).all()
    assert (np.diff(quantiles) >= 0).all()
