"""Tables of quantiles, and the steps that keep them in order: in τ, and from one table to the next.

If no entry of one table is above another's, the same holds of their quantiles at every τ.
"""

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.distributions import Distribution, QuantileTable
from qgp.core.fit import Predictor
from qgp.core.numerics.arrays import halfway
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.preprocessing.support import within_cells

_SCORES = np.sinh(np.linspace(-2.6, 2.6, 97)) * (8 / np.sinh(2.6))  # out to τ = 6e-16
LEVELS: Floats = special.ndtr(_SCORES)
CENTRAL = np.abs(LEVELS - 0.5) < 0.45

_BETWEEN = np.r_[0, halfway(LEVELS), 1]
_PADDED = np.r_[_SCORES[0] - 1, _SCORES, _SCORES[-1] + 1]


def distribution_of(values: Floats) -> Distribution:
    """From quantiles (n, `LEVELS`). The tails end there, since two that went on could cross."""
    return QuantileTable(_PADDED, np.pad(values, ((0, 0), (1, 1)), mode="edge"), np.zeros(2))


def _masses() -> Floats:
    count = len(LEVELS)
    return distribution_of(np.eye(count)).partial_moments(np.ones((count, 1)), np.zeros(count))[0, :, 0]


MASSES = np.maximum(_masses(), 0)
"""What each level counts in a table's mean."""


def tables_at(predictor: Predictor, x: Floats, grid: Floats | None) -> Floats:
    """(..., `LEVELS`), for rows (..., d), of which many may be equal."""
    rows = x.reshape(-1, x.shape[-1])
    _, first, place = np.unique(row_keys(rows), return_index=True, return_inverse=True)
    return table_of(predictor.predict(rows[first]), grid)[place.reshape(x.shape[:-1])]


def table_of(distribution: Distribution, grid: Floats | None) -> Floats:
    """(n, `LEVELS`). On a grid, each run of equal quantiles is spread evenly over its cell.

    Between two rounded tables, all the levels at which they differ would flip at once, in a cliff.
    """
    table = distribution.quantiles(LEVELS)
    if grid is None:
        return table
    level, is_first = np.arange(len(LEVELS)), np.diff(table, prepend=-np.inf) > 0
    is_last = np.roll(is_first, -1, axis=1)
    first = np.maximum.accumulate(np.where(is_first, level, 0), axis=1)
    last = np.minimum.accumulate(np.where(is_last, level, level[-1])[:, ::-1], axis=1)[:, ::-1]
    below, through = _BETWEEN[first], _BETWEEN[last + 1]
    return within_cells(table, grid, (LEVELS - below) / (through - below))


def pooled(tables: Floats, weight: Floats) -> Floats:
    """The isotonic regression of each row's k tables (n, k, levels), under weights (n, k).

    Each entry is the largest, over the starts before it, of the least mean from there to an end after it.
    That never falls when a value rises, so it keeps the order in τ.
    """
    values, weight = tables.swapaxes(0, 1), weight.T[..., None]
    sums, masses = (
        np.pad(each.cumsum(axis=0), ((1, 0), (0, 0), (0, 0))) for each in (weight * values, weight)
    )
    least, fitted = np.full(values.shape, np.inf), np.empty(values.shape)
    for end in range(len(values), 0, -1):
        means = (sums[end] - sums[:end]) / (masses[end] - masses[:end])
        fitted[end - 1] = np.minimum(least[:end], means, out=least[:end]).max(axis=0)
    # Rounding must not move a value that all share, such as a point mass, nor cross two levels.
    fitted = np.clip(fitted, values.min(axis=0), values.max(axis=0))
    return np.asarray(np.maximum.accumulate(fitted, axis=2).swapaxes(0, 1))


def read_off(tables: Floats, knots: Floats, at: Floats) -> Floats:
    """Each row's table at a place (n,), straight between its ordered tables (n, k, ...) at knots (n, k).

    Beyond an end, it is the table there. Even rounded, it never falls as the place or a table rises.
    """
    passed, rows = np.sum(knots <= at[:, None], axis=1), np.arange(len(at))
    before, after = np.maximum(passed - 1, 0), np.minimum(passed, knots.shape[1] - 1)
    start, width = knots[rows, before], knots[rows, after] - knots[rows, before]
    share = np.divide(at - start, width, out=np.zeros(len(at)), where=width > 0)
    share = share.reshape(-1, *[1] * (tables.ndim - 2))
    low, high = tables[rows, before], tables[rows, after]
    return np.asarray(np.clip((1 - share) * low + share * high, low, high))
