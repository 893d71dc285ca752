"""Fitting the series learner: find the structure once, then tune and backtest it under each warp."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Progress
from qgp.core.series.backtest import Backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import Effects, choose_effects
from qgp.core.series.forecaster import Forecaster, Member
from qgp.core.series.history import History, thin
from qgp.core.series.joint import fit_loadings
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.posterior import Moments, Replay
from qgp.core.series.priors import SharedPrior
from qgp.core.series.seasons import find_periods
from qgp.core.series.spread import Cues, fit_spread
from qgp.core.series.terms import Terms, choose_terms
from qgp.core.series.timeline import Timeline
from qgp.core.series.tuning import Target, tune
from qgp.core.series.warps import Warp, choose_warps


@dataclass(frozen=True)
class _Task:
    """What the members have in common. `pairs` and `outcomes` are the backtest's rows and their y."""

    history: History
    y: Floats
    weight: Floats
    terms: Terms
    effects: Effects
    backtest: Backtest
    pairs: Panel
    outcomes: Floats
    scores: Floats
    config: SeriesConfig


def fit_series(
    panel: Panel,
    y: Floats,
    weight: Floats,
    backtest: Backtest,
    scores: Floats,
    rng: np.random.Generator,
    progress: Progress,
    config: SeriesConfig,
) -> tuple[Forecaster, list[Floats]]:
    """The forecaster, and each of its candidates' (pairs, scores) quantiles in the backtest.

    y: (n,), of about unit deviation. scores: the normal scores of the levels that quantiles are wanted at.
    """
    progress(0.0, "finding seasons")
    pairs, outcomes = panel.take(backtest.rows), y[backtest.rows]
    warps = choose_warps(y, config)
    # Rows of one moment are shuffled, so that the table's own order can say nothing.
    order = np.lexsort((rng.random(len(y)), panel.time, panel.series))
    order = order[thin(panel.series[order], config.most_series_rows, rng)]
    panel, y, weight = panel.take(order), y[order], weight[order] / weight[order].mean()

    timeline = Timeline.of(panel)
    tamed = warps[-1].forward(y)
    periods = find_periods(panel, tamed, timeline, config)
    effects = choose_effects(panel, tamed, timeline, periods, config)
    terms = choose_terms(
        timeline, periods, effects.features[: config.own_slopes], int(panel.series.max()) + 1, config
    )
    task = _Task(History.of(panel), y, weight, terms, effects, backtest, pairs, outcomes, scores, config)

    fitted = []
    for done, warp in enumerate(warps):
        progress(0.05 + 0.95 * done / len(warps), "fitting the series")
        fitted += _fit_member(task, warp, rng)
    members = tuple(member for member, _ in fitted)
    lowest, highest = panel.x.min(axis=0), panel.x.max(axis=0)
    margin = config.feature_reach * (highest - lowest)
    forecaster = Forecaster(
        terms, effects, lowest - margin, highest + margin, members, (True,) * len(members)
    )
    return forecaster, [quantiles for _, quantiles in fitted]


def _fit_member(task: _Task, warp: Warp, rng: np.random.Generator) -> list[tuple[Member, Floats]]:
    panel, terms, config = task.history.panel, task.terms, task.config
    warped = warp.forward(task.y)
    units = _step_sizes(panel, warped)
    centre, unit = float(warped.mean()), float(np.exp(np.log(units).mean()))
    values = (warped - centre) / unit
    crowded = np.mean(values == values.min()) >= config.crowded_floor and np.sum(values == values.min()) > 2
    target = Target(values, task.weight, units / unit, _least_noise(values), robust=not crowded)

    prior = SharedPrior.of(task.effects, panel, config)
    tuned = tune(panel, target, terms, task.effects, prior, rng, config)
    replay = Replay(task.history, target, tuned, terms, task.effects, prior)
    moments, lag = _forward_moments(task, replay)
    posterior = replay.finish()

    cues = _cues(panel, values, target.units, float(lag.max()), task)
    outcomes = (warp.forward(task.outcomes) - centre) / unit
    floor = float(values.min()) if crowded else None
    spread = fit_spread(
        task.pairs, outcomes, moments, lag, task.backtest, terms, cues, floor, task.scores, config
    )
    member = Member(warp, centre, unit, posterior, spread, fit_loadings(panel, replay.shocks, config), 0.0)
    quantiles = member.quantiles(task.pairs, terms, moments, lag)
    return [(replace(member, loss=_pinball(task, quantiles)), quantiles)]


def _step_sizes(panel: Panel, values: Floats) -> Floats:
    """(series,): each one's mean absolute step. A short or flat series' is drawn toward the others'."""
    count = int(panel.series.max()) + 1
    within = np.diff(panel.series) == 0
    series, steps = panel.series[1:][within], np.abs(np.diff(values))[within]
    moves = sum_by(series, (steps > 0).astype(float), count)
    if not moves.any():
        return np.full(count, values.std() or 1.0)
    means = sum_by(series, steps, count) / np.maximum(np.bincount(series, minlength=count), 1)
    logs = np.log(np.where(moves > 0, means, 1))
    typical = np.average(logs, weights=np.minimum(moves, 10))
    return np.asarray(np.exp((moves * logs + typical) / (moves + 1)))


def _least_noise(values: Floats) -> float:
    """A part of the variance that rounding to the values' finest gap adds, so a flat series keeps some."""
    gaps = np.diff(np.unique(values))
    return max(float(gaps.min()) ** 2 / 50 if len(gaps) else 0.0, 1e-8)


def _forward_moments(task: _Task, replay: Replay) -> tuple[Moments, Floats]:
    """Each pair's forecast from its origin, and the time since its series' last row there."""
    mean, variance, fresh, lag = np.empty((4, len(task.pairs)))
    for origin in np.unique(task.backtest.origin):
        posterior = replay.until(origin)
        places = np.flatnonzero(task.backtest.origin == origin)
        rows = task.pairs.take(places)
        found = posterior.moments(rows, task.terms.basis(rows), task.effects.columns(rows), task.terms.rates)
        mean[places], variance[places], fresh[places] = found.mean, found.variance, found.fresh
        lag[places] = rows.time - posterior.last[rows.series]
    return Moments(mean, variance, fresh), lag


def _cues(panel: Panel, values: Floats, units: Floats, farthest: float, task: _Task) -> Cues:
    """Each series' centre and deviation are those of the rows that the backtest is about."""
    timeline, count = task.terms.timeline, len(units)
    weight = np.exp((panel.time - timeline.end) / (task.config.memory_share * timeline.span))
    total = np.maximum(sum_by(panel.series, weight, count), 1e-300)
    centres = sum_by(panel.series, weight * values, count) / total
    variances = sum_by(panel.series, weight * (values - centres[panel.series]) ** 2, count) / total
    deviations = np.sqrt(variances + units**2 / 4)
    features = task.effects.features[: task.config.scale_features]
    return Cues(np.r_[centres, 0], np.r_[deviations, np.inf], farthest, features)


def _pinball(task: _Task, quantiles: Floats) -> float:
    levels = special.ndtr(task.scores)
    gaps = task.outcomes[:, None] - quantiles
    losses = np.maximum(levels * gaps, (levels - 1) * gaps).mean(axis=1)
    return float(np.average(losses, weights=task.backtest.weight))
