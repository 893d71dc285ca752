import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset


@pytest.mark.slow
def test_a_pilot_may_change_its_solver_when_it_finds_a_code():
    """The table looks noisy until the code is found, so a sparse pilot gives way to an exact one."""
    rng = np.random.default_rng(0)
    code, other = rng.integers(150, size=1200), rng.normal(size=1200)
    x, truth = np.c_[code, other], rng.normal(size=150)[code] + other
    data = Dataset.of(x, truth + 0.1 * rng.normal(size=1200))
    _, fit = methods.search("auto", data)
    median = fit.predictor.predict(x).quantiles(np.array([0.5]))[:, 0]
    assert np.median(np.abs(median - truth)) < 0.1
