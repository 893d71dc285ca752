"""Amounts that are often 0. The filters' errors blur that point mass, so the least quantiles go back to it.

What is near 0 is measured by each row's own high quantile, so a series that shrinks is not taken for none.
"""

import numpy as np

from qgp.core.data import Floats
from qgp.core.ensemble.levels import LEVELS
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.support import point_masses

_HIGH = LEVELS.searchsorted([0.99])
_MOST_NEAR = 0.25  # a larger share of that quantile is a real amount


def fit_near_zero(table: Floats, y: Floats) -> float:
    """The share of its rows' high quantiles, below which a `table` (n, `LEVELS`) has y's mass at 0."""
    if 0 not in point_masses(y):
        return 0.0
    shares = table / np.maximum(table[:, _HIGH], TINY)
    mass = np.broadcast_to(np.gradient(LEVELS), table.shape)
    found = np.quantile(shares, np.mean(y == 0), weights=mass, method="inverted_cdf")
    return float(np.clip(found, 0, _MOST_NEAR))


def with_zeros(table: Floats, near_zero: float) -> Floats:
    return np.where(table < near_zero * table[:, _HIGH], np.minimum(table, 0), table)
