"""A model whose quantiles never move against some columns, made from one whose quantiles may.

For a row, the free model is asked at a few *knots*: ordered cells that are usual beside its other cells.
The answers are lined up by their index and put in order, and the row's are read off at its own index.
The index rises with each column, and the knots depend on the other cells alone. So the order holds at every
τ, whatever those are.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.constraints.index import Index
from qgp.core.constraints.neighbours import Neighbours
from qgp.core.constraints.tables import (
    CENTRAL,
    LEVELS,
    MASSES,
    distribution_of,
    pooled,
    read_off,
    tables_at,
)
from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution, Rounded
from qgp.core.fit import Wrapper
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.state import stored
from qgp.stopping import carry_on

MOST_KNOTS = 48
_CANDIDATES = 192  # for knots; a jump that 2% of the rows lie on then gets some of its own
_BLOCK = 32  # rows, whose knots' tables are held at once
_LEAST_WIDTH = 0.2  # of the mean width at a row's knots, so that a point mass does not get all the weight


@stored("ordered")
@dataclass(frozen=True)
class Ordered(Wrapper):
    """limits, grid: y's floor and cap, and its values if they are few.

    widening: of the model's ranges, to take in the errors that the order adds.
    """

    neighbours: Neighbours
    index: Index
    limits: Floats
    grid: Floats | None
    knots: int = MOST_KNOTS
    widening: float = 1.0

    def predict(self, x: Floats) -> Distribution:
        return self.on_support(self.table(x))

    def on_support(self, table: Floats) -> Distribution:
        distribution = distribution_of(np.clip(table, *self.limits))
        return distribution if self.grid is None else Rounded(distribution, self.grid)

    def widened(self, table: Floats) -> Floats:
        median = table[..., [len(LEVELS) // 2]]
        return table if self.widening == 1 else median + self.widening * (table - median)

    def table(self, x: Floats, *, held_out: bool = False) -> Floats:
        """Quantiles (n, `LEVELS`). A training row that is `held_out` is not its own neighbour."""
        table = np.empty((len(x), len(LEVELS)))
        for block in blocks(len(x), _BLOCK):
            carry_on()
            table[block] = self._of_block(x[block], held_out)
        return table

    def is_sound(self) -> bool:
        return 2 <= self.knots <= MOST_KNOTS

    def _of_block(self, x: Floats, held_out: bool) -> Floats:
        """Rows that differ only in their ordered cells share their knots."""
        keys = row_keys(x if held_out else self.index.columns.blanked(x))
        _, first, owner = np.unique(keys, return_index=True, return_inverse=True)
        knots, tables = (each[owner] for each in self._at_knots(x[first], held_out))
        own = self.index(self.index.columns.cells(x)[:, None], self.neighbours.encoder(x))[:, 0]
        beyond = own - np.clip(own, knots[:, 0], knots[:, -1])
        return self._moved(read_off(tables, knots, own), beyond[:, None])

    def _at_knots(self, x: Floats, held_out: bool) -> tuple[Floats, Floats]:
        """The index (n, knots) and the quantiles (n, knots, `LEVELS`). Neither falls from knot to knot."""
        columns, others = self.index.columns, self.neighbours.encoder(x)
        usual = self.neighbours.usual(others, _CANDIDATES, columns.cells(x) if held_out else None)
        index = self.index(columns.with_gaps_of(x, usual), others)
        chosen = np.arange(len(x))[:, None], _chosen(index, self.knots)
        tables = self.widened(tables_at(self.predictor, columns.rows(x, usual[chosen]), self.grid))
        return index[chosen], pooled(tables, _sureness(tables[..., CENTRAL]))

    def _moved(self, tables: Floats, by: Floats) -> Floats:
        """With means that are so much higher. Above a floor they are scaled, and so stay above it."""
        floor = self.limits[0]
        if floor == -np.inf:
            return tables + by
        above = np.maximum(tables - floor, 0)
        share = by / ((above @ MASSES)[:, None] + TINY * np.abs(by) + TINY**8)
        return np.asarray(floor + above * np.where(share < 0, np.exp(np.minimum(share, 0)), 1 + share))


def _chosen(index: Floats, count: int) -> Ints:
    """The knots (n, count) among the candidates, by rising index. Half are the first, which are the nearest.

    The others spread over the index's rank and height, and crowd at its ends as Chebyshev's nodes do.
    """
    rows, order, half = np.arange(len(index))[:, None], np.argsort(index, kind="stable"), count // 2
    height = index[rows, order] - index.min(axis=1, keepdims=True)
    way = height / (height[:, -1:] + TINY**8) + np.linspace(0, 1, index.shape[1])
    wanted = way[:, -1:] * (1 - np.cos(np.pi * (np.arange(half) + 0.5) / half)) / 2
    spread = order[rows, np.abs(way[:, None] - wanted[..., None]).argmin(axis=2)]
    chosen = np.c_[np.tile(np.arange(half), (len(index), 1)), spread]
    return np.asarray(chosen[rows, np.argsort(index[rows, chosen], kind="stable")])


def _sureness(quantiles: Floats) -> Floats:
    """Weights (n, k) for each row's answers (n, k, levels), which are wide where the model knows little."""
    width = np.ptp(quantiles, axis=2) + TINY**8
    return np.asarray((width / width.mean(axis=1, keepdims=True) + _LEAST_WIDTH) ** -2)
