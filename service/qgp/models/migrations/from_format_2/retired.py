"""Members that no fit makes any more. Stored models still answer through them."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import special

from qgp.core.data import Bools, Floats, Ints
from qgp.core.ensemble.levels import with_tails
from qgp.core.gp.search import NeighbourSearch
from qgp.core.learners.warped_gp.member import WarpedGP
from qgp.core.learners.warped_gp.shapes import ShapeTable
from qgp.core.numerics.arrays import TINY, have_length
from qgp.core.preprocessing.basis import Rows
from qgp.core.state import State, stored


@dataclass(frozen=True)
class RawRows(Rows):
    """With the `raw` rows as the dataset has them, for a member that needs their time or group."""

    raw: Floats


@stored("horizon")
@dataclass(frozen=True)
class Horizon:
    """How far past the `last` training moment rows are, by their time in `column`, on a log scale."""

    column: int
    last: float
    step: float

    def __call__(self, raw: Floats) -> Floats:
        return np.asarray(np.log(np.maximum((raw[:, self.column] - self.last) / self.step, 1)))


@stored("earlier_warped_gp")
@dataclass(frozen=True)
class EarlierWarpedGP(WarpedGP):
    """raw: a last candidate, y's own quantiles by the mean.

    horizon: in a member for later rows, whose scale follows that and not the GP's variance.
    """

    raw: ShapeTable | None
    horizon: Horizon | None

    def _summary(self, rows: Rows) -> Floats:
        if self.horizon is None:
            return super()._summary(rows)
        assert isinstance(rows, RawRows)
        return np.column_stack([self.posterior.mean(rows), np.zeros(len(rows.x)), self.horizon(rows.raw)])

    def candidates(self, mean: Floats, scale: Floats, skew: Floats | None) -> list[Floats]:
        quantiles = super().candidates(mean, scale, skew)
        return [*quantiles, self.raw(mean)] if self.raw else quantiles


@stored("neighbour_quantiles")
@dataclass(frozen=True)
class NeighbourQuantiles:
    """The quantiles of y among a row's `searched` nearest rows: a candidate for each of the `counts`.

    on_ranks: whether the search is in the columns' ranks.
    scores: those of the levels. Past the level with `rows_beyond` neighbours beyond it, tails are Gaussian.
    """

    search: NeighbourSearch
    on_ranks: bool
    y: Floats
    weight: Floats
    counts: tuple[int, ...]
    searched: int
    scores: Floats
    rows_beyond: float

    def __call__(self, rows: Rows) -> list[Floats]:
        z = self.search.project(rows.ranks if self.on_ranks else rows.x)
        distance, row = self.search.nearest(z, self.searched)
        return [self._quantiles(distance[:, :count], row[:, :count]) for count in self.counts]

    def keeping(self, wanted: Bools) -> "NeighbourQuantiles":
        return replace(self, counts=tuple(compress(self.counts, wanted)))

    def copula(self, encoded: Floats, groups: Ints | None) -> None:
        return None

    def describe(self) -> dict[str, Any]:
        return {"learner": "neighbours"}

    def _quantiles(self, distance: Floats, neighbours: Ints) -> Floats:
        # A neighbour's say falls to next to nothing at the farthest, so the answer is continuous in x.
        say = (1.001 - distance / (distance[:, -1:] + TINY)) * self.weight[neighbours]
        values = self.y[neighbours]
        row, order = np.arange(len(values))[:, None], np.argsort(values, axis=1, kind="stable")
        say = say[row, order] / say.sum(axis=1, keepdims=True)
        position = np.cumsum(say, axis=1) - say / 2
        wanted = np.clip(special.ndtr(self.scores), position[:, :1], position[:, -1:])
        # One call serves all rows, each in its own unit interval.
        table = np.interp(wanted + row, (position + row).ravel(), values[row, order].ravel())
        return with_tails(table, self.rows_beyond / values.shape[1], self.scores)

    def is_sound(self) -> bool:
        rows = len(self.search.points)
        counts_fit = all(0 < count <= rows for count in (*self.counts, self.searched))
        return counts_fit and have_length(rows, self.y, self.weight)


def _warped_gp(old: State) -> State:
    if old["raw"] or old["horizon"]:
        return old | {"part": "earlier_warped_gp"}
    return {name: value for name, value in old.items() if name not in ("raw", "horizon")}


CHANGES = {"warped_gp": _warped_gp}
