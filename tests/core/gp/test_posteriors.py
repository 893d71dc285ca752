from dataclasses import replace

import numpy as np
import pytest

from qgp.core.gp import sparse
from qgp.core.gp.conditioning import condition
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.observations import Observations
from qgp.core.validation import Validation
from tests.core.small import BY_GROUP, DATA, GENERAL, GROUPED, GROUPED_DATA, KERNEL

EACH_ROW = Validation.leave_one_out(50, 50)
WITH_GROUPS = GROUPED.kernel(GROUPED.mean)


def test_exact_leave_one_out_equals_a_refit():
    mean, variance = ExactGP.condition(KERNEL, DATA, 50).held_out(EACH_ROW).moments
    for row in 0, 17, 49:
        refit = ExactGP.condition(KERNEL, DATA[np.arange(50) != row], 50).posterior.at(DATA.x[[row]])
        assert np.ravel(refit) == pytest.approx([mean[row], variance[row]], abs=1e-8)


@pytest.mark.parametrize("log_rate", [0, 4, 8])
def test_repeated_x_without_noise_can_be_factorised_at_any_length(log_rate):
    parameters = np.r_[-40, GENERAL.mean[1:4], 0, log_rate, log_rate, 0, log_rate, log_rate]
    data = Observations(np.tile(DATA.x, (12, 1)), np.tile(DATA.t, 12), np.ones(600))
    held_out = ExactGP.condition(GENERAL.kernel(parameters), data, 900).held_out(
        Validation.leave_one_out(600, 50)
    )
    assert held_out.mean == pytest.approx(DATA.t, abs=0.01)


@pytest.mark.parametrize("rank", [50, 20])
def test_leaving_a_group_out_equals_a_refit_without_it(rank):
    mean, variance = ExactGP.condition(WITH_GROUPS, GROUPED_DATA, rank).held_out(BY_GROUP).moments
    for group in 0, 6:
        held = BY_GROUP.groups == group
        refit = ExactGP.condition(WITH_GROUPS, GROUPED_DATA[~held], np.sum(~held[:rank])).posterior.at(
            DATA.x[held]
        )
        assert refit.mean == pytest.approx(mean[held], abs=1e-8)
        assert refit.variance == pytest.approx(variance[held], abs=1e-8)


@pytest.mark.parametrize(
    ("kernel", "data", "validation"),
    [
        (KERNEL, DATA, EACH_ROW),
        # With as many groups as folds, a fold is a group.
        (WITH_GROUPS, GROUPED_DATA, replace(BY_GROUP, groups=np.arange(50) % 5)),
    ],
    ids=["leave_one_out", "by_group"],
)
def test_the_sparse_gp_on_every_row_is_the_exact_one(kernel, data, validation):
    data = data.under(validation)
    projected = sparse.SparseGP.condition(kernel, data, data.x, 900)
    exact = ExactGP.condition(kernel, data, 900)
    assert projected.held_out(validation).mean == pytest.approx(exact.held_out(validation).mean, abs=1e-5)
    new = data.x + 0.1
    assert projected.posterior.at(new).mean == pytest.approx(exact.posterior.at(new).mean, abs=1e-5)


def test_inducing_points_are_neither_the_rows_that_are_checked_nor_those_with_no_encoding():
    x = np.c_[np.arange(3000) / 3000, np.zeros((3000, 2))]
    gp = condition(KERNEL, Observations(x, x[:, 0], np.ones(3000)), 250)
    assert 0.25 < gp.posterior.points[:, 0].min() < gp.posterior.points[:, 0].max() < 0.5


def test_the_posterior_covariance_has_the_latent_variance_on_its_diagonal():
    posterior, new = ExactGP.condition(KERNEL, DATA, 50).posterior, DATA.x[:9] + 0.3
    latent = posterior.at(new).variance - posterior.least_variance
    assert np.diag(posterior.covariance_against(new)(new)) == pytest.approx(latent, abs=1e-8)


@pytest.mark.parametrize("inducing", [None, 250])
@pytest.mark.parametrize("noise", [1e-8, 0.002, 0.012, 0.3])
def test_single_precision_moves_no_answer_by_a_hundredth_of_its_deviation(inducing, noise, rng, monkeypatch):
    x = rng.normal(size=(1100, 3))
    t = np.sin(2 * x[:, 0]) * x[:, 1] + noise**0.5 * rng.normal(size=1100)
    kernel, data = replace(KERNEL, noise=noise), Observations(x, t, np.ones(1100))[:1000]

    def answers():
        gp = condition(kernel, data, inducing)
        held_out = gp.held_out(Validation.leave_one_out(1000, 1000))
        return held_out.moments.followed_by(gp.posterior.at(x[1000:]))

    found = answers()
    monkeypatch.setattr("qgp.core.gp.conditioning._SINGLE_NOISE", np.inf)
    wanted = answers()
    assert np.abs((found.mean - wanted.mean) / np.sqrt(wanted.variance)).max() < 0.01
    assert found.variance == pytest.approx(wanted.variance, rel=0.01)


@pytest.mark.parametrize("kept_rows", [0, 300])
def test_a_sparse_gp_is_the_same_however_many_kernel_values_it_keeps(kept_rows, rng, monkeypatch):
    data = Observations(rng.normal(size=(500, 3)), rng.normal(size=500), np.ones(500))

    def held_out():
        gp = sparse.SparseGP.condition(KERNEL, data, data.x[:20], 900)
        return np.array(gp.held_out(Validation.leave_one_out(500, 500)).moments)

    with_all = held_out()
    monkeypatch.setattr(sparse, "_KEPT_BYTES", kept_rows * 20 * 8)
    assert held_out() == pytest.approx(with_all, abs=1e-8)


def test_rows_with_one_x_tell_a_sparse_gp_what_they_would_a_hair_apart(rng):
    x, t, noise = DATA.x[rng.integers(50, size=400)], rng.normal(size=400), rng.uniform(0.5, 2, 400)

    def held_out(x):
        gp = sparse.SparseGP.condition(KERNEL, Observations(x, t, noise), DATA.x[:20], 900)
        found = gp.held_out(Validation.leave_one_out(400, 300))
        return len(gp.regression.first), np.c_[found.mean, found.variance, found.influence.pull]

    (few, shared), (many, apart) = held_out(x), held_out(x + 1e-10 * rng.normal(size=x.shape))
    assert (few, many) == (50, 400)
    assert shared == pytest.approx(apart, abs=1e-6)
