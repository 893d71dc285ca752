"""Which forecasts to make within the training rows, so that their errors are like those of real ones."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import spread_evenly
from qgp.core.series.config import SeriesConfig


@dataclass(frozen=True)
class Backtest:
    """Pair j forecasts row `rows[j]` from the rows with time <= `origin[j]`. All are (m,).

    Pairs are in order of origin. `weight` has mean 1, and counts recent pairs more.
    is_near: whether a pair lies within the horizon.
    """

    rows: Ints
    origin: Floats
    weight: Floats
    is_near: Bools

    def take(self, pairs: Ints | Bools) -> "Backtest":
        return Backtest(self.rows[pairs], self.origin[pairs], self.weight[pairs], self.is_near[pairs])


def plan_backtest(
    time: Floats, series: Ints, horizon: float, rng: np.random.Generator, config: SeriesConfig
) -> Backtest:
    """Many origins, each paired with the rows up to `horizon` after it in time. A few look further.

    It needs three distinct moments. A series' rows are paired only with origins at which it had begun,
    unless that leaves none: a series that is new has errors of another kind and size.
    """
    moments = np.unique(time)
    span = moments[-1] - moments[0]
    reach = max(horizon, config.horizon_share * span)
    affordable = min(config.near_pairs * span / (len(time) * horizon), len(time) / config.rows_per_origin)
    places = _origins(
        moments, reach, int(np.clip(affordable, config.least_origins, config.most_origins)), config
    )
    looks_far = np.zeros(len(places), bool)
    looks_far[np.linspace(0, len(places) - 1, config.least_origins).astype(int)] = True

    order = np.argsort(time, kind="stable")
    origins, ordered = moments[places], time[order]
    # The next moment is always forecast, however far off it is.
    near_ends = np.maximum(origins + horizon * (1 + 1e-9), moments[places + 1])
    far_ends = np.maximum(origins + looks_far * reach * (1 + 1e-9), near_ends)
    began = np.full(series.max() + 1, np.inf)
    np.minimum.at(began, series, time)

    parts = []
    for is_near, after, ends, most in (
        (True, origins, near_ends, config.near_pairs),
        (False, near_ends, far_ends, config.far_pairs),
    ):
        starts, stops = ordered.searchsorted(after, "right"), ordered.searchsorted(ends, "right")
        share = most / max((stops - starts).sum(), 1)
        for origin, start, stop in zip(origins, starts, stops, strict=True):
            rows = order[start:stop]
            rows = rows[_thinned(time[rows], series[rows], share, rng)]
            parts.append((rows, np.full(len(rows), origin), np.full(len(rows), is_near)))
    rows, origin, near = (np.concatenate(each) for each in zip(*parts, strict=True))

    known = began[series[rows]] <= origin
    kept = np.flatnonzero(known) if (known & near).any() else np.arange(len(rows))
    kept = kept[np.argsort(origin[kept], kind="stable")]
    weight = np.exp((time[rows[kept]] - moments[-1]) / (config.memory_share * span))
    return Backtest(rows[kept], origin[kept], weight / weight.mean(), near[kept])


def _origins(moments: Floats, reach: float, wanted: int, config: SeriesConfig) -> Ints:
    """The origins, as indices into the distinct moments."""
    count = len(moments)
    # A long horizon needs an early origin, but that keeps at least half of the usual past.
    whole_reach = int(np.searchsorted(moments, moments[-1] - reach, side="right")) - 1
    usual = config.first_origin * count
    first = min(max(min(usual, whole_reach), usual / 2, 1), count - 2)
    # An uneven offset keeps the origins from all falling at one point of a season.
    places = first + (count - 1 - first) / wanted * (np.arange(wanted) + spread_evenly(wanted, 0) / 2)
    return np.unique(np.minimum(np.floor(places), count - 2).astype(np.int64))


def _thinned(time: Floats, series: Ints, share: float, rng: np.random.Generator) -> Ints:
    """About that `share` of the rows: some series at some moments, so that sums of both kinds are left."""
    if share >= 1 or not len(time):
        return np.arange(len(time))
    kept = np.ones(len(time), bool)
    labels = sorted((np.unique(each, return_inverse=True)[1] for each in (time, series)), key=np.max)
    for label, wanted in zip(labels, (np.sqrt(share), share), strict=True):
        count = label.max() + 1
        kept &= rng.permutation(count)[label] < np.ceil(count * wanted / max(kept.mean(), wanted))
    rows = np.flatnonzero(kept)
    return np.sort(rng.permutation(rows)[: int(np.ceil(2 * share * len(time)))])
