"""Rows whose distributions come from different models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.distributions.base import Distribution


@dataclass(frozen=True)
class ByRow(Distribution):
    """Sets of rows, each with its distribution. Together they hold each row once."""

    parts: Sequence[tuple[Ints, Distribution]]

    def __len__(self) -> int:
        return sum(len(rows) for rows, _ in self.parts)

    def invert(self, tau: Floats) -> Floats:
        quantiles = np.empty((len(self), tau.shape[1]))
        for rows, part in self.parts:
            quantiles[rows] = part.invert(tau if len(tau) == 1 else tau[rows])
        return quantiles

    def cdf(self, y: Floats) -> Floats:
        levels = np.empty(len(self))
        for rows, part in self.parts:
            levels[rows] = part.cdf(y[rows])
        return levels
