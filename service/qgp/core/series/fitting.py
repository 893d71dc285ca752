"""Fitting the series learner: find the structure once, then tune and backtest it under each warp."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Progress
from qgp.core.series.backtest import Backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.effects import choose_effects
from qgp.core.series.forecaster import Forecaster, Member
from qgp.core.series.history import Design, thin
from qgp.core.series.joint import fit_loadings
from qgp.core.series.panel import Panel, sum_by
from qgp.core.series.posterior import Moments
from qgp.core.series.priors import SharedPrior
from qgp.core.series.replay import Replay
from qgp.core.series.seasons import find_periods
from qgp.core.series.spread import Cues, fit_spread
from qgp.core.series.target import Target
from qgp.core.series.terms import choose_terms
from qgp.core.series.timeline import Timeline
from qgp.core.series.tuning import Tuned, tune
from qgp.core.series.warps import Warp, choose_warps


@dataclass(frozen=True)
class _Task:
    """What the members have in common. `pairs` and `outcomes` are the backtest's rows and their y."""

    design: Design
    y: Floats
    weight: Floats
    prior: SharedPrior
    backtest: Backtest
    pairs: Design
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
    prior = SharedPrior.of(effects, panel, config)
    task = _Task(
        Design(panel, terms, effects),
        y,
        weight,
        prior,
        backtest,
        Design(pairs, terms, effects),
        outcomes,
        scores,
        config,
    )

    fitted = []
    tuned = None
    for done, warp in enumerate(warps):
        progress(0.05 + 0.95 * done / len(warps), "fitting the series")
        target = Target.of(panel, warp.forward(y), weight, config)
        tuned = tune(task.design, target, prior, tuned, rng, config)
        fitted.append(_fit_member(task, warp, target, tuned))
    members = tuple(member for member, _ in fitted)
    lowest, highest = panel.x.min(axis=0), panel.x.max(axis=0)
    margin = config.feature_reach * (highest - lowest)
    forecaster = Forecaster(
        terms, effects, lowest - margin, highest + margin, members, (True,) * len(members)
    )
    return forecaster, [quantiles for _, quantiles in fitted]


def _fit_member(task: _Task, warp: Warp, target: Target, tuned: Tuned) -> tuple[Member, Floats]:
    """The member, and its quantiles in the backtest."""
    panel, pairs, terms, config = task.design.panel, task.pairs.panel, task.design.terms, task.config
    replay = Replay(task.design, target, tuned, task.prior)
    moments, lag = _forward_moments(task, replay)
    posterior = replay.finish()

    cues = _cues(panel, target.values, target.units, float(lag.max()), task)
    outcomes = (warp.forward(task.outcomes) - target.centre) / target.unit
    floor = None if target.robust else float(target.values.min())
    spread = fit_spread(pairs, outcomes, moments, lag, task.backtest, terms, cues, floor, task.scores, config)
    loadings = fit_loadings(panel, replay.shocks, config)
    member = Member(warp, target.centre, target.unit, posterior, spread, loadings, loss=0.0)
    quantiles = member.quantiles(pairs, terms, moments, lag)
    return replace(member, loss=_pinball(task, quantiles)), quantiles


def _forward_moments(task: _Task, replay: Replay) -> tuple[Moments, Floats]:
    """Each pair's forecast from its origin, and the time since its series' last row there."""
    mean, variance, fresh, lag = np.empty((4, len(task.outcomes)))
    for origin in np.unique(task.backtest.origin):
        posterior = replay.until(origin)
        places = np.flatnonzero(task.backtest.origin == origin)
        rows = task.pairs.panel.take(places)
        found = posterior.moments(
            rows, task.pairs.basis(places), task.pairs.columns(places), task.design.terms.rates
        )
        mean[places], variance[places], fresh[places] = found.mean, found.variance, found.fresh
        lag[places] = rows.time - posterior.last[rows.series]
    return Moments(mean, variance, fresh), lag


def _cues(panel: Panel, values: Floats, units: Floats, farthest: float, task: _Task) -> Cues:
    """Each series' centre and deviation are those of the rows that the backtest is about."""
    timeline, count = task.design.terms.timeline, len(units)
    weight = np.exp((panel.time - timeline.end) / (task.config.memory_share * timeline.span))
    total = np.maximum(sum_by(panel.series, weight, count), 1e-300)
    centres = sum_by(panel.series, weight * values, count) / total
    variances = sum_by(panel.series, weight * (values - centres[panel.series]) ** 2, count) / total
    deviations = np.sqrt(variances + units**2 / 4)
    features = task.design.effects.features[: task.config.scale_features]
    return Cues(np.r_[centres, 0], np.r_[deviations, np.inf], farthest, features)


def _pinball(task: _Task, quantiles: Floats) -> float:
    levels = special.ndtr(task.scores)
    gaps = task.outcomes[:, None] - quantiles
    losses = np.maximum(levels * gaps, (levels - 1) * gaps).mean(axis=1)
    return float(np.average(losses, weights=task.backtest.weight))
