import numpy as np
import pytest

from qgp.core.ensemble.horizons import Horizon, fit_handover
from qgp.core.ensemble.levels import SCORES

HORIZON = Horizon(0, 0.0, 1.0)
AHEAD = np.tile(np.arange(1.0, 41), 12)
POOLED, LEADS = np.array([0.3, 0.1, 0.6]), np.array([True, True, False])


def handover(lead_deviation):
    lead, other = lead_deviation[:, None] * SCORES, np.ones((len(AHEAD), 1)) * SCORES
    return fit_handover(HORIZON, AHEAD, [lead, lead, other], POOLED, LEADS)


def test_the_lead_takes_the_steps_in_which_it_knows_more_and_no_others():
    found = handover(np.sqrt(1 - 0.8**AHEAD))
    weights = found.weights(POOLED, HORIZON.of(np.array([1, 4, 30, 1000])))
    assert weights.sum(axis=0) == pytest.approx(np.ones(4))
    assert weights[:, 0] == pytest.approx([0.75, 0.25, 0])
    assert 0 < weights[2, 1] < 0.6
    assert pytest.approx(np.array([POOLED, POOLED])) == weights[:, 2:].T
    assert (np.diff(weights[0]) <= 1e-12).all()


@pytest.mark.parametrize("deviation", [0.0, 0.4])
def test_a_lead_that_is_as_narrow_at_every_step_is_left_to_the_stack(deviation):
    assert handover(np.full(len(AHEAD), deviation)) is None
