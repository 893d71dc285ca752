"""One pass through the history, which stops at each origin of the backtest to give the posterior so far."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Ints
from qgp.core.series.history import KEPT_ROWS, Design, blocks_of
from qgp.core.series.kalman import PADDING, Filter
from qgp.core.series.posterior import Posterior
from qgp.core.series.priors import SharedPrior
from qgp.core.series.target import NOISE, Target
from qgp.core.series.terms import LEVEL
from qgp.core.series.tuning import Tuned, in_units, variances_of


class Replay:
    """The filter whitens the shared columns along with y, so their regression needs only `gram`.

    shocks: (n,), each row's error one step ahead, in deviations, once it has been passed.
    """

    def __init__(self, design: Design, target: Target, tuned: Tuned, prior: SharedPrior) -> None:
        self.design, self.target, self.prior = design, target, prior
        panel, sides = design.panel, 1 + len(prior.group)
        self.variances = variances_of(tuned.own, target.units)
        self.noise = self.variances[:, NOISE] + target.floor
        self.row_noise = target.noise(self.variances, panel.series) + tuned.extra
        self.filter = Filter(self.variances[:, :NOISE] @ design.terms.mixing, sides)
        self.shared = tuned.shared
        self.gram = np.zeros((sides, sides))
        self.column_sums = np.zeros(sides - 1)
        self.to_residual = np.eye(sides)[0]
        self.last = np.full(len(target.units), panel.time.min())
        self.passed = np.zeros(len(panel), bool)
        self.fresh = self.noise.copy()
        self.shocks = np.zeros(len(panel))

    def until(self, moment: float) -> Posterior:
        """Moments must rise from call to call."""
        rows = np.flatnonzero((self.design.panel.time <= moment) & ~self.passed)
        for start in range(0, len(rows), KEPT_ROWS):
            self._observe(rows[start : start + KEPT_ROWS])
        self.shared = self.prior.step(self.shared, self.prior.solve(self.shared, self.gram))
        solution = self.prior.solve(self.shared, self.gram)
        self.to_residual = np.r_[1, -solution.mean]
        return Posterior(
            last=self.last.copy(),
            units=self.target.units,
            noise=self.noise,
            fresh=self.fresh.copy(),
            variances=self.filter.variances,
            mean=self.filter.mean @ self.to_residual,
            explained=self.filter.explained[:, np.tri(len(self.design.terms.rates), dtype=bool)],
            coefficients=solution.mean,
            root=solution.root,
            usual=self.column_sums / max(int(self.passed.sum()), 1),
        )

    def _observe(self, rows: Ints) -> None:
        design = self.design
        time, series = design.panel.time[rows], design.panel.series[rows]
        columns = design.columns(rows)
        values = np.column_stack([self.target.values[rows], in_units(columns, self.target.units[series])])
        noise, whitened = self.row_noise[rows], np.empty_like(values)
        for block in blocks_of(time, series, design.basis(rows), design.terms.rates, self.last):
            factor, shocks = self.filter.observe(block, block.gather(noise, 1.0), block.gather(values))
            block.scatter(shocks, whitened)
            precision = np.einsum("kii->ki", factor.whitener) ** 2 * (block.rows != PADDING)
            self.fresh[block.members] = np.maximum(1 / precision.max(axis=1), self.noise[block.members])
        self.gram += whitened.T @ whitened
        self.shocks[rows] = whitened @ self.to_residual
        self.column_sums += columns.sum(axis=0)
        self.passed[rows] = True
        np.maximum.at(self.last, series, time)

    def finish(self) -> Posterior:
        """The posterior from all rows, with one more series: a new one, which may be like any of these."""
        terms = self.design.terms
        posterior = self.until(np.inf)
        latest = np.flatnonzero(np.diff(self.design.panel.series, append=-1))
        unit = np.median(posterior.units, keepdims=True)
        shared = in_units(self.design.columns(latest), np.repeat(unit, len(latest))) @ posterior.coefficients
        levels = self.target.values[latest] - shared
        # The spread of the latest levels stands for all that lasts.
        typical = np.median(self.variances[:, :NOISE], axis=0) * ~terms.lasting
        count = len(levels)
        typical[LEVEL] = levels.var(ddof=1) * (1 + 1 / count) if count > 1 else self.target.values.var()
        mean = np.zeros(len(terms.rates))
        mean[LEVEL] = levels.mean()
        return replace(
            posterior,
            last=np.r_[posterior.last, terms.timeline.end],
            units=np.r_[posterior.units, unit],
            noise=np.r_[posterior.noise, np.median(posterior.noise)],
            fresh=np.r_[posterior.fresh, np.median(posterior.fresh)],
            variances=np.vstack([posterior.variances, typical @ terms.mixing]),
            mean=np.vstack([posterior.mean, mean]),
            explained=np.vstack([posterior.explained, np.zeros(posterior.explained.shape[1])]),
        )
