"""Durations that may never end."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Ints
from qgp.core.distributions.atoms import OPEN_UNIT_INTERVAL
from qgp.core.distributions.base import Distribution


@dataclass(frozen=True)
class Unending(Distribution):
    """`inner` with probability `ending` (n,), which is above 0; otherwise infinity."""

    inner: Distribution
    ending: Floats

    def __len__(self) -> int:
        return len(self.inner)

    def invert(self, tau: Floats) -> Floats:
        level = tau / self.ending[:, None]
        return np.where(level < 1, self.inner.invert(np.clip(level, *OPEN_UNIT_INTERVAL)), np.inf)

    def cdf(self, y: Floats) -> Floats:
        return np.where(y == np.inf, 1.0, self.ending * self.inner.cdf(y))

    def never(self) -> Floats:
        return 1 - self.ending

    def take(self, rows: Ints) -> "Unending":
        return Unending(self.inner.take(rows), self.ending[rows])

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        ending = self.ending[:, None]
        finite = ending * self.inner.partial_moments(np.minimum(tau / ending, 1), centre)
        return np.where(tau <= ending, finite, np.inf)
