"""Tuning each series' variances by their likelihood, and finding the outliers."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import Effects
from qgp.core.series.history import History, chunks, thin
from qgp.core.series.kalman import Block, Filter, Smoothed, smooth
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.priors import SharedPrior, step_own
from qgp.core.series.terms import LEVEL, Terms

NOISE = -1
"""The noise's place among the log variances, after the terms."""


@dataclass(frozen=True)
class Target:
    """A warped y to fit.

    values, weight: (n,). The values are centred, and divided by the typical series' unit.
    units: (series,), the size of each series' steps, by which its priors and shared effects are scaled.
    floor: the least noise variance. robust: whether rows far from their neighbours count less.
    """

    values: Floats
    weight: Floats
    units: Floats
    floor: float
    robust: bool

    def take(self, rows: Ints | slice, series: Ints) -> "Target":
        return replace(self, values=self.values[rows], weight=self.weight[rows], units=self.units[series])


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
    """Some series' rows, with their blocks built once for many passes."""

    def __init__(self, panel: Panel, target: Target, rows: Ints | slice, terms: Terms) -> None:
        self.codes, series = np.unique(panel.series[rows], return_inverse=True)
        self.panel = replace(panel.take(rows), series=series)
        self.target = target.take(rows, self.codes)
        self.terms = terms
        self.blocks: list[Block] = list(History.of(self.panel).blocks(terms))
        self.extra: Floats = np.zeros(len(series))

    def columns(self, effects: Effects) -> Floats:
        return in_units(effects.columns(self.panel), self.target.units[self.panel.series])

    def whiten(self, logs: Floats, sides: list[Floats]) -> list[Floats]:
        """The forward pass."""
        self.variances = variances_of(logs, self.target.units)
        noise = self.variances[self.panel.series, NOISE] / self.target.weight + self.target.floor + self.extra
        state = Filter(self.variances[:, :NOISE] @ self.terms.mixing, sides[0].shape[2])
        passed = [
            state.observe(block, block.gather(noise, 1.0), side)
            for block, side in zip(self.blocks, sides, strict=True)
        ]
        self.factors = [factor for factor, _ in passed]
        return [shocks for _, shocks in passed]

    def slopes(self, shocks: list[Floats], outlier_score: float | None) -> tuple[Floats, Floats]:
        """The backward pass: each term's fit and trace. With a score, it also marks outliers anew."""
        series, count = self.panel.series, len(self.codes)
        found = smooth(self.blocks, self.factors, shocks, len(series), count)
        noise_fit = sum_by(series, found.alpha**2 / self.target.weight, count)
        noise_trace = sum_by(series, found.precision / self.target.weight, count)
        fit = np.column_stack([found.fit @ self.terms.mixing.T, noise_fit])
        trace = np.column_stack([found.trace @ self.terms.mixing.T, noise_trace])
        if outlier_score is not None and self.target.robust:
            self._mark_outliers(found, outlier_score)
        return fit * self.variances, trace * self.variances

    def _mark_outliers(self, found: Smoothed, score: float) -> None:
        """Give a row the noise that brings its leave-one-out error down to `score` deviations."""
        total = 1 / np.maximum(found.precision, 1e-300)
        usual = np.maximum(total - self.extra, 1e-6 * total)
        squares = (found.alpha * total) ** 2
        # Marking many rows would shrink the variances, which would mark yet more.
        limit = max(score**2, float(np.quantile(squares / usual, 0.97)))
        self.extra = np.where(found.precision > 0, np.maximum(squares / limit - usual, 0), 0)


def tune(
    panel: Panel,
    target: Target,
    terms: Terms,
    effects: Effects,
    shared_prior: SharedPrior,
    rng: np.random.Generator,
    config: SeriesConfig,
) -> Tuned:
    """Tune on a sample of the rows. If that left any out, adapt each series on all of its own."""
    rows = _sample(panel.series, rng, config)
    part = _Part(panel, target, rows, terms)
    prior = np.r_[terms.prior, np.log(config.noise_prior)]
    prior[LEVEL] = np.log(np.mean(target.values**2) + 1e-12)
    values = np.column_stack([part.target.values, part.columns(effects)])
    sides = [block.gather(values) for block in part.blocks]

    own = before = np.tile(prior, (len(part.codes), 1))
    shared = shared_prior.centre.copy()
    for step in range(config.tuning_steps):
        shocks = part.whiten(own, sides)
        whitened = np.concatenate([shock.reshape(-1, values.shape[1]) for shock in shocks])
        gram = whitened.T @ whitened
        shared = shared_prior.step(shared, shared_prior.solve(shared, gram))
        solution = shared_prior.solve(shared, gram)
        mix = linalg.block_diag(1.0, solution.root)
        mix[1:, 0] = -solution.mean
        score = config.outlier_score if step >= config.steps_before_outliers else None
        fit, trace = part.slopes([shock @ mix for shock in shocks], score)
        stepped, pooled = step_own(own, fit, trace, prior, None, config)
        # Terms that overlap trade variance slowly, so the steps keep some of their speed.
        speed = config.momentum * (stepped - before) if 2 <= step < config.tuning_steps - 1 else 0
        own, before = _bounded(stepped + speed, prior, config), stepped
    if len(rows) == len(panel):
        return Tuned(own, shared, part.extra)

    everyone = np.tile(pooled, (len(target.units), 1))
    everyone[part.codes] = own
    extra = np.zeros(len(panel))
    for chunk in chunks(panel.series, config.chunk_rows):
        part = _Part(panel, target, chunk, terms)
        left = part.target.values - part.columns(effects) @ solution.mean
        sides = [block.gather(left[:, None]) for block in part.blocks]
        own = everyone[part.codes]
        for _ in range(config.adapting_steps):
            fit, trace = part.slopes(part.whiten(own, sides), config.outlier_score)
            own = _bounded(step_own(own, fit, trace, prior, pooled, config)[0], prior, config)
        everyone[part.codes], extra[chunk] = own, part.extra
    return Tuned(everyone, shared, extra)


def _bounded(logs: Floats, prior: Floats, config: SeriesConfig) -> Floats:
    return np.clip(logs, prior - 2 * config.most_log_change, prior + config.most_log_change)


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
