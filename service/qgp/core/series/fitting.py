"""Fitting the series learner: find the structure once, then tune and backtest it under each warp."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.choices import Memory
from qgp.core.data import Floats, Progress
from qgp.core.series.backtest import Backtest
from qgp.core.series.company import Company
from qgp.core.series.config import SeriesConfig
from qgp.core.series.cues import Cues
from qgp.core.series.effects import choose_effects
from qgp.core.series.forecaster import Forecaster, Member
from qgp.core.series.history import Design, thin
from qgp.core.series.panel import Panel
from qgp.core.series.priors import SharedPrior
from qgp.core.series.replay import Replay
from qgp.core.series.seasons import find_periods
from qgp.core.series.spread import fit_spread
from qgp.core.series.target import Target
from qgp.core.series.terms import choose_terms
from qgp.core.series.timeline import Timeline
from qgp.core.series.tuning import Priors, Tuned, tune
from qgp.core.series.warps import Warp, choose_warps


def fit_series(
    panel: Panel,
    y: Floats,
    weight: Floats,
    backtest: Backtest,
    scores: Floats,
    rng: np.random.Generator,
    progress: Progress,
    config: SeriesConfig,
    memory: Memory | None = None,
) -> tuple[Forecaster, list[Floats]]:
    """The forecaster, and each of its one or two candidates' (pairs, scores) quantiles in the backtest.

    y: (n,), of about unit deviation. scores: the normal scores of the levels that quantiles are wanted at.
    """
    progress(0.0, "finding seasons")
    memory = memory or Memory()
    pairs, outcomes = panel.take(backtest.rows), y[backtest.rows]
    importance = backtest.weight * weight[backtest.rows]
    backtest = replace(backtest, weight=importance / importance.mean())
    warps = choose_warps(y, config)
    # Rows of one moment are shuffled, so that the table's own order can say nothing.
    order = np.lexsort((rng.random(len(y)), panel.time, panel.series))
    order = order[thin(panel.series[order], config.most_series_rows, rng)]
    panel, y, weight = panel.take(order), y[order], weight[order] / weight[order].mean()

    design, priors = _structure(panel, warps[-1].forward(y), config, memory)
    pairs_design = Design(pairs, design.terms, design.effects)
    task = _Task(design, priors, Company.of(panel), backtest, pairs_design, outcomes, scores, config)
    fitted = []
    tuned = None
    for done, warp in enumerate(warps):
        progress((done + 0.1) / len(warps), "fitting the series")
        target = Target.of(panel, warp.forward(y), weight, config)
        if kept := _recalled(memory.earlier.get(f"series {warp.kind}"), priors, len(target.units)):
            tuned = tune(
                design, target, priors, kept, rng, replace(config, retuning_steps=config.update_steps)
            )
        else:
            tuned = tune(design, target, priors, tuned, rng, config)
        memory.made[f"series {warp.kind}"] = tuned.own, tuned.shared, tuned.correlation
        fitted.append(task.member(warp, target, tuned))

    members, quantiles = zip(*fitted, strict=True)
    margin = config.feature_reach * np.ptp(panel.x, axis=0)
    lowest, highest = panel.x.min(axis=0) - margin, panel.x.max(axis=0) + margin
    return Forecaster(design.terms, design.effects, lowest, highest, members), list(quantiles)


def _recalled(earlier: tuple[Floats, Floats, float] | None, priors: Priors, series: int) -> Tuned | None:
    """The variances of an earlier fit, if it had the same terms. A new series begins as a typical one."""
    if earlier is None:
        return None
    own, shared, correlation = earlier
    if own.shape[1:] != priors.own.centre.shape or shared.shape != priors.shared.centre.shape:
        return None
    of_new = np.tile(np.median(own, axis=0), (max(series - len(own), 0), 1))
    return Tuned(np.r_[own, of_new], shared, np.empty(0), correlation)


def _structure(panel: Panel, y: Floats, config: SeriesConfig, memory: Memory) -> tuple[Design, Priors]:
    timeline = Timeline.of(panel, config)
    periods = memory.once("periods", lambda: find_periods(panel, y, timeline, config))
    effects = choose_effects(panel, y, timeline, periods, config)
    terms, own = choose_terms(timeline, periods, effects.features, int(panel.series.max()) + 1, config)
    return Design(panel, terms, effects), Priors(own, SharedPrior.of(effects, panel, config))


@dataclass(frozen=True)
class _Task:
    """What the members have in common. `pairs` and `outcomes` are the backtest's rows and their y."""

    design: Design
    priors: Priors
    company: Company
    backtest: Backtest
    pairs: Design
    outcomes: Floats
    scores: Floats
    config: SeriesConfig

    def member(self, warp: Warp, target: Target, tuned: Tuned) -> tuple[Member, Floats]:
        """The member, and its quantiles in the backtest."""
        replay = Replay(self.design, target, tuned, self.priors, self.company.redundancy(tuned.correlation))
        forecasts = replay.backtest(self.pairs, self.backtest.origin)
        posterior, levels = replay.finish()

        cues = Cues.of(self.design, target, float(forecasts.lag.max()), self.config)
        values = (warp.forward(self.outcomes) - target.centre) / target.unit
        pairs = self.pairs.panel
        spread = fit_spread(pairs, values, forecasts, self.backtest, cues, levels, self.scores, self.config)
        loadings = self.company.loadings(replay.shocks, self.config)
        member = Member(warp, target.centre, target.unit, posterior, spread, loadings, loss=0.0)
        quantiles = member.quantiles(pairs, forecasts)
        return replace(member, loss=self._pinball(quantiles)), quantiles

    def _pinball(self, quantiles: Floats) -> float:
        levels = special.ndtr(self.scores)
        gaps = self.outcomes[:, None] - quantiles
        losses = np.maximum(levels * gaps, (levels - 1) * gaps).mean(axis=1)
        return float(np.average(losses, weights=self.backtest.weight))
