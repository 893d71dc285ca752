"""A warped y, in the units that the priors are stated in."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.panel import Panel, sum_by

NOISE = -1
"""The noise's place among the log variances, after the terms."""


@dataclass(frozen=True)
class Target:
    """A warped y to fit.

    values, weight: (n,). The values are (warped y − centre) / unit.
    units: (series,), the size of each series' steps, by which its priors and shared effects are scaled.
    floor: the least noise variance. robust: whether rows far from their neighbours count less.
    """

    values: Floats
    weight: Floats
    units: Floats
    floor: float
    robust: bool
    centre: float
    unit: float

    @classmethod
    def of(cls, panel: Panel, warped: Floats, weight: Floats, config: SeriesConfig) -> "Target":
        """The panel must be in order of series and then time."""
        units = _step_sizes(panel, warped)
        centre, unit = float(warped.mean()), float(np.exp(np.log(units).mean()))
        values = (warped - centre) / unit
        # Where many rows lie on a floor, as with rare sales, the far ones are all that there is to learn.
        crowded = np.sum(values == values.min()) > max(config.crowded_floor * len(values), 2)
        return cls(values, weight, units / unit, _least_noise(values), not crowded, centre, unit)

    def noise(self, variances: Floats, series: Ints) -> Floats:
        """(n,), each row's noise variance."""
        return np.asarray(variances[series, NOISE] / self.weight + self.floor)

    def take(self, rows: Ints, series: Ints) -> "Target":
        return replace(self, values=self.values[rows], weight=self.weight[rows], units=self.units[series])


def _step_sizes(panel: Panel, values: Floats) -> Floats:
    """(series,): each one's mean absolute step. A short or flat series' is drawn toward the others'."""
    count = int(panel.series.max()) + 1
    within = np.diff(panel.series) == 0
    series, steps = panel.series[1:][within], np.abs(np.diff(values))[within]
    moves = sum_by(series, (steps > 0).astype(float), count)
    if not moves.any():
        return np.full(count, values.std() or 1.0)
    means = sum_by(series, steps, count) / np.maximum(np.bincount(series, minlength=count), 1)
    logs = np.log(np.where(moves > 0, means, 1))
    typical = np.average(logs, weights=np.minimum(moves, 10))
    return np.asarray(np.exp((moves * logs + typical) / (moves + 1)))


def _least_noise(values: Floats) -> float:
    """A part of the variance that rounding to the values' finest gap adds, so a flat series keeps some."""
    gaps = np.diff(np.unique(values))
    return max(float(gaps.min()) ** 2 / 50 if len(gaps) else 0.0, 1e-8)
