"""Tuning each series' variances by their likelihood, and finding the outliers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from qgp.core.data import Floats, Ints
from qgp.core.numerics import linalg
from qgp.core.series.effects import SharedPrior
from qgp.core.series.filters import MOST_ROWS
from qgp.core.series.kalman import Factor, Filter, blocks_of
from qgp.core.series.panel import Panel, chunks, sum_by, thin
from qgp.core.series.posterior import Design
from qgp.core.series.smoothing import Smoothed, curvature, smooth
from qgp.core.series.target import ScaledTarget, in_units
from qgp.core.series.terms import LEVEL, NOISE, OwnPrior

OUTLIER_SCORE = 4.0
"""Deviations from its neighbours beyond which a row counts less. Fewer would delay real shifts."""

_MOST_OUTLIERS = 0.03  # of the rows. Marking many would shrink the variances, which would mark yet more.
_OUTLIER_STEPS = 4  # outliers are marked in these last steps, once the variances are about right
_LAST_SHARED_STEPS = 5  # for the shared effects at the end, since their steps need no pass through the rows
_TUNING_ROWS = 5000  # on about so many, what the series have in common is tuned
_LEAST_TUNING_ROWS = 400  # of a series in that sample, so that its slow terms still show
_LOG_RANGE = -20.0, 10.0  # of a log variance about its prior's centre. Beyond, rounding swamps the filter.


@dataclass(frozen=True)
class Priors:
    own: OwnPrior
    shared: SharedPrior


@dataclass(frozen=True)
class Variances:
    """own: (series, terms + 1) and shared: (groups,), log variances. extra: (n,), outliers' added noise."""

    own: Floats
    shared: Floats
    extra: Floats


class _Part:
    """Some series' rows, with their blocks built once for many passes. `extra` is the outliers' noise."""

    def __init__(
        self, design: Design, target: ScaledTarget, prior: OwnPrior, rows: Ints, extra: Floats
    ) -> None:
        self.panel, self.prior, self.extra = design.panel, prior, extra[rows]
        self.codes, self.series = np.unique(self.panel.series, return_inverse=True)
        self.target = target.take(rows, self.codes)
        self.blocks = blocks_of(self.panel.time, self.series, design.basis, design.rates)
        self.columns = in_units(design.columns, self.target.units[self.series])
        self.factors: list[Factor] = []

    def whiten(self, logs: Floats, values: Floats) -> Floats:
        """The forward pass over (n, R) values. Its factors are kept for the passes that follow."""
        variances = self.target.variances(logs)
        noise = self.target.noise(variances, self.series) + self.extra
        state = Filter(variances[:, :NOISE] @ self.prior.mixing, values.shape[1])
        whitened = np.empty_like(values)
        self.factors = []
        for block in self.blocks:
            factor, shocks = state.observe(block, block.gather(noise, 1.0), block.gather(values))
            block.scatter(shocks, whitened)
            self.factors.append(factor)
        return whitened

    def step(
        self, logs: Floats, whitened: Floats, marks: bool, common: Floats | None
    ) -> tuple[Floats, Floats]:
        """As `VariancePrior.step`. marks: whether to look for outliers too."""
        prior, variances, relative_noise = self.prior, self.target.variances(logs), 1 / self.target.weight
        found = smooth(self.blocks, self.factors, whitened, len(self.codes))
        fit, information = curvature(self.blocks, self.factors, found, prior.mixing, relative_noise)
        noise_trace = sum_by(self.series, found.precision * relative_noise, len(self.codes))
        trace = np.column_stack([found.trace @ prior.mixing.T, noise_trace])
        products = variances[:, :, None] * variances[:, None, :]
        logs, common = prior.step(logs, (fit - trace) * variances / 2, information * products / 2, common)
        if marks and not self.target.crowded:
            self._mark_outliers(found)
        return np.clip(logs, *np.add.outer(_LOG_RANGE, prior.centre)), common

    def _mark_outliers(self, found: Smoothed) -> None:
        """Give a row the noise that brings its leave-one-out error down to `OUTLIER_SCORE` deviations."""
        total = 1 / np.maximum(found.precision, 1e-100)
        usual = np.maximum(total - self.extra, 1e-6 * total)
        squares = (found.alpha * total) ** 2
        limit = max(OUTLIER_SCORE**2, float(np.quantile(squares / usual, 1 - _MOST_OUTLIERS)))
        self.extra = np.where(found.precision > 0, np.maximum(squares / limit - usual, 0), 0)


