"""A table's distinct rows, shuffled. Copies of a row must be told from rows that agree by chance.

A copy left in training makes its twin look easy to predict. But where x and y both take few
values, equal rows are separate observations, and each must count.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import quantised
from qgp.core.preprocessing.outliers import truncated
from qgp.core.state import stored

_MIN_DISTINCT = 10  # with fewer distinct rows than this, equal rows are the whole evidence
_AGREEMENT = 0.9  # the share of repeated x with one y alone, above which chance is no explanation
_NEXT_ON_GRID = 1.5  # times the least gap between values of y; a gap within it is one step
_LEAST_WEIGHT = 1e-9  # a lighter row has no say, and the squares of such weights would vanish
_PLACE_BITS = 20  # kept of a cell's place in its column's range. A change of units shows in far later ones.


def row_keys(x: Floats) -> Ints:
    """A 64-bit hash of each row of x (n, d), the same on every machine."""
    keys = np.zeros(len(x), np.uint64)
    for column in x.T:
        bits = np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64)
        keys = (keys ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def originals(x: Floats, y: Floats) -> Ints:
    """For each row, the index of the first row that it is a copy of, or else its own."""
    own, place = np.arange(len(y)), row_keys(x)
    _, first, group, size = np.unique(
        row_keys(np.c_[x, y]), return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(y) or len(first) < _MIN_DISTINCT:
        return own
    site = np.unique(place[first], return_inverse=True)[1]
    repeated = np.bincount(site, size) > 1
    x_fixes_y = np.mean(np.bincount(site)[repeated] == 1) > _AGREEMENT
    if not (x_fixes_y or (np.median(size) > 1 and _is_continuous(y, len(first)))):
        # Chance does not make every count a multiple of the same number; pasting the table again does.
        pasted, order = np.gcd.reduce(size), np.argsort(group, kind="stable")
        own[order] = order[::pasted].repeat(pasted)
        return own
    # A spike in y, such as zero, recurs at one x by chance even where other values do not.
    chance = (size > 4 * np.median(size)) & ((np.bincount(site)[site] > 1) | (not x_fixes_y))
    return np.where(chance[group], own, first[group])


def _is_continuous(y: Floats, distinct_rows: int) -> bool:
    """Most distinct rows have a y of their own, and those are not side by side on a grid, as counts are."""
    gaps = np.diff(np.unique(y))
    return bool(len(gaps) + 1 > distinct_rows / 2 and np.median(gaps) > _NEXT_ON_GRID * gaps.min())


@stored("shuffle")
@dataclass(frozen=True)
class Shuffle:
    """An order by a hash of x, which is measured from `least` (d,) in `spans` (d,) so that units have no say.

    On a large table the first rows tune the kernel, and others become inducing points. A random shuffle would
    choose them anew for each seed or further row, and move every answer. Here new rows only slip in between.
    """

    least: Floats
    spans: Floats

    @classmethod
    def of(cls, x: Floats) -> "Shuffle":
        least = np.fmin.reduce(x)
        spans = np.fmax.reduce(x) - least
        return cls(least, np.where(spans > 0, spans, 1))

    def __call__(self, data: Dataset) -> Ints:
        """The rows' indices. Rows with one x are numbered by their y, so that they too are scattered."""
        places = quantised((data.x[:, : len(self.least)] - self.least) / self.spans, _PLACE_BITS)
        keys, seen = row_keys(places), [] if data.seen is None else [data.seen]
        in_order = np.lexsort([data.weight, *seen, *data.x.T, data.y, keys])
        keys = keys[in_order]
        number = np.arange(len(keys)) - keys.searchsorted(keys)
        return in_order[np.argsort(row_keys(np.c_[number, keys]), kind="stable")]


class Distinct(NamedTuple):
    """data: each row of a table once, with its copies' weight. Any first few of them are a fair sample.

    rows: where each of those is in the table. place: where each row of the table is among those.
    """

    data: Dataset
    rows: Ints
    place: Ints


def distinct_rows(table: Dataset, shuffle: Shuffle | None = None) -> Distinct:
    """In the order of an earlier table's `shuffle`, or else of its own."""
    original = originals(table.x if table.seen is None else np.c_[table.x, table.seen], table.y)
    rows = np.flatnonzero(original == np.arange(len(original)))
    weight = np.maximum(np.bincount(original, table.weight)[rows], _LEAST_WEIGHT)
    data = replace(table.take(rows), weight=truncated(quantised(weight, bits=40)))
    order = (shuffle or Shuffle.of(table.x))(data)
    place = np.empty(len(original), int)
    place[rows[order]] = np.arange(len(rows))
    return Distinct(data.take(order), rows[order], place[original])
