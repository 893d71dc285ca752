"""How much each column moves a model's answers."""

from collections.abc import Callable

import numpy as np

from qgp.core.data import Floats
from qgp.core.fit import Predictor
from qgp.core.numerics.arrays import blocks, spread_along

_PREDICTIONS = 600  # about as many in all, with a number of rows in this range for each column
_ROWS = 12, 90
_SORTED_ROWS = 2000  # that stand for a column's values
_TAU = np.array([0.1, 0.5, 0.9])


def quantile_moves(model: Predictor, x: Floats) -> Floats:
    if x.shape[1] == 1:  # columns are only compared with each other
        return np.ones(1)
    return moves(lambda rows: model.predict(rows).quantiles(_TAU), x)


def moves(answers: Callable[[Floats], Floats], x: Floats) -> Floats:
    """(d,): how far the `answers` for shuffled rows x move when a column takes another row's value."""
    width = x.shape[1]
    x, values = x[: int(np.clip(_PREDICTIONS // (width + 1), *_ROWS))], np.sort(x[:_SORTED_ROWS], axis=0)
    # Evenly spread pairs of values tell as much as nearly twice as many random ones.
    before, other = answers(x), np.take_along_axis(values, (spread_along(x) * len(values)).astype(int), 0)
    is_equal = (x == other) | (np.isnan(x) & np.isnan(other))  # such a value moves nothing
    rows, columns = np.nonzero(~is_equal)
    moved = np.zeros(width)
    for block in blocks(len(rows), _PREDICTIONS):
        row, column = rows[block], columns[block]
        swapped = np.where(np.arange(width) == column[:, None], other[row], x[row])
        distance = np.abs(answers(swapped) - before[row]).reshape(len(row), -1).mean(axis=1)
        moved += np.bincount(column, distance, width)
    return moved / len(x)
