"""Which forecasts to make within the training rows, so that their errors are like those of real ones."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.series.config import SeriesConfig


@dataclass(frozen=True)
class Backtest:
    """Pair j forecasts row `rows[j]` from the rows with time <= `origin[j]`. All are (m,).

    Pairs are in order of origin. `weight` has mean 1, and counts recent pairs more.
    """

    rows: Ints
    origin: Floats
    weight: Floats


def plan_backtest(
    time: Floats, series: Ints, horizon_span: float | None, rng: np.random.Generator, config: SeriesConfig
) -> Backtest:
    """Origins spread over the later moments, each paired with the rows up to `horizon_span` after it.

    It needs three distinct moments. A series' rows are paired only with origins at which it had begun,
    unless that leaves none: a series that is new has errors of another kind and size.
    """
    moments = np.unique(time)
    span = moments[-1] - moments[0]
    reach = max(horizon_span or 0.0, config.horizon_share * span)
    places = _origin_places(moments, reach, config)

    order = np.argsort(time, kind="stable")
    ordered = time[order]
    # The next moment is always forecast, however far off it is.
    ends = np.maximum(moments[places] + reach * (1 + 1e-9), moments[places + 1])
    starts = np.searchsorted(ordered, moments[places], side="right")
    stops = np.searchsorted(ordered, ends, side="right")
    rows = np.concatenate([order[start:stop] for start, stop in zip(starts, stops, strict=True)])
    origin = np.repeat(moments[places], stops - starts)

    began = np.full(series.max() + 1, np.inf)
    np.minimum.at(began, series, time)
    known = began[series[rows]] <= origin
    kept = np.flatnonzero(known) if known.any() else np.arange(len(rows))
    if len(kept) > config.most_pairs:
        kept = np.sort(rng.choice(kept, config.most_pairs, replace=False))
    rows, origin = rows[kept], origin[kept]

    weight = np.exp((time[rows] - moments[-1]) / (config.memory_share * span))
    return Backtest(rows, origin, weight / weight.mean())


def _origin_places(moments: Floats, reach: float, config: SeriesConfig) -> Ints:
    """The origins, as indices into the distinct moments."""
    count = len(moments)
    # A long horizon needs an early origin, but that keeps at least half of the usual past.
    whole_reach = int(np.searchsorted(moments, moments[-1] - reach, side="right")) - 1
    usual = config.first_origin * count
    first = min(max(min(usual, whole_reach), usual / 2, 1), count - 2)
    spacing = (count - 1 - first) / config.origins
    # An uneven offset keeps the origins from all falling at one point of a season.
    golden_ratio = (1 + np.sqrt(5)) / 2
    offsets = np.arange(config.origins) * golden_ratio % 1 / 2
    places = np.floor(first + spacing * (np.arange(config.origins) + offsets))
    return np.unique(np.minimum(places, count - 2).astype(np.int64))
