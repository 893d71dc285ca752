"""The size and shape of the errors, learned from forward ones and drawn toward what the model expects."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.series.backtest import Backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.posterior import Moments
from qgp.core.series.seasons import waves
from qgp.core.series.terms import Terms
from qgp.core.state import stored

MEAN_ABSOLUTE = float(np.sqrt(2 / np.pi))
"""E|Z| for a standard normal Z."""


@stored("series_cues")
@dataclass(frozen=True)
class Cues:
    """What the errors' size may depend on, besides the model's own deviation.

    centres, deviations: (series,), of each series' warped y. farthest: the backtest's longest horizon.
    """

    centres: Floats
    deviations: Floats
    farthest: float
    features: Ints

    def columns(self, panel: Panel, terms: Terms, moments: Moments, lag: Floats) -> tuple[Floats, Floats]:
        """The columns (n, ...) with one coefficient for all series, and those with one for each."""
        timeline = terms.timeline
        ahead = np.log1p(np.minimum(lag, self.farthest) / timeline.gap) / np.log1p(
            self.farthest / timeline.gap
        )
        height = np.clip(
            (moments.mean - self.centres[panel.series]) / self.deviations[panel.series], -2.5, 2.5
        )
        clock = timeline.season_clock(panel)
        seasons = [waves(clock, period, 3) for period in terms.periods]
        ones = np.ones(len(panel))
        minor = np.column_stack([np.clip(panel.x[:, self.features], -3, 3), *seasons]) / 3
        common = np.column_stack(
            [ones, 1 - np.sqrt(moments.fresh / moments.variance), ahead - 0.5, height / 2, minor]
        )
        return common, np.column_stack([ones, height / 3, *(season[:, :2] / 2 for season in seasons)])


@stored("series_spread")
@dataclass(frozen=True)
class Spread:
    """quantile = mean + deviation · exp(cues · coefficients) · table.

    common: the coefficients for all series. own: (series, ...), each one's besides.
    tables: (knots, scores), between which a row's is interpolated by `_index`.
    floor: the least warped y if many rows lie on it, else None.
    """

    cues: Cues
    common: Floats
    own: Floats
    knots: Floats
    tables: Floats
    floor: float | None

    def quantiles(self, panel: Panel, terms: Terms, moments: Moments, lag: Floats) -> Floats:
        """(n, scores), of the warped y. lag: (n,), the time since each series' last known row."""
        common, own = self.cues.columns(panel, terms, moments, lag)
        factor = (common * self.common).sum(axis=1) + (own * self.own[panel.series]).sum(axis=1)
        scale = np.sqrt(moments.variance) * np.exp(factor)
        table = _hats(_index(moments, scale, self.floor), self.knots) @ self.tables
        return np.asarray(moments.mean[:, None] + scale[:, None] * table)


def _index(moments: Moments, scale: Floats, floor: float | None) -> Floats:
    """What the shape changes with: nearness to a crowded floor, or else how much of the error is fresh."""
    return np.log(moments.variance / moments.fresh) if floor is None else (moments.mean - floor) / scale


def _hats(index: Floats, knots: Floats) -> Floats:
    """(n, knots) weights of linear interpolation."""
    return np.column_stack([np.interp(index, knots, row) for row in np.eye(len(knots))])


def fit_spread(
    panel: Panel,
    values: Floats,
    moments: Moments,
    lag: Floats,
    backtest: Backtest,
    terms: Terms,
    cues: Cues,
    floor: float | None,
    scores: Floats,
    config: SeriesConfig,
) -> Spread:
    """The first four are the backtest's pairs: their rows, warped y, forecasts and horizons."""
    errors = (values - moments.mean) / np.sqrt(moments.variance)
    worth = _worth(moments, backtest)
    common_columns, own_columns = cues.columns(panel, terms, moments, lag)
    expected = np.zeros(common_columns.shape[1])
    steps = terms.timeline.span / terms.timeline.gap
    expected[:2] = np.log(config.usual_widening), config.lasting_widening / np.sqrt(steps + 20)
    common, own = _fit_scale(
        np.abs(errors), worth, common_columns, own_columns, expected, panel.series, len(cues.centres), config
    )
    factor = np.exp(common_columns @ common + (own_columns * own[panel.series]).sum(axis=1))
    errors = errors / factor
    errors -= _chance_bias(errors, backtest) if floor is None else 0

    levels = special.ndtr(scores)
    student = special.stdtrit(config.tail_freedom, levels)
    student *= special.ndtri(0.85) / special.stdtrit(config.tail_freedom, 0.85)
    overall = _table(errors, worth, levels, student, config.table_trust)
    index = _index(moments, np.sqrt(moments.variance) * factor, floor)
    count = config.floor_tables if floor is not None else config.horizon_tables
    knots = np.unique(np.quantile(index, np.linspace(0.03, 0.97, count)))
    trust = config.table_trust * (0.2 if floor is not None else 4)
    tables = [_table(errors, worth * hat, levels, overall, trust) for hat in _hats(index, knots).T]
    return Spread(cues, common, own, knots, np.array(tables), floor)


