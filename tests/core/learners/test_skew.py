"""The errors' skew may change with x."""

import numpy as np
import pytest

from qgp.core.data import Dataset
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.learners.warped_gp.skew import fit_skew, skewed, unskewed
from qgp.core.state import dump, load
from tests.core.small import trained


def test_any_skew_keeps_the_order_and_a_normal_mean_and_can_be_undone(rng):
    z, skew = np.sort(1.25 * rng.normal(size=20_000)), rng.normal(size=(20, 1))
    errors = skewed(z, skew)
    assert np.all(np.diff(errors) > 0)
    assert errors.mean(axis=1) == pytest.approx(z.mean(), abs=0.01)
    np.testing.assert_allclose(unskewed(errors, skew), np.tile(z, (20, 1)), atol=1e-9)


def test_a_skew_that_is_the_same_everywhere_is_seldom_taken_to_change(rng):
    def is_found():
        errors = Outcomes(rng.exponential(size=500) - 1, np.ones(500), np.array([-np.inf, np.inf]))
        return fit_skew(rng.normal(size=(500, 4)), 2, errors) is not None

    assert sum(is_found() for _ in range(20)) <= 5


def test_one_wild_row_does_not_hide_a_changing_skew_but_a_far_hump_is_not_bent(rng):
    x = rng.uniform(-1, 1, (2000, 1))

    def is_found(errors):
        return fit_skew(x, 0, Outcomes(errors, np.ones(2000), np.array([-np.inf, np.inf]))) is not None

    errors = skewed(rng.normal(size=2000), 0.4 * x[:, 0])
    assert is_found(np.r_[1e6, errors[1:]])
    assert not is_found(errors + 30 * (rng.random(2000) < 0.04 * (1 + x[:, 0])))


def test_both_tails_hold_where_the_skew_turns_round_and_the_mean_stays(rng):
    x = rng.uniform(-1, 1, (12_000, 2))
    y = x[:, 0] + np.sign(x[:, 1]) * (rng.gamma(4, size=12_000) - 4) / 2
    model = trained("auto", Dataset.of(x[:2000], y[:2000])).predictor
    quantiles = load(type(model), dump(model)).predict(x[2000:]).quantiles(np.array([0.05, 0.5, 0.95]))
    is_below = y[2000:, None] <= quantiles
    for side in (x[2000:, 1] < -0.3, x[2000:, 1] > 0.3):
        assert is_below[side].mean(axis=0) == pytest.approx([0.05, 0.5, 0.95], abs=0.028)
