"""Fading means of many series at once, and tables that have a row for each series."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qgp.core.data import Floats, Ints


def faded(decay: Floats, added: Floats, series: Ints, before: Floats) -> Floats:
    """total[i] = decay[i] · total[i − 1] + added[i], along rows (n, ...) in order of series and then time.

    before: (series, ...), each series' total before these rows. Each pass doubles the rows that are summed.
    """
    first = np.diff(series, prepend=-1) != 0
    decay, total = np.broadcast_to(decay, added.shape).astype(float), added.astype(float)
    total[first] += decay[first] * before[series[first]]
    decay[first] = 0
    shift = 1
    while decay.any():
        total[shift:] += decay[shift:] * total[:-shift]
        decay[shift:] *= decay[:-shift]
        shift *= 2
    return total


def with_latest(table: NDArray[Any], series: Ints, values: NDArray[Any]) -> NDArray[Any]:
    """A copy of a table by series, with the value of each series' last row. Rows are in order."""
    last, table = np.diff(series, append=-1) != 0, table.copy()
    table[series[last]] = values[last]
    return table


def rows_before(series: Ints, counts: Ints) -> Ints:
    """How many rows each row's series had before it, given its `counts` before any of these."""
    return np.asarray(counts[series] + np.arange(len(series)) - series.searchsorted(series))


def with_room(table: NDArray[Any], series: int) -> NDArray[Any]:
    """A table whose last row is that of any new series, for that many series. New ones get a copy of it."""
    return table[np.minimum(np.arange(series + 1), len(table) - 1)]
