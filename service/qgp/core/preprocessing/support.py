"""The support of y: a grid such as the counts, point masses such as zero, and hard limits."""

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.numerics.arrays import halfway, spread_along

_ROWS_PER_VALUE = 3  # y is discrete only if each value has so many, on average
_GRID_STEPS = 5000  # to either side of the commonest value; past that, rounding is moot
_UNEVEN_VALUES = 50  # values on no even grid are the only possible ones if they are this few
_SURE_ROWS = 8  # if each value has so many, the gaps between them are no chance, as between pack sizes
_OFF_GRID = 1e-6  # of a step: more than rounding error
_FAR_SHARE = 1 / 1000  # of the rows may lie too far out to be checked against the grid
_SINGLE_SHARE = 1 / 100  # of the rows may have a value of their own; Good–Turing's chance of a new value
_REACH_RANGES, _REACH_STEPS = 3, 10  # how far an even grid goes on beyond the values seen
_MASS_SHARE, _MASS_EXCESS = (
    0.05,
    4,
)  # a point mass has this share of the rows, and so many times a neighbour's
_MASS_ROWS = 5  # the fewest on a point mass, and off all of them
_MOST_MASSES = 3  # each costs a GP of its own
_LIMIT_ROWS, _LIMIT_SHARE = 8, 0.01  # an extreme is a hard limit if so many rows sit on it
_TYPO_SHARE = 0.01  # of the rows, at most. A short table cannot show that a kind of value is rare.
_TAIL_ROWS = 10  # of the least values show how y's tail fades, and so many more for each negative one
_TAIL_REACH = 5  # in their mean depths. An exponential tail leaves such a gap in one table of fifty.


