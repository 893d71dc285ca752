"""An additive basis: for each column, ramps between its quantiles."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints

_SAMPLE = 20_000


@dataclass(frozen=True)
class Ramps:
    """Independent weights on these make each column's effect a random walk in its rank.

    Every field has one entry per ramp. Ramp j rises as `column[j]` goes from `start[j]` to `end[j]`.
    """

    column: Ints
    start: Floats
    end: Floats
    slope: Floats
    centre: Floats

    @classmethod
    def fit(cls, x: Floats, count: int) -> "Ramps":
        """At most `count` ramps for each column of x (n, d); a constant column gets none."""
        x = x[:_SAMPLE]
        knots = [_knots(column, count) for column in x.T]
        column = np.repeat(np.arange(len(knots)), [len(edges) - 1 for edges in knots])
        start = np.concatenate([np.empty(0), *(edges[:-1] for edges in knots)])
        end = np.concatenate([np.empty(0), *(edges[1:] for edges in knots)])
        slope = 1 / ((end - start) * np.sqrt(np.bincount(column)[column]))
        return cls(column, start, end, slope, np.clip(x[:4000, column], start, end).mean(axis=0))

    def __call__(self, x: Floats) -> Floats:
        basis = x.take(self.column, axis=1)
        np.maximum(basis, self.start, out=basis)
        np.minimum(basis, self.end, out=basis)
        basis -= self.centre
        basis *= self.slope
        return basis


def _knots(column: Floats, count: int) -> Floats:
    ordered = np.sort(column)
    distinct = np.unique(ordered)
    if len(distinct) <= count + 1:
        return distinct
    return np.unique(ordered[np.rint(np.linspace(0, len(ordered) - 1, count + 1)).astype(int)])
