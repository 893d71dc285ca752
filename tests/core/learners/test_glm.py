import numpy as np
import pytest
from scipy import special

from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.learners import glm


def outcomes(y, clusters=None):
    return Outcomes(y, np.ones(len(y)), np.array([-np.inf, np.inf]), clusters)


def test_the_scale_regression_recovers_a_bend(rng):
    x = rng.uniform(-1, 1, (4000, 2))
    truth = 1.5 * np.abs(x[:, 0])
    regression, left_out = glm.log_scale(x, 0, outcomes(np.exp(truth) * rng.normal(size=4000)))
    assert (regression(x) - truth).std() < 0.07
    assert (left_out - truth).std() < 0.07
    assert regression(np.array([[1e9, 0]])) == pytest.approx(regression(np.array([[1.0, 0]])))


def test_the_logistic_regression_recovers_the_odds(rng):
    x = rng.uniform(-1, 1, (4000, 2))
    chance = special.expit(2 * x[:, 0] - 1)
    regression, _ = glm.log_odds(x, 0, outcomes(1.0 * (rng.random(4000) < chance)))
    assert np.abs(special.expit(regression(x)) - chance).mean() < 0.025


@pytest.mark.parametrize("seed", range(5))
def test_the_logistic_regression_does_not_diverge_on_a_sharp_edge_with_exceptions(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3000, 1)) + 0.4 * rng.normal(size=(3000, 8))
    chance = special.expit(np.where(x[:, 0] < -1.7, 1, -5))
    regression, _ = glm.log_odds(x, 1, outcomes(1.0 * (rng.random(3000) < chance)))
    assert np.abs(special.expit(regression(x)) - chance).mean() < 0.03
