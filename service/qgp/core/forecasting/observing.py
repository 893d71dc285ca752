"""A forecaster with the outcomes that have come since its fit.

Time is cut into periods of a few steps, on a grid that the fit fixed, and each period's rows are taken in
together. Rows for a period that was already taken in send the forecaster back to before it. So the result
depends on which rows have come, and never on their order or on how they were batched.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.data import Bools, Dataset, Floats
from qgp.core.forecasting.forecaster import Forecaster
from qgp.core.forecasting.strays import with_support_for
from qgp.core.series.fading import with_room

_PERIOD_STEPS = 4  # at most. Longer periods would follow a jump later, and shorter ones replay more slowly.
_CHECKPOINTS = 3  # before the latest periods. A row that is later still costs a replay of all outcomes.

Sieve = Callable[[Dataset, Forecaster], Bools]
"""Which of a period's rows count, given the forecaster before them."""


class _Checkpoint(NamedTuple):
    """Before the rows of `period` and later ones. `origin` scores outcomes, and was set in horizon `since`.

    strays: (series + 1,), the fading count of each one's outcomes that lay off y's support.
    """

    period: float
    forecaster: Forecaster
    origin: Forecaster
    since: float
    strays: Floats


class _Batch(NamedTuple):
    rows: Dataset
    period: Floats
    latest: float


@dataclass(frozen=True)
class State:
    """checkpoints: the fit's, those before the latest periods, and one after the last."""

    forecaster: Forecaster
    checkpoints: tuple[_Checkpoint, ...]
    batches: tuple[_Batch, ...] = ()

    @classmethod
    def of(cls, fitted: Forecaster) -> "State":
        return cls(fitted, (_Checkpoint(-np.inf, fitted, fitted, 0, np.zeros(1)),))

    @property
    def rows(self) -> int:
        return sum(len(batch.period) for batch in self.batches)


def observe(state: State, rows: Dataset, sieve: Sieve | None = None) -> State:
    """The state after more rows. Weights are on the scale of training's, and a new series has the next code.

    A row that is no later than its series' last training row tells nothing here, and waits for an update.
    """
    fitted, roles = state.checkpoints[0].forecaster, state.forecaster.roles
    is_later = fitted.are_later(rows.x)
    if not is_later.any():
        return state
    rows = _taken(rows, is_later)
    rows = replace(rows, seen=np.ones(len(rows.y), bool) if rows.seen is None else rows.seen)
    time, series = rows.x[:, roles.time], roles.groups(rows.x)
    # Whole periods make up a horizon, so that the correction learns from just the steps that users ask for.
    horizon = np.ceil(fitted.correction.horizon - 0.5)
    parts = np.ceil(horizon / _PERIOD_STEPS)
    step = np.rint((time - fitted.filters.terms.timeline.end) / fitted.gap)
    period = np.maximum((step - 1) * parts // horizon, -1)
    batches = (*state.batches, _Batch(rows, period, period.max()))

    count = max(len(state.forecaster.filters.counts) - 1, series.max() + 1)
    *earlier, start = (each for each in state.checkpoints if each.period <= period.min())
    checkpoints = earlier or [start]
    forecaster, origin, since = start.forecaster.with_room(count), start.origin, start.since
    strays = with_room(start.strays, count)
    for number, own in _periods(batches, start.period):
        if number // parts > since:
            origin, since = forecaster, number // parts
        checkpoints = [checkpoints[0], *checkpoints[1:][1 - _CHECKPOINTS :]]
        checkpoints.append(_Checkpoint(number, forecaster, origin, since, strays))
        forecaster, strays = with_support_for(own, forecaster, strays)
        if sieve is None:
            forecaster = forecaster.observe(own, origin)
        elif (counts := sieve(own, forecaster)).any():
            forecaster = forecaster.observe(_taken(own, counts), origin)
    after = _Checkpoint(number + 1, forecaster, origin, since, strays)
    return State(forecaster, (*checkpoints, after), batches)


def _periods(batches: tuple[_Batch, ...], first: float) -> list[tuple[float, Dataset]]:
    """Each period from the `first` on, with its rows in an order that their arrival has no say in."""
    parts = [batch for batch in batches if batch.latest >= first]
    period = np.concatenate([batch.period for batch in parts])
    names = "x", "y", "weight", "seen"
    x, y, weight, seen = (np.concatenate([getattr(batch.rows, name) for batch in parts]) for name in names)
    rows = replace(parts[0].rows, x=x, y=y, weight=weight, seen=seen)
    order = np.lexsort([weight, seen, y, *x.T, x[:, rows.roles.time], rows.roles.groups(x), period])
    order = order[period[order] >= first]
    cuts = np.flatnonzero(np.diff(period[order])) + 1
    return [(period[own[0]], _taken(rows, own)) for own in np.split(order, cuts)]


def _taken(rows: Dataset, kept: np.ndarray) -> Dataset:
    """With the weights as they are."""
    return replace(rows.take(kept), weight=rows.weight[kept])
