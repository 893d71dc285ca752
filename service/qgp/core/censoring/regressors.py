"""The functions of x that the regressions of censored rows are linear in, and their coefficients' priors."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qgp.core.config import AutoConfig
from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.inputs import Inputs, fit_inputs, search_inputs
from qgp.core.state import stored

_WAVES = 50  # random Fourier features, which stand in for a smooth kernel and so for interactions
_LEAST_VARIANCE = 1e-6


@stored("regressors")
@dataclass(frozen=True)
class Regressors:
    """Four kinds: a constant, the encoded x, its piecewise-linear basis, and waves of these `frequencies`."""

    inputs: Inputs
    frequencies: Floats

    @classmethod
    def fit(cls, data: Dataset, rng: np.random.Generator, config: AutoConfig) -> tuple["Regressors", Floats]:
        """To shuffled rows. Also gives their design (n, p), in which no row has used its own y."""
        inputs, x = fit_inputs(data, search_inputs(data), np.arange(len(data.y)), config.column_segments)
        regressors = cls(inputs, rng.standard_normal((x.shape[1], _WAVES)) / np.sqrt(max(x.shape[1], 1)))
        return regressors, regressors._of_encoded(x)

    def __call__(self, x: Floats) -> Floats:
        return self._of_encoded(self.inputs(x))

    @property
    def kind(self) -> Ints:
        """(p,), from 0 for the constant. The coefficients of one kind share a prior variance."""
        columns, waves = self.frequencies.shape
        return np.repeat(np.arange(4), [1, columns, len(self.inputs.basis.piecewise.column), 2 * waves])

    def _of_encoded(self, x: Floats) -> Floats:
        phases = x @ self.frequencies
        return np.concatenate([self.inputs.basis(x).explicit, np.cos(phases), np.sin(phases)], axis=1)


def posterior(design: Floats, precision: Floats, pull: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The coefficients' mean and the root of their covariance, from their `prior` variances (p,).

    Each row is a Gaussian observation with a `precision`, and `pull` is that times its value.
    """
    rooted = design * np.sqrt(precision)[:, None]
    factor = linalg.cholesky(rooted.T @ rooted + np.diag(1 / prior), lower=True)
    root = linalg.solve_triangular(factor, np.eye(len(prior)), lower=True)
    return root.T @ (root @ (design.T @ pull)), root


def likelier_variances(variances: Floats, kind: Ints, mean: Floats, root: Floats) -> Floats:
    """One step of MacKay's fixed point of the evidence, for each kind's prior but the constant's."""
    determined = 1 - np.square(root).sum(axis=0) / variances[kind]
    sizes, counts = (np.bincount(kind, each, len(variances)) for each in (mean**2, determined))
    likelier = np.maximum(sizes / np.maximum(counts, TINY), _LEAST_VARIANCE)
    return np.concatenate([variances[:1], likelier[1:]])
