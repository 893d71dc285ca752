"""Telling copies of a row from rows that agree by chance.

A copy left in training makes its twin look easy to predict. But where x and y both take few
values, equal rows are separate observations, and each must count.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import quantised
from qgp.core.preprocessing.outliers import truncated

_MIN_DISTINCT = 10  # with fewer distinct rows than this, equal rows are the whole evidence
_AGREEMENT = 0.9  # the share of repeated x with one y alone, above which chance is no explanation
_NEXT_ON_GRID = 1.5  # times the least gap between values of y; a gap within it is one step
_LEAST_WEIGHT = 1e-9  # a lighter row has no say, and the squares of such weights would vanish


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


def shuffled_originals(data: Dataset, original: Ints, rng: np.random.Generator) -> Ints:
    """The rows that are no copy. They are sorted first, so that the order in which they came has no say."""
    weight = np.bincount(original, data.weight, len(original))
    seen = [] if data.seen is None else [data.seen]
    in_order = np.lexsort([weight, *seen, data.y, *data.x.T])
    return rng.permutation(in_order[original[in_order] == in_order])


class Distinct(NamedTuple):
    """data: each row of a table once, with its copies' weight. Any first few of them are a fair sample.

    rows: where each of those is in the table. place: where each row of the table is among those.
    """

    data: Dataset
    rows: Ints
    place: Ints


def distinct_rows(data: Dataset, rng: np.random.Generator) -> Distinct:
    original = originals(data.x if data.seen is None else np.c_[data.x, data.seen], data.y)
    rows = shuffled_originals(data, original, rng)
    weight = np.maximum(np.bincount(original, data.weight)[rows], _LEAST_WEIGHT)
    place = np.empty(len(original), int)
    place[rows] = np.arange(len(rows))
    return Distinct(
        replace(data.take(rows), weight=truncated(quantised(weight, bits=40))), rows, place[original]
    )
