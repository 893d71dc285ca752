"""What held-out quantiles are scored against."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.numerics.arrays import TINY
from qgp.core.validation import FOLDS


@dataclass(frozen=True)
class Outcomes:
    """y and weight (m,) of held-out rows, and the `limits` of an answer. `clusters`: as in `Validation`."""

    y: Floats
    weight: Floats
    limits: Floats
    clusters: Ints | None = None

    def take(self, rows: Bools) -> "Outcomes":
        clusters = None if self.clusters is None else self.clusters[rows]
        return Outcomes(self.y[rows], self.weight[rows], self.limits, clusters)

    def design_effect(self, values: Floats) -> float:
        """Kish's: how many times fewer independent rows would tell the mean of `values` (m,) as well."""
        if self.clusters is None:
            return 1.0
        deviations = self.weight * (values - np.average(values, weights=self.weight))
        by_cluster = np.bincount(self.clusters, deviations)
        return max(float(by_cluster @ by_cluster / (deviations @ deviations + TINY)), 1.0)

    def folds(self) -> list[Bools]:
        """Sets of whole clusters, for judging what is learned from these errors. There may be none."""
        if self.clusters is None:
            return []
        fold = self.clusters % FOLDS
        present = np.unique(fold)
        return [fold == each for each in present] if len(present) > 1 else []
