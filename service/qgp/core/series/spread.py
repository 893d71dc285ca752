"""The size and shape of the errors, learned from forward ones and drawn toward what the model expects."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.series.backtest import Backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.covariates import CONSTANT, STALE, ScaleCovariates
from qgp.core.series.panel import NEW_SERIES, Panel, sum_by
from qgp.core.series.posterior import Forecasts
from qgp.core.state import stored

MEAN_ABSOLUTE = float(np.sqrt(2 / np.pi))
"""E|Z| for a standard normal Z."""

SIZE_VARIANCE = 0.8
"""The variance of |Z| / E|Z|: 0.57 for a normal Z, and 1 for a Laplace one."""

SCORING_STEPS = 8


@stored("series_spread")
@dataclass(frozen=True)
class Spread:
    """quantile = mean + deviation · exp(covariates · coefficients) · table.

    common: the coefficients for all series. own: (series, ...), each one's besides.
    tables: (knots, scores), between which a row's is interpolated by its covariate of shape.
    newcomer: (scores,), the table for a new series, which no covariate scales.
    """

    covariates: ScaleCovariates
    common: Floats
    own: Floats
    knots: Floats
    tables: Floats
    newcomer: Floats

    def quantiles(self, panel: Panel, moments: Forecasts) -> Floats:
        """(n, scores), in the units of `moments`."""
        common, own = self.covariates.of_size(panel, moments)
        log_factor = (common * self.common).sum(axis=1) + (own * self.own[panel.series]).sum(axis=1)
        new = panel.series == NEW_SERIES
        scale = np.sqrt(moments.variance) * np.where(new, 1, np.exp(log_factor))
        table = _hats(self.covariates.of_shape(moments, scale), self.knots) @ self.tables
        table[new] = self.newcomer
        return np.asarray(moments.mean[:, None] + scale[:, None] * table)

    def with_room(self, series: int) -> "Spread":
        """Series that are added have no coefficients of their own, and no usual height."""
        added, old = (0, series - len(self.own)), self.covariates
        deviations = np.pad(old.deviations, added, constant_values=np.inf)
        covariates = replace(old, centres=np.pad(old.centres, added), deviations=deviations)
        return replace(self, covariates=covariates, own=np.pad(self.own, (added, (0, 0))))


def _hats(values: Floats, knots: Floats) -> Floats:
    """(n, knots) weights of linear interpolation."""
    return np.column_stack([np.interp(values, knots, row) for row in np.eye(len(knots))])


def fit_spread(
    panel: Panel,
    values: Floats,
    moments: Forecasts,
    backtest: Backtest,
    covariates: ScaleCovariates,
    levels: Floats,
    scores: Floats,
    config: SeriesConfig,
) -> Spread:
    """The first three are the backtest's pairs: their rows, true values and forecasts.

    levels: (series,), each one's latest level, standardised. A new series is drawn from the like.
    """
    errors = (values - moments.mean) / np.sqrt(moments.variance)
    worth = worth_of(moments, backtest)
    common_columns, own_columns = covariates.of_size(panel, moments)
    common, own = _fit_size(
        np.abs(errors), worth, common_columns, own_columns, panel.series, covariates, config
    )
    factor = np.exp(common_columns @ common + (own_columns * own[panel.series]).sum(axis=1))
    errors = errors / factor
    if covariates.floor is None:
        errors -= _chance_bias(errors, backtest, config)

    tau = special.ndtr(scores)
    student = special.stdtrit(config.tail_freedom, tau)
    # Matched to the normal one deviation out, where the errors' size was fitted.
    student /= special.stdtrit(config.tail_freedom, special.ndtr(1))
    overall = _table(errors, worth, tau, student, config.table_trust)
    count, trust = config.horizon_tables, config.horizon_table_trust
    if covariates.floor is not None:
        count, trust = config.floor_tables, config.floor_table_trust
    shape = covariates.of_shape(moments, np.sqrt(moments.variance) * factor)
    knots = np.unique(np.quantile(shape, np.linspace(config.outer_knot, 1 - config.outer_knot, count)))
    tables = [_table(errors, worth * hat, tau, overall, trust) for hat in _hats(shape, knots).T]
    newcomer = _table(levels, np.ones(len(levels)), tau, student, config.newcomer_trust)
    return Spread(covariates, common, own, knots, np.array(tables), newcomer)


def worth_of(moments: Forecasts, backtest: Backtest) -> Floats:
    """(m,): what each pair is worth in independent errors, if the latest tenth count in full.

    Only the fresh part of a pair's error is not also its neighbours', and that part recurs at each origin
    that the row is forecast from.
    """
    fresh = moments.fresh / moments.variance
    repeats = np.bincount(backtest.rows)[backtest.rows]
    recency = backtest.weight / np.quantile(backtest.weight, 0.9)
    return np.asarray(recency * fresh / (1 + (repeats - 1) * np.sqrt(fresh)))


def _fit_size(
    sizes: Floats,
    worth: Floats,
    common: Floats,
    own: Floats,
    series: Ints,
    covariates: ScaleCovariates,
    config: SeriesConfig,
) -> tuple[Floats, Floats]:
    """A ridge gamma regression of the errors' sizes on the covariates, by Fisher scoring of each part."""
    count, information = len(covariates.centres), worth / SIZE_VARIANCE
    expected = np.zeros(common.shape[1])
    expected[CONSTANT] = np.log(config.usual_widening)
    steps = max(covariates.timeline.span / covariates.timeline.gap, config.short_series)
    expected[STALE] = config.short_widening * np.sqrt(config.short_series / steps)

    common_ridge, own_ridge = config.common_covariate_spread**-2, config.own_covariate_spread**-2
    common_gram = (common.T * information) @ common + common_ridge * np.eye(common.shape[1])
    own_grams = np.tile(own_ridge * np.eye(own.shape[1]), (count, 1, 1))
    for i, j in np.ndindex(own_grams.shape[1:]):
        own_grams[:, i, j] += sum_by(series, information * own[:, i] * own[:, j], count)
    own_inverses = np.linalg.inv(own_grams)
    for_all, for_each = expected.copy(), np.zeros((count, own.shape[1]))

    def pulls() -> Floats:
        fitted = MEAN_ABSOLUTE * np.exp(common @ for_all + (own * for_each[series]).sum(axis=1))
        return np.asarray(information * (np.minimum(sizes / fitted, config.largest_error) - 1))

    # Steps are held to a factor of e, since scoring overshoots when errors are far larger than expected.
    for _ in range(SCORING_STEPS):
        slope = common.T @ pulls() - common_ridge * (for_all - expected)
        for_all += np.clip(np.linalg.solve(common_gram, slope), -1, 1)
        if count > 1:
            by_row = own.T * pulls()
            slopes = np.column_stack([sum_by(series, row, count) for row in by_row]) - own_ridge * for_each
            for_each += np.clip((own_inverses @ slopes[:, :, None])[:, :, 0], -1, 1)
    return for_all, for_each


