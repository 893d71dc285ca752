import numpy as np
import pytest

from qgp.core.preprocessing.warps import Warp, promising_powers
from tests.core.small import CONFIG


@pytest.mark.parametrize("power", [0, 0.25, 0.5, 1])
@pytest.mark.parametrize(("sign", "shift"), [(1, 0), (1, -2), (-1, 0)])
def test_a_warp_rises_and_is_undone_everywhere(power, sign, shift, rng):
    warp = Warp.fit(sign * rng.lognormal(size=100) + shift, power)
    y = np.array([-1e3, -1, 0, 1e-3, 1, 10, 1e3])
    assert (np.diff(warp.forward(y)) > 0).all()
    assert warp.backward(warp.forward(y)) == pytest.approx(y, abs=1e-6)


def test_the_log_is_tried_where_effects_multiply(rng):
    x = rng.normal(size=(500, 2))
    t = x.sum(axis=1) + 0.3 * rng.normal(size=500)

    def powers(y):
        return promising_powers(x, y, CONFIG)

    assert powers(np.exp(t)) == powers(np.exp(t) - 1) == powers(-np.exp(t)) == [0, 1]
    assert powers(t + 6) == powers(t) == [1]
