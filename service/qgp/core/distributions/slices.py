"""What follows from any distribution: its means, and its quantiles once Y is known to pass a value."""

from typing import NamedTuple

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions.atoms import OPEN_UNIT_INTERVAL
from qgp.core.distributions.base import Distribution


class Means(NamedTuple):
    """mean, deviation: (n,). mean_below, mean_above: (n, k), the mean of Q(u) below and above each level."""

    mean: Floats
    deviation: Floats
    mean_below: Floats
    mean_above: Floats


def moments(distribution: Distribution, tau: Floats) -> Means:
    """In closed form, so that point masses and the far tails count in full. Some may be infinite."""
    quantiles = distribution.quantiles(np.r_[tau, 0.5])
    quantiles, median = quantiles[:, :-1], np.nan_to_num(quantiles[:, -1], posinf=0)
    first, second = distribution.partial_moments(np.tile(np.r_[tau, 1], (len(median), 1)), median)
    below, whole = first[:, :-1], first[:, -1:]
    with np.errstate(invalid="ignore"):  # infinity less infinity
        variance, above = second[:, -1] - whole[:, 0] ** 2, whole - below
    variance, above = (np.where(np.isnan(each), np.inf, each) for each in (variance, above))
    # Next to 0 or 1, a tail's mass has no digits left. The quantile still bounds its mean.
    return Means(
        median + whole[:, 0],
        np.sqrt(np.maximum(variance, 0)),
        np.minimum(median[:, None] + below / tau, quantiles),
        np.maximum(median[:, None] + above / (1 - tau), quantiles),
    )


def levels_above(passed: Floats, tau: Floats) -> Floats:
    """The levels (n, k) that lie `tau` (n or 1, k) of the way from each `passed` (n,) to 1."""
    passed = passed[:, None]
    levels = np.maximum(passed + tau * (1 - passed), np.nextafter(passed, 1))
    return np.asarray(np.clip(levels, *OPEN_UNIT_INTERVAL))


def quantiles_above(distribution: Distribution, floor: Floats, tau: Floats) -> Floats:
    """Quantiles (n, k) at `tau` (n or 1, k), given that Y > floor (n,). With no mass there, the floor."""
    return np.maximum(distribution.invert(levels_above(distribution.cdf(floor), tau)), floor[:, None])
