"""Bayesian regressions on fixed functions of x, for what a GP cannot take: censored rows, and offsets."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Dataset, Floats, Ints
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.regression import Derivatives, Regression
from qgp.core.preprocessing.inputs import Inputs, fit_inputs, search_inputs
from qgp.core.preprocessing.ordered_columns import OrderedColumns
from qgp.core.state import stored

_SEGMENTS = 12  # of a column's piecewise-linear effect
_WAVES = 50  # random Fourier features, which stand in for a smooth kernel and so for interactions
_IDLE = 1e-6, 1e-12  # as `Regression.imagined`: a kind of no use gets a variance of 1e-6, and not 0
_VARIANCES = 25.0, 0.3, 0.1, 0.005  # of log odds or a log rate, for each kind; where the search starts
_BLOCK = 4096


@stored("regressors")
@dataclass(frozen=True)
class Regressors:
    """Four kinds: a constant, the encoded x, its piecewise-linear basis, and waves of these `frequencies`.

    ordered: columns that have no part in those. Their trends and ramps come last, and may only rise.
    """

    inputs: Inputs
    frequencies: Floats
    ordered: OrderedColumns | None = None

    def __call__(self, x: Floats) -> Floats:
        return self.of_encoded(self.inputs(x), x)

    def of_encoded(self, encoded: Floats, x: Floats) -> Floats:
        phases = encoded @ self.frequencies
        parts = [self.inputs.basis(encoded).explicit, np.cos(phases), np.sin(phases)]
        if self.ordered:
            ramps = self.ordered.ramps(self.ordered.cells(x))
            parts += [ramps @ self.ordered.membership, ramps]
        return np.concatenate(parts, axis=1)

    @property
    def rising(self) -> tuple[int, int]:
        """How many trends and ramps there are."""
        return (len(self.ordered.places), len(self.ordered.ramps.column)) if self.ordered else (0, 0)


class Design(NamedTuple):
    """matrix: (n, p), in which no row has used its own y. kind: (p,), which prior variance each shares."""

    regressors: Regressors
    matrix: Floats
    kind: Ints

    @classmethod
    def of(cls, data: Dataset, rng: np.random.Generator) -> "Design":
        """Of shuffled rows."""
        ordered = OrderedColumns.of(data) if data.roles.ordered else None
        free = replace(data, x=ordered.blanked(data.x)) if ordered else data
        inputs, x = fit_inputs(free, search_inputs(free), np.arange(len(data.y)), _SEGMENTS)
        frequencies = rng.standard_normal((x.shape[1], _WAVES)) / np.sqrt(x.shape[1])
        regressors = Regressors(inputs, frequencies, ordered)
        counts = [1, x.shape[1], len(inputs.basis.piecewise.column), 2 * _WAVES, *regressors.rising]
        return cls(regressors, regressors.of_encoded(x, data.x), np.repeat([0, 1, 2, 3, 1, 2], counts))

    def regression(self, rows: int, variances: tuple[float, ...]) -> Regression:
        """On the first rows. Its priors start from these variances, one for each kind."""
        rising = sum(self.regressors.rising)
        return Regression(self.matrix[:rows], self.kind, 1 / np.array(variances), _IDLE, rising)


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


def regress(design: Design, weight: Floats, start: float, derivatives: Derivatives) -> tuple[Linear, Floats]:
    """As `Regression.laplace`."""
    coefficients, held_out = design.regression(len(weight), _VARIANCES).laplace(weight, start, derivatives)
    return Linear(design.regressors, coefficients), held_out


def sampled(data: Dataset, has_event: Bools, most: int, rng: np.random.Generator) -> tuple[Ints, Dataset]:
    """The `most` rows with an event, which may be rare, and as many without. Weights keep their share."""
    kinds = np.flatnonzero(~has_event), np.flatnonzero(has_event)
    stands_for = np.array([max(len(each) / most, 1) for each in kinds])
    rows = rng.permutation(np.concatenate([each[:most] for each in kinds]))
    weight = data.weight[rows] * (stands_for / stands_for.min())[has_event[rows].astype(int)]
    return rows, replace(data.take(rows), weight=weight)
