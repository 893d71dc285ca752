import numpy as np
import pytest

from qgp.core import methods
from qgp.core.data import Dataset
from qgp.core.distributions.copula import CopulaByRow, FactorCopula, low_rank
from tests.core.small import trained


def test_scores_are_standard_normal_with_the_loadings_correlations(rng):
    shared = FactorCopula(np.full((3, 1), 0.5), [(np.array([0, 1]), np.full((2, 1), 0.7))])
    copula = CopulaByRow([(np.array([0, 2, 3]), shared), (np.array([1]), FactorCopula.independent(1))])
    expected = [[1, 0, 0.74, 0.25], [0, 1, 0, 0], [0.74, 0, 1, 0.25], [0.25, 0, 0.25, 1]]
    assert np.cov(copula.draw(40_000, rng)) == pytest.approx(np.array(expected), abs=0.03)


def test_the_low_rank_factor_is_exact_for_few_rows(rng):
    def against(b):
        return lambda a: np.exp(-np.abs(a - b.T))

    x = rng.normal(size=(20, 1))
    factor = low_rank(against, x)
    assert factor @ factor.T == pytest.approx(against(x)(x), abs=1e-6)


@pytest.mark.parametrize("method", methods.METHODS)
def test_independent_rows_share_the_error_of_the_mean(method, rng):
    """The mean of many new rows is about as unsure as that of the 50 training rows, and not as 1/√2000."""
    x = rng.uniform(size=2050)
    predictor = trained(method, Dataset.of(x[:50], 4 * x[:50] + rng.normal(size=50))).predictor
    scores = predictor.copula(x[50:, None]).draw(500, rng)
    assert scores.std() == pytest.approx(1, abs=0.02)
    assert scores.mean(axis=0).std() == pytest.approx(50**-0.5, rel=0.35)
