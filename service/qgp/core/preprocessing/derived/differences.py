"""The difference of two columns that nearly agree, such as the two ends of a trip, or a start and a deadline.

Beside all that they share it is too slight for a kernel or a tree to see, yet it may be all that matters.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY, normal_scores, quantised, ranks_of, z_scores
from qgp.core.preprocessing.outliers import measured
from qgp.core.state import stored

_ROWS = 4000  # an effect that these do not show is not worth a column
_CORRELATION = 0.95  # of the ranks. With less, the kernel finds the difference by itself.
_LEAST_VALUES = 20  # flags and ratings that agree have few pairs of values, which a kernel tells apart
_FITTED_SHARE = 0.8  # of the rows, the nearest to a first line, so that no mistyped row tilts the second
_BINS = 8  # enough to show an effect of the difference's size, whatever its sign
_FALSE_CHANCE = 1e-4  # as for cycles


@stored("difference")
@dataclass(frozen=True)
class Difference:
    """Of the two columns `source`, each measured from its `origin` in its `unit`."""

    source: Ints
    origin: Floats
    unit: Floats

    def __call__(self, x: Floats) -> Floats:
        cells = measured(x.take(self.source, axis=1), self.origin, self.unit)
        return quantised(np.diff(cells), bits=20)


def find_differences(x: Floats, columns: Ints, residual: Floats) -> list[Difference]:
    """Between each of these number columns and the earlier one most like it, where residuals follow that."""
    x, residual = x[:_ROWS], residual[:_ROWS]
    columns = columns[[len(np.unique(x[:, column])) >= _LEAST_VALUES for column in columns]]
    if len(columns) < 2:
        return []
    ranks = np.zeros((len(x), len(columns)))
    for place, cells in enumerate(x.T[columns]):
        is_there = ~np.isnan(cells)
        ranks[is_there, place] = z_scores(ranks_of(cells[is_there]))
    correlation = np.tril(quantised(ranks.T @ ranks / len(x)), -1)
    found = []
    for column, with_earlier in zip(columns, correlation, strict=True):
        if with_earlier.max() < _CORRELATION:
            continue
        source = np.array([columns[with_earlier.argmax()], column])
        rows = ~np.isnan(x[:, source]).any(axis=1)
        difference = _aligned(x[rows], source)
        if _is_followed(difference(x[rows])[:, 0], residual[rows]):
            found.append(difference)
    return found


def _aligned(x: Floats, source: Ints) -> Difference:
    """With units under which the two columns agree best."""
    low, origin, high = np.quantile(x[:, source], [0.05, 0.5, 0.95], axis=0)
    unit = np.where(high > low, high - low, np.ptp(x[:, source], axis=0))
    apart = Difference(source, origin, unit)(x)[:, 0]
    distance = np.abs(apart - np.median(apart))
    nearest = x[distance <= np.quantile(distance, _FITTED_SHARE)]
    first, second = measured(nearest.take(source, axis=1), origin, unit).T
    return Difference(source, origin, unit * [1, (second.std() + TINY) / (first.std() + TINY)])


def _is_followed(difference: Floats, residual: Floats) -> bool:
    """Whether the residuals' mean differs between bins of the difference, by more than chance."""
    edges = np.quantile(difference, np.linspace(0, 1, _BINS + 1)[1:-1], method="lower")
    # A common value, as where the columns mostly agree, gets a bin of its own.
    in_bin = edges.searchsorted(difference, "left") + edges.searchsorted(difference, "right")
    counts, sums = np.bincount(in_bin), np.bincount(in_bin, normal_scores(residual))
    statistic = (sums**2 / np.maximum(counts, 1)).sum()
    return bool(statistic > special.chdtri(np.count_nonzero(counts), _FALSE_CHANCE))
