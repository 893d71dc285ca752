"""The quantiles of y among a row's neighbours: the candidate that assumes no shape at all."""

from dataclasses import dataclass

import numpy as np

from qgp.core.auto.kernel import Rows
from qgp.core.auto.neighbours import Neighbours
from qgp.core.auto.shape import LEVELS, with_tails
from qgp.core.data import Floats, Ints


@dataclass(frozen=True)
class Crowd:
    """One candidate for each of the increasing `counts` of neighbours, found by rank if `ranked`."""

    neighbours: Neighbours
    ranked: bool
    y: Floats
    weight: Floats
    counts: tuple[int, ...]

    def __call__(self, rows: Rows, own: Ints | None = None) -> list[Floats]:
        z = self.neighbours.project(rows.ranks if self.ranked else rows.x)
        distance, index = self.neighbours.nearest(z, self.counts[-1], own)
        return [self._quantiles(distance[:, :count], index[:, :count]) for count in self.counts]

    def _quantiles(self, distance: Floats, index: Ints) -> Floats:
        """A neighbour's say falls to nothing at the farthest, so the answer is continuous in x."""
        say = (1.001 - distance / (distance[:, -1:] + 1e-12)) * self.weight[index]
        values = self.y[index]
        row, order = np.arange(len(index))[:, None], np.argsort(values, axis=1, kind="stable")
        say = say[row, order] / say.sum(axis=1, keepdims=True)
        position = np.cumsum(say, axis=1) - say / 2
        # One call serves all rows, each in its own unit interval.
        wanted = np.clip(LEVELS, position[:, :1], position[:, -1:]) + row
        table = np.interp(wanted, (position + row).ravel(), values[row, order].ravel())
        return with_tails(table, 2 * index.shape[1])
