"""Means of a distribution, against closed forms and against a fine sum of its quantiles."""

import numpy as np
import pytest
from scipy import special, stats

from qgp.core.distributions import ByRow, Clipped, Gaussian, PointMass, QuantileTable, Rounded
from qgp.core.distributions.slices import moments, quantiles_above
from qgp.core.ensemble.levels import SCORES

TAU = np.array([1e-4, 0.05, 0.3, 0.5, 0.9, 0.9999])
TABLE = QuantileTable(
    SCORES, np.random.default_rng(0).exponential(0.2, (3, len(SCORES))).cumsum(axis=1), np.array([0.4, 3.0])
)
COUNTS = Rounded(TABLE, np.arange(0.0, 400))
DISTRIBUTIONS = {
    "table": TABLE,
    "clipped": Clipped(TABLE, 3, 6),
    "counts": COUNTS,
    "zeros": PointMass(Clipped(TABLE, 0), np.zeros(3), np.array([0, 0.5, 0.99])),
    "all": Clipped(PointMass(COUNTS, np.array([2.5, 4, 9]), np.full(3, 0.3)), 2, 7.5),
    "by row": ByRow([(np.array([2, 0]), TABLE.take(np.array([0, 1]))), (np.array([1]), COUNTS.take([2]))]),
    "constant": Clipped(Gaussian(np.array([1.0, 2, 3]), np.zeros(3)), 2),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_moments_are_the_integrals_of_the_quantile_function(name):
    edges = np.union1d(special.ndtr(np.linspace(-8, 8, 200_001)), TAU)
    levels, mass = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    quantiles, found = DISTRIBUTIONS[name].quantiles(levels), moments(DISTRIBUTIONS[name], TAU)
    mean = quantiles @ mass
    assert found.mean == pytest.approx(mean, rel=1e-4)
    assert found.deviation == pytest.approx(np.sqrt((quantiles - mean[:, None]) ** 2 @ mass), 1e-4, 1e-7)
    is_below = levels[:, None] < TAU
    assert found.mean_below == pytest.approx(quantiles * mass @ is_below / TAU, 1e-4, 1e-4)
    assert found.mean_above == pytest.approx(quantiles * mass @ ~is_below / (1 - TAU), rel=1e-4)


def test_a_gaussian_far_from_zero_keeps_its_digits():
    found = moments(Gaussian(np.array([1e9]), np.array([2.0])), TAU)
    assert (found.mean, found.deviation) == (1e9, pytest.approx(2, rel=1e-12))
    shortfall = 2 * stats.norm.pdf(stats.norm.ppf(TAU)) / (1 - TAU)
    assert found.mean_above[0] - 1e9 == pytest.approx(shortfall, abs=1e-6)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_the_means_stay_on_their_sides_of_the_farthest_quantiles(name):
    tau = np.array([5e-324, 1e-300, 1 - 2.0**-53])
    found, quantiles = moments(DISTRIBUTIONS[name], tau), DISTRIBUTIONS[name].quantiles(tau)
    assert np.isfinite(np.c_[found.mean_below, found.mean_above]).all()
    assert (found.mean_below <= quantiles).all()
    assert (quantiles <= found.mean_above).all()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_taken_rows_keep_their_distributions(name):
    rows = np.array([2, 2, 0, 1])
    assert np.array_equal(
        DISTRIBUTIONS[name].take(rows).quantiles(TAU), DISTRIBUTIONS[name].quantiles(TAU)[rows]
    )


def test_quantiles_above_a_floor_are_those_of_the_truncated_distribution():
    floor = np.array([-50, 0.5, 3, 50])
    found = quantiles_above(Gaussian(np.zeros(4), np.ones(4)), floor, TAU[None])
    assert found[:3] == pytest.approx(stats.truncnorm.ppf(TAU, floor[:3, None], np.inf), abs=1e-9)
    assert (found[3] == 50).all()


def test_a_count_above_a_floor_is_at_least_the_next_one():
    assert (quantiles_above(COUNTS, np.full(3, 4.0), np.array([[1e-9]])) == 5).all()
