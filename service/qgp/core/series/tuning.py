"""Tuning each series' variances by their likelihood, and finding the outliers."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.correlation import CrossCorrelation
from qgp.core.series.history import Regressors, blocks_of, chunks, thin
from qgp.core.series.kalman import Factor, Filter
from qgp.core.series.panel import sum_by
from qgp.core.series.priors import SharedPrior, Slopes, step_each, step_together
from qgp.core.series.smoothing import Smoothed, curvature, smooth
from qgp.core.series.target import ScaledTarget, in_units
from qgp.core.series.terms import LEVEL, NOISE, VariancePrior


@dataclass(frozen=True)
class Priors:
    own: VariancePrior
    shared: SharedPrior


@dataclass(frozen=True)
class Variances:
    """own: (series, terms + 1) and shared: (groups,), log variances. extra: (n,), outliers' added noise.

    correlation: the mean one between two series' shocks at a moment.
    """

    own: Floats
    shared: Floats
    extra: Floats
    correlation: float


class _Part:
    """Some series' rows, with their blocks built once for many passes. `extra` is the outliers' noise."""

    def __init__(
        self, regressors: Regressors, target: ScaledTarget, mixing: Floats, rows: Ints, extra: Floats
    ) -> None:
        self.panel, self.mixing = regressors.panel.take(rows), mixing
        self.codes, self.series = np.unique(self.panel.series, return_inverse=True)
        self.target = target.take(rows, self.codes)
        self.blocks = blocks_of(self.panel.time, self.series, regressors.basis(rows), regressors.terms.rates)
        self.columns = in_units(regressors.columns(rows), self.target.units[self.series])
        self.extra = extra[rows]
        self.factors: list[Factor] = []

    def whiten(self, logs: Floats, values: Floats) -> Floats:
        """The forward pass over (n, R) values. Its factors are kept for the passes that follow."""
        variances = self.target.variances(logs)
        noise = self.target.noise(variances, self.series) + self.extra
        state = Filter(variances[:, :NOISE] @ self.mixing, values.shape[1])
        whitened = np.empty_like(values)
        self.factors = []
        for block in self.blocks:
            factor, shocks = state.observe(block, block.gather(noise, 1.0), block.gather(values))
            block.scatter(shocks, whitened)
            self.factors.append(factor)
        return whitened

    def smooth(self, whitened: Floats) -> Smoothed:
        return smooth(self.blocks, self.factors, whitened, len(self.codes))

    def slopes(self, logs: Floats, found: Smoothed) -> Slopes:
        variances = self.target.variances(logs)
        relative_noise = 1 / self.target.weight
        fit, information = curvature(self.blocks, self.factors, found, self.mixing, relative_noise)
        noise_trace = sum_by(self.series, found.precision * relative_noise, len(self.codes))
        trace = np.column_stack([found.trace @ self.mixing.T, noise_trace])
        products = variances[:, :, None] * variances[:, None, :]
        return Slopes((fit - trace) * variances / 2, information * products / 2)

    def mark_outliers(self, found: Smoothed, config: SeriesConfig) -> None:
        """Give a row the noise that brings its leave-one-out error down to `outlier_score` deviations."""
        if self.target.crowded:
            return
        total = 1 / np.maximum(found.precision, 1e-100)
        usual = np.maximum(total - self.extra, 1e-6 * total)
        squares = (found.alpha * total) ** 2
        limit = max(config.outlier_score**2, float(np.quantile(squares / usual, 1 - config.most_outliers)))
        self.extra = np.where(found.precision > 0, np.maximum(squares / limit - usual, 0), 0)


def tune(
    regressors: Regressors,
    target: ScaledTarget,
    priors: Priors,
    start: Variances,
    sample: Ints,
    steps: int,
    adapting_steps: int,
    config: SeriesConfig,
) -> Variances:
    """Take Newton steps on the `sample`. If that left rows out, adapt each series on all of its own."""
    part = _Part(regressors, target, priors.own.mixing, sample, start.extra)
    prior = replace(priors.own, centre=priors.own.centre.copy())
    prior.centre[LEVEL] = np.log(np.mean(target.values**2) + target.least_noise)
    own, shared, correlation = start.own[part.codes], start.shared, start.correlation
    own[:, LEVEL] = prior.centre[LEVEL]
    across = CrossCorrelation.of(part.panel)

    values = np.column_stack([part.target.values, part.columns])
    for left in reversed(range(steps)):
        whitened = part.whiten(own, values)
        repeats = across.redundancy(correlation)
        gram = whitened.T @ whitened / repeats
        for _ in range(1 if left else config.last_shared_steps):
            shared = priors.shared.step(shared, gram)
        solution = priors.shared.solve(shared, gram)
        # From y and the columns to the residual and the coefficients' independent errors.
        mix = block_diag(1.0, solution.root / np.sqrt(repeats))
        mix[1:, 0] = -solution.mean
        whitened = whitened @ mix
        correlation = across.correlation(whitened[:, 0])
        found = part.smooth(whitened)
        own, common = step_together(own, part.slopes(own, found), prior)
        if left < config.outlier_steps:
            part.mark_outliers(found, config)

    everyone = np.tile(common, (len(target.units), 1))
    everyone[part.codes] = own
    extra = start.extra.copy()
    extra[sample] = part.extra
    if len(sample) == len(extra) or not adapting_steps:
        return Variances(everyone, shared, extra, correlation)

    for rows in chunks(regressors.panel.series, config.chunk_rows):
        part = _Part(regressors, target, prior.mixing, rows, extra)
        residuals = part.target.values - part.columns @ solution.mean
        own = everyone[part.codes]
        for _ in range(adapting_steps):
            found = part.smooth(part.whiten(own, residuals[:, None]))
            own = step_each(own, part.slopes(own, found), prior, common)
            part.mark_outliers(found, config)
        everyone[part.codes], extra[rows] = own, part.extra
    return Variances(everyone, shared, extra, correlation)


def tuning_sample(series: Ints, rng: np.random.Generator, config: SeriesConfig) -> Ints:
    """About `tuning_rows` rows: of all series if they are few, else of a random choice."""
    if len(series) <= config.tuning_rows:
        return np.arange(len(series))
    counts = np.bincount(series)
    each = max(config.tuning_rows // len(counts), config.least_tuning_rows)
    order = rng.permutation(len(counts))
    sizes = np.minimum(counts[order], each)
    chosen = order[np.cumsum(sizes) - sizes < config.tuning_rows]
    rows = np.flatnonzero(np.isin(series, chosen))
    return rows[thin(series[rows], each, rng)]
