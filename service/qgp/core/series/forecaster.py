"""The fitted series learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.numerics.arrays import blocks
from qgp.core.series.effects import Effects
from qgp.core.series.joint import draw_scores
from qgp.core.series.panel import Panel
from qgp.core.series.posterior import Forecasts, StatePosterior
from qgp.core.series.spread import Spread
from qgp.core.series.terms import Terms
from qgp.core.series.warps import SeriesWarp
from qgp.core.state import stored

BATCH_ROWS = 10_000
"""Rows answered at once, which bounds the memory that their columns take."""


@stored("series_member")
@dataclass(frozen=True)
class Candidate:
    """One candidate: warp(y) = centre + unit · (the posterior's forecast, with the spread's errors).

    loadings: (series, factors), for joint draws. loss: the mean pinball loss in the backtest.
    """

    warp: SeriesWarp
    centre: float
    unit: float
    posterior: StatePosterior
    spread: Spread
    loadings: Floats
    loss: float

    def quantiles(self, panel: Panel, moments: Forecasts) -> Floats:
        warped = self.centre + self.unit * self.spread.quantiles(panel, moments)
        return np.maximum.accumulate(self.warp.inverse(warped), axis=1)


@stored("series_forecaster")
@dataclass(frozen=True)
class Forecaster:
    """lowest, highest: (d,), the limits within which features are held.

    answers: False if the one member is kept only for joint draws.
    """

    terms: Terms
    effects: Effects
    lowest: Floats
    highest: Floats
    members: tuple[Candidate, ...]
    answers: bool = True

    def candidates(self, panel: Panel) -> list[Floats]:
        """Each candidate's (n, scores) quantiles, for rows after their series' last training row."""
        members = self._answering
        found: list[Floats] = [np.empty((len(panel), member.spread.tables.shape[1])) for member in members]
        for batch in blocks(len(panel) if members else 0, BATCH_ROWS):
            rows = self._held(panel.take(batch)).with_one_new_series()
            basis, columns = self.terms.basis(rows), self.effects.columns(rows)
            for member, quantiles in zip(members, found, strict=True):
                moments, _ = member.posterior.moments(rows, basis, columns, self.terms.rates)
                quantiles[batch] = member.quantiles(rows, moments)
        return found

    def keeping(self, wanted: Sequence[bool] | Bools) -> "Forecaster":
        """With only these of the candidates. If none is wanted, it can still give joint draws."""
        members = tuple(compress(self._answering, wanted))
        if not members:
            return replace(self, members=(self._best,), answers=False)
        return replace(self, members=members)

    def joint_scores(self, panel: Panel, count: int, rng: np.random.Generator) -> Floats:
        """(n, count) standard normal draws, correlated between rows as their forecast errors are."""
        if not len(panel):
            return np.zeros((0, count))
        best = self._best
        return draw_scores(
            self._held(panel), self.terms, self.effects, best.posterior, best.loadings, count, rng
        )

    def describe(self) -> dict[str, Any]:
        return {
            "periods": [round(period, 4) for period in self.terms.periods],
            "calendar_days": len(self.effects.holidays.rules),
            "warps": [member.warp.kind for member in self._answering],
        }

    @property
    def _answering(self) -> tuple[Candidate, ...]:
        return self.members if self.answers else ()

    @property
    def _best(self) -> Candidate:
        return min(self.members, key=lambda member: member.loss)

    def _held(self, panel: Panel) -> Panel:
        return replace(panel, x=np.clip(panel.x, self.lowest, self.highest))
