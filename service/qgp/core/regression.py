"""Bayesian regressions on fixed functions of x, for what a GP cannot take: censored rows, and offsets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.numerics.linalg import mackay_update, ridge, squared_norms
from qgp.core.preprocessing.inputs import Inputs, fit_inputs, search_inputs
from qgp.core.state import stored

_SEGMENTS = 12  # of a column's piecewise-linear effect
_WAVES = 50  # random Fourier features, which stand in for a smooth kernel and so for interactions
_IDLE = 1e-6, 1e-12  # as `mackay_update` takes it: a kind of no use gets a variance of 1e-6, and not 0
_VARIANCES = 25.0, 0.3, 0.1, 0.005  # of log odds or a log rate, for each kind; where the search starts
_SWEEPS = 12  # of Newton's method and of the variances together
_LONGEST_STEP = 3  # Newton's method overshoots for a row that is confidently wrong
_BLOCK = 4096


@stored("regressors")
@dataclass(frozen=True)
class Regressors:
    """Four kinds: a constant, the encoded x, its piecewise-linear basis, and waves of these `frequencies`."""

    inputs: Inputs
    frequencies: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.of_encoded(self.inputs(x))

    def of_encoded(self, x: Floats) -> Floats:
        phases = x @ self.frequencies
        return np.concatenate([self.inputs.basis(x).explicit, np.cos(phases), np.sin(phases)], axis=1)


class Posterior(NamedTuple):
    """The coefficients' `mean` and the `root` of their covariance; each row's held-out mean and variance."""

    mean: Floats
    root: Floats
    held_mean: Floats
    held_doubt: Floats


class Design(NamedTuple):
    """matrix: (n, p), in which no row has used its own y. kind: (p,), which prior variance each shares."""

    regressors: Regressors
    matrix: Floats
    kind: Ints

    @classmethod
    def of(cls, data: Dataset, rng: np.random.Generator) -> "Design":
        """Of shuffled rows."""
        inputs, x = fit_inputs(data, search_inputs(data), np.arange(len(data.y)), _SEGMENTS)
        regressors = Regressors(inputs, rng.standard_normal((x.shape[1], _WAVES)) / np.sqrt(x.shape[1]))
        kind = np.repeat(np.arange(4), [1, x.shape[1], len(inputs.basis.piecewise.column), 2 * _WAVES])
        return cls(regressors, regressors.of_encoded(x), kind)

    def solve(self, precision: Floats, pull: Floats, variances: Floats) -> tuple[Posterior, Floats]:
        """Each of the first rows is a Gaussian observation with a `precision`, and `pull` is that times it.

        Also returns likelier `variances`, by a step of MacKay's. The constant's stays.
        """
        matrix = self.matrix[: len(pull)]
        rooted = matrix * np.sqrt(precision)[:, None]
        mean, root = ridge(rooted.T @ rooted, pull @ matrix, 1 / variances[self.kind])
        doubt = squared_norms(root, matrix)
        others = np.maximum(1 - doubt * precision, TINY)
        likelier = 1 / np.maximum(mackay_update((mean, root), 1 / variances, self.kind, _IDLE), TINY)
        posterior = Posterior(mean, root, (matrix @ mean - doubt * pull) / others, doubt / others)
        return posterior, np.r_[variances[0], likelier[1:]]


@stored("linear")
@dataclass(frozen=True)
class Linear:
    """Log odds, or a log rate."""

    regressors: Regressors
    coefficients: Floats

    def __call__(self, x: Floats) -> Floats:
        values = np.empty(len(x))
        for block in blocks(len(x), _BLOCK):
            values[block] = self.regressors(x[block]) @ self.coefficients
        return values


def regress(
    design: Design, weight: Floats, start: float, derivatives: Callable[[Floats], tuple[Floats, Floats]]
) -> tuple[Linear, Floats]:
    """By Laplace's approximation, with a prior around `start`. Also gives each row's held-out value.

    derivatives: at the rows' values, the slope of their log likelihoods and minus the second derivative.
    """
    variances, values = np.array(_VARIANCES), np.zeros(len(weight))
    for _ in range(_SWEEPS):
        slope, curvature = derivatives(start + values)
        precision = weight * np.maximum(curvature, np.abs(slope) / _LONGEST_STEP)
        found, variances = design.solve(precision, precision * values + weight * slope, variances)
        values = design.matrix @ found.mean
    held_out = start + np.clip(found.held_mean, values - _LONGEST_STEP, values + _LONGEST_STEP)
    return Linear(design.regressors, found.mean + start * (design.kind == 0)), held_out


def sampled(data: Dataset, has_event: Bools, most: int, rng: np.random.Generator) -> tuple[Ints, Dataset]:
    """The `most` rows with an event, which may be rare, and as many without. Weights keep their share."""
    kinds = np.flatnonzero(~has_event), np.flatnonzero(has_event)
    stands_for = np.array([max(len(each) / most, 1) for each in kinds])
    rows = rng.permutation(np.concatenate([each[:most] for each in kinds]))
    weight = data.weight[rows] * (stands_for / stands_for.min())[has_event[rows].astype(int)]
    return rows, replace(data.take(rows), weight=weight)
