"""What the rows up to some moment say of later ones, for a warped y: a mean and a variance."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.effects import Effects
from qgp.core.series.history import History
from qgp.core.series.kalman import JITTER, Filter
from qgp.core.series.panel import Panel
from qgp.core.series.priors import SharedPrior
from qgp.core.series.terms import LEVEL, Terms
from qgp.core.series.tuning import NOISE, Target, Tuned, in_units, variances_of


@dataclass(frozen=True)
class Moments:
    """(n,) each. fresh: the variance that would be left if the row just before were known."""

    mean: Floats
    variance: Floats
    fresh: Floats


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
        for code, rows in zip(codes, np.split(order, starts[1:]), strict=False):
            # The difference is of large numbers; one product per row rounds alike in any batch.
            known = (reads[rows, None, :] @ self.unpacked(code))[:, 0]
            variance[rows] -= (known * reads[rows]).sum(axis=1)
        variance = (
            np.maximum(variance, 0) + self.noise[series] + (self.doubt(series, columns) ** 2).sum(axis=1)
        )
        return Moments(mean, variance, np.minimum(self.fresh[series], variance))

    def doubt(self, series: Ints, columns: Floats) -> Floats:
        """(n, p): how each row moves with independent errors of the shared regression."""
        return self.units[series, None] * ((columns - self.usual) @ self.root)

    def unpacked(self, series: Ints) -> Floats:
        """(..., D, D): `explained` in full."""
        places = np.arange(self.mean.shape[1])
        high, low = np.maximum.outer(places, places), np.minimum.outer(places, places)
        return self.explained[series][..., high * (high + 1) // 2 + low]


class Replay:
    """One pass through the history, which can stop at any moment to give the posterior so far.

    shocks: (n,), after `finish`, each row's error one step ahead, in deviations.
    """

    def __init__(
        self,
        history: History,
        target: Target,
        tuned: Tuned,
        terms: Terms,
        effects: Effects,
        prior: SharedPrior,
    ) -> None:
        self.history, self.target, self.terms, self.effects, self.prior = (
            history,
            target,
            terms,
            effects,
            prior,
        )
        panel = history.panel
        self.term_variances = variances_of(tuned.own, target.units)
        self.noise = self.term_variances[:, NOISE] + target.floor
        self.row_noise = self.term_variances[panel.series, NOISE] / target.weight + target.floor + tuned.extra
        self.shared = tuned.shared
        self.filter = Filter(self.term_variances[:, :NOISE] @ terms.mixing, 1 + len(prior.group))
        self.gram = np.zeros((1 + len(prior.group),) * 2)
        self.column_sums = np.zeros(len(prior.group))
        self.last = np.full(len(target.units), panel.time.min())
        self.done = np.zeros(len(panel), bool)
        self.fresh = self.noise.copy()
        self.shocks = np.zeros(len(panel))

    def until(self, moment: float) -> Posterior:
        """Moments must rise from call to call."""
        panel = self.history.panel
        rows = np.flatnonzero((panel.time <= moment) & ~self.done)
        self.done[rows] = True
        self.last[panel.series[rows]] = panel.time[rows]
        guess = self.prior.solve(self.shared, self.gram).mean
        for part in np.array_split(rows, len(rows) // 20_000 + 1):
            self._observe(part, guess)
        self.shared = self.prior.step(self.shared, self.prior.solve(self.shared, self.gram))
        solution = self.prior.solve(self.shared, self.gram)
        lower = np.tril_indices(len(self.terms.rates))
        return Posterior(
            last=self.last.copy(),
            units=self.target.units,
            noise=self.noise,
            fresh=self.fresh.copy(),
            variances=self.filter.variances,
            mean=self.filter.mean @ np.r_[1, -solution.mean],
            explained=self.filter.explained[:, *lower],
            coefficients=solution.mean,
            root=solution.root,
            usual=self.column_sums / max(self.done.sum(), 1),
        )

    def _observe(self, rows: Ints, guess: Floats) -> None:
        panel = self.history.panel
        columns = self.effects.columns(panel.take(rows))
        self.column_sums += columns.sum(axis=0)
        values = np.column_stack(
            [self.target.values[rows], in_units(columns, self.target.units[panel.series[rows]])]
        )
        for block in self.history.blocks(self.terms, rows):
            local = replace(
                block, rows=np.where(block.rows < 0, block.rows, np.searchsorted(rows, block.rows))
            )
            factor, shocks = self.filter.observe(
                block, block.gather(self.row_noise, 1.0), local.gather(values)
            )
            flat = shocks.reshape(-1, values.shape[1])
            self.gram += flat.T @ flat
            block.scatter(shocks @ np.r_[1, -guess], self.shocks)
            precision = np.where(block.rows < 0, 0, np.einsum("kii->ki", factor.whitener) ** 2)
            self.fresh[block.members] = np.maximum(1 / precision.max(axis=1), self.noise[block.members])

    def finish(self) -> Posterior:
        """The posterior from all rows, with one more series: a new one, which may be like any of these."""
        panel, terms = self.history.panel, self.terms
        posterior = self.until(np.inf)
        latest = np.flatnonzero(np.diff(panel.series, append=-1))
        unit = np.median(posterior.units, keepdims=True)
        shared = (
            in_units(self.effects.columns(panel.take(latest)), np.repeat(unit, len(latest)))
            @ posterior.coefficients
        )
        levels = self.target.values[latest] - shared
        typical = np.median(self.term_variances[:, :NOISE], axis=0) * ~terms.lasting
        typical[LEVEL] = (
            levels.var(ddof=1) * (1 + 1 / len(levels)) if len(levels) > 1 else self.target.values.var()
        )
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
