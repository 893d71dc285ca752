import numpy as np
import pytest
from scipy import stats

from qgp.core.ensemble.levels import LEVELS, SCORES
from qgp.core.learners.warped_gp.shapes import ShapePrior, fit_shapes


def test_a_table_leaves_its_prior_only_when_the_data_insist(rng):
    few, many = rng.exponential(size=8), rng.exponential(size=3000)
    prior = ShapePrior(SCORES, 150)
    assert np.array_equal(prior.updated(few, np.ones(8)), SCORES)
    middle = np.abs(SCORES) < 1.7
    found = prior.updated(many, np.ones(3000))
    assert found[middle] == pytest.approx(stats.expon.ppf(LEVELS[middle]), abs=0.12)


def test_tables_by_key_follow_a_change_of_shape(rng):
    key = rng.uniform(-1, 1, 4000)
    y = np.sign(key) * rng.exponential(size=4000)
    _, table = fit_shapes(key, y, np.ones(4000), 1.0)
    assert table(np.array([-0.9, 0.9]))[:, len(SCORES) // 2] == pytest.approx([-0.69, 0.69], abs=0.1)
