"""Fitting a forecaster. All that follows the filters is learned from the errors of their backtest."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Dataset, Floats, Progress, split
from qgp.core.distributions import Distribution
from qgp.core.ensemble.levels import SCORES
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.ensemble.stacking import convex_weights
from qgp.core.forecasting.calibrating import NO_CORRECTION, Pairs, fit_correction
from qgp.core.forecasting.correction import scores_of, sizes_of
from qgp.core.forecasting.forecaster import Candidate, Forecaster, panel_of, scaled
from qgp.core.forecasting.volatility import fit_mix
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.target import Target, fit_target
from qgp.core.run import Run
from qgp.core.series.backtest import Backtest, plan_backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.filters import Outlook
from qgp.core.series.fitting import Observed, Passed, pass_through, search_series
from qgp.core.series.joint import SharedShocks
from qgp.core.series.plan import ForecasterPlan
from qgp.core.series.spread import fit_spread, worth_of

_PERIODS = 20  # into which a backtest is cut; errors of different periods are nearly independent
_SETTLING_MOMENTS = 6


@dataclass(frozen=True)
class Backtested:
    """A forecaster, and the `distribution` that it would have given each pair of the `backtest`."""

    forecaster: Forecaster
    backtest: Backtest
    distribution: Distribution


def search(data: Dataset, run: Run, progress: Progress) -> ForecasterPlan:
    _, _, observed = _observed(data, run)
    return search_series(observed, run.rng("series"), progress, run.config.series)


def fit(data: Dataset, plan: ForecasterPlan, horizon: float, run: Run, progress: Progress) -> Backtested:
    """horizon: the time ahead for which the forecaster is meant."""
    config, (of_pass, of_rest) = run.config.series, split(progress, 3, 1)
    target, encoder, observed = _observed(data, run)
    panel = observed.panel
    backtest = plan_backtest(panel.time, panel.series, horizon, run.rng("backtest"), config)
    backtest = _between_jumps(backtest, panel.time, data.roles.jumps)
    importance = backtest.weight * data.weight[backtest.rows]
    backtest = replace(backtest, weight=importance / importance.mean())
    ahead = panel.take(backtest.rows)
    passed = pass_through(observed, plan, ahead, backtest.origin, run.rng("series"), of_pass, config)

    of_rest(0, "stacking")
    moments, moment = np.unique(ahead.time, return_inverse=True)
    outcomes = Outcomes(
        target.dithered[backtest.rows], backtest.weight, target.limits, moment * _PERIODS // len(moments)
    )
    filters, outlook, series = passed.filters, passed.outlook, len(passed.filters.counts) - 1
    y = target.y[backtest.rows]
    forecaster = Forecaster(
        roles=data.roles,
        encoder=encoder,
        scaler=target.scaler,
        filters=filters,
        candidates=tuple(
            _candidate(passed, place, backtest, y, config) for place in range(len(filters.tracks))
        ),
        lead=0,
        correction=NO_CORRECTION,
        shared=SharedShocks.none(series, len(data.roles.group_columns)),
        horizon=max(horizon / filters.terms.timeline.gap, 1.0),
        doubt=config.short_doubt,
    )
    forecaster, outlook = _blended(forecaster, outlook, outcomes, backtest)

    of_rest(0.3, "calibrating")
    pairs = Pairs(backtest, outlook, data.y[backtest.rows], data.weight[backtest.rows], outcomes)
    correction, table = fit_correction(forecaster, pairs, run.rng("correction"), run.config)
    forecaster = replace(forecaster, correction=correction)
    distribution = forecaster.distribution(table)
    return Backtested(
        replace(forecaster, shared=_shared(forecaster, data, backtest, distribution)), backtest, distribution
    )


def _between_jumps(backtest: Backtest, time: Floats, jumps: tuple[float, ...]) -> Backtest:
    """A forecast across a known jump, or from before the filters had followed it, is unlike the next ones."""
    moments = np.unique(time)
    settled = moments.take(moments.searchsorted(jumps) + _SETTLING_MOMENTS, mode="clip")
    before = settled.searchsorted(backtest.origin, "right")
    after = np.searchsorted(jumps, time[backtest.rows], "right")
    return backtest.take(before == after) if backtest.is_near[before == after].any() else backtest


def _observed(data: Dataset, run: Run) -> tuple[Target, OneHotEncoder | None, Observed]:
    roles = data.roles
    target = fit_target(data.y, np.ones(len(data.y), bool), run.rng("dither"))
    encoder, keys = _encoder(data), row_keys(np.c_[data.x, data.y])
    return target, encoder, Observed(panel_of(roles, encoder, data.x), target.y, data.weight, keys)


def _encoder(data: Dataset) -> OneHotEncoder | None:
    roles = data.roles
    others = data.ignoring([roles.group, roles.time, roles.clock, *roles.calendar])
    encoder = OneHotEncoder.fit(others.x, others.levels)
    return encoder if len(encoder.numbers.source) or len(encoder.flag_source) else None


def _candidate(passed: Passed, place: int, backtest: Backtest, y: Floats, config: SeriesConfig) -> Candidate:
    outlook, gap = passed.outlook, passed.filters.terms.timeline.gap
    values, plain = passed.filters.tracks[place].values(y), outlook.forecasts(place)
    errors = (values - plain.mean) / np.sqrt(plain.variance)
    mix = fit_mix(errors, worth_of(plain, backtest), outlook.memory[:, place], plain.lag / gap)
    ahead, covariates, levels = (
        scaled(mix, outlook, place, gap),
        passed.covariates[place],
        passed.levels[place],
    )
    return Candidate(
        mix, fit_spread(outlook.panel, values, ahead, backtest, covariates, levels, SCORES, config), 1.0
    )


def _blended(
    forecaster: Forecaster, outlook: Outlook, outcomes: Outcomes, backtest: Backtest
) -> tuple[Forecaster, Outlook]:
    """Stacked within the horizon, and without the tracks that get no weight."""
    near = backtest.is_near
    weights = convex_weights(forecaster.tables(outlook.take(near)), outcomes.take(near))
    used = np.flatnonzero(weights)
    filters = replace(forecaster.filters, tracks=tuple(forecaster.filters.tracks[place] for place in used))
    candidates = tuple(replace(forecaster.candidates[place], weight=float(weights[place])) for place in used)
    return (
        replace(forecaster, filters=filters, candidates=candidates, lead=int(weights[used].argmax())),
        replace(outlook, moments=outlook.moments[:, used], memory=outlook.memory[:, used]),
    )


def _shared(
    forecaster: Forecaster, data: Dataset, backtest: Backtest, forecasts: Distribution
) -> SharedShocks:
    """From the forecasts within the horizon. Together they count as the outcomes of one life at most."""
    near, roles = np.flatnonzero(backtest.is_near), data.roles
    x, y, own = data.x[backtest.rows[near]], data.y[backtest.rows[near]], forecasts.take(near)
    occasion = np.unique(row_keys(np.c_[backtest.origin[near], x[:, roles.time]]), return_inverse=True)[1]
    weight = min(len(np.unique(x[:, roles.time])), forecaster.shared_life) / (occasion.max() + 1)
    scores, series, levels = scores_of(own, y)[:, 0], roles.groups(x), roles.group_levels(x)
    return forecaster.shared.observe(scores, sizes_of(own), 1.0 * occasion, series, levels, 0.0, weight)
