"""The search for seasons, calendar days and variances; and the pass through the history, with a backtest."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints, Progress, StalePlanError, split
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.series import dates
from qgp.core.series.config import SeriesConfig
from qgp.core.series.correlation import CrossCorrelation
from qgp.core.series.covariates import ScaleCovariates
from qgp.core.series.delays import Delays
from qgp.core.series.effects import choose_effects, telling_features
from qgp.core.series.filters import Filters, Outlook
from qgp.core.series.history import KEPT_ROWS, Regressors, thin
from qgp.core.series.holidays import Holidays, find_holidays, with_one_offs
from qgp.core.series.panel import Panel
from qgp.core.series.plan import ForecasterPlan, WarmStart
from qgp.core.series.posterior import StatePosterior
from qgp.core.series.priors import SharedPrior
from qgp.core.series.seasons import find_periods
from qgp.core.series.target import ScaledTarget, in_units
from qgp.core.series.terms import LEVEL, NOISE, VariancePrior, choose_terms
from qgp.core.series.timeline import Timeline
from qgp.core.series.track import Track
from qgp.core.series.tuning import Priors, Variances, tune, tuning_sample
from qgp.core.series.warps import SeriesWarp, choose_warps

MOST_ABSORBED = 600_000
"""The most numbers that a model keeps in `StatePosterior.absorbed`: enough for a hundred daily series."""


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


@dataclass(frozen=True)
class Passed:
    """The `filters` after all rows, and the `outlook` of the backtest's pairs.

    For each track: the `covariates` of its errors' size, and the series' latest `levels`, standardised.
    """

    filters: Filters
    outlook: Outlook
    covariates: list[ScaleCovariates]
    levels: list[Floats]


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
        if dates.YEAR in periods:
            holidays = with_one_offs(holidays, panel.clock, panel.series, tamed, config)

    regressors, priors, _ = _structure(panel, tamed, periods, holidays, config)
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


def pass_through(
    observed: Observed,
    plan: ForecasterPlan,
    pairs: Panel,
    origins: Floats,
    rng: np.random.Generator,
    progress: Progress,
    config: SeriesConfig,
) -> Passed:
    """Observe the rows as outcomes are observed, and look at each of the `pairs` from its origin."""
    warps, starts = choose_warps(observed.y, config), {each.warp: each for each in plan.starts}
    if any(warp.kind not in starts for warp in warps):
        raise StalePlanError("its target now needs another warp")
    rows, (of_tuning, of_pass) = observed.in_order(rng, config), split(progress, 1, 2)
    panel, tamed = rows.panel, warps[-1].forward(rows.y)
    regressors, priors, delays = _structure(panel, tamed, plan.periods, plan.holidays, config)
    sample = tuning_sample(panel.series, rng, config)

    targets, tracks, passing, noise = [], [], [], np.empty((len(panel), len(warps)))
    for place, warp in enumerate(warps):
        of_tuning(place / len(warps), "fitting the series")
        target = ScaledTarget.of(panel, warp.forward(rows.y), rows.weight, config)
        start = starts[warp.kind].variances(priors, len(target.units), rows.keys)
        tuned = tune(regressors, target, priors, start, sample, 1, config.adapting_steps, config)
        noise[:, place] = target.noise(target.variances(tuned.own), panel.series) + tuned.extra
        targets.append(target)
        passing.append(_passing_variances(target, tuned, priors.own))
        tracks.append(_before_any_row(warp, target, tuned, priors, CrossCorrelation.of(panel), config))

    margin = config.feature_reach * np.ptp(panel.x, axis=0)
    limits = panel.x.min(axis=0) - margin, panel.x.max(axis=0) + margin
    counts = np.zeros(len(delays.means), int)
    filters = Filters(regressors.terms, regressors.effects, *limits, delays, counts, tuple(tracks))
    filters, outlook = _backtest(filters, rows, noise, pairs, origins, of_pass)

    farthest = float(outlook.forecasts(0).lag.max())
    finished = [_finished(*each, regressors) for each in zip(filters.tracks, targets, passing, strict=True)]
    return Passed(
        replace(filters, tracks=tuple(track for track, _ in finished)),
        outlook,
        [ScaleCovariates.of(regressors, target, farthest, config) for target in targets],
        [levels for _, levels in finished],
    )


def _structure(
    panel: Panel, y: Floats, periods: tuple[float, ...], holidays: Holidays, config: SeriesConfig
) -> tuple[Regressors, Priors, Delays]:
    timeline = Timeline.of(panel, config)
    # Among events, the row before is another subject's.
    is_stepped = timeline.regular and len(CrossCorrelation.of(panel).rows) > config.stepped_share * len(panel)
    telling = telling_features(panel, y)
    delays = Delays.of(panel, telling, config.most_delayed * is_stepped)
    _, panel = delays.observe(panel, np.zeros(len(delays.means), int))
    effects = choose_effects(
        panel, y, timeline, periods, holidays, telling[: config.most_interacting], config
    )
    terms, own = choose_terms(timeline, periods, effects.features, int(panel.series.max()) + 1, config)
    return Regressors(panel, terms, effects), Priors(own, SharedPrior.of(effects, panel, config)), delays


def _before_any_row(
    warp: SeriesWarp,
    target: ScaledTarget,
    tuned: Variances,
    priors: Priors,
    across: CrossCorrelation,
    config: SeriesConfig,
) -> Track:
    variances, deviations = target.variances(tuned.own), np.exp(tuned.shared / 2)[priors.shared.group]
    noise, of_columns = variances[:, NOISE] + target.least_noise, variances[:, :NOISE] @ priors.own.mixing
    posterior = StatePosterior.prior(target.units, noise, of_columns, deviations)
    wild = config.crowded_outlier_score if target.crowded else config.outlier_score
    redundancy, memory = across.redundancy(tuned.correlation), Track.fresh_memory(len(target.units))
    return Track(warp, target.centre, target.unit, redundancy, wild, posterior, *memory)


def _backtest(
    filters: Filters, rows: Observed, noise: Floats, pairs: Panel, origins: Floats, progress: Progress
) -> tuple[Filters, Outlook]:
    """Up to the first origin, the tuning has told which rows are wild. From there on nothing is foreseen."""
    moments, outlooks = np.unique(origins), []
    period = moments.searchsorted(rows.panel.time)
    order = np.argsort(period, kind="stable")
    for place, own in enumerate(
        np.split(order, np.cumsum(np.bincount(period, minlength=len(moments) + 1))[:-1])
    ):
        progress(place / (len(moments) + 1), "backtesting")
        filters = filters.observe(
            rows.panel.take(own), rows.y[own], rows.weight[own], None if place else noise[own]
        )
        if place < len(moments):
            ahead = pairs.take(origins == moments[place])
            outlooks += [filters.look(ahead.take(part)) for part in blocks(len(ahead), KEPT_ROWS)]
    return filters, Outlook.joined(outlooks)


def _passing_variances(target: ScaledTarget, tuned: Variances, prior: VariancePrior) -> Floats:
    """(D,), of a typical series' terms that do not move its level for good."""
    return np.asarray(
        np.median(target.variances(tuned.own)[:, :NOISE], axis=0) * ~prior.lasting @ prior.mixing
    )


