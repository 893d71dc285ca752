"""The models against scikit-learn, against each other, and against known truths."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from qgp.core import methods
from qgp.core.data import Dataset
from qgp.core.gp.ard.posterior import exact, projected
from qgp.core.methods import Hyperparameters, MethodSettings
from qgp.core.methods.paper import training
from tests.core.small import trained

TAU = np.array([0.01, 0.3, 0.5, 0.9])
FIXED = Hyperparameters(lengths=[0.7, 2.0], signal_variance=1.5, noise_variance=0.1)
REFERENCES = {
    "squared_exponential": RBF(FIXED.lengths),
    "matern12": Matern(FIXED.lengths, nu=0.5),
    "matern32": Matern(FIXED.lengths, nu=1.5),
    "matern52": Matern(FIXED.lengths, nu=2.5),
}


def surface(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal([5, -300], [1, 100], (rows, 2))
    return Dataset.of(x, 20 + 3 * np.sin(2 * x[:, 0]) + x[:, 1] / 50 + rng.normal(size=rows))


def standardised(x, data):
    return (x - data.x.mean(axis=0)) / data.x.std(axis=0)


def reference(name, data, **options):
    kernel = ConstantKernel(FIXED.signal_variance) * REFERENCES[name] + WhiteKernel(FIXED.noise_variance)
    model = GaussianProcessRegressor(kernel, normalize_y=True, **options)
    return model.fit(standardised(data.x, data), data.y)


@pytest.mark.parametrize("name", methods.KERNELS)
def test_qgp_matches_scikit_learn_at_fixed_hyperparameters(name):
    data, new = surface(60), surface(30, seed=1).x
    mean, deviation = reference(name, data, optimizer=None).predict(standardised(new, data), return_std=True)
    model = trained("qgp", data, MethodSettings(name, FIXED)).predictor
    expected = stats.norm.ppf(TAU, mean[:, None], deviation[:, None])
    assert model.predict(new).quantiles(TAU) == pytest.approx(expected, abs=1e-6)


def test_qgp_finds_the_evidence_that_scikit_learn_finds():
    data = surface(80)
    theirs, ours = reference("squared_exponential", data), trained("qgp", data).hyperparameters
    theta = np.log([ours["signal_variance"], *ours["lengths"], ours["noise_variance"]])
    assert theirs.log_marginal_likelihood(theta) >= theirs.log_marginal_likelihood_value_ - 1e-4


@pytest.mark.parametrize("name", methods.KERNELS)
def test_sparse_equals_exact_when_every_row_is_a_support_point(name):
    data, new = surface(60), surface(30, seed=1).x
    dense = trained("qgp", data, MethodSettings(name, FIXED))
    sparse = trained("sparse_qgp", data, MethodSettings(name, FIXED, support_points=60))
    assert sparse.scored.distribution.quantiles(TAU) == pytest.approx(
        dense.scored.distribution.quantiles(TAU), abs=1e-5
    )
    expected = dense.predictor.predict(new).quantiles(TAU)
    assert sparse.predictor.predict(new).quantiles(TAU) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("method", ["qgp", "sparse_qgp"])
def test_held_out_equals_conditioning_on_the_other_rows(method):
    weight = np.linspace(0.5, 1.5, 25)
    data = replace(surface(25), weight=weight)
    fit = trained(method, data, MethodSettings(None, FIXED, 8 if method == "sparse_qgp" else None))
    model, noise = fit.predictor, FIXED.noise_variance / weight
    points, y, kernel = model.encoder(data.x), model.scaler.forward(data.y), model.posterior.kernel
    for row, quantiles in zip(fit.scored.rows, fit.scored.distribution.quantiles(TAU), strict=True):
        others = np.delete(np.arange(25), row)
        rest = points[others], y[others], noise[others]
        without = (
            exact(kernel, *rest) if method == "qgp" else projected(kernel, model.posterior.basis, [rest])
        )
        expected = replace(model, posterior=without).predict(data.x[[row]]).quantiles(TAU)[0]
        assert quantiles == pytest.approx(expected, abs=1e-6)


def test_sparse_does_not_depend_on_the_block_size(monkeypatch):
    data, settings = surface(200), MethodSettings(hyperparameters=FIXED, support_points=20)
    whole = trained("sparse_qgp", data, settings).scored.distribution.quantiles(TAU)
    monkeypatch.setattr(training, "BLOCK", 7)
    assert trained("sparse_qgp", data, settings).scored.distribution.quantiles(TAU) == pytest.approx(whole)


def test_sparse_never_holds_every_row_against_the_support():
    data, support = surface(100_000), 100
    tracemalloc.start()
    fit = trained("sparse_qgp", data, MethodSettings(hyperparameters=FIXED, support_points=support))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(data.y) * support * 8 / 2
    assert np.median(np.abs(fit.scored.distribution.mean - data.y[fit.scored.rows])) == pytest.approx(
        0.674, rel=0.05
    )


def test_hqgp_learns_noise_that_varies():
    rng, grid = np.random.default_rng(0), np.linspace(-0.9, 0.9, 7)
    x = rng.uniform(-1, 1, 400)
    fit = trained("hqgp", Dataset.of(x, rng.normal(np.sin(3 * x), 0.2 * np.exp(1.5 * x))))
    assert fit.predictor.predict(grid[:, None]).deviation == pytest.approx(0.2 * np.exp(1.5 * grid), rel=0.2)
    assert np.diff(fit.predictor.field.locations[:, 0]) == pytest.approx([np.ptp(x) / x.std() / 9] * 9)


def test_hqgp_does_not_fit_spikes_to_constant_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (2100, 5))
    y = np.sin(3 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.3, len(x))
    model = trained("hqgp", Dataset.of(x[:100], y[:100])).predictor
    low, high = model.predict(x[100:]).quantiles([0.1, 0.9]).T
    assert np.mean((low < y[100:]) & (y[100:] < high)) > 0.7


def test_hyperparameters_that_are_given_stay_and_those_shown_give_the_model_again():
    data = surface(60)
    first = trained("qgp", data, MethodSettings(hyperparameters=Hyperparameters(noise_variance=0.3)))
    shown = dict(first.hyperparameters)
    assert shown["noise_variance"] == 0.3
    assert shown["lengths"][0] < shown["lengths"][1] / 2
    again = trained("qgp", data, MethodSettings(shown.pop("kernel"), Hyperparameters(**shown)))
    assert again.scored.distribution.quantiles(TAU) == pytest.approx(first.scored.distribution.quantiles(TAU))
