"""The correlation between series: how their shocks go together where they have rows at the same moments.

A shock is a row's error one step ahead, in deviations.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.series.panel import Panel, sum_by

LARGEST_SHOCK = 4.0
"""Larger ones count as this, so that one wild moment cannot set a correlation."""


@dataclass(frozen=True)
class CrossCorrelation:
    """rows: the first of each series at each of its moments. series, moment: their codes.

    others: how many other series have a row at a typical row's moment.
    """

    rows: Ints
    series: Ints
    moment: Ints
    others: float

    @classmethod
    def of(cls, panel: Panel) -> "CrossCorrelation":
        """The panel must be in order of series and then time."""
        rows = np.flatnonzero(np.r_[True, (np.diff(panel.series) != 0) | (np.diff(panel.time) != 0)])
        _, moment, counts = np.unique(panel.time[rows], return_inverse=True, return_counts=True)
        return cls(rows, panel.series[rows], moment, float(counts[moment].mean() - 1))

    def correlation(self, shocks: Floats) -> float:
        """The mean correlation between two series, or 0 if that is negative. shocks: (n,)."""
        if self.others == 0:
            return 0.0
        shocks = np.clip(shocks[self.rows], -LARGEST_SHOCK, LARGEST_SHOCK)
        totals = sum_by(self.moment, shocks, 0)
        excess = float(totals @ totals) / (float(shocks @ shocks) + TINY) - 1
        return min(max(excess / self.others, 0.0), 1.0)

    def redundancy(self, correlation: float) -> float:
        """How many rows tell as much of a shared effect as one independent row would.

        This is Kish's design effect. Without it, a storm that all series felt would be learned as a season.
        """
        return 1 + correlation * self.others
