"""Small tools for arrays and weighted samples."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints

TINY = 1e-12
"""Added to a size that may be zero before dividing by it, or taking its log."""

DEVIATIONS_PER_MEAN_SIZE = 1.25
"""A standard deviation over the mean absolute error: √(π/2), as for a Gaussian."""


def blocks(rows: int, size: int) -> Iterator[slice]:
    """Slices that cover that many rows, `size` at a time."""
    return (slice(start, min(start + size, rows)) for start in range(0, rows, size))


def have_length(length: int, *arrays: np.ndarray) -> bool:
    """Whether each is a vector of that length."""
    return all(each.shape == (length,) for each in arrays)


def are_indices(indices: Ints, length: int) -> bool:
    return bool(((indices >= 0) & (indices < length)).all())


def quantised(values: Floats, bits: int = 30) -> Floats:
    """Standardised values without their last bits, in which a change of units or of batch shows.

    An optimiser would magnify those bits, and stop at a slightly different model.
    """
    return np.asarray(np.rint(values * 2.0**bits) / 2.0**bits)


def spread_evenly(count: int, start: float = 0.5) -> Floats:
    """Multiples of the golden ratio, which fill the unit interval more evenly than random draws would."""
    return np.asarray((start + np.arange(count) * 0.6180339887498949) % 1)


def spread_along(values: Floats, start: float = 0.5) -> Floats:
    """`spread_evenly`, in the order of the `values` (n, ...), so that like ones get unlike numbers."""
    return spread_evenly(len(values), start)[values.argsort(axis=0, kind="stable").argsort(axis=0)]


def halfway(values: Floats) -> Floats:
    """Between each value and the next."""
    return np.asarray(values[:-1] + np.diff(values) / 2)


def labels_of(values: Floats | Ints) -> Ints:
    """Each value's place among the distinct ones, from 0."""
    return np.unique(values, return_inverse=True)[1]


def by_first_rows(values: Floats | Ints) -> tuple[Ints, Ints]:
    """The row in which each distinct value first occurs, in order; and each value's place among those."""
    _, first, label = np.unique(values, return_index=True, return_inverse=True)
    return np.sort(first), labels_of(first)[label]


def ranks_of(values: Floats) -> Floats:
    """From 1; equal values share their mean rank. It spares every process the import of `scipy.stats`."""
    _, place, count = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(count) - (count - 1) / 2)[place])


def normal_scores(values: Floats) -> Floats:
    """The standard normal quantile of each value's rank."""
    return np.asarray(special.ndtri(ranks_of(values) / (len(values) + 1)))


def z_scores(values: Floats) -> Floats:
    """With a mean of 0 and a deviation of 1; or all 0, if they are equal."""
    return np.asarray((values - values.mean()) / (values.std() or 1))


def effective_rows(weight: Floats) -> float:
    """Kish's effective sample size."""
    return float(weight.sum() ** 2 / (weight @ weight))


def weighted_quantiles(values: Floats, weight: Floats, tau: Floats) -> Floats:
    """With equal weights the i-th of n values sits at i / (n + 1), which a new value undercuts that often."""
    order = np.argsort(values, kind="stable")
    mass = weight[order] / weight.mean()
    position = (np.cumsum(mass) - mass / 2 + 0.5) / (len(values) + 1)
    return np.asarray(np.interp(tau, position, values[order]))
