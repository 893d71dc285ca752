"""The training rows that are like a row in all but its ordered cells, and so show what is usual for those.

A model knows little at other values: its answers there are wide, and say nothing of the order.
"""

from dataclasses import dataclass

import numpy as np
from scipy import spatial

from qgp.core.data import Dataset, Floats, Ints
from qgp.core.numerics.arrays import normal_scores, quantised
from qgp.core.numerics.linalg import ridge
from qgp.core.preprocessing.encoding import OneHotEncoder
from qgp.core.state import stored

_EMPHASIS = 3  # the distance between two rows whose expected cells differ by their error
_LEAST_ERROR = 0.1  # of an expected cell's normal score


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours:
    """Rows are near if their encoded cells are, and the ordered cells that `slopes` expect from those."""

    encoder: OneHotEncoder
    slopes: Floats
    known: Floats

    @classmethod
    def fit(cls, rest: Dataset, cells: Floats) -> "Neighbours":
        """rest: rows that ignore the ordered columns. cells: (columns, n), theirs in those."""
        encoder = OneHotEncoder.fit(rest.x, rest.levels)
        known, scores = encoder(rest.x), np.transpose([normal_scores(each) for each in cells])
        centred = known - known.mean(axis=0)
        slopes = ridge(centred.T @ centred, centred.T @ scores, np.ones(known.shape[1]))[0]
        error = np.maximum(np.std(scores - centred @ slopes, axis=0), _LEAST_ERROR)
        return cls(encoder, _EMPHASIS * slopes / error, known)

    def __call__(self, x: Floats) -> Ints:
        """(n, m), the `known` rows from the nearest on. Ties break alike in any batch."""
        asked, known = (np.c_[each, quantised(each @ self.slopes)] for each in (self.encoder(x), self.known))
        return np.argsort(spatial.distance.cdist(asked, known, "sqeuclidean"), kind="stable")
