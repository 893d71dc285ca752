import numpy as np
import pytest

from qgp.core.gp import sparse
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.observations import Observations
from qgp.core.validation import LeaveOneOut
from tests.core.small import DATA, GENERAL, KERNEL

EACH_ROW = LeaveOneOut(50, 50)


def test_exact_leave_one_out_equals_a_refit():
    mean, variance = ExactGP(KERNEL, DATA, 50).held_out(EACH_ROW)
    for row in 0, 17, 49:
        refit = ExactGP(KERNEL, DATA[np.arange(50) != row], 50).posterior.at(DATA.x[[row]])
        assert np.ravel(refit) == pytest.approx([mean[row], variance[row]], abs=1e-8)


@pytest.mark.parametrize("log_rate", [0, 4, 8])
def test_repeated_x_without_noise_can_be_factorised_at_any_length(log_rate):
    parameters = np.r_[-40, GENERAL.mean[1:4], 0, log_rate, log_rate, 0, log_rate, log_rate]
    data = Observations(np.tile(DATA.x, (12, 1)), np.tile(DATA.t, 12), np.ones(600))
    held_out = ExactGP(GENERAL.kernel(parameters), data, 900).held_out(LeaveOneOut(600, 50))
    assert held_out.mean == pytest.approx(DATA.t, abs=0.01)


def test_the_sparse_gp_on_every_row_is_the_exact_one(monkeypatch):
    monkeypatch.setattr(sparse, "_explicit_precision", lambda gram, moment, variances, family: 1 / variances)
    projected = sparse.SparseGP(KERNEL, DATA, DATA.x, 900).condition(GENERAL.explicit_family)
    exact = ExactGP(KERNEL, DATA, 900)
    assert projected.held_out(EACH_ROW).mean == pytest.approx(exact.held_out(EACH_ROW).mean, abs=1e-5)
    new = DATA.x + 0.1
    assert projected.posterior.at(new).mean == pytest.approx(exact.posterior.at(new).mean, abs=1e-5)
