"""One pass through the history, which stops at each origin of the backtest to give the posterior so far."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.series.history import KEPT_ROWS, Regressors, blocks_of
from qgp.core.series.kalman import PADDING, Filter
from qgp.core.series.posterior import Forecasts, StatePosterior
from qgp.core.series.target import ScaledTarget, in_units
from qgp.core.series.terms import LEVEL, NOISE
from qgp.core.series.tuning import Priors, Variances

MOST_ABSORBED = 300_000
"""The most numbers in `StatePosterior.absorbed`: enough for a hundred daily series."""


class Replay:
    """The filter whitens the shared columns along with y, so their regression needs only `gram`.

    shocks: (n,), each row's error one step ahead, in deviations, once it has been passed.
    """

    def __init__(
        self,
        regressors: Regressors,
        target: ScaledTarget,
        tuned: Variances,
        priors: Priors,
        redundancy: float,
    ) -> None:
        self.regressors, self.target, self.priors, self.redundancy = regressors, target, priors, redundancy
        panel, sides = regressors.panel, 1 + len(priors.shared.group)
        self.variances = target.variances(tuned.own)
        self.noise = self.variances[:, NOISE] + target.least_noise
        self.row_noise = target.noise(self.variances, panel.series) + tuned.extra
        self.filter = Filter(self.variances[:, :NOISE] @ priors.own.mixing, sides)
        self.shared = tuned.shared
        self.gram = np.zeros((sides, sides))
        self.to_residual = np.eye(sides)[0]
        self.last = np.full(len(target.units), panel.time.min())
        self.passed = np.zeros(len(panel), bool)
        self.fresh = self.noise.copy()
        self.shocks = np.zeros(len(panel))

    def until(self, moment: float) -> StatePosterior:
        """Forecasts must rise from call to call."""
        rows = np.flatnonzero((self.regressors.panel.time <= moment) & ~self.passed)
        for part in blocks(len(rows), KEPT_ROWS):
            self._observe(rows[part])
        self.shared = self.priors.shared.step(self.shared, self.gram)
        solution = self.priors.shared.solve(self.shared, self.gram)
        self.to_residual = np.r_[1, -solution.mean]
        root = solution.root if self.filter.mean.size <= MOST_ABSORBED else solution.root[:, :0]
        return StatePosterior(
            last=self.last.copy(),
            units=self.target.units,
            noise=self.noise,
            fresh=self.fresh.copy(),
            variances=self.filter.variances,
            mean=self.filter.mean @ self.to_residual,
            explained=self.filter.explained[:, np.tri(len(self.regressors.terms.rates), dtype=bool)],
            coefficients=solution.mean,
            root=root,
            absorbed=self.filter.mean[:, :, 1:] @ root,
        )

    def _observe(self, rows: Ints) -> None:
        regressors = self.regressors
        time, series = regressors.panel.time[rows], regressors.panel.series[rows]
        columns = in_units(regressors.columns(rows), self.target.units[series])
        values = np.column_stack([self.target.values[rows], columns])
        noise, whitened = self.row_noise[rows], np.empty_like(values)
        for block in blocks_of(time, series, regressors.basis(rows), regressors.terms.rates, self.last):
            factor, shocks = self.filter.observe(block, block.gather(noise, 1.0), block.gather(values))
            block.scatter(shocks, whitened)
            precision = np.einsum("kii->ki", factor.whitener) ** 2 * (block.rows != PADDING)
            self.fresh[block.members] = np.maximum(1 / precision.max(axis=1), self.noise[block.members])
        self.gram += whitened.T @ whitened / self.redundancy
        self.shocks[rows] = whitened @ self.to_residual
        self.passed[rows] = True
        np.maximum.at(self.last, series, time)

    def backtest(self, pairs: Regressors, origins: Floats) -> Forecasts:
        """Each pair's forecast from its origin."""
        found = np.empty((4, len(origins)))
        for origin in np.unique(origins):
            places = np.flatnonzero(origins == origin)
            rows, basis, columns = pairs.panel.take(places), pairs.basis(places), pairs.columns(places)
            moments, _ = self.until(origin).moments(rows, basis, columns, pairs.terms.rates)
            found[:, places] = moments.mean, moments.variance, moments.fresh, moments.lag
        return Forecasts(*found)

    def finish(self) -> tuple[StatePosterior, Floats]:
        """The posterior from all rows, with one more series: a new one, which may be like any of these.

        Also returns each series' latest level, in deviations from the new one's.
        """
        posterior, prior = self.until(np.inf), self.priors.own
        latest = np.flatnonzero(np.diff(self.regressors.panel.series, append=-1))
        count, unit = len(latest), np.median(posterior.units)
        columns = in_units(self.regressors.columns(latest), np.full(count, unit))
        levels = self.target.values[latest] - columns @ posterior.coefficients
        spread = levels.var(ddof=1) * (1 + 1 / count) if count > 1 else self.target.values.var()

        # What the passing terms and the noise leave of that spread stands for all that lasts.
        passing = (np.median(self.variances[:, :NOISE], axis=0) * ~prior.lasting) @ prior.mixing
        noise = np.median(self.noise)
        passing[LEVEL] = max(
            spread - noise - (self.regressors.basis(latest) ** 2 @ passing).mean(), spread / count
        )
        only_level = np.eye(len(passing))[LEVEL]
        absorbed = np.outer(only_level, columns.mean(axis=0) @ posterior.root)
        with_new = replace(
            posterior,
            last=np.r_[posterior.last, self.regressors.terms.timeline.end],
            units=np.r_[posterior.units, unit],
            noise=np.r_[posterior.noise, noise],
            fresh=np.r_[posterior.fresh, np.median(posterior.fresh)],
            variances=np.vstack([posterior.variances, passing]),
            mean=np.vstack([posterior.mean, levels.mean() * only_level]),
            absorbed=np.concatenate([posterior.absorbed, absorbed[None]]),
            explained=np.vstack([posterior.explained, np.zeros(posterior.explained.shape[1])]),
        )
        return with_new, (levels - levels.mean()) / np.sqrt(spread + TINY)
