"""A model whose quantiles never move against some columns, made from one whose quantiles may.

For a row, the model is asked on a lattice of values of those columns, with the row's other cells. The answers
are put in order along each axis, and the row's are read off between them. Since the lattice depends on the
other cells alone, the order holds at every τ, whatever those are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from qgp.core.constraints.axes import Axis, quantiles_at
from qgp.core.constraints.tables import LEVELS, between, distribution_of, located, pooled
from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution, Rounded
from qgp.core.distributions.copula import Copula
from qgp.core.fit import Predictor
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.state import stored
from qgp.stopping import carry_on

_POINTS = 2048  # of lattices, that are held at once
_MEDIAN = len(LEVELS) // 2


@stored("ordered")
@dataclass(frozen=True)
class Ordered:
    """The first `joint` axes make one lattice. Each further one adds what a move along it alone changes.

    others: encodes the columns that are on no axis.
    limits, grid: y's floor and cap, and its values if they are few.
    widening: of the model's ranges, to take in the errors that the order adds.
    """

    predictor: Predictor
    axes: tuple[Axis, ...]
    joint: int
    others: OneHotEncoder
    limits: Floats
    grid: Floats | None
    widening: float = 1.0

    @property
    def points(self) -> int:
        """How many of the model's predictions make one."""
        knots = [len(axis.knots) for axis in self.axes]
        return prod(knots[: self.joint]) + sum(knots[self.joint :]) + (self.joint < len(knots))

    def predict(self, x: Floats) -> Distribution:
        return self.on_support(self.table(x))

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(x)

    def on_support(self, table: Floats) -> Distribution:
        distribution = distribution_of(table)
        return distribution if self.grid is None else Rounded(distribution, self.grid)

    def widened(self, table: Floats) -> Floats:
        if self.widening == 1:
            return table
        median = table[..., [_MEDIAN]]
        return np.asarray(np.clip(median + self.widening * (table - median), *self.limits))

    def table(self, x: Floats) -> Floats:
        """Quantiles (n, `LEVELS`). Rows that differ only in the ordered columns share their lattices."""
        is_ordered = np.isin(np.arange(x.shape[1]), np.concatenate([axis.columns for axis in self.axes]))
        keys = np.where(np.isnan(x), np.inf, np.where(is_ordered, 0.0, x))
        _, first, owner = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        table = np.empty((len(x), len(LEVELS)))
        for block in blocks(len(first), _POINTS // self.points + 1):
            carry_on()
            rows = np.flatnonzero((block.start <= owner) & (owner < block.stop))
            table[rows] = self._summed(x[first[block]], owner[rows] - block.start, x[rows])
        return table

    def is_sound(self) -> bool:
        return 1 <= self.joint <= len(self.axes)

    def _summed(self, owners: Floats, owner: Ints, x: Floats) -> Floats:
        """For rows x, each of which differs from its `owner` among `owners` only in the ordered columns."""
        others, usual = self.others(owners), owners.copy()
        for axis in self.axes:
            usual[:, axis.columns] = axis.usual(owners, others)

        def along(*axes: Axis) -> Floats:
            return _read(self._lattices(axes, usual, others), axes, owner, x)

        table = along(*self.axes[: self.joint])
        if self.joint == len(self.axes):
            return table
        at_usual = self._asked(usual)[owner]
        for axis in self.axes[self.joint :]:
            table += along(axis) - at_usual
        # A sum of differences may cross. Mending that from the median out keeps the order along every axis.
        table[:, _MEDIAN:] = np.maximum.accumulate(table[:, _MEDIAN:], axis=1)
        table[:, _MEDIAN::-1] = np.minimum.accumulate(table[:, _MEDIAN::-1], axis=1)
        return np.asarray(np.clip(table, *self.limits))

    def _asked(self, points: Floats) -> Floats:
        return self.widened(quantiles_at(self.predictor, points, LEVELS))

    def _lattices(self, axes: Sequence[Axis], x: Floats, others: Floats) -> Floats:
        """Quantiles (n, each axis's knots, `LEVELS`), which never fall along any axis."""
        row, *knots = np.indices((len(x), *(len(axis.knots) for axis in axes)))
        points = x[row]
        for axis, knot in zip(axes, knots, strict=True):
            points[..., axis.columns] = axis.knots_of(x)[row, knot]
        values = self._asked(points)
        for place, axis in enumerate(axes, 1):
            values = pooled(values, axis.weights(others), place)
        return values


def _read(lattices: Floats, axes: Sequence[Axis], owner: Ints, x: Floats) -> Floats:
    """Each row's table, from between the knots of its owner's lattice."""
    cells = [located(axis.index(axis.knots_of(x)), axis.index(x[:, axis.columns])) for axis in axes]

    def at(*knots: Ints) -> Floats:
        """At these knots of the first axes, and at the rows' own places on the rest."""
        if len(knots) == len(cells):
            return np.asarray(lattices[(owner, *knots)])
        before, after, share = cells[len(knots)]
        return between(at(*knots, before), at(*knots, after), share)

    return at()