def tune(
    panel: Panel,
    design: Callable[[Panel], Design],
    target: ScaledTarget,
    priors: Priors,
    start: Variances,
    sample: Ints,
    steps: tuple[int, int],
) -> Variances:
    """steps: Newton's, on the `sample`; then, if that left rows out, for each series on all its own."""
    prior = replace(priors.own, centre=priors.own.centre.copy())
    prior.centre[LEVEL] = np.log(np.mean(target.values**2) + target.least_noise)
    part = _Part(design(panel.take(sample)), target, prior, sample, start.extra)
    own, shared = start.own[part.codes], start.shared
    own[:, LEVEL] = prior.centre[LEVEL]

    values = np.column_stack([part.target.values, part.columns])
    for left in reversed(range(steps[0])):
        whitened = part.whiten(own, values)
        gram = whitened.T @ whitened
        for _ in range(1 if left else _LAST_SHARED_STEPS):
            shared = _shared_step(priors.shared, shared, gram)
        deviations = np.exp(shared / 2)[priors.shared.group]
        mean, root = _coefficients(deviations, gram)
        # From y and the columns to the residual and the coefficients' independent errors.
        mix = block_diag(1.0, deviations[:, None] * root)
        mix[1:, 0] = -deviations * mean
        own, common = part.step(own, whitened @ mix, left < _OUTLIER_STEPS, None)

    everyone, extra = np.tile(common, (len(target.units), 1)), start.extra.copy()
    everyone[part.codes], extra[sample] = own, part.extra
    for rows in chunks(panel.series, MOST_ROWS) if steps[1] and len(sample) < len(panel) else []:
        part = _Part(design(panel.take(rows)), target, prior, rows, extra)
        residuals, own = part.target.values - part.columns @ (deviations * mean), everyone[part.codes]
        for _ in range(steps[1]):
            own, _ = part.step(own, part.whiten(own, residuals[:, None]), True, common)
        everyone[part.codes], extra[rows] = own, part.extra
    return Variances(everyone, shared, extra)


def _coefficients(deviations: Floats, gram: Floats) -> tuple[Floats, Floats]:
    """The shared coefficients' mean (p,) and the root (p, p) of their covariance, in prior `deviations`.

    gram: (1 + p, 1 + p), the products of the whitened y and columns.
    """
    precision = gram[1:, 1:] * np.outer(deviations, deviations)
    # Columns may be collinear, and 1 would be lost in rounding beside very precise rows.
    precision += np.diag(1 + 1e-12 * precision.diagonal())
    root = linalg.invert_lower(linalg.cholesky(precision)).T
    return root @ (root.T @ (deviations * gram[1:, 0])), root


def _shared_step(prior: SharedPrior, logs: Floats, gram: Floats) -> Floats:
    mean, root = _coefficients(np.exp(logs / 2)[prior.group], gram)
    learned = np.eye(len(mean)) - root @ root.T
    members = np.eye(len(logs))[prior.group]
    parts = members * mean[:, None]
    gradient, information = (mean**2 - learned.diagonal()) @ members / 2, parts.T @ learned @ parts / 2
    return np.asarray(prior.step(logs[None], gradient[None], information[None])[0][0])


def tuning_sample(series: Ints, rng: np.random.Generator) -> Ints:
    """About `_TUNING_ROWS` rows: of all series if they are few, else of a random choice."""
    if len(series) <= _TUNING_ROWS:
        return np.arange(len(series))
    counts = np.bincount(series)
    each = max(_TUNING_ROWS // len(counts), _LEAST_TUNING_ROWS)
    order = rng.permutation(len(counts))
    sizes = np.minimum(counts[order], each)
    chosen = order[np.cumsum(sizes) - sizes < _TUNING_ROWS]
    rows = np.flatnonzero(np.isin(series, chosen))
    return rows[thin(series[rows], each, rng)]
