"""Tables of quantiles, and the steps that keep them in order: in τ, and from one table to the next.

If no entry of one table is above another's, the same holds of their quantiles at every τ.
"""

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.distributions import Distribution, QuantileTable

_SCORES = np.sinh(np.linspace(-2.6, 2.6, 97)) * (8 / np.sinh(2.6))  # out to τ = 6e-16
LEVELS: Floats = special.ndtr(_SCORES)

_PADDED = np.r_[_SCORES[0] - 1, _SCORES, _SCORES[-1] + 1]


def distribution_of(values: Floats) -> Distribution:
    """From quantiles (n, `LEVELS`). The tails end there, since two that went on could cross."""
    return QuantileTable(_PADDED, np.pad(values, ((0, 0), (1, 1)), mode="edge"), np.zeros(2))


def _masses() -> Floats:
    count = len(LEVELS)
    return distribution_of(np.eye(count)).partial_moments(np.ones((count, 1)), np.zeros(count))[0, :, 0]


MASSES = np.maximum(_masses(), 0)
"""What each level counts in a table's mean."""


def pooled(values: Floats, weight: Floats, axis: int) -> Floats:
    """The isotonic regression of values (n, ...) along an `axis` of length k, under weights (n, k).

    Each is the largest, over the starts before it, of the least mean from there to an end after it.
    That never falls when a value rises, so it keeps any order that the other axes have.
    """
    values = np.moveaxis(values, axis, 0)
    weight = weight.T.reshape(values.shape[:2] + (1,) * (values.ndim - 2))
    weighted, fitted = weight * values, np.full(values.shape, -np.inf)
    for start in range(len(values)):
        means = weighted[start:].cumsum(axis=0) / weight[start:].cumsum(axis=0)
        np.maximum(fitted[start:], np.minimum.accumulate(means[::-1])[::-1], out=fitted[start:])
    # Rounding must not move a value that all share, such as a point mass.
    return np.asarray(np.moveaxis(np.clip(fitted, values.min(axis=0), values.max(axis=0)), 0, axis))


def located(knots: Floats, at: Floats) -> tuple[Ints, Ints, Floats]:
    """The ordered `knots` (n, k) on either side of each place (n,), and the share of the way between them.

    Beyond an end, both are that end.
    """
    passed, rows = np.sum(knots <= at[:, None], axis=1), np.arange(len(at))
    before, after = np.maximum(passed - 1, 0), np.minimum(passed, knots.shape[1] - 1)
    low, width = knots[rows, before], knots[rows, after] - knots[rows, before]
    return before, after, np.divide(at - low, width, out=np.zeros(len(at)), where=width > 0)


def between(low: Floats, high: Floats, share: Floats) -> Floats:
    """Tables (n, levels), a `share` (n,) of the way up. Even rounded, they never fall as an end rises."""
    return np.asarray(np.clip((1 - share[:, None]) * low + share[:, None] * high, low, high))
