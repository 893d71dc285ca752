"""How sure a mean over rows is, when the rows of one group, or those near in time, may go together."""

import numpy as np
from scipy import fft, special

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import labels_of

_LEVEL = 0.95  # the upper end of a 90% interval
_MOST_WAVES = 8  # more would narrow the interval by a tenth at best, and miss the slow errors of a forecast
_LEAST_SERIES = 5  # with fewer, their spread says so little that the interval is left to the time


def margin(shares: Floats, weight: Floats, times: list[Floats], groups: list[Ints]) -> float | None:
    """Half the width of a 90% interval for the sum of `shares` (n,), or None if the rows cannot tell.

    shares: each row's part in the mean. weight: (n,), with a sum of 1.
    times, groups: any number of ways, each (n,), in which the rows may depend. The widest interval holds.
    """
    surplus = shares - weight * shares.sum()
    along_time = [_along(time, surplus) for time in times if np.ptp(time) > 0]
    least = _LEAST_SERIES if along_time else 2
    if not times and not groups:
        groups = [np.arange(len(shares))]
    between = [_between(group, surplus, weight) for group in groups if len(np.unique(group)) >= least]
    return max(along_time + between, default=None)


def _between(group: Ints, surplus: Floats, weight: Floats) -> float:
    """The jackknife, which leaves out a group at a time, and so stays honest if a few groups are large."""
    label = labels_of(group)
    rest = np.maximum(1 - np.bincount(label, weight), np.finfo(float).eps)
    moves = np.bincount(label, surplus) / rest
    freedom = len(moves) - 1
    return float(special.stdtrit(freedom, _LEVEL) * np.sqrt(moves @ moves * freedom / len(moves)))


def _along(time: Floats, surplus: Floats) -> float:
    """From the slowest cosine waves of the moments' sums, which are nearly independent of each other."""
    sums = np.bincount(labels_of(time), surplus)
    waves = int(np.clip(0.4 * len(sums) ** (2 / 3), 1, _MOST_WAVES))  # more moments bear more waves
    sizes = fft.dct(sums, norm="ortho")[1 : waves + 1]
    return float(special.stdtrit(waves, _LEVEL) * np.sqrt(len(sums) * np.mean(sizes**2)))
