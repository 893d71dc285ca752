"""What the moments with no row say: that zeros were left out, or that a row's date is wrong."""

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.series.steps import sparse_step
from qgp.core.series.ticks import Step

_MANY_EMPTY = 0.1  # of the steps. Holidays leave fewer, and taking fewer zeros for unknown matters little.
_LEAST_GAPS = 5  # a few long ones are outages
_NEAR_ZERO = 3, 25  # a lowest count up to the first is near 0; up to the second, if within a deviation of it
_LARGEST_PACK = 100
_MOST_RETURNS = 0.1  # the share of a log's rows that may be negative
_MOST_STRAYS = 3, 0.01  # moments at one end: so many, or this share
_FAR = 10  # times the longest gap among the other moments


def left_out_zeros(time: Floats, clock: Floats | None, series: Ints, y: Floats) -> tuple[Step, float] | None:
    """If y is a count that nears 0 but is never 0, and many steps have no row: the step, and their share."""
    if y.min() == y.max() != 1:  # a log of single things has only ones; any other constant is no count
        return None
    if not y.all() or (y % 1).any() or np.mean(y < 0) > _MOST_RETURNS or np.abs(y).max() > 2**53:
        return None
    y, step = np.abs(y), sparse_step(time, clock)
    # Whole numbers such as Unix times lie on a grid too.
    if step is None or (clock is None and _filled_share(step, time) < 0.5):
        return None
    places = step.place(step.axis(time, clock))
    order = np.lexsort((places, series))
    series, y, skipped = series[order], y[order], np.diff(places[order], prepend=0) - 1
    starts = np.flatnonzero(np.diff(series, prepend=-1))
    skipped[starts] = 0
    rows = np.diff(starts, append=len(y))
    lowest, mean = np.minimum.reduceat(y, starts), np.add.reduceat(y, starts) / rows
    deviation = np.sqrt(np.add.reduceat((y - mean.repeat(rows)) ** 2, starts) / rows)
    pack = min(np.gcd.reduce(y.astype(np.int64)), _LARGEST_PACK)
    is_near = lowest <= np.maximum(deviation.clip(*_NEAR_ZERO), pack)
    empty = skipped.clip(0) * is_near.repeat(rows)
    share = float(empty.sum() / (skipped + 1).sum())
    return (step, share) if share >= _MANY_EMPTY and np.count_nonzero(empty) >= _LEAST_GAPS else None


def _filled_share(step: Step, moments: Floats) -> float:
    """Of the steps from the first moment to the last, the share that have one."""
    return len(np.unique(moments)) / (float(step.count(moments.min(), moments.max())) + 1)


def strays(time: Floats, least: float | None) -> Bools:
    """The few rows that lie further from all others than those span, or after them by `least`."""
    moments = np.unique(time)
    few = min(max(_MOST_STRAYS[0], int(_MOST_STRAYS[1] * len(moments))), len(moments) // 4)
    if not few:
        return np.zeros(len(time), bool)
    gaps, span = np.diff(moments), moments[-few - 1] - moments[few]
    far = _FAR * gaps[few:-few].max()
    early = np.flatnonzero(gaps[:few] > max(far, span, least or 0))
    late = np.flatnonzero(gaps[-few:] > max(far, span if least is None else least))
    first = moments[early[-1] + 1] if len(early) else -np.inf
    last = moments[len(gaps) - few + late[0]] if len(late) else np.inf
    return (time < first) | (time > last)
