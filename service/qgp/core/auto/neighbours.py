"""Nearest training rows under a learned metric."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from qgp.core.data import Floats, Ints

SEARCH_WIDTH = 10  # a KD-tree is slow in more dimensions


@dataclass(frozen=True)
class Neighbours:
    """`points` (n, k) are the training rows times `metric` (d, k), the widest dimensions first."""

    metric: Floats
    points: Floats

    @classmethod
    def fit(cls, x: Floats, metric: Floats, width: int) -> "Neighbours":
        """Keep the `width` principal axes of x @ metric."""
        sample = (x[:2000] - x[:2000].mean(axis=0)) @ metric
        metric = metric @ np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :width]
        return cls(metric, _single(x @ metric))

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points[:, :SEARCH_WIDTH], leafsize=24, balanced_tree=False)

    def project(self, x: Floats) -> Floats:
        return _single(x @ self.metric).astype(float)

    def nearest(self, z: Floats, count: int, own: Ints | None) -> tuple[Floats, Ints]:
        """Distances and indices (n, count) of points near z, leaving out each row's `own` point."""
        distance, index = self._tree.query(z[:, :SEARCH_WIDTH], count + (own is not None), eps=1)
        if own is None:
            return distance, index
        others = np.argsort(index == own[:, None], axis=1, kind="stable")[:, :-1]
        return np.take_along_axis(distance, others, 1), np.take_along_axis(index, others, 1)


def _single(z: Floats) -> Floats:
    """Drop the last bits, which vary with the batch, so that a row always finds the same neighbours."""
    return np.asarray(np.rint(z * 2.0**20) / 2.0**20, np.float32)
