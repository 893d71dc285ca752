"""Nearest-neighbour quantiles: those of y among a row's neighbours, which assume no shape at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import special

from qgp.core.data import Bools, Floats, Ints, Progress
from qgp.core.ensemble.levels import SCORES, with_tails
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.search import Nearest, NeighbourSearch
from qgp.core.learners.optimism import enlarged, independent_rows
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import WarpedGP
from qgp.core.numerics.arrays import TINY, blocks, have_length
from qgp.core.preprocessing.basis import Rows
from qgp.core.state import stored

_BLOCK = 4096


@stored("neighbour_quantiles")
@dataclass(frozen=True)
class NeighbourQuantiles:
    """One candidate for each of the `counts` of neighbours, among the `searched` nearest.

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
        return self.among(self.search.nearest(self.project(rows), self.searched))

    def project(self, rows: Rows) -> Floats:
        return self.search.project(rows.ranks if self.on_ranks else rows.x)

    def among(self, nearest: Nearest) -> list[Floats]:
        return [self._quantiles(nearest.distance[:, :count], nearest.row[:, :count]) for count in self.counts]

    def keeping(self, wanted: Bools) -> "NeighbourQuantiles":
        return replace(self, counts=tuple(compress(self.counts, wanted)))

    def copula(self, raw: Floats, encoded: Floats, groups: Ints | None) -> None:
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


@stored("neighbours_plan")
@dataclass(frozen=True)
class NeighboursPlan:
    """Rows are compared under `metric` (d, k); or, with none, by ranks times `sensitivity` (d,).

    degrees_of_freedom: those of the GPs that found these, as in `optimism`.
    """

    metric: Floats | None
    sensitivity: Floats
    degrees_of_freedom: float

    def fit(self, problem: Problem, progress: Progress) -> list[Fitted]:
        progress(0, "finding neighbours")
        member, fitted = self._member(problem), []
        for validation in problem.validations:
            if any(np.sum(fold.training < len(member.y)) <= member.searched for fold in validation.folds()):
                continue
            z = member.project(problem.basis(problem.x[problem.scored_rows(validation)]))
            quantiles = member.among(member.search.held_out(z, member.searched, validation))
            outcomes = problem.outcomes(validation)
            error = outcomes.y - quantiles[0][:, len(SCORES) // 2]
            optimism = self.degrees_of_freedom / independent_rows(problem, outcomes, error)
            fitted.append(Fitted(member, validation, enlarged(quantiles, outcomes.y, optimism)))
        return fitted

    def _member(self, problem: Problem) -> NeighbourQuantiles:
        config = problem.config
        kept = slice(config.neighbour_quantile_rows)
        x = problem.x[kept]
        if self.metric is None:
            x = np.concatenate([problem.basis(x[rows]).ranks for rows in blocks(len(x), _BLOCK)])
            metric = np.diag(self.sensitivity[problem.places] / self.sensitivity.max())
            multiples = config.neighbour_multiples
            counts = sorted({min(int(each * len(x) ** 0.5), config.most_neighbours) for each in multiples})
        else:
            metric, counts = self.metric[problem.places], [config.neighbours]
        return NeighbourQuantiles(
            NeighbourSearch.fit(x, metric, config.search_dimensions, config.search_dimensions),
            on_ranks=self.metric is None,
            y=problem.target.dithered[kept],
            weight=problem.weight[kept],
            counts=tuple(counts),
            searched=counts[-1],
            scores=SCORES,
            rows_beyond=config.rows_beyond_level / 2,  # the stack smooths these tails, so they may go further
        )


def search(problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> list[NeighboursPlan]:
    """Neighbours are found in the columns that the best GP found to matter."""
    gps = [each.member for each in earlier if isinstance(each.member, WarpedGP)]
    if not gps or len(problem) < problem.config.neighbour_quantile_least_rows:
        return []
    progress(0, "finding neighbours")
    metric = gps[0].nearest.search.metric if gps[0].nearest else None
    freedom = max(each.degrees_of_freedom for each in earlier)
    return [NeighboursPlan(metric, gps[0].posterior.kernel.sensitivity, freedom)]
