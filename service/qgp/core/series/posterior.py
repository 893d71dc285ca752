"""What the rows up to some moment say of later ones: a mean and a variance of the warped y."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.kalman import JITTER
from qgp.core.series.panel import Panel
from qgp.core.series.target import in_units
from qgp.core.state import stored


@dataclass(frozen=True)
class Forecasts:
    """(n,) each. fresh: the variance that would be left if the row just before were known.

    lag: the time since the series' last known row.
    """

    mean: Floats
    variance: Floats
    fresh: Floats
    lag: Floats


@stored("series_posterior")
@dataclass(frozen=True)
class StatePosterior:
    """Each series' filter after its latest row, and the shared regression. The last series is any new one.

    last, units, noise, fresh: (series,). variances, mean: (series, D), as in `Filter`.
    explained: (series, D (D + 1) / 2), the lower triangles of the filter's.
    coefficients: (p,), of the shared columns. Their error is root (p, q) times q standard normals.
    absorbed: (series, D, q), the part of that error which each series' own terms have made up for.
        With very many series q is 0, since the error is then small and this would be large.
    """

    last: Floats
    units: Floats
    noise: Floats
    fresh: Floats
    variances: Floats
    mean: Floats
    explained: Floats
    coefficients: Floats
    root: Floats
    absorbed: Floats

    def moments(
        self, panel: Panel, basis: Floats, columns: Floats, rates: Floats
    ) -> tuple[Forecasts, Floats]:
        """From the terms' (n, D) basis and the effects' (n, p) columns.

        Also returns how each row moves with the shared regression's error, (n, q).
        """
        series = panel.series
        lag = np.maximum(panel.time - self.last[series], 0)
        reads = basis * np.exp(-lag[:, None] * rates)
        columns = in_units(columns, self.units[series])
        mean = (columns * self.coefficients).sum(axis=1) + (reads * self.mean[series]).sum(axis=1)

        variance = (1 + JITTER) * (basis**2 * self.variances[series]).sum(axis=1)
        doubt = columns @ self.root
        order = np.argsort(series, kind="stable")
        codes, starts = np.unique(series[order], return_index=True)
        places = triangle_places(len(rates))
        for code, rows in zip(codes, np.split(order, starts[1:]), strict=False):
            own = reads[rows]
            # The difference is of large numbers; one product per row rounds alike in any batch.
            known = (own[:, None, :] @ self.explained[code, places])[:, 0]
            variance[rows] -= (known * own).sum(axis=1)
            doubt[rows] -= own @ self.absorbed[code]
        variance = np.maximum(variance, 0) + self.noise[series] + (doubt**2).sum(axis=1)
        return Forecasts(mean, variance, np.minimum(self.fresh[series], variance), lag), doubt


def triangle_places(size: int) -> Ints:
    """(size, size): where each cell of a symmetric matrix is, in its lower triangle read row by row."""
    places = np.arange(size)
    high, low = np.maximum.outer(places, places), np.minimum.outer(places, places)
    return np.asarray(high * (high + 1) // 2 + low)
