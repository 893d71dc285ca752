"""The piecewise-linear basis, and rows in the forms that a kernel needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.state import stored

KNOT_ROWS = 20_000  # enough to place the knots
_CENTRING_ROWS = 4000
_RANK_RANGE = 3.4  # about √12, the range of a uniform column with deviation 1
_RANK_STEP = 1.4  # the most that one segment adds, so that a flag's rank is as high as the flag


@stored("piecewise_linear")
@dataclass(frozen=True)
class PiecewiseLinear:
    """For each column, a function per segment between its quantiles: flat, then rising, then flat.

    Independent weights on these make each column's effect a random walk in its rank. Every field has
    one entry per function: function j rises as `column[j]` goes from `start[j]` to `end[j]`.
    """

    column: Ints
    start: Floats
    end: Floats
    slope: Floats
    centre: Floats

    @classmethod
    def fit(cls, x: Floats, segments: int) -> "PiecewiseLinear":
        """At most that many segments for each column of x (n, d); a constant column gets none."""
        knots = [_knots(column, segments) for column in x[:KNOT_ROWS].T]
        column = np.repeat(np.arange(len(knots)), [len(edges) - 1 for edges in knots])
        start = np.concatenate([np.empty(0), *(edges[:-1] for edges in knots)])
        end = np.concatenate([np.empty(0), *(edges[1:] for edges in knots)])
        slope = 1 / ((end - start) * np.sqrt(np.bincount(column)[column]))
        centre = np.clip(x[:_CENTRING_ROWS, column], start, end).mean(axis=0)
        return cls(column, start, end, slope, centre)

    def __call__(self, x: Floats) -> Floats:
        basis = x.take(self.column, axis=1)
        np.maximum(basis, self.start, out=basis)
        np.minimum(basis, self.end, out=basis)
        basis -= self.centre
        basis *= self.slope
        return basis


def _knots(column: Floats, segments: int) -> Floats:
    ordered = np.sort(column)
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= segments + 1:
        return distinct
    places = np.rint(np.linspace(0, len(ordered) - 1, segments + 1)).astype(int)
    return np.unique(ordered[places])


@dataclass(frozen=True)
class Rows:
    """Encoded rows x (n, d) as a kernel sees them.

    ranks: (n, d), each column's rank, on about the scale of a standardised column.
    explicit: the explicit basis functions: a constant, x and the piecewise-linear basis.
    """

    x: Floats
    ranks: Floats
    explicit: Floats

    def __getitem__(self, rows: slice | Ints) -> "Rows":
        return Rows(self.x[rows], self.ranks[rows], self.explicit[rows])


@stored("basis")
@dataclass(frozen=True)
class Basis:
    """Makes `Rows`. A column's piecewise-linear functions, summed and times `stretch`, are its rank."""

    piecewise: PiecewiseLinear
    stretch: Floats

    @classmethod
    def fit(cls, x: Floats, segments: int) -> "Basis":
        piecewise = PiecewiseLinear.fit(x, segments)
        counts = np.bincount(piecewise.column, minlength=x.shape[1])
        rank_range = np.minimum(_RANK_STEP * counts, _RANK_RANGE)
        return cls(piecewise, rank_range / np.sqrt(np.maximum(counts, 1)))

    @cached_property
    def _to_ranks(self) -> Floats:
        return np.eye(len(self.stretch))[self.piecewise.column] * self.stretch

    def __call__(self, x: Floats) -> Rows:
        piecewise = self.piecewise(x)
        explicit = np.concatenate([np.ones((len(x), 1)), x, piecewise], axis=1)
        return Rows(x, piecewise @ self._to_ranks, explicit)
