"""The nearest training rows under a linear metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import quantised
from qgp.core.numerics.parallel import threads
from qgp.core.state import stored

DIMENSIONS = 16
"""The principal axes that a metric keeps."""

_SEARCHED = 10  # of those; a KD-tree is slow in more
_AXES_ROWS = 2000  # enough to find the principal axes
_BITS = 20  # kept of a coordinate. The others vary with the batch, and would change a row's neighbours.
_LEAF = 24
_SLACK = 0.5  # saves much of the time. With more, which neighbours are found turns on slight changes.


class Nearest(NamedTuple):
    """The distances and indices (n, count) of each row's neighbours, the nearest first."""

    distance: Floats
    row: Ints


@stored("neighbour_search")
@dataclass(frozen=True)
class NeighbourSearch:
    """`points` (n, k) are the training rows times `metric` (d, k), the widest dimensions first.

    The search uses the first `dimensions`, and may return points up to 1 + `slack` times too far away.
    """

    metric: Floats
    points: Floats
    dimensions: int
    slack: float

    @classmethod
    def fit(cls, x: Floats, metric: Floats) -> "NeighbourSearch":
        """Keep the principal axes of x @ metric."""
        sample = (x[:_AXES_ROWS] - x[:_AXES_ROWS].mean(axis=0)) @ metric
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :DIMENSIONS]
        return cls.under(x, metric @ axes)

    @classmethod
    def under(cls, x: Floats, metric: Floats) -> "NeighbourSearch":
        return cls(metric, _single(x @ metric), _SEARCHED, _SLACK)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points[:, : self.dimensions], leafsize=_LEAF, balanced_tree=False)

    def project(self, x: Floats) -> Floats:
        return _single(x @ self.metric).astype(float)

    def nearest(self, z: Floats, count: int) -> Nearest:
        """To projected rows z."""
        return Nearest(*self._tree.query(z[:, : self.dimensions], count, eps=self.slack, workers=threads()))

    def nearest_others(self, z: Floats, count: int, own: Ints) -> Ints:
        """The neighbours (n, count) of projected training rows, leaving out each row's `own` point."""
        rows = self.nearest(z, count + 1).row
        others = np.argsort(rows == own[:, None], axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(rows, others, 1)


def _single(z: Floats) -> Floats:
    return quantised(z, _BITS).astype(np.float32)
