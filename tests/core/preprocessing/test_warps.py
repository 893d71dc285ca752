import numpy as np
import pytest

from qgp.core.preprocessing.warps import Warp, promising_power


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

    def power(y):
        return promising_power(x, y)

    assert power(np.exp(t)) == power(np.exp(t) - 1) == power(-np.exp(t)) == 0
    assert power(t + 6) == power(t) == 1
