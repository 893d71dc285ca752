import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset
from qgp.core.methods import Hyperparameters, MethodSettings
from qgp.core.state import dump, load
from qgp.errors import InputError
from tests.core.small import trained


def fixing(**values):
    return MethodSettings(hyperparameters=Hyperparameters(**values))


@pytest.mark.parametrize(
    ("method", "settings", "rows", "message"),
    [
        ("forest", MethodSettings(), 10, "one of auto, qgp, hqgp, sparse_qgp, not 'forest'"),
        ("qgp", MethodSettings(), 5001, "at most 5,000 rows.*5,001; use auto or sparse_qgp"),
        ("hqgp", MethodSettings(), 5001, "at most 5,000 rows"),
        ("auto", MethodSettings(kernel="matern52"), 10, "kernel is a setting of qgp, hqgp, sparse_qgp"),
        ("qgp", MethodSettings(support_points=5), 10, "support_points is a setting of sparse_qgp"),
        ("sparse_qgp", MethodSettings(noise_locations=5), 10, "noise_locations is a setting of hqgp"),
        ("qgp", MethodSettings(kernel="rbf"), 10, "squared_exponential.*not 'rbf'"),
        ("sparse_qgp", MethodSettings(support_points=0), 10, "from 1 to 5,000, not 0"),
        ("hqgp", MethodSettings(noise_locations=2.5), 10, "whole number from 1 to 500, not 2.5"),
        ("qgp", fixing(lengths=[1, 2]), 10, "2 values, but the model has 3"),
        ("qgp", fixing(lengths=[]), 10, "0 values, but the model has 3"),
        ("qgp", fixing(lengths=[1, -2, 3]), 10, r"lengths must be from .* not \[1, -2, 3\]"),
        ("qgp", fixing(noise_variance=0), 10, "noise_variance must be from"),
        ("qgp", fixing(signal_variance=np.nan), 10, "signal_variance must be from"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_the_cause(method, settings, rows, message):
    with pytest.raises(InputError, match=message):
        methods.check(method, settings, rows, np.zeros(3, int))


@pytest.mark.parametrize("method", methods.METHODS)
def test_a_restored_predictor_gives_the_same_numbers(method):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=60), rng.integers(3, size=60)]
    data = Dataset(x, x.sum(axis=1) + rng.normal(size=60), np.ones(60), np.array([0, 3]))
    predictor, tau = trained(method, data).predictor, [0.1, 0.5, 0.9]
    restored = load(type(predictor), dump(predictor))
    assert np.array_equal(restored.predict(x).quantiles(tau), predictor.predict(x).quantiles(tau))


@pytest.mark.parametrize("method", ["qgp", "hqgp", "sparse_qgp"])
@pytest.mark.parametrize("values", [(1e6, 1e6, 1e-10), (1e-10, 1e-10, 1e6), (1e-10, 1e6, 1e-10)])
def test_the_extremes_of_fixed_hyperparameters_fit(method, values):
    x = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    settings = MethodSettings(hyperparameters=Hyperparameters(*values))
    fit = trained(method, Dataset.of(x, np.sin(3 * x[:, 0])), settings)
    assert np.isfinite(fit.scored.distribution.quantiles([1e-9, 0.5, 1 - 1e-9])).all()
