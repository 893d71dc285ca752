"""A model whose quantiles never move against some columns, made from one whose quantiles may.

For a row, the free model is asked on a small lattice: at values of those columns that are usual beside the
row's other cells. The answers are put in order along each axis, and the row's are read off between them.
Beyond the lattice they follow each axis's curve. Since the lattice depends on the other cells alone, the
order holds at every τ, whatever those are.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from qgp.core.constraints.neighbours import Neighbours
from qgp.core.constraints.tables import LEVELS, distribution_of, pooled, quantiles_at, read_off
from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution, Rounded
from qgp.core.distributions.copula import Copula
from qgp.core.fit import Predictor
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.state import stored
from qgp.stopping import carry_on

_BLOCK = 128  # rows, whose lattices are held at once
_FEW_KNOTS = 5  # are spaced by rank alone; more go half by height, so that a jump gets knots of its own


@stored("axis")
@dataclass(frozen=True)
class Axis:
    """An ordered column, with `size` knots. Its values are its cells times the `sign`.

    values, curve: increasing values, and the mean answer at each, which increases too.
    floor: y's, if the column multiplies what lies above it. If the column adds to y, it is −∞.
    known: the values of the rows that `Neighbours` knows. A row's nearest `neighbours` place its knots.
    """

    column: int
    sign: int
    values: Floats
    curve: Floats
    floor: float
    known: Floats
    neighbours: int
    size: int

    @property
    def angles(self) -> Floats:
        """Those of Chebyshev's nodes, of which one would lie in the middle, and many reach the ends."""
        return np.pi * (np.arange(self.size) + 0.5) / self.size

    def height(self, cells: Floats) -> Floats:
        """On the curve. All missing cells have the same."""
        return np.nan_to_num(np.interp(self.sign * cells, self.values, self.curve), nan=self.curve[-1])

    def knots(self, x: Floats, nearest: Ints) -> Floats:
        """Cells (n, size), given the known rows by distance (n, m). A cell that is missing stays so."""
        knots = self.sign * self.values
        if self.size < len(knots):
            usual = self.sign * np.sort(self.known[nearest[:, : self.neighbours]])
            way = np.linspace(0, 1, usual.shape[1])[None]
            if self.size > _FEW_KNOTS:
                rise = self.height(usual) - self.height(usual[:, :1])
                way = way + rise / np.where(rise[:, -1:] > 0, rise[:, -1:], 1)
            wanted = way[:, -1:] * (1 - np.cos(self.angles)) / 2
            knots = np.take_along_axis(usual, np.sum(way[:, None] < wanted[..., None], axis=2), axis=1)
        return np.where(np.isnan(x[:, [self.column]]), np.nan, knots)

    def followed(self, answers: Floats, start: Floats, end: Floats) -> Floats:
        """The answers, moved as the curve does from one height to another."""
        if self.floor == -np.inf:
            return answers + (end - start)
        ratio = (end - self.floor) / (start - self.floor)
        return np.asarray(self.floor + np.maximum(answers - self.floor, 0) * ratio)

    def is_sound(self) -> bool:
        return (
            self.values.shape == self.curve.shape
            and self.neighbours > 0
            and 0 < self.size <= len(self.values)
        )


@stored("ordered")
@dataclass(frozen=True)
class Ordered:
    """limits, grid: y's floor and cap, and its values if they are few.

    widening: of the model's ranges, to take in the errors that the order adds.
    """

    predictor: Predictor
    axes: tuple[Axis, ...]
    neighbours: Neighbours
    limits: Floats
    grid: Floats | None
    widening: float = 1.0

    @property
    def points(self) -> int:
        """How many of the free model's predictions make one."""
        return prod(axis.size for axis in self.axes)

    def predict(self, x: Floats) -> Distribution:
        return self.on_support(self.table(x))

    def copula(self, x: Floats) -> Copula:
        return self.predictor.copula(x)

    def on_support(self, table: Floats) -> Distribution:
        distribution = distribution_of(np.clip(table, *self.limits))
        return distribution if self.grid is None else Rounded(distribution, self.grid)

    def widened(self, table: Floats) -> Floats:
        median = table[..., [len(LEVELS) // 2]]
        return table if self.widening == 1 else median + self.widening * (table - median)

    def table(self, x: Floats, *, held_out: bool = False) -> Floats:
        """Quantiles (n, `LEVELS`). A training row that is `held_out` is not its own nearest neighbour."""
        table = np.empty((len(x), len(LEVELS)))
        for block in blocks(len(x), _BLOCK):
            carry_on()
            table[block] = self._of_block(x[block], held_out)
        return table

    def is_sound(self) -> bool:
        return all(len(axis.known) == len(self.neighbours.known) for axis in self.axes)

    def _of_block(self, x: Floats, held_out: bool) -> Floats:
        """Rows that differ only in the ordered columns share a lattice."""
        others, columns = x.copy(), [axis.column for axis in self.axes]
        others[:, columns] = np.isnan(x[:, columns])
        _, first, owner = np.unique(row_keys(others), return_index=True, return_inverse=True)
        nearest = self.neighbours(x[first])[:, int(held_out) :]
        knots = [axis.knots(x[first], nearest) for axis in self.axes]

        tables, moves = self._lattices(x[first], knots)[owner], []
        for axis, own in zip(self.axes, knots, strict=True):
            of_knots, height = axis.height(own[owner]), axis.height(x[:, [axis.column]])
            tables = read_off(tables, of_knots, height[:, 0])
            moves.append((np.clip(height, of_knots[:, :1], of_knots[:, -1:]), height))
        for axis, (edge, height) in zip(self.axes, moves, strict=True):
            tables = axis.followed(tables, edge, height)
        return tables

    def _lattices(self, x: Floats, knots: list[Floats]) -> Floats:
        """Quantiles (n, each axis's knots, `LEVELS`), which never fall along any axis."""
        row, *places = np.indices((len(x), *(axis.size for axis in self.axes)))
        points = x[row]
        for axis, own, place in zip(self.axes, knots, places, strict=True):
            points[..., axis.column] = own[row, place]
        tables = self.widened(quantiles_at(self.predictor, points, LEVELS))
        for dimension, axis in enumerate(self.axes, 1):
            tables = pooled(tables, np.sin(axis.angles), dimension)  # by the stretch that each knot has
        return tables