def _finished(
    track: Track, target: ScaledTarget, passing: Floats, regressors: Regressors
) -> tuple[Track, Floats]:
    """With a new series that may be like any of these; and their latest levels, in deviations from its."""
    posterior = track.posterior
    latest = np.flatnonzero(np.diff(regressors.panel.series, append=-1))
    count = len(latest)
    columns = in_units(regressors.columns(latest), np.full(count, posterior.units[-1]))
    levels = target.values[latest] - columns @ posterior.coefficients
    spread = levels.var(ddof=1) * (1 + 1 / count) if count > 1 else target.values.var()

    # What the passing terms and the noise leave of that spread stands for all that lasts.
    left = spread - posterior.noise[-1] - (regressors.basis(latest) ** 2 @ passing).mean()
    only_level = np.eye(len(passing))[LEVEL]
    absorbed = np.outer(only_level, columns.mean(axis=0) @ posterior.root)
    kept = slice(None if posterior.absorbed.size <= MOST_ABSORBED else 0)
    posterior = replace(
        posterior,
        last=np.r_[posterior.last[:-1], regressors.terms.timeline.end],
        fresh=np.r_[posterior.fresh[:-1], np.median(posterior.fresh)],
        variances=np.vstack([posterior.variances[:-1], passing + max(left, spread / count) * only_level]),
        mean=np.vstack([posterior.mean[:-1], levels.mean() * only_level]),
        root=posterior.root[:, kept],
        absorbed=np.concatenate([posterior.absorbed[:-1, :, kept], absorbed[None, :, kept]]),
    )
    return replace(track, posterior=posterior), (levels - levels.mean()) / np.sqrt(spread + TINY)
