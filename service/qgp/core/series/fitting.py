"""The search for seasons, calendar days and variances; and the pass through the history, with a backtest."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats, Ints, Progress, split
from qgp.core.numerics.arrays import TINY, blocks
from qgp.core.series import dates
from qgp.core.series.delays import Delays
from qgp.core.series.effects import choose_effects, telling_features
from qgp.core.series.filters import MOST_ROWS, Filters, Outlook
from qgp.core.series.holidays import Holidays, find_holidays, with_one_offs
from qgp.core.series.panel import Panel, thin
from qgp.core.series.plan import ForecasterPlan, WarmStart
from qgp.core.series.posterior import Design, StatePosterior
from qgp.core.series.seasons import find_periods
from qgp.core.series.target import ScaledTarget, in_units
from qgp.core.series.terms import LEVEL, NOISE, choose_terms
from qgp.core.series.timeline import Timeline
from qgp.core.series.track import LIVES, SIZE, Track
from qgp.core.series.tuning import OUTLIER_SCORE, Priors, Variances, tune, tuning_sample
from qgp.core.series.warps import SeriesWarp, choose_warps

# Newton steps, as `tune` takes them. Twice as many give forecasts that are no better.
_SEARCH_STEPS, _FIT_STEPS = (5, 0), (1, 2)
_NEXT_WARP_STEPS = 1, 0  # which starts from the last one's variances
_MOST_SERIES_ROWS = 60_000  # a longer series is thinned, all but its latest rows: tuning holds it in memory
_MOST_ABSORBED = 600_000  # numbers kept in `StatePosterior.absorbed`: enough for a hundred daily series
_MOST_INTERACTING = _MOST_DELAYED = 6  # the most telling features also act together, and with delay
_STEPPED_SHARE = 0.9  # delays need so many of the rows to be the only one of their series and moment
_FEATURE_REACH = 0.5  # how far beyond its range a feature's line is followed, as a share of that range
_CROWDED_OUTLIER_SCORE = 12.0  # where many rows lie on y's least value, the far ones are the signal


@dataclass(frozen=True)
class Observed:
    """Rows with their y, which is of about unit deviation. `keys` (n,) tell a row again among more."""

    panel: Panel
    y: Floats
    weight: Floats
    keys: Ints

    def in_order(self, rng: np.random.Generator) -> "Observed":
        """By series and then time. Rows of one moment are shuffled, so their order says nothing."""
        order = np.lexsort((rng.random(len(self.y)), self.panel.time, self.panel.series))
        order = order[thin(self.panel.series[order], _MOST_SERIES_ROWS, rng)]
        weight = self.weight[order]
        return Observed(self.panel.take(order), self.y[order], weight / weight.mean(), self.keys[order])


def search_series(observed: Observed, rng: np.random.Generator, progress: Progress) -> ForecasterPlan:
    progress(0.0, "finding seasons")
    warps, rows = choose_warps(observed.y), observed.in_order(rng)
    panel, tamed = rows.panel, warps[-1].forward(rows.y)
    timeline = Timeline.of(panel)
    periods, holidays = find_periods(panel, tamed, timeline), Holidays()
    if panel.clock is not None and (timeline.tick < 2 or not timeline.regular):
        holidays = find_holidays(panel.clock, panel.series, tamed)
        if dates.YEAR in periods:
            holidays = with_one_offs(holidays, panel.clock, panel.series, tamed)

    filters, priors, panel = _structure(panel, tamed, periods, holidays)
    sample, none = tuning_sample(panel.series, rng), np.zeros(len(panel))
    own = np.tile(priors.own.centre, (panel.series.max() + 1, 1))
    tuned = Variances(own, priors.shared.centre, none)
    starts: list[WarmStart] = []
    for done, warp in enumerate(warps):
        progress((done + 0.1) / len(warps), "tuning the series")
        target = ScaledTarget.of(panel, warp.forward(rows.y), rows.weight)
        steps = _NEXT_WARP_STEPS if starts else _SEARCH_STEPS
        tuned = tune(panel, filters.design, target, priors, replace(tuned, extra=none), sample, steps)
        starts.append(WarmStart.of(warp.kind, tuned, priors, rows.keys))
    return ForecasterPlan(periods, holidays, tuple(starts))


def pass_through(
    observed: Observed,
    plan: ForecasterPlan,
    pairs: Panel,
    origins: Floats,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Filters, Outlook, list[Floats]]:
    """Observe the rows as outcomes are observed, and look at each of the `pairs` from its origin.

    Last come, for each track, the series' latest levels in deviations from a new one's.
    """
    warps, starts = choose_warps(observed.y), {each.warp: each for each in plan.starts}
    rows, (of_tuning, of_pass) = observed.in_order(rng), split(progress, 1, 2)
    filters, priors, panel = _structure(rows.panel, warps[-1].forward(rows.y), plan.periods, plan.holidays)
    sample = tuning_sample(panel.series, rng)

    targets, tracks, passing, noise = [], [], [], np.empty((len(panel), len(warps)))
    for place, warp in enumerate(warps):
        of_tuning(place / len(warps), "fitting the series")
        target = ScaledTarget.of(panel, warp.forward(rows.y), rows.weight)
        # One wild value can call for a warp that the plan lacks. As in a search, it starts from another's.
        start = starts.get(warp.kind, plan.starts[-1]).variances(priors, len(target.units), rows.keys)
        tuned = tune(panel, filters.design, target, priors, start, sample, _FIT_STEPS)
        variances = target.variances(tuned.own)
        noise[:, place] = target.noise(variances, panel.series) + tuned.extra
        targets.append(target)
        passing.append(np.median(variances[:, :NOISE], axis=0) * ~priors.own.lasting @ priors.own.mixing)
        tracks.append(_before_any_row(warp, target, tuned, priors))
    filters, outlook = _backtest(replace(filters, tracks=tuple(tracks)), rows, noise, pairs, origins, of_pass)

    latest = np.flatnonzero(np.diff(panel.series, append=-1))
    design = filters.design(panel.take(latest))
    finished = [
        _finished(*each, design, latest) for each in zip(filters.tracks, targets, passing, strict=True)
    ]
    tracks, levels = map(list, zip(*finished, strict=True))
    return replace(filters, tracks=tuple(tracks)), outlook, levels


def _structure(
    panel: Panel, y: Floats, periods: tuple[float, ...], holidays: Holidays
) -> tuple[Filters, Priors, Panel]:
    """Filters that have no track yet, their priors, and the rows with their delayed features."""
    timeline, telling = Timeline.of(panel), telling_features(panel, y)
    margin, counts = _FEATURE_REACH * np.ptp(panel.x, axis=0), np.zeros(panel.series.max() + 2, int)
    limits = panel.x.min(axis=0) - margin, panel.x.max(axis=0) + margin
    # Among events, the row before is another subject's.
    is_stepped = timeline.regular and len(panel.firsts()) > _STEPPED_SHARE * len(panel)
    delays = Delays.of(panel, telling, _MOST_DELAYED * is_stepped)
    _, panel = delays.observe(panel, counts)
    effects = choose_effects(panel, y, timeline, periods, holidays, telling[:_MOST_INTERACTING])
    terms, own = choose_terms(timeline, periods, effects.features, len(counts) - 1)
    return Filters(terms, effects, *limits, delays, counts, ()), Priors(own, effects.prior(panel)), panel


def _before_any_row(warp: SeriesWarp, target: ScaledTarget, tuned: Variances, priors: Priors) -> Track:
    variances, deviations = target.variances(tuned.own), np.exp(tuned.shared / 2)[priors.shared.group]
    noise, of_columns = variances[:, NOISE] + target.least_noise, variances[:, :NOISE] @ priors.own.mixing
    posterior = StatePosterior.prior(target.units, noise, of_columns, deviations)
    wild = _CROWDED_OUTLIER_SCORE if target.crowded else OUTLIER_SCORE
    memory = np.zeros((len(posterior.last), 3, len(LIVES)))
    memory[:, SIZE] = 1
    return Track(warp, target.centre, target.unit, wild, posterior, memory, np.zeros((len(memory), 2)))


def _backtest(
    filters: Filters, rows: Observed, noise: Floats, pairs: Panel, origins: Floats, progress: Progress
) -> tuple[Filters, Outlook]:
    """Up to the first origin, the tuning has told which rows are wild. From there on nothing is foreseen."""
    moments, outlooks = np.unique(origins), []
    period = moments.searchsorted(rows.panel.time)
    for place in range(len(moments) + 1):
        progress(place / (len(moments) + 1), "backtesting")
        own = np.flatnonzero(period == place)
        known = None if place else noise[own]
        filters = filters.observe(rows.panel.take(own), rows.y[own], rows.weight[own], known)
        if place < len(moments):
            ahead = pairs.take(origins == moments[place])
            outlooks += [filters.look(ahead.take(part)) for part in blocks(len(ahead), MOST_ROWS)]
    return filters, Outlook.joined(outlooks)


def _finished(
    track: Track, target: ScaledTarget, passing: Floats, design: Design, latest: Ints
) -> tuple[Track, Floats]:
    """With a new series that may be like any of these; and their levels at their `latest` rows, standardised.

    passing: (D,), the variances of a typical series' terms that do not move its level for good.
    """
    posterior, count = track.posterior, len(latest)
    columns = in_units(design.columns, np.full(count, posterior.units[-1]))
    levels = target.values[latest] - columns @ posterior.coefficients
    spread = levels.var(ddof=1) * (1 + 1 / count) if count > 1 else target.values.var()

    # What the passing terms and the noise leave of that spread stands for all that lasts.
    left = spread - posterior.noise[-1] - (design.basis**2 @ passing).mean()
    only_level = np.eye(len(passing))[LEVEL]
    absorbed = np.outer(only_level, columns.mean(axis=0) @ posterior.root)
    kept = slice(None if posterior.absorbed.size <= _MOST_ABSORBED else 0)
    posterior = replace(
        posterior,
        last=np.r_[posterior.last[:-1], design.panel.time.max()],
        fresh=np.r_[posterior.fresh[:-1], np.median(posterior.fresh)],
        variances=np.vstack([posterior.variances[:-1], passing + max(left, spread / count) * only_level]),
        mean=np.vstack([posterior.mean[:-1], levels.mean() * only_level]),
        root=posterior.root[:, kept],
        absorbed=np.concatenate([posterior.absorbed[:-1, :, kept], absorbed[None, :, kept]]),
    )
    return replace(track, posterior=posterior), (levels - levels.mean()) / np.sqrt(spread + TINY)
