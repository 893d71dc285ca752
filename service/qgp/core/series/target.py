"""A warped y, in the units that the priors are stated in."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.terms import LEVEL, NOISE

_LEAST_NOISE = 1e-8  # in squares of the typical step; with none, the covariance could be singular
_ROUNDING_NOISE = 0.02  # over the square of y's finest gap, so that a flat series of counts keeps some
_LEAST_UNLIKENESS = 0.05  # of series' steps, as a share of their size, so that a long one keeps its own
_CROWDED_FLOOR = 0.2  # the share of rows on the least value. Fewer are outliers, such as closed days.


@dataclass(frozen=True)
class ScaledTarget:
    """values, weight: (n,). The values are (warped y − centre) / unit.

    units: (series,), the size of each series' steps, by which its priors and shared effects are scaled.
    crowded: whether many rows lie on the least value, as with rare sales. Then the far rows are all
        that there is to learn, and none is an outlier.
    """

    values: Floats
    weight: Floats
    centre: float
    unit: float
    units: Floats
    least_noise: float
    crowded: bool

    @classmethod
    def of(cls, panel: Panel, warped: Floats, weight: Floats) -> "ScaledTarget":
        """The panel must be in order of series and then time."""
        units = _step_sizes(panel, warped)
        centre, unit = float(warped.mean()), float(np.exp(np.log(units).mean()))
        values = (warped - centre) / unit
        distinct, counts = np.unique(values, return_counts=True)
        finest_gap = float(np.diff(distinct).min()) if len(distinct) > 1 else 0.0
        least_noise = max(_ROUNDING_NOISE * finest_gap**2, _LEAST_NOISE)
        # Two equal least values among a few rows are chance.
        crowded = bool(counts[0] > max(_CROWDED_FLOOR * len(values), 2))
        return cls(values, weight, centre, unit, units / unit, least_noise, crowded)

    def variances(self, logs: Floats) -> Floats:
        """(series, terms + 1). The level's is between series, so a series' unit has no part in it."""
        variances = np.exp(logs) * self.units[:, None] ** 2
        variances[:, LEVEL] = np.exp(logs[:, LEVEL])
        return variances

    def noise(self, variances: Floats, series: Ints) -> Floats:
        """(n,), each row's noise variance."""
        return np.asarray(variances[series, NOISE] / self.weight + self.least_noise)

    def take(self, rows: Ints, series: Ints) -> "ScaledTarget":
        return replace(self, values=self.values[rows], weight=self.weight[rows], units=self.units[series])


def in_units(columns: Floats, units: Floats) -> Floats:
    """Shared columns (n, p) scaled by the unit of each row's series, all but the intercept."""
    scaled = columns * units[:, None]
    scaled[:, 0] = 1
    return scaled


def _step_sizes(panel: Panel, values: Floats) -> Floats:
    """(series,): each one's mean absolute step, drawn toward the others' as far as chance may explain."""
    count = int(panel.series.max()) + 1
    within = np.diff(panel.series) == 0
    series, steps = panel.series[1:][within], np.abs(np.diff(values))[within]
    moves = sum_by(series, (steps > 0).astype(float), count)
    if not moves.any():
        return np.full(count, values.std() or 1.0)
    means = sum_by(series, steps, count) / np.maximum(np.bincount(series, minlength=count), 1)
    logs = np.log(np.where(moves > 0, means, 1))
    # The log of a mean of m absolute steps has a variance of about 1 / m.
    known = moves / (moves + 1)
    typical = np.average(logs, weights=known)
    between = max(np.average((logs - typical) ** 2 - 1 / (moves + 1), weights=known), _LEAST_UNLIKENESS**2)
    trust = moves * between / (moves * between + 1)
    return np.asarray(np.exp(trust * logs + (1 - trust) * typical))
