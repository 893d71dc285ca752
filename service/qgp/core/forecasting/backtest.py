"""Which forecasts to make within the training rows, so that their errors are like those of real ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import labels_of, spread_evenly

_LEAST_ORIGINS = 12  # so many also look further than the horizon
_MOST_ORIGINS = 240  # each costs a few milliseconds, and so many place a coverage to within 2 points
_ROWS_PER_ORIGIN = 6  # a small table's fit is quick, and its backtest must not take much longer
_FIRST_ORIGIN = 0.5  # the share of the moments before it. A shorter past forecasts unlike the whole.
_FAR_SHARE = 0.15  # of the span: how far those origins look, unless the horizon is further
# Within the horizon: one for each row, since a row's errors from several origins say much the same. The most
# place the 1% quantile. Half as many lie beyond the horizon.
_LEAST_PAIRS, _MOST_PAIRS = 4000, 10_000
_PERIODS = 20  # errors of different periods are nearly independent
_SETTLING_MOMENTS = 6  # in which the filters follow a jump


@dataclass(frozen=True)
class Backtest:
    """Pair j forecasts row `rows[j]`, at `time[j]` and of `weight[j]`, from the rows up to `origin[j]`.

    All are (m,), in order of origin. is_near: whether a pair lies within the horizon.
    """

    rows: Ints
    origin: Floats
    time: Floats
    weight: Floats
    is_near: Bools

    @property
    def period(self) -> Ints:
        """Each pair's stretch of time."""
        moment = labels_of(self.time)
        return np.asarray(moment * _PERIODS // (moment.max() + 1))

    def spaced(self, start: float, horizon: float) -> list[tuple[float, Ints]]:
        """The first origin in each `horizon` from `start` on, with its near pairs. Those hardly overlap."""
        origins = np.unique(self.origin[self.is_near & (self.origin >= start)])
        origins = origins[np.unique((origins - start) // horizon, return_index=True)[1]]
        return [(origin, np.flatnonzero(self.is_near & (self.origin == origin))) for origin in origins]

    def rounds(self, gap: float) -> Iterator[tuple[Ints, float, Ints]]:
        """For each origin, and last for the end: the near pairs whose outcomes have come since the one
        before, the steps of `gap` that took, and the pairs that are forecast from it."""
        origins = np.r_[np.unique(self.origin), self.time.max()]
        arrival = np.where(self.is_near, origins.searchsorted(self.time), -1)
        for place, steps in enumerate(np.diff(origins, prepend=origins[0]) / gap):
            yield np.flatnonzero(arrival == place), steps, np.flatnonzero(self.origin == origins[place])


def plan_backtest(
    time: Floats,
    series: Ints,
    weight: Floats,
    horizon: float,
    jumps: tuple[float, ...],
    rng: np.random.Generator,
) -> Backtest:
    """Many origins, each paired with the rows up to `horizon` after it. It needs three distinct moments."""
    moments = np.unique(time)
    span = moments[-1] - moments[0]
    reach = max(horizon, _FAR_SHARE * span)
    affordable = min(_MOST_PAIRS * span / (len(time) * horizon), len(time) / _ROWS_PER_ORIGIN)
    places = _origins(moments, reach, int(np.clip(affordable, _LEAST_ORIGINS, _MOST_ORIGINS)))
    looks_far = np.zeros(len(places), bool)
    looks_far[np.linspace(0, len(places) - 1, _LEAST_ORIGINS).astype(int)] = True

    order = np.argsort(time, kind="stable")
    origins, ordered = moments[places], time[order]
    # The next moment is always forecast, however far off it is.
    near_ends = np.maximum(origins + horizon * (1 + 1e-9), moments[places + 1])
    far_ends = np.maximum(origins + looks_far * reach * (1 + 1e-9), near_ends)
    pairs, parts = np.clip(len(time), _LEAST_PAIRS, _MOST_PAIRS), []
    for is_near, after, ends, most in (
        (True, origins, near_ends, pairs),
        (False, near_ends, far_ends, pairs / 2),
    ):
        starts, stops = ordered.searchsorted(after, "right"), ordered.searchsorted(ends, "right")
        share = most / max((stops - starts).sum(), 1)
        for origin, start, stop in zip(origins, starts, stops, strict=True):
            rows = order[start:stop]
            rows = rows[_thinned(time[rows], series[rows], share, rng)]
            parts.append((rows, np.full(len(rows), origin), np.full(len(rows), is_near)))
    rows, origin, near = (np.concatenate(each) for each in zip(*parts, strict=True))

    # The next forecasts are unlike those of a series that had not begun, and unlike those across a known
    # jump or from just after it. Such pairs go, unless that leaves none.
    began = np.full(series.max() + 1, np.inf)
    np.minimum.at(began, series, time)
    settled = moments.take(moments.searchsorted(jumps) + _SETTLING_MOMENTS, mode="clip")
    is_steady = settled.searchsorted(origin, "right") == np.searchsorted(jumps, time[rows], "right")
    kept = np.argsort(origin, kind="stable")
    for is_usual in (began[series[rows]] <= origin, is_steady):
        kept = kept[is_usual[kept]] if (is_usual & near)[kept].any() else kept
    return Backtest(rows[kept], origin[kept], time[rows[kept]], weight[rows[kept]], near[kept])


def _origins(moments: Floats, reach: float, wanted: int) -> Ints:
    """The origins, as indices into the distinct moments."""
    count = len(moments)
    # A long horizon needs an early origin, but that keeps at least half of the usual past.
    whole_reach = int(np.searchsorted(moments, moments[-1] - reach, side="right")) - 1
    usual = _FIRST_ORIGIN * count
    first = min(max(min(usual, whole_reach), usual / 2, 1), count - 2)
    # An uneven offset keeps the origins from all falling at one point of a season.
    places = first + (count - 1 - first) / wanted * (np.arange(wanted) + spread_evenly(wanted, 0) / 2)
    return np.unique(np.minimum(np.floor(places), count - 2).astype(np.int64))


def _thinned(time: Floats, series: Ints, share: float, rng: np.random.Generator) -> Ints:
    """About that `share` of the rows: some series at some moments, so that sums of both kinds are left."""
    if share >= 1 or not len(time):
        return np.arange(len(time))
    kept = np.ones(len(time), bool)
    labels = sorted((labels_of(each) for each in (time, series)), key=np.max)
    for label, wanted in zip(labels, (np.sqrt(share), share), strict=True):
        count = label.max() + 1
        kept &= rng.permutation(count)[label] < np.ceil(count * wanted / max(kept.mean(), wanted))
    rows = np.flatnonzero(kept)
    return np.sort(rng.permutation(rows)[: int(np.ceil(2 * share * len(time)))])
