"""Each of the paper's rivals against an independent reference, or a case with a known answer."""

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.linear_model import QuantileRegressor
from sklearn.svm import SVR

from benchmarks.paper.rivals import bayesian, linear, qsvm, reduction
from qgp.core.scoring.scores import pinball_loss

TAU = np.array([0.1, 0.5, 0.9])


def sample(rows, centre):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.7, 1.7, (rows, 1))
    return x, centre(x[:, 0]) + (0.6 + 0.2 * x[:, 0]) * rng.normal(size=rows)


@pytest.mark.parametrize("tau", TAU)
def test_linear_matches_scikit_learn(tau):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(101, 3))
    y = 2 + x @ [1, -2, 0] + rng.exponential(size=101)
    expected = QuantileRegressor(quantile=tau, alpha=0).fit(x, y).predict(x)
    assert linear.train(x, y, np.array([tau]))(x)[:, 0] == pytest.approx(expected, abs=1e-6)


def test_qsvm_at_the_median_matches_libsvm():
    x, y = sample(61, np.sin)
    gram = qsvm.rbf(x, x, 0.5)
    alpha, bias = qsvm.dual(gram, y, 0.5, 10)
    expected = SVR(gamma=2, C=5, epsilon=0, tol=1e-8).fit(x, y).predict(x)
    assert gram @ alpha + bias == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("tau", [0.1, 0.75])
@pytest.mark.parametrize("cost", [0.1, 100])
def test_qsvm_closes_the_duality_gap_and_has_the_quantile_property(tau, cost):
    x, y = sample(101, np.sin)
    gram = qsvm.rbf(x, x, 0.5)
    alpha, bias = qsvm.dual(gram, y, tau, cost)
    fitted, norm = gram @ alpha + bias, alpha @ gram @ alpha / 2
    assert alpha.sum() == pytest.approx(0, abs=1e-8)
    assert cost * (tau - 1) <= alpha.min() <= alpha.max() <= cost * tau
    assert norm + cost * pinball_loss(y, fitted, tau).sum() == pytest.approx(alpha @ y - norm, rel=1e-6)
    assert np.mean(y < fitted - 1e-4) <= tau <= np.mean(y < fitted + 1e-4)


def test_the_reductions_classifier_matches_scikit_learns_on_repeated_rows():
    x, y = sample(40, np.sin)
    repeats = np.where(y > 0, 3, 1)
    kernel = ConstantKernel(4) * (ConstantKernel(1) + RBF(0.8))
    expected = GaussianProcessClassifier(kernel, optimizer=None).fit(
        x.repeat(repeats, 0), y.repeat(repeats) > 0
    )
    features = 2 * reduction.feature_map(x, np.array([0.8]))(x)
    weights, evidence = reduction.classifier(features, y > 0, repeats, np.zeros(features.shape[1]))
    assert features @ weights == pytest.approx(expected.latent_mean_and_variance(x)[0], abs=1e-3)
    assert evidence == pytest.approx(expected.log_marginal_likelihood_value_, abs=0.02)


@pytest.mark.parametrize("tau", [0.15, 0.5])
def test_the_bayesian_chain_matches_quadrature(tau):
    y, grid = np.random.default_rng(0).exponential(size=15), np.linspace(-3, 5, 4001)
    # With σ integrated out, the posterior of an intercept is the total loss to the power −n.
    density = pinball_loss(y[:, None], grid, tau).sum(axis=0) ** -len(y)
    mean = np.average(grid, weights=density)
    deviation = np.sqrt(np.average((grid - mean) ** 2, weights=density))
    chain = bayesian.draws(np.ones((15, 1)), y, tau, 6000, np.random.default_rng(0))
    assert (chain.mean(), chain.std()) == pytest.approx((mean, deviation), abs=0.08 * deviation)


@pytest.mark.parametrize(
    ("rival", "centre"),
    [(linear, np.negative), (bayesian, np.negative), (qsvm, np.cos), (reduction, np.cos)],
    ids=["linear", "bayesian", "qsvm", "reduction"],
)
def test_each_rival_finds_known_quantiles(rival, centre):
    x, y = sample(250, lambda x: centre(2 * x))
    grid = np.linspace(-1.5, 1.5, 50)[:, None]
    truth = stats.norm.ppf(TAU, centre(2 * grid), 0.6 + 0.2 * grid)
    assert np.abs(rival.train(x, y, TAU)(grid) - truth).mean(axis=0).max() < 0.2
