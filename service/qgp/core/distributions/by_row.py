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

    def take(self, rows: Ints) -> "ByRow":
        owner, place = np.empty((2, len(self)), int)
        for index, (own, _) in enumerate(self.parts):
            owner[own], place[own] = index, np.arange(len(own))
        taken = [(np.flatnonzero(owner[rows] == index), part) for index, (_, part) in enumerate(self.parts)]
        return ByRow([(own, part.take(place[rows[own]])) for own, part in taken if len(own)])

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        moments = np.empty((2, *tau.shape))
        for rows, part in self.parts:
            moments[:, rows] = part.partial_moments(tau[rows], centre[rows])
        return moments
