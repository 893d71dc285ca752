"""What the rows up to some moment say of later ones: a mean and a variance of the warped y."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.fading import with_latest, with_room
from qgp.core.series.kalman import JITTER, PADDING, Filter, blocks_of
from qgp.core.series.panel import Panel
from qgp.core.series.target import in_units
from qgp.core.series.terms import LEVEL
from qgp.core.state import stored


@dataclass(frozen=True)
class Design:
    """Rows, with the terms' `basis` (n, D) and `rates` (D,), and the effects' `columns` (n, p).

    gap: the time that a step takes.
    """

    panel: Panel
    basis: Floats
    columns: Floats
    rates: Floats
    gap: float


@dataclass(frozen=True)
class Forecasts:
    """(n,) each. fresh: the variance that would be left if the row just before were known.

    steps: since the series' last known row.
    """

    mean: Floats
    variance: Floats
    fresh: Floats
    steps: Floats


@stored("series_posterior")
@dataclass(frozen=True)
class StatePosterior:
    """Each series' filter after its latest row, and the shared regression. The last series is any new one.

    last, units, noise, fresh: (series,). variances, mean: (series, D), as in `Filter`.
    explained: (series, D (D + 1) / 2), the lower triangles of the filter's.
    coefficients: (p,), of the shared columns. Their error is root (p, q) times q standard normals.
    absorbed: (series, D, q), the part of that error which each series' own terms have made up for.
        A model of very many series keeps a q of 0, since the error is then small and this would be large.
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

    @classmethod
    def prior(cls, units: Floats, noise: Floats, variances: Floats, deviations: Floats) -> "StatePosterior":
        """Before any row. deviations: (p,), of the shared coefficients. New series are like a typical one."""
        count, width = len(units) + 1, variances.shape[1]
        noise = np.r_[noise, np.median(noise)]
        return cls(
            last=np.zeros(count),
            units=np.r_[units, np.median(units)],
            noise=noise,
            fresh=noise,
            variances=np.vstack([variances, variances.mean(axis=0)]),
            mean=np.zeros((count, width)),
            explained=np.zeros((count, width * (width + 1) // 2)),
            coefficients=np.zeros(len(deviations)),
            root=np.diag(deviations),
            absorbed=np.zeros((count, width, len(deviations))),
        )

    def moments(self, design: Design) -> tuple[Forecasts, Floats]:
        """Also returns how each row moves with the shared regression's error, (n, q)."""
        panel, basis, rates, series = design.panel, design.basis, design.rates, design.panel.series
        lag = np.maximum(panel.time - self.last[series], 0)
        reads = basis * np.exp(-lag[:, None] * rates)
        columns = in_units(design.columns, self.units[series])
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
        return Forecasts(mean, variance, np.minimum(self.fresh[series], variance), lag / design.gap), doubt

    def absorb(self, design: Design, values: Floats, noise: Floats) -> tuple["StatePosterior", Floats]:
        """After rows that are in order of series and then time. Also returns their shocks.

        The filter whitens the shared regression's error along with the values, which leaves a regression
        of one on the other.
        """
        time, series = design.panel.time, design.panel.series
        codes, local = np.unique(series, return_inverse=True)
        columns = in_units(design.columns, self.units[series])
        sides = np.column_stack([values - columns @ self.coefficients, columns @ self.root])
        state, fresh = self.filter_of(codes, sides.shape[1]), self.fresh.copy()
        state.mean[:, :, 0], state.mean[:, :, 1:] = self.mean[codes], self.absorbed[codes]
        whitened = np.empty_like(sides)
        for block in blocks_of(time, local, design.basis, design.rates, self.last[codes]):
            factor, shocks = state.observe(block, block.gather(noise, 1.0), block.gather(sides))
            block.scatter(shocks, whitened)
            precision = np.einsum("kii->ki", factor.whitener) ** 2 * (block.rows != PADDING)
            fresh[codes[block.members]] = 1 / precision.max(axis=1)

        mean, absorbed, explained = self.mean.copy(), self.absorbed.copy(), self.explained.copy()
        mean[codes], absorbed[codes] = state.mean[:, :, 0], state.mean[:, :, 1:]
        explained[codes] = state.explained[:, np.tri(len(design.rates), dtype=bool)]
        shift, directions, learned = _regression(whitened)
        flat = absorbed.reshape(mean.size, len(shift))
        mean -= (flat @ shift).reshape(mean.shape)
        flat -= flat @ directions.T * learned @ directions
        after = replace(
            self,
            last=with_latest(self.last, series, time),
            fresh=np.maximum(fresh, self.noise),
            mean=mean,
            explained=explained,
            coefficients=self.coefficients + self.root @ shift,
            root=self.root - self.root @ directions.T * learned @ directions,
            absorbed=flat.reshape(absorbed.shape),
        )
        return after, whitened[:, 0] - whitened[:, 1:] @ shift

    def filter_of(self, series: Ints, sides: int) -> Filter:
        """With these series' covariances, and means of 0."""
        state = Filter(self.variances[series], sides)
        state.explained[:] = self.explained[series][:, triangle_places(self.mean.shape[1])]
        return state

    def with_unsure_levels(self, variance: Floats) -> "StatePosterior":
        """As if each series' level had just taken a step with this (series,) variance."""
        if not variance.any():
            return self
        explained = self.explained.copy()
        explained[:, triangle_places(LEVEL + 1)[LEVEL, LEVEL]] -= variance
        return replace(self, explained=explained)

    def with_room(self, series: int) -> "StatePosterior":
        """An added series starts as any new one is forecast, but may move in every way that others do."""
        known, by_series = len(self.last) - 1, ("last", "units", "noise", "fresh", "variances", "mean")
        tables = {
            name: with_room(getattr(self, name), series) for name in (*by_series, "explained", "absorbed")
        }
        usual = (self.variances[:known] / self.units[:known, None] ** 2).mean(axis=0) * self.units[-1] ** 2
        usual[LEVEL] = self.variances[-1, LEVEL]
        tables["variances"][known:-1] = usual
        return replace(self, **tables)


def _regression(whitened: Floats) -> tuple[Floats, Floats, Floats]:
    """Of the first column on the others, whose q coefficients are standard normal beforehand.

    Returns their mean (q,), orthonormal directions (k, q), and the share (k,) of the deviation that each
    direction loses. A few rows so cost q², where a new Cholesky factor would cost q³.
    """
    if len(whitened) > whitened.shape[1]:
        whitened = np.asarray(np.linalg.qr(whitened, mode="r"))
    left, strength, directions = np.linalg.svd(whitened[:, 1:], full_matrices=False)
    mean = whitened[:, 0] @ left * strength / (1 + strength**2) @ directions
    return mean, directions, 1 - 1 / np.sqrt(1 + strength**2)


def triangle_places(size: int) -> Ints:
    """(size, size): where each cell of a symmetric matrix is, in its lower triangle read row by row."""
    places = np.arange(size)
    high, low = np.maximum.outer(places, places), np.minimum.outer(places, places)
    return np.asarray(high * (high + 1) // 2 + low)
