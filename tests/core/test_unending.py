"""The parts of a fit to durations that may never end, or that end far beyond the follow-up."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from qgp.core.censoring import cure
from qgp.core.censoring.completion import Completion
from qgp.core.censoring.plateau import plateau_start
from qgp.core.censoring.tail import Tail
from qgp.core.data import Dataset, Roles
from qgp.core.distributions import Clipped, Gaussian, PointMass
from qgp.core.distributions.slices import moments
from qgp.core.preprocessing.warps import Warp
from qgp.core.run import Run

BODY = Gaussian(np.array([8.0, 10, 13]), np.array([1.0, 2, 2]))
LEVELS = (np.arange(20_000) + 0.5) / 20_000


def cut(x, y, limit):
    return replace(Dataset.of(x, np.minimum(y, limit)), seen=y <= limit)


def has_plateau(y, rng):
    data = cut(np.zeros(len(y)), y, rng.uniform(0, 400, len(y)))
    return plateau_start(data.y, data.seen, data.weight) is not None


@pytest.mark.parametrize(
    "law",
    [
        stats.lognorm(2.5, scale=50),
        stats.lomax(0.4, scale=10),
        stats.fisk(1, scale=30),
        stats.weibull_min(0.4, scale=90),
    ],
)
def test_no_long_tail_is_taken_for_a_plateau(law, rng):
    assert not any(has_plateau(law.rvs(size, rng), rng) for size in [100, 1000, 10_000] * 5)


@pytest.mark.parametrize("ending", [0.02, 0.4, 0.97])
def test_a_plateau_is_found_at_any_height(ending, rng):
    assert has_plateau(np.where(rng.random(3000) < ending, rng.lognormal(3, 0.6, 3000), np.inf), rng)


def test_a_sample_of_a_large_table_keeps_its_share_though_many_rows_have_just_begun(monkeypatch, rng):
    monkeypatch.setattr(cure, "_SAMPLED_ROWS", 500)
    y = np.where(rng.random(6000) < 0.1, rng.lognormal(3, 0.5, 6000), np.inf)
    data = cut(rng.random(6000), y, rng.exponential(60, 6000))
    found = cure.fit_cure(data, data.roles, rng)
    assert data.seen.mean() < 0.08
    assert [found.held_out.mean(), found.will_end.mean()] == pytest.approx([0.1, 0.1], abs=0.012)


@pytest.mark.parametrize(
    "distribution",
    [
        Clipped(PointMass.unending(BODY, np.array([0.2, 0.6, 0.9])), 7, 30),
        Tail(11.0, Warp(0.0, 0.0, 1.0, 1000.0, 1.0), 0.5).after(Clipped(BODY, upper=11.0)),
    ],
    ids=["unending", "tail"],
)
def test_quantiles_levels_and_means_agree(distribution):
    quantiles = distribution.quantiles(LEVELS)
    assert (np.diff(quantiles) >= 0).all()
    for y in (7.5, 10.9, 11, 12, 20, 31):
        assert distribution.cdf(np.full(3, y)) == pytest.approx(np.mean(quantiles <= y, axis=1), abs=1e-4)
    found = moments(distribution, np.array([0.5]))
    assert found.mean == pytest.approx(quantiles.mean(axis=1), rel=1e-3)
    assert found.deviation == pytest.approx(quantiles.std(axis=1), rel=1e-2)
    assert found.mean_below[:, 0] == pytest.approx(quantiles[:, :10_000].mean(axis=1), rel=1e-3)


def open_tickets(trend, seed):
    """The table is drawn up at time 1, so the latest rows are all censored."""
    rng = np.random.default_rng(seed)
    time, noise = rng.random(1000), rng.normal(0, 0.7, 1000)
    data = replace(cut(time, np.exp(trend * time + noise), 6 * (1 - time)), roles=Roles(time=0))
    return Completion.start(data, None, Run())


def test_the_draws_follow_only_a_trend_that_was_seen():
    assert [open_tickets(trend, 0).plan.uses_time for trend in (0, 1)] == [False, True]


def test_the_draws_of_the_latest_rows_cancel():
    tables = [open_tickets(0, seed).table() for seed in range(5)]
    means = [np.log(each.y[each.x[:, 0] > 0.97]).mean() for each in tables]
    of_independent_draws = 0.7 / np.sqrt(30)
    assert np.sqrt(np.mean(np.square(means))) < 0.7 * of_independent_draws
