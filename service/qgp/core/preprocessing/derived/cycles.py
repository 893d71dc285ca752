"""Cycles in a number column. They are too fast for tuning, which would settle on calling them noise."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.numerics.arrays import quantised
from qgp.core.preprocessing.encoding import OUTLIER_SHARE
from qgp.core.preprocessing.outliers import fences
from qgp.core.series.panel import Panel
from qgp.core.series.seasons import find_periods
from qgp.core.series.timeline import Timeline
from qgp.core.state import stored

_FALSE_CHANCE = 1e-4  # less than for a series, as many columns are tried
_LEAST_VALUES = 30  # the piecewise-linear basis can follow any pattern in fewer
_LEAST_TURNS = 5  # so can a kernel, with fewer turns than this in the column's range


@stored("cycle")
@dataclass(frozen=True)
class Cycle:
    """The cosine and sine of column `source`, which turn once per `period` from `origin`."""

    source: int
    origin: float
    period: float

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):  # a cell beyond all reason counts as missing
            angle = 2 * np.pi * ((x[:, self.source] - self.origin) / self.period % 1)
        return quantised(np.column_stack([np.cos(angle), np.sin(angle)]), bits=20)


def find_cycles(source: int, column: Floats, residual: Floats) -> list[Cycle]:
    """The periods that the residuals have, if the column is taken for their time."""
    values = np.unique(column[~np.isnan(column)])
    if len(values) < _LEAST_VALUES:
        return []
    low, high = fences(values, OUTLIER_SHARE)
    rows = np.flatnonzero((column >= low) & (column <= high))
    rows = rows[np.argsort(column[rows], kind="stable")]
    # In multiples of the typical gap, so that the column's unit has no say.
    origin, unit = column[rows[0]], np.quantile(np.diff(values), 0.5, method="lower")
    panel = Panel(
        quantised((column[rows] - origin) / unit, 20), None, np.zeros_like(rows), np.empty((len(rows), 0))
    )
    timeline = Timeline.of(panel)
    periods = find_periods(panel, residual[rows], timeline, _FALSE_CHANCE)
    fast = [period for period in periods if period * _LEAST_TURNS <= timeline.span]
    return [Cycle(source, float(origin), float(period * unit)) for period in fast]