def grid(y: Floats) -> Floats | None:
    """All the values that y can take, if they are few; otherwise None."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 2 or len(values) > len(y) / _ROWS_PER_VALUE:
        return None
    step, mode = np.diff(values).min(), values[counts.argmax()]
    near = np.abs(values - mode) / _GRID_STEPS < step
    place = (values[near] - mode) / step
    is_even = np.abs(place - np.rint(place)).max() <= _OFF_GRID
    if _has_gaps(values) and counts.min() >= _SURE_ROWS and len(values) <= _UNEVEN_VALUES:
        return values
    if not is_even or counts[~near].sum() > 1 + _FAR_SHARE * len(y):
        # Off an even grid, the values must recur so surely that a new one would be a surprise.
        all_recur = np.sum(counts == 1) <= _SINGLE_SHARE * len(y)
        return values if all_recur and len(values) <= _UNEVEN_VALUES else None
    steps = np.rint(place).astype(int)
    reach = _REACH_RANGES * (steps[-1] - steps[0]) + _REACH_STEPS
    even = mode + step * np.arange(steps[0] - reach, steps[-1] + reach + 1)
    even[steps - steps[0] + reach] = values[near]
    floor, cap = limits(y)
    return np.unique(even[(even >= floor) & (even <= cap)])


def _has_gaps(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(np.ptp(steps) > steps.min() / 2)


def dither(y: Floats, values: Floats, rng: np.random.Generator) -> Floats:
    """Spread each y evenly over the numbers that round to it, so that its quantiles become continuous."""
    return within_cells(y, values, spread_along(y, rng.random()))


def within_cells(y: Floats, values: Floats, along: Floats) -> Floats:
    """For each y, the number that lies that share `along` the cell of the numbers that round to it."""
    gaps = np.diff(values)
    edges = np.r_[values[0] - gaps[0] / 2, halfway(values), values[-1] + gaps[-1] / 2]
    cell = edges[1:-1].searchsorted(y)
    return np.asarray(edges[cell] + along * (edges[cell + 1] - edges[cell]))


def point_masses(y: Floats) -> Floats:
    """Values that hold a good share of the rows and far more than those beside them; the heaviest first."""
    values, counts = np.unique(y, return_counts=True)
    padded = np.pad(counts, 1)
    beside = np.maximum(padded[:-2], padded[2:])
    is_common = counts >= max(_MASS_SHARE * len(y), _MASS_ROWS)
    found = np.flatnonzero(is_common & (counts >= _MASS_EXCESS * beside))
    found = found[np.argsort(-counts[found], kind="stable")][:_MOST_MASSES]
    # What is left must still be enough to fit.
    while len(found) and (len(y) - counts[found].sum() < _MASS_ROWS or len(values) - len(found) < 2):
        found = found[:-1]
    return values[found]


def limits(y: Floats) -> tuple[float, float]:
    """An extreme that many rows sit on is a floor or a cap; and what was never negative stays so.

    A y of only 0 and 1 is a yes or no, however few its rows.
    """
    low, high = float(y.min()), float(y.max())
    many = max(_LIMIT_ROWS, _LIMIT_SHARE * len(y))
    floor = low if np.sum(y == low) >= many else 0.0 if low >= 0 else -np.inf
    is_yes_or_no = high == 1 and np.isin(y, (0, 1)).all()
    cap = high if is_yes_or_no or np.sum(y == high) >= many else np.inf
    return floor, cap


def least_plausible(y: Floats) -> float:
    """How far the lower tail of the values that are not negative might go on, if it fades as it has so far.

    That is nowhere if they pile up on their least one, as counts do on 0, and a few degrees for mild winters.
    """
    tail = np.sort(y[y >= 0])[: _TAIL_ROWS * max(int(np.sum(y < 0)), 1)]
    return float(tail[0] - _TAIL_REACH * (tail[-1] - tail).mean()) if len(tail) else -np.inf


def without_typos(y: Floats) -> Floats:
    """y, with each rare value that the others rule out moved to the nearest that they allow.

    Those are fractions among whole numbers, and negative numbers if all lie beyond `least_plausible`.
    """
    mended = np.rint(y) if np.mean(y % 1 != 0) <= _TYPO_SHARE else y
    is_negative = y < 0
    if 0 < is_negative.mean() <= _TYPO_SHARE and y[is_negative].max() < least_plausible(y):
        mended = np.maximum(mended, mended[~is_negative].min())
    return mended if np.ptp(mended) else y  # a fit needs a y that varies


def are_on_grid(values: Floats, y: Floats) -> Bools:
    """Whether each y is one of the `values`, up to rounding error."""
    nearest = values[halfway(values).searchsorted(y)]
    return np.asarray(np.abs(y - nearest) <= _OFF_GRID * np.diff(values).min())


def limits_after(floor: float, cap: float, y: Floats) -> tuple[float, float]:
    """Without a limit that a later y has passed. What has never been negative still stays so."""
    low, high = y.min(initial=np.inf), y.max(initial=-np.inf)
    return floor if low >= floor else 0.0 if low >= 0 else -np.inf, cap if high <= cap else np.inf


def grid_after(values: Floats, floor: float, cap: float, y: Floats) -> Floats | None:
    """A grid that reaches well beyond later y too, within the limits; None if one is off it or far out."""
    step, anchor = np.diff(values).min(), values[len(values) // 2]
    places = (np.r_[values, y] - anchor) / step
    if _has_gaps(values) or np.abs(places - np.rint(places)).max() > _OFF_GRID:
        return values if np.isin(y, values).all() else None
    farthest = np.abs(places[len(values) :]).max(initial=0)
    if farthest > _GRID_STEPS and not np.isin(y, values).all():
        return None
    reach = int((1 + _REACH_RANGES) * min(farthest, _GRID_STEPS)) + _REACH_STEPS
    added = anchor + step * np.arange(-reach, reach + 1)
    is_beyond = (added < values[0] - step / 2) | (added > values[-1] + step / 2)
    return np.union1d(values, added[is_beyond & (added >= floor) & (added <= cap)])
