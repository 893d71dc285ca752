"""Tuning each series' variances by their likelihood, and finding the outliers."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.history import Design, blocks_of, chunks, thin
from qgp.core.series.kalman import Factor, Filter
from qgp.core.series.panel import sum_by
from qgp.core.series.priors import SharedPrior, Slopes, step_own
from qgp.core.series.smoothing import Smoothed, curvature, smooth
from qgp.core.series.target import NOISE, Target
from qgp.core.series.terms import LEVEL


@dataclass(frozen=True)
class Tuned:
    """own: (series, terms + 1) and shared: (groups,), log variances. extra: (n,), outliers' added noise."""

    own: Floats
    shared: Floats
    extra: Floats


def variances_of(logs: Floats, units: Floats) -> Floats:
    """(series, terms + 1) variances. The level's is between series, so a series' unit has no part in it."""
    variances = np.exp(logs) * units[:, None] ** 2
    variances[:, LEVEL] = np.exp(logs[:, LEVEL])
    return variances


def in_units(columns: Floats, units: Floats) -> Floats:
    """Shared columns (n, p) scaled by each row's series' unit, all but the intercept."""
    scaled = columns * units[:, None]
    scaled[:, 0] = 1
    return scaled


class _Part:
    """Some series' rows, with their blocks built once for many passes. `extra` is the outliers' noise."""

    def __init__(self, design: Design, target: Target, rows: Ints) -> None:
        panel, self.mixing = design.panel, design.terms.mixing
        self.codes, self.series = np.unique(panel.series[rows], return_inverse=True)
        self.target = target.take(rows, self.codes)
        self.blocks = blocks_of(panel.time[rows], self.series, design.basis(rows), design.terms.rates)
        self.columns = in_units(design.columns(rows), self.target.units[self.series])
        self.extra: Floats = np.zeros(len(rows))

    def whiten(self, logs: Floats, sides: list[Floats]) -> tuple[list[Factor], list[Floats]]:
        """The forward pass over each block's (k, B, R) sides."""
        variances = variances_of(logs, self.target.units)
        noise = self.target.noise(variances, self.series) + self.extra
        state = Filter(variances[:, :NOISE] @ self.mixing, sides[0].shape[2])
        passed = [
            state.observe(block, block.gather(noise, 1.0), side)
            for block, side in zip(self.blocks, sides, strict=True)
        ]
        return [factor for factor, _ in passed], [shocks for _, shocks in passed]

    def slopes(self, logs: Floats, factors: list[Factor], found: Smoothed) -> Slopes:
        variances = variances_of(logs, self.target.units)
        relative_noise = 1 / self.target.weight
        fit, information = curvature(self.blocks, factors, found, self.mixing, relative_noise)
        noise_trace = sum_by(self.series, found.precision * relative_noise, len(self.codes))
        trace = np.column_stack([found.trace @ self.mixing.T, noise_trace])
        return Slopes(
            (fit - trace) * variances / 2, information * variances[:, :, None] * variances[:, None, :] / 2
        )

    def smooth(self, factors: list[Factor], shocks: list[Floats]) -> Smoothed:
        return smooth(self.blocks, factors, shocks, len(self.series), len(self.codes))

    def mark_outliers(self, found: Smoothed, config: SeriesConfig) -> None:
        """Give a row the noise that brings its leave-one-out error down to `outlier_score` deviations."""
        if not self.target.robust:
            return
        total = 1 / np.maximum(found.precision, 1e-100)
        usual = np.maximum(total - self.extra, 1e-6 * total)
        squares = (found.alpha * total) ** 2
        limit = max(config.outlier_score**2, float(np.quantile(squares / usual, 1 - config.most_outliers)))
        self.extra = np.where(found.precision > 0, np.maximum(squares / limit - usual, 0), 0)


def tune(
    design: Design,
    target: Target,
    shared_prior: SharedPrior,
    start: Tuned | None,
    rng: np.random.Generator,
    config: SeriesConfig,
) -> Tuned:
    """Tune on a sample of the rows. If that left any out, adapt each series on all of its own.

    `start` is the result under another warp, from which fewer steps are needed.
    """
    part = _Part(design, target, _sample(design.panel.series, rng, config))
    prior = np.r_[design.terms.prior, np.log(config.noise_prior)]
    prior[LEVEL] = np.log(np.mean(target.values**2) + 1e-12)
    values = np.column_stack([part.target.values, part.columns])
    sides = [block.gather(values) for block in part.blocks]

    own = np.tile(prior, (len(part.codes), 1)) if start is None else start.own[part.codes]
    own[:, LEVEL] = prior[LEVEL]
    shared = shared_prior.centre if start is None else start.shared
    steps = config.tuning_steps if start is None else config.retuning_steps
    for left in reversed(range(steps)):
        factors, shocks = part.whiten(own, sides)
        whitened = np.concatenate([shock.reshape(-1, values.shape[1]) for shock in shocks])
        gram = whitened.T @ whitened
        shared = shared_prior.step(shared, shared_prior.solve(shared, gram))
        solution = shared_prior.solve(shared, gram)
        # From y and the columns to the residual and the coefficients' independent errors.
        mix = linalg.block_diag(1.0, solution.root)
        mix[1:, 0] = -solution.mean
        found = part.smooth(factors, [shock @ mix for shock in shocks])
        own, pooled = step_own(own, part.slopes(own, factors, found), prior, None, config)
        if left < config.outlier_steps:
            part.mark_outliers(found, config)
    if len(part.series) == len(design.panel):
        return Tuned(own, shared, part.extra)

    everyone = np.tile(pooled, (len(target.units), 1))
    everyone[part.codes] = own
    extra = np.zeros(len(design.panel))
    for rows in chunks(design.panel.series, config.chunk_rows):
        part = _Part(design, target, rows)
        residuals = part.target.values - part.columns @ solution.mean
        sides = [block.gather(residuals[:, None]) for block in part.blocks]
        own = everyone[part.codes]
        for _ in range(config.adapting_steps):
            factors, shocks = part.whiten(own, sides)
            found = part.smooth(factors, shocks)
            own, _ = step_own(own, part.slopes(own, factors, found), prior, pooled, config)
            part.mark_outliers(found, config)
        everyone[part.codes], extra[rows] = own, part.extra
    return Tuned(everyone, shared, extra)


def _sample(series: Ints, rng: np.random.Generator, config: SeriesConfig) -> Ints:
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
