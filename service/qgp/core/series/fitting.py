"""The series learner's search, for seasons, calendar days and variances; and its fit, with a backtest."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints, Progress, StalePlanError
from qgp.core.series.backtest import Backtest
from qgp.core.series.config import SeriesConfig
from qgp.core.series.correlation import CrossCorrelation
from qgp.core.series.covariates import ScaleCovariates
from qgp.core.series.effects import choose_effects
from qgp.core.series.forecaster import Candidate, Forecaster
from qgp.core.series.history import Regressors, thin
from qgp.core.series.holidays import Holidays, find_holidays
from qgp.core.series.panel import Panel
from qgp.core.series.plan import ForecasterPlan, WarmStart
from qgp.core.series.priors import SharedPrior
from qgp.core.series.replay import Replay
from qgp.core.series.seasons import find_periods
from qgp.core.series.spread import fit_spread
from qgp.core.series.target import ScaledTarget
from qgp.core.series.terms import choose_terms
from qgp.core.series.timeline import Timeline
from qgp.core.series.tuning import Priors, Variances, tune, tuning_sample
from qgp.core.series.warps import SeriesWarp, choose_warps


@dataclass(frozen=True)
class Observed:
    """Rows with their y, which is of about unit deviation. `keys` (n,) tell a row again among more."""

    panel: Panel
    y: Floats
    weight: Floats
    keys: Ints

    def in_order(self, rng: np.random.Generator, config: SeriesConfig) -> "Observed":
        """By series and then time. Rows of one moment are shuffled, so their order says nothing."""
        order = np.lexsort((rng.random(len(self.y)), self.panel.time, self.panel.series))
        order = order[thin(self.panel.series[order], config.most_series_rows, rng)]
        weight = self.weight[order]
        return Observed(self.panel.take(order), self.y[order], weight / weight.mean(), self.keys[order])


def search_series(
    observed: Observed, rng: np.random.Generator, progress: Progress, config: SeriesConfig
) -> ForecasterPlan:
    progress(0.0, "finding seasons")
    warps, rows = choose_warps(observed.y, config), observed.in_order(rng, config)
    panel, tamed = rows.panel, warps[-1].forward(rows.y)
    timeline = Timeline.of(panel, config)
    periods, holidays = find_periods(panel, tamed, timeline, config), Holidays()
    if panel.clock is not None and (timeline.tick < 2 or not timeline.regular):
        holidays = find_holidays(panel.clock, panel.series, tamed, config)

    regressors, priors = _structure(panel, tamed, periods, holidays, config)
    sample, none = tuning_sample(panel.series, rng, config), np.zeros(len(panel))
    tuned = Variances(
        np.tile(priors.own.centre, (panel.series.max() + 1, 1)), priors.shared.centre, none, 0.0
    )
    starts: list[WarmStart] = []
    for done, warp in enumerate(warps):
        progress((done + 0.1) / len(warps), "tuning the series")
        target = ScaledTarget.of(panel, warp.forward(rows.y), rows.weight, config)
        steps = config.retuning_steps if starts else config.tuning_steps
        tuned = tune(regressors, target, priors, replace(tuned, extra=none), sample, steps, 0, config)
        starts.append(WarmStart.of(warp.kind, tuned, priors, rows.keys))
    return ForecasterPlan(periods, holidays, tuple(starts))


def fit_series(
    observed: Observed,
    plan: ForecasterPlan,
    backtest: Backtest,
    scores: Floats,
    rng: np.random.Generator,
    progress: Progress,
    config: SeriesConfig,
) -> tuple[Forecaster, list[Floats]]:
    """The forecaster, and each of its one or two candidates' (pairs, scores) quantiles in the backtest.

    scores: the normal scores of the levels that quantiles are wanted at.
    """
    warps, starts = choose_warps(observed.y, config), {each.warp: each for each in plan.starts}
    if any(warp.kind not in starts for warp in warps):
        raise StalePlanError("its target now needs another warp")
    rows = observed.in_order(rng, config)
    panel = rows.panel
    regressors, priors = _structure(panel, warps[-1].forward(rows.y), plan.periods, plan.holidays, config)
    sample = tuning_sample(panel.series, rng, config)

    importance = backtest.weight * observed.weight[backtest.rows]
    backtest = replace(backtest, weight=importance / importance.mean())
    pairs = Regressors(observed.panel.take(backtest.rows), regressors.terms, regressors.effects)
    outcomes = observed.y[backtest.rows]
    task = _Task(regressors, priors, CrossCorrelation.of(panel), backtest, pairs, outcomes, scores, config)
    fitted = []
    for done, warp in enumerate(warps):
        progress(done / len(warps), "fitting the series")
        target = ScaledTarget.of(panel, warp.forward(rows.y), rows.weight, config)
        start = starts[warp.kind].variances(priors, len(target.units), rows.keys)
        tuned = tune(regressors, target, priors, start, sample, 1, config.adapting_steps, config)
        fitted.append(task.member(warp, target, tuned))

    members, quantiles = zip(*fitted, strict=True)
    margin = config.feature_reach * np.ptp(panel.x, axis=0)
    lowest, highest = panel.x.min(axis=0) - margin, panel.x.max(axis=0) + margin
    return Forecaster(regressors.terms, regressors.effects, lowest, highest, members), list(quantiles)


def _structure(
    panel: Panel, y: Floats, periods: tuple[float, ...], holidays: Holidays, config: SeriesConfig
) -> tuple[Regressors, Priors]:
    timeline = Timeline.of(panel, config)
    effects = choose_effects(panel, y, timeline, periods, holidays, config)
    terms, own = choose_terms(timeline, periods, effects.features, int(panel.series.max()) + 1, config)
    return Regressors(panel, terms, effects), Priors(own, SharedPrior.of(effects, panel, config))


@dataclass(frozen=True)
class _Task:
    """What the members have in common. `pairs` and `outcomes` are the backtest's rows and their y."""

    regressors: Regressors
    priors: Priors
    across: CrossCorrelation
    backtest: Backtest
    pairs: Regressors
    outcomes: Floats
    scores: Floats
    config: SeriesConfig

    def member(self, warp: SeriesWarp, target: ScaledTarget, tuned: Variances) -> tuple[Candidate, Floats]:
        """The member, and its quantiles in the backtest."""
        replay = Replay(
            self.regressors, target, tuned, self.priors, self.across.redundancy(tuned.correlation)
        )
        forecasts = replay.backtest(self.pairs, self.backtest.origin)
        posterior, levels = replay.finish()

        covariates = ScaleCovariates.of(self.regressors, target, float(forecasts.lag.max()), self.config)
        values = (warp.forward(self.outcomes) - target.centre) / target.unit
        pairs = self.pairs.panel
        spread = fit_spread(
            pairs, values, forecasts, self.backtest, covariates, levels, self.scores, self.config
        )
        loadings = self.across.loadings(replay.shocks, self.config)
        member = Candidate(warp, target.centre, target.unit, posterior, spread, loadings, loss=0.0)
        quantiles = member.quantiles(pairs, forecasts)
        return replace(member, loss=self._pinball(quantiles)), quantiles

    def _pinball(self, quantiles: Floats) -> float:
        levels = special.ndtr(self.scores)
        gaps = self.outcomes[:, None] - quantiles
        losses = np.maximum(levels * gaps, (levels - 1) * gaps).mean(axis=1)
        return float(np.average(losses, weights=self.backtest.weight))
