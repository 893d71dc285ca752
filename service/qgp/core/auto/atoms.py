"""Values that y takes exactly: a grid such as the counts, spikes such as zero, and hard limits."""

import numpy as np

from qgp.core.data import Floats

_MAX_GRID = 5000
_MAX_SPIKES = 3
_SPIKE_SHARE = 0.05


def grid(y: Floats) -> Floats | None:
    """All the values that y can take, if they are few; otherwise None."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 2 or len(values) > len(y) / 3:
        return None
    step = np.diff(values).min()
    offset = values - values[counts.argmax()]
    near = np.abs(offset) / _MAX_GRID < step
    place = offset[near] / step
    if np.abs(place - np.rint(place)).max() > 1e-6 or counts[~near].sum() > 1 + len(y) / 1000:
        # Off an even grid, the values must recur so surely that a new one would be a surprise.
        return values if np.sum(counts == 1) <= len(y) / 100 and len(values) <= 50 else None
    steps = np.rint(place).astype(int)
    reach = 3 * (steps[-1] - steps[0]) + 10
    even = values[counts.argmax()] + step * np.arange(steps[0] - reach, steps[-1] + reach + 1)
    even[steps - steps[0] + reach] = values[near]
    low, high = limits(y)
    return np.unique(even[(even >= low) & (even <= high)])


def dither(y: Floats, values: Floats, rng: np.random.Generator) -> Floats:
    """Spread each y evenly over the numbers that round to it, so that its quantiles become continuous."""
    gaps = np.diff(values)
    edges = np.r_[values[0] - gaps[0] / 2, values[:-1] + gaps / 2, values[-1] + gaps[-1] / 2]
    cell = np.minimum(values.searchsorted(y), len(values) - 1)
    along = np.empty(len(y))
    # The golden ratio's multiples fill each cell more evenly than random draws would.
    along[np.argsort(cell, kind="stable")] = (rng.random() + np.arange(len(y)) * 0.6180339887498949) % 1
    return np.asarray(edges[cell] + along * (edges[cell + 1] - edges[cell]))


def spikes(y: Floats) -> Floats:
    """Values that hold a good share of the rows and far more than the values beside them."""
    values, counts = np.unique(y, return_counts=True)
    padded = np.pad(counts, 1)
    beside = np.maximum(padded[:-2], padded[2:])
    found = np.flatnonzero((counts >= max(_SPIKE_SHARE * len(y), 5)) & (counts >= 4 * beside))
    found = found[np.argsort(-counts[found], kind="stable")][:_MAX_SPIKES]
    while len(found) and (len(y) - counts[found].sum() < 5 or len(values) - len(found) < 2):
        found = found[:-1]
    return values[found]


def limits(y: Floats) -> tuple[float, float]:
    """An extreme that many rows sit on is a floor or a cap; and what was never negative stays so."""
    low, high = float(y.min()), float(y.max())
    many = max(8, len(y) / 100)
    floor = low if np.sum(y == low) >= many else 0.0 if low >= 0 else -np.inf
    return floor, high if np.sum(y == high) >= many else np.inf
