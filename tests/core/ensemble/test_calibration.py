import numpy as np
import pytest

from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.levels import SCORES, smoother
from qgp.core.ensemble.outcomes import Outcomes


def test_smoothing_keeps_order_and_gaussians(rng):
    ragged = np.sort(rng.normal(size=(20, len(SCORES))))
    smooth = ragged @ smoother(100)
    assert SCORES @ smoother(100) == pytest.approx(SCORES)
    assert np.diff(smooth).min() > 0
    assert np.abs(np.diff(smooth, 2)).mean() < np.abs(np.diff(ragged, 2)).mean() / 3


def test_calibration_widens_quantiles_that_are_too_narrow(rng):
    outcomes = Outcomes(1.3 * rng.normal(size=5000), np.ones(5000), np.array([-np.inf, np.inf]))
    scores = calibrate(np.tile(SCORES, (5000, 1)), outcomes).scores
    middle = np.abs(SCORES) < 2.5
    assert scores[middle] == pytest.approx(SCORES[middle] / 1.3, abs=0.07)
