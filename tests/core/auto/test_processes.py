"""The Gaussian processes inside `auto`: their gradients and their leave-one-out formulas."""

import numpy as np
import pytest

from qgp.core.auto import local, surface
from qgp.core.auto.families import Family, pooled
from qgp.core.auto.kernel import Basis
from qgp.core.auto.tuning import STEPS, Evidence, tune
from qgp.core.data import silent

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 3))
T = np.sin(2 * X[:, 0]) + 0.3 * RNG.normal(size=50)
RELATIVE = RNG.uniform(0.5, 2, 50)
BASIS, GROUP = Basis.fit(X, 4), np.array([0, 1, 1])
GENERAL = Family.general(BASIS, GROUP)
KERNEL = GENERAL.kernel(GENERAL.mean)


def differences(function, point):
    steps = 1e-5 * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape(
        [(function(point + step) - function(point - step)) / 2e-5 for step in steps], point.shape
    )


@pytest.mark.parametrize("make", [Family.general, Family.fine, Family.plain])
def test_the_posteriors_gradient_matches_finite_differences(make):
    family = make(BASIS, GROUP)
    point = family.mean + 0.3 * np.random.default_rng(1).normal(size=len(family.mean))

    def evidence(parameters):
        return Evidence(family, parameters, BASIS(X), T, RELATIVE)

    gradient, information = evidence(point).derivatives()
    assert gradient == pytest.approx(differences(lambda p: evidence(p).loss, point), rel=1e-4, abs=1e-4)
    assert np.linalg.eigvalsh(information).min() > -1e-8


def test_tuning_finds_the_noise_and_the_column_that_matters():
    kernel = GENERAL.kernel(tune(GENERAL, X, T, np.ones(50), GENERAL.mean, STEPS, silent).parameters)
    assert kernel.noise**0.5 == pytest.approx(0.3, rel=0.3)
    assert kernel.sensitivity[0] > 2 * kernel.sensitivity[1]


def test_exact_leave_one_out_equals_a_refit():
    solved = surface.exact(KERNEL, X, T, RELATIVE)
    for row in 0, 17, 49:
        rest = np.arange(50) != row
        refit = surface.exact(KERNEL, X[rest], T[rest], RELATIVE[rest]).surface.at(X[[row]], silent)
        assert refit[:, 0] == pytest.approx([solved.mean[row], solved.variance[row]], abs=1e-8)


@pytest.mark.parametrize("log_rate", [0, 4, 8])
def test_repeated_x_without_noise_can_be_factorised_at_any_length(log_rate):
    parameters = np.r_[-40, GENERAL.mean[1:4], 0, log_rate, log_rate, 0, log_rate, log_rate]
    solved = surface.exact(GENERAL.kernel(parameters), np.tile(X, (12, 1)), np.tile(T, 12), np.ones(600))
    assert solved.mean[:50] == pytest.approx(T, abs=0.01)


def test_the_sparse_gp_on_every_row_is_the_exact_one(monkeypatch):
    monkeypatch.setattr(surface, "_explicit_precision", lambda gram, moment, variances, owner: 1 / variances)
    sparse = surface.sparse(KERNEL, GENERAL.owner, X, X, T, RELATIVE, 50, silent)
    exact = surface.exact(KERNEL, X, T, RELATIVE)
    assert sparse.mean == pytest.approx(exact.mean, abs=1e-5)
    assert sparse.surface.at(X + 0.1, silent)[0] == pytest.approx(
        exact.surface.at(X + 0.1, silent)[0], abs=1e-5
    )


def test_the_local_gps_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    offsets, values, noise = rng.normal(size=(4, 6, 2)), rng.normal(size=(4, 6)), rng.uniform(1, 2, (4, 6))
    truth, own, logs = rng.normal(size=4), rng.uniform(1, 2, 4), np.array([-0.5, -1, -1.5])

    def loss(offsets, logs):
        kriged = local.Kriging(offsets, values, noise, np.exp(logs))
        variance = kriged.latent + np.exp(logs[2]) * own
        return np.sum(np.log(variance) / 2 + 2.5 * np.log1p((truth - kriged.mean) ** 2 / (4 * variance)))

    by_logs, by_z = local.Kriging(offsets, values, noise, np.exp(logs)).gradients(truth, own)
    assert by_logs == pytest.approx(differences(lambda moved: loss(offsets, moved), logs), abs=1e-5)
    assert by_z[:, :-1] == pytest.approx(differences(lambda moved: loss(moved, logs), offsets), abs=1e-5)


def test_the_local_gp_is_kept_only_where_neighbours_know_something():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-1, 1, (3000, 2)), rng.normal(size=3000)
    detail = np.sin(9 * x[:, 0] - 9 * x[:, 1])

    def fit(residual):
        return local.fit_local(x, np.arange(2), residual, np.ones(3000), np.ones(2), rng, silent)

    assert fit(noise) is None
    assert (fit(detail + 0.5 * noise)(x[:300], np.arange(300))[:, 0] - detail[:300]).std() < 0.2


def test_pooling_keeps_the_telling_columns_apart():
    x = np.random.default_rng(0).normal(size=(500, 300))
    group = pooled(np.arange(300), x, x[:, 250] + np.abs(x[:, 299]))
    assert group.max() == 127
    assert np.bincount(group)[group[[250, 299]]].tolist() == [1, 1]
