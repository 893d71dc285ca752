"""What the rows up to some moment say of later ones, for a warped y: a mean and a variance."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.kalman import JITTER
from qgp.core.series.panel import Panel
from qgp.core.series.tuning import in_units
from qgp.core.state import stored


@dataclass(frozen=True)
class Moments:
    """(n,) each. fresh: the variance that would be left if the row just before were known."""

    mean: Floats
    variance: Floats
    fresh: Floats


@stored("series_posterior")
@dataclass(frozen=True)
class Posterior:
    """Each series' filter after its latest row, and the shared regression. The last series is any new one.

    last, units, noise, fresh: (series,). variances, mean: (series, D), as in `Filter`.
    explained: (series, D (D + 1) / 2), the lower triangles of the filter's.
    coefficients: (p,), with covariance root · rootᵀ.
    usual: (p,), the shared columns' means. A series' level makes up for any error at these values.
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
    usual: Floats

    def moments(self, panel: Panel, basis: Floats, columns: Floats, rates: Floats) -> Moments:
        """basis: (n, D) of the terms. columns: (n, p) of the effects."""
        series = panel.series
        lag = np.maximum(panel.time - self.last[series], 0)
        reads = basis * np.exp(-lag[:, None] * rates)
        shared = (in_units(columns, self.units[series]) * self.coefficients).sum(axis=1)
        mean = shared + (reads * self.mean[series]).sum(axis=1)

        variance = (1 + JITTER) * (basis**2 * self.variances[series]).sum(axis=1)
        order = np.argsort(series, kind="stable")
        codes, starts = np.unique(series[order], return_index=True)
        places = triangle_places(len(rates))
        for code, rows in zip(codes, np.split(order, starts[1:]), strict=False):
            # The difference is of large numbers; one product per row rounds alike in any batch.
            known = (reads[rows, None, :] @ self.explained[code, places])[:, 0]
            variance[rows] -= (known * reads[rows]).sum(axis=1)
        variance = (
            np.maximum(variance, 0) + self.noise[series] + (self.doubt(series, columns) ** 2).sum(axis=1)
        )
        return Moments(mean, variance, np.minimum(self.fresh[series], variance))

    def doubt(self, series: Ints, columns: Floats) -> Floats:
        """(n, p): how each row moves with independent errors of the shared regression."""
        return self.units[series, None] * ((columns - self.usual) @ self.root)


def triangle_places(size: int) -> Ints:
    """(size, size): where each cell of a symmetric matrix is, in its lower triangle read row by row."""
    places = np.arange(size)
    high, low = np.maximum.outer(places, places), np.minimum.outer(places, places)
    return np.asarray(high * (high + 1) // 2 + low)
