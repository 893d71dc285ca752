"""An exact-match lookup, for tables such as a price list, in which a repeated x repeats its y."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.distributions import Distribution, PointMass
from qgp.core.numerics.arrays import have_length
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.state import stored

_MOST_REPEATS = 10  # of one x, that count as evidence; twice as many are needed in all
_IMAGINED_FAILURES = 2  # keep the probability below 1


@stored("lookup")
@dataclass(frozen=True)
class Lookup:
    """A row that was seen in training has the same y again with `probability`.

    keys: the sorted `row_keys` of the training rows whose x has one y, which is in `values`.
    """

    keys: Ints
    values: Floats
    probability: float

    def add_to(self, rest: Distribution, x: Floats) -> Distribution:
        keys = row_keys(x)
        place = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        seen = self.keys[place] == keys
        return PointMass(rest, self.values[place], self.probability * seen) if seen.any() else rest

    def is_sound(self) -> bool:
        return have_length(len(self.keys), self.keys, self.values)


def fit_lookup(data: Dataset, copies: Ints) -> Lookup | None:
    """From distinct rows that each came `copies` times; None unless most repeats of an x repeat its y."""
    if not data.levels.all():  # equal counts of measured rows mean a table pasted again, not a lookup
        copies = copies // np.gcd.reduce(copies)
    if np.minimum(copies - 1, _MOST_REPEATS).sum() < 2 * _MOST_REPEATS:
        return None
    keys, first, place, distinct_y = np.unique(
        row_keys(data.x), return_index=True, return_inverse=True, return_counts=True
    )
    repeats = np.minimum(np.bincount(place, copies) - 1, _MOST_REPEATS)
    agrees = distinct_y == 1
    probability = float(repeats[agrees].sum() / (repeats.sum() + _IMAGINED_FAILURES))
    return Lookup(keys[agrees], data.y[first][agrees], probability) if probability > 0.5 else None