def _worth(moments: Moments, backtest: Backtest) -> Floats:
    """(m,): what each pair is worth in independent errors, the latest counting in full.

    A pair's error is mostly its neighbours' unless it is fresh, and the fresh part recurs at every origin.
    """
    fresh = moments.fresh / moments.variance
    repeats = np.bincount(backtest.rows)[backtest.rows]
    recency = backtest.weight / np.quantile(backtest.weight, 0.9)
    return np.asarray(recency * fresh / (1 + (repeats - 1) * np.sqrt(fresh)))


def _fit_scale(
    sizes: Floats,
    worth: Floats,
    common: Floats,
    own: Floats,
    expected: Floats,
    series: Ints,
    count: int,
    config: SeriesConfig,
) -> tuple[Floats, Floats]:
    """A gamma regression of the errors' sizes with a log link, by scoring steps on each part in turn."""
    # The log of |Z| has a standard error near 0.8, and heavier tails make it more.
    information = worth / 0.8
    common_gram = (common.T * information) @ common + np.eye(common.shape[1]) / config.common_scale_spread**2
    own_gram = np.tile(np.eye(own.shape[1]) / config.own_scale_spread**2, (count, 1, 1))
    for i, j in np.ndindex(own_gram.shape[1:]):
        own_gram[:, i, j] += sum_by(series, information * own[:, i] * own[:, j], count)
    own_inverse = np.linalg.inv(own_gram)
    shared, each = expected.copy(), np.zeros((count, own.shape[1]))

    def pull() -> Floats:
        fitted = MEAN_ABSOLUTE * np.exp(common @ shared + (own * each[series]).sum(axis=1))
        return np.asarray(information * (np.minimum(sizes / fitted, config.largest_error) - 1))

    for _ in range(8):
        slope = common.T @ pull() - (shared - expected) / config.common_scale_spread**2
        shared += np.clip(np.linalg.solve(common_gram, slope), -1, 1)
        if count > 2:
            pulls = pull()
            slopes = np.column_stack([sum_by(series, pulls * column, count) for column in own.T])
            slopes -= each / config.own_scale_spread**2
            each += np.clip((own_inverse @ slopes[:, :, None])[:, :, 0], -1, 1)
    return shared, each


def _chance_bias(errors: Floats, backtest: Backtest) -> float:
    """The part of the errors' mean that is unlikely to recur, since it differs from origin to origin."""
    _, origin = np.unique(backtest.origin, return_inverse=True)
    weights = np.bincount(origin, backtest.weight)
    means = np.bincount(origin, backtest.weight * np.clip(errors, -4, 4)) / weights
    bias = np.average(means, weights=weights)
    scatter = np.average((means - bias) ** 2, weights=weights)
    return float(bias * (scatter + 1e-12) / (scatter + 1e-12 + min(bias**2, 0.01)))


def _table(errors: Floats, worth: Floats, levels: Floats, expected: Floats, trust: float) -> Floats:
    """The errors' quantiles, drawn toward `expected` as if that came from `trust` more errors."""
    if worth.sum() <= 0:
        return expected
    order = np.argsort(errors)
    below = (np.cumsum(worth[order]) - worth[order] / 2) / worth.sum()
    seen = np.interp(levels, below, errors[order])
    # A level is known only as well as the errors beyond it.
    beyond = 2 * worth.sum() * np.minimum(levels, 1 - levels)
    share = beyond / (beyond + trust * np.sqrt(2 * np.minimum(levels, 1 - levels)))
    return np.sort(expected + share * (seen - expected))
