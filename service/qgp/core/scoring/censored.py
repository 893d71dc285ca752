"""Scores of rows against their outcomes, of which some may be censored. No imputed value has a part in them.

Losses are those of min(y, follow-up), on the rows where that is known, each weighted by the inverse of
its chance to be known. They depend on no model, so two models can be compared. Coverage comes from the
Kaplan-Meier curve of the rows' levels. A quantile that is never reached counts as the longest y.
"""

from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.distributions import Distribution
from qgp.core.scoring.kaplan_meier import LevelCurve, kaplan_meier, levels_reached
from qgp.core.scoring.scores import pinball_loss

_LEAST_FOLLOWED = 0.05  # the chance of being followed so far; a rarer row would stand for over 20


def follow_up(y: Floats, seen: Bools, weight: Floats) -> tuple[float, Floats]:
    """The y past which hardly any row is followed, or infinity; and how many rows each stands for."""
    curve = kaplan_meier(y, ~seen, weight, outlast_ties=False)
    limit = float(np.r_[curve.values, np.inf][np.sum(curve.surviving >= _LEAST_FOLLOWED)])
    followed = np.r_[1, curve.surviving][curve.values.searchsorted(np.minimum(y, limit))]
    return limit, (seen | (y >= limit)) / followed


class Scoring:
    """The outcomes y (n,) of rows in groups numbered from 0. Each method gives weighted scores of some rows.

    Summed over a group and divided by its `weights`, they are its means.
    seen, levels: (n,), for censored outcomes: where y is the true value, and `levels_of` all the rows.
    """

    def __init__(
        self, y: Floats, weight: Floats, group: Ints, seen: Bools | None = None, levels: Floats | None = None
    ) -> None:
        self.weights = np.bincount(group, weight)
        self._y, self._weight, self._group, self._levels = y, weight, group, levels
        self._censored = np.zeros(len(y), bool) if seen is None else ~seen
        self._loss_weight, self._limits = weight.copy(), np.full(len(self.weights), np.inf)
        self._longest = np.full(len(self.weights), -np.inf)
        np.maximum.at(self._longest, group, y)
        self._curves: dict[int, LevelCurve] = {}
        if seen is None or levels is None:
            return
        order, ends = np.argsort(group, kind="stable"), np.r_[0, np.bincount(group).cumsum()]
        for each in np.unique(group[~seen]).tolist():
            rows = order[ends[each] : ends[each + 1]]
            self._limits[each], stands_for = follow_up(y[rows], seen[rows], weight[rows])
            self._loss_weight[rows] *= stands_for
            self._curves[each] = LevelCurve.fit(levels[rows], seen[rows], weight[rows])

    def reach(self, group: int) -> dict[str, Any]:
        """For a group with censored rows, the y at which its losses end, and the last τ that is checked."""
        if group not in self._curves:
            return {}
        limit, highest = float(self._limits[group]), self._curves[group].highest_level
        return {"follow_up": limit if np.isfinite(limit) else None, "highest_tau": highest}

    def pinball(self, rows: slice, quantiles: Floats, tau: Floats) -> Floats:
        limit = self._limits[self._group[rows], None]
        quantiles = np.where(quantiles == np.inf, self._longest[self._group[rows], None], quantiles)
        loss = pinball_loss(np.minimum(self._y[rows, None], limit), np.minimum(quantiles, limit), tau)
        return np.asarray(self._loss_weight[rows, None] * loss)

    def crps(self, rows: slice, distribution: Distribution) -> Floats:
        limit, longest = self._limits[self._group[rows]], self._longest[self._group[rows]]
        cap = np.where(distribution.never() > 0, np.minimum(limit, longest), limit)
        return self._loss_weight[rows] * distribution.crps(self._y[rows], cap)

    def coverage(self, rows: slice, distribution: Distribution, quantiles: Floats, tau: Floats) -> Floats:
        """A censored row counts by the chance that its true y is at most the quantile."""
        covered = (self._y[rows, None] <= quantiles).astype(float)
        if len(censored := np.flatnonzero(self._censored[rows])):
            assert self._levels is not None
            own, group = distribution.take(censored), self._group[rows][censored]
            passed = self._levels[rows][censored, None]
            reached = levels_reached(own, quantiles[censored], tau)
            for each in np.unique(group).tolist():
                inside = group == each
                covered[censored[inside]] = self._curves[each].chance_between(passed[inside], reached[inside])
        return np.asarray(self._weight[rows, None] * covered)
