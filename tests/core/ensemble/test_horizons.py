import numpy as np

from qgp.core.ensemble.horizons import Horizon, fit_handover
from qgp.core.ensemble.levels import SCORES

HORIZON = Horizon(column=0, last=0.0, step=1.0)
AHEAD = np.arange(1.0, 65)
POOLED, LEADS = np.array([0.3, 0.7]), np.array([True, False])


def handover(lead_deviation):
    candidates = [np.outer(lead_deviation, SCORES), np.outer(np.ones(len(AHEAD)), SCORES)]
    return fit_handover(HORIZON, AHEAD, candidates, POOLED, LEADS)


def test_a_lead_that_is_far_sharper_at_first_takes_the_first_step_and_gives_the_weight_back():
    weights = handover(np.sqrt(1 - 0.9 ** (2 * AHEAD))).weights(POOLED, HORIZON.of(AHEAD))
    np.testing.assert_allclose(weights.sum(axis=0), 1)
    np.testing.assert_allclose(weights[:, 0], [1, 0])
    np.testing.assert_allclose(weights[:, -1], POOLED)
    assert (np.diff(weights[0]) <= 1e-12).all()


def test_a_lead_that_is_as_sharp_at_every_horizon_keeps_its_share():
    assert handover(np.full(len(AHEAD), 0.5)) is None