def _chance_bias(errors: Floats, backtest: Backtest, config: SeriesConfig) -> float:
    """The part of the errors' mean that is unlikely to recur.

    A small bias that every origin shows comes of skewed noise, and stays. A large one comes of a turn in
    the trend, which the model has since seen.
    """
    _, origin = np.unique(backtest.origin, return_inverse=True)
    weights = np.bincount(origin, backtest.weight)
    held = np.clip(errors, -config.largest_error, config.largest_error)
    means = np.bincount(origin, backtest.weight * held) / weights
    bias = np.average(means, weights=weights)
    scatter = np.average((means - bias) ** 2, weights=weights) + TINY
    return float(bias * scatter / (scatter + min(bias**2, config.lasting_bias**2)))


def _table(errors: Floats, worth: Floats, tau: Floats, expected: Floats, trust: float) -> Floats:
    """The errors' quantiles, drawn toward `expected`, whose median counts as `trust` more errors."""
    total = worth.sum() + TINY
    order = np.argsort(errors)
    below = (np.cumsum(worth[order]) - worth[order] / 2) / total
    seen = np.interp(tau, below, errors[order])
    # Few errors lie beyond a far level, so they say less of it.
    evidence = total * np.sqrt(2 * np.minimum(tau, 1 - tau))
    return np.sort(expected + (seen - expected) * evidence / (evidence + trust))
