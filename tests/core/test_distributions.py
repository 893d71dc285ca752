"""The pieces of `auto`'s predictive distribution, and the values that y takes exactly."""

import numpy as np
import pytest
from scipy import special, stats

from qgp.core.distributions import PointMass, QuantileTable, Rounded
from qgp.core.ensemble.levels import SCORES
from qgp.core.preprocessing import support
from qgp.core.preprocessing.support import grid, limits, point_masses

TAU = np.linspace(0.001, 0.999, 999)
BEND = np.array([0.1, 1.0])


def ragged(rows=20):
    return QuantileTable(
        SCORES, np.random.default_rng(0).exponential(0.2, (rows, len(SCORES))).cumsum(axis=1), BEND
    )


def test_straight_knots_are_a_gaussian():
    knots = QuantileTable(SCORES, 1 + 2 * SCORES[None], np.zeros(2))
    tau = [1e-12, 0.3, 1 - 1e-6]
    assert knots.quantiles(tau)[0] == pytest.approx(stats.norm.ppf(tau, 1, 2))


@pytest.mark.parametrize("tau", [1e-12, 1e-4, 0.3, 0.5, 0.9999])
def test_the_cdf_inverts_the_quantile_within_and_beyond_the_knots(tau):
    assert ragged().cdf(ragged().quantiles([tau])[:, 0]) == pytest.approx(tau, rel=1e-8)


@pytest.mark.parametrize("end", SCORES[[0, -1]])
def test_tails_join_with_no_kink(end):
    before, after = np.diff(ragged().quantiles(special.ndtr(end + np.array([-1e-4, 0, 1e-4])))).T
    assert after == pytest.approx(before, rel=1e-3)


@pytest.mark.parametrize(
    "found",
    [
        Rounded(ragged(), np.arange(-20.0, 40)),
        PointMass(ragged(), np.linspace(0, 9, 20), np.linspace(0, 0.9, 20)),
        PointMass(Rounded(ragged(), np.r_[0:4.0, 5:20]), np.full(20, 4.0), np.full(20, 0.3)),
    ],
)
def test_a_quantile_is_the_least_y_whose_cdf_reaches_tau(found):
    quantiles = found.quantiles(TAU)
    assert (np.diff(quantiles) >= 0).all()
    for tau, y in zip(TAU[::37], quantiles.T[::37], strict=True):
        assert (found.cdf(y) >= tau - 1e-9).all()
        assert (found.cdf(y - 1e-6) < tau).all()


def test_a_spike_holds_its_share_of_the_levels():
    found = PointMass(ragged(1), np.array([4.0]), np.array([0.3]))
    assert np.mean(found.quantiles(TAU) == 4) == pytest.approx(0.3, abs=0.002)


def test_a_grid_fills_the_gaps_between_the_values_seen():
    found = grid(np.repeat([0, 0.5, 1, 2.5], [20, 10, 10, 2]))
    assert found[:8].tolist() == [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5]
    assert grid(np.random.default_rng(0).normal(size=100)) is None


def test_dithered_values_round_back():
    y = np.random.default_rng(0).poisson(3, 500) * 1.0
    smooth = support.dither(y, grid(y), np.random.default_rng(0))
    assert len(np.unique(smooth)) == 500
    assert np.array_equal(np.rint(smooth), y)


def test_a_common_count_is_no_spike_but_an_excess_of_zeros_is():
    y = np.random.default_rng(0).poisson(6, 500) * 1.0
    assert point_masses(y).tolist() == []
    assert point_masses(np.r_[y, np.zeros(200)]).tolist() == [0]


def test_limits_come_from_crowded_extremes_and_from_the_sign():
    y = np.random.default_rng(0).normal(size=200)
    assert limits(y) == (-np.inf, np.inf)
    assert limits(np.exp(y)) == (0, np.inf)
    assert limits(np.minimum(y, 1)) == (-np.inf, 1)
