"""What the diagnostics need of a backtest: its steps, simpler forecasts to compare with, and its sums."""

import numpy as np
from scipy import special

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.fit import TAU, Ahead, HeldOut, HeldSums
from qgp.core.forecasting.training import Backtested
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.series import find_step
from qgp.core.series.panel import sum_by

_SUMMED_ORIGINS = 10, 30  # between these, two for each horizon; sums from closer origins would overlap more
_DRAWS = 59  # a sum that is like them lies between the third from each end just 90% of the time
_ENDS = 0.05, 0.95


def horizon_of(data: Dataset, share: float) -> tuple[int, float]:
    """How far ahead the model is meant for, in steps and in time. By default, that `share` of the span."""
    time = data.x[:, data.roles.time]
    span = _steps(data, time.min(keepdims=True), time.max(keepdims=True))[0]
    steps = data.roles.horizon or max(round(share * span), 1)
    # Steps such as months are not equally long, so a little is added.
    return steps, float(min((steps + 0.25) / span, 1) * np.ptp(time))


def held_out(
    tested: Backtested, data: Dataset, place: Ints, horizon: int, rng: np.random.Generator
) -> HeldOut:
    """`place` is that of each of the data's rows in the table that the diagnostics will score."""
    rows, origin = tested.backtest.rows, tested.backtest.origin
    steps = _steps(data, origin, data.x[rows, data.roles.time]).astype(int)
    pooled = int(np.clip(horizon, steps.min(), steps.max()))
    totals = _totals(tested, data, np.flatnonzero(steps <= pooled), rng)
    ahead = Ahead(origin, steps, pooled, _naive(tested, data, steps), totals)
    return HeldOut(tested.distribution, place[rows], "forward", baseline=_so_far(data, origin), ahead=ahead)


def _steps(data: Dataset, start: Floats, end: Floats) -> Floats:
    """The steps between pairs of training moments. Where those are irregular, a step is their mean gap."""
    roles = data.roles
    moments, first = np.unique(data.x[:, roles.time], return_index=True)
    clock = None if roles.clock is None else data.x[first, roles.clock]
    step = find_step(moments, clock)
    if step is None:
        return np.asarray(np.ceil((end - start) / np.diff(moments).mean()))
    axis = step.axis(moments, clock)
    steps = step.count(axis[moments.searchsorted(start)], axis[moments.searchsorted(end)])
    return np.maximum(steps, 1.0)


def _so_far(data: Dataset, origin: Floats) -> Floats:
    """(m, `TAU`), the quantiles of y among the rows up to each origin."""
    order = np.argsort(data.y)
    time, weight = data.x[order, data.roles.time], data.weight[order]
    origins, place = np.unique(origin, return_inverse=True)
    masses = (np.cumsum(weight * (time <= each)) for each in origins)
    return np.array([data.y[order[mass.searchsorted(TAU * mass[-1])]] for mass in masses])[place]


def _naive(tested: Backtested, data: Dataset, steps: Ints) -> Floats:
    """(m, `TAU`): the value a season before, or the last one, plus the quantiles of that forecast's errors.

    Errors are in units of their series' mean one, and pooled over each doubling of the steps.
    """
    time, series = data.x[:, data.roles.time], data.roles.groups(data.x)
    rows, origin, gap = tested.backtest.rows, tested.backtest.origin, tested.forecaster.gap
    known = origin
    if periods := tested.forecaster.filters.terms.periods:
        seasons = np.ceil((time[rows] - origin - gap / 2) / periods[0]).clip(1)
        known = np.minimum(time[rows] - seasons * periods[0] + gap / 2, origin)
    moments, moment = np.unique(time, return_inverse=True)
    key, own = series * len(moments) + moment, series[rows]
    order = np.argsort(key, kind="stable")
    place = key[order].searchsorted(own * len(moments) + moments.searchsorted(known, "right")) - 1
    value = data.y[order[np.maximum(place, key[order].searchsorted(own * len(moments)))]]

    error, band = data.y[rows] - value, np.ceil(np.log2(steps))
    unit = sum_by(own, np.abs(error), 0)[own] / np.bincount(own)[own]
    quantiles = np.empty((len(rows), len(TAU)))
    for each in np.unique(band):
        quantiles[band == each] = np.quantile((error / np.where(unit > 0, unit, 1))[band == each], TAU)
    return np.asarray(value[:, None] + unit[:, None] * quantiles)


def _totals(
    tested: Backtested, data: Dataset, pairs: Ints, rng: np.random.Generator
) -> dict[str | int, HeldSums]:
    """For each kind of sum that the `pairs` have. A column of the group goes by its place in x.

    The pairs keep their own distributions. They are joined as rows that lie as far ahead of the end are.
    """
    roles, origins = data.roles, np.unique(tested.backtest.origin[pairs])
    reach = (tested.backtest.time - tested.backtest.origin)[pairs].max()
    wanted = int(np.clip(2 * np.ptp(origins) / reach, *_SUMMED_ORIGINS))
    chosen = origins[np.linspace(0, len(origins) - 1, wanted).astype(int)]
    pairs = pairs[np.isin(tested.backtest.origin[pairs], chosen)]
    rows, origin = tested.backtest.rows[pairs], tested.backtest.origin[pairs]
    x, last, scores = data.x[rows], tested.forecaster.filters.last, np.empty((len(pairs), _DRAWS))
    for each in np.unique(origin):
        moved = tested.forecaster.as_far_ahead(x[origin == each], each)
        scores[origin == each] = tested.forecaster.copula(moved).draw(_DRAWS, rng)
    draws = tested.distribution.take(pairs).invert(special.ndtr(scores).clip(TINY, 1 - TINY))

    moment, series = x[:, roles.time], roles.groups(x)
    kinds: dict[str | int, list[Floats | Ints]] = {"over_time": [series]}
    if len(last) > 2:
        kinds["across_series"] = [moment]
        kinds |= {column: [moment, x[:, column]] for column in roles.group_columns}
    found = {
        kind: _held(np.column_stack([origin, *keys]), data.y[rows], draws) for kind, keys in kinds.items()
    }
    if len(last) > 2 and not roles.group_columns and roles.group is not None:
        found[roles.group] = found["over_time"]
    return {kind: sums for kind, sums in found.items() if sums.sums}


def _held(keys: Floats, y: Floats, draws: Floats) -> HeldSums:
    """Of the sums of two rows or more that agree in the `keys`."""
    _, key, size = np.unique(row_keys(keys), return_inverse=True, return_counts=True)
    order, starts = np.argsort(key, kind="stable"), np.cumsum(size) - size
    sums, drawn = (np.add.reduceat(each[order], starts)[size > 1] for each in (y, draws))
    if not len(sums):
        return HeldSums(0.0, 0)
    lower, upper = np.quantile(drawn, _ENDS, axis=1, method="weibull")
    return HeldSums(float(np.mean((lower <= sums) & (sums <= upper))), len(sums))
