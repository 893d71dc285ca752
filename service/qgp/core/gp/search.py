"""The nearest training rows under a linear metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from qgp.core.data import Floats, Ints
from qgp.core.numerics.arrays import quantised
from qgp.core.numerics.parallel import threads
from qgp.core.state import stored
from qgp.core.validation import LeaveOneOut, Validation

_AXES_ROWS = 2000  # enough to find the principal axes
_BITS = 20  # kept of a coordinate. The others vary with the batch, and would change a row's neighbours.
_LEAF = 24
_SLACK = 1.0  # halves the time of a search, and the neighbours are seldom much further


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
    def fit(cls, x: Floats, metric: Floats, kept: int, dimensions: int) -> "NeighbourSearch":
        """Keep that many principal axes of x @ metric."""
        sample = (x[:_AXES_ROWS] - x[:_AXES_ROWS].mean(axis=0)) @ metric
        axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :kept]
        return cls.under(x, metric @ axes, dimensions)

    @classmethod
    def under(cls, x: Floats, metric: Floats, dimensions: int) -> "NeighbourSearch":
        return cls(metric, _single(x @ metric), dimensions, _SLACK)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points[:, : self.dimensions], leafsize=_LEAF, balanced_tree=False)

    def project(self, x: Floats) -> Floats:
        return _single(x @ self.metric).astype(float)

    def nearest(self, z: Floats, count: int) -> Nearest:
        """To projected rows z."""
        return Nearest(*self._tree.query(z[:, : self.dimensions], count, eps=self.slack, workers=threads()))

    def nearest_others(self, z: Floats, count: int, own: Ints) -> Nearest:
        """To projected training rows, leaving out each row's `own` point."""
        distance, row = self.nearest(z, count + 1)
        others = np.argsort(row == own[:, None], axis=1, kind="stable")[:, :-1]
        return Nearest(np.take_along_axis(distance, others, 1), np.take_along_axis(row, others, 1))

    def held_out(self, z: Floats, count: int, validation: Validation) -> Nearest:
        """To the first of the validation's rows, projected as z, among the points that may inform each."""
        if isinstance(validation, LeaveOneOut):
            return self.nearest_others(z, count, validation.rows[: len(z)])
        found = Nearest(np.empty((len(z), count)), np.empty((len(z), count), int))
        for fold in validation.folds():
            allowed, held = fold.training[fold.training < len(self.points)], fold.held[fold.held < len(z)]
            distance, place = replace(self, points=self.points[allowed]).nearest(z[held], count)
            found.distance[held], found.row[held] = distance, allowed[place]
        return found


def _single(z: Floats) -> Floats:
    return quantised(z, _BITS).astype(np.float32)
