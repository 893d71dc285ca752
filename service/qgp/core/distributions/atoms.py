"""Distributions that give exact values a probability: at a bound, on a grid, or at one point.

Each wraps another, and keeps its quantiles in order exactly.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions.base import Distribution

_OPEN_UNIT_INTERVAL = 5e-324, 1 - 2.0**-53


@dataclass(frozen=True)
class Clipped(Distribution):
    """The distribution of clip(Y, lower, upper): the mass beyond a bound sits on it."""

    inner: Distribution
    lower: float = -np.inf
    upper: float = np.inf

    def __len__(self) -> int:
        return len(self.inner)

    def invert(self, tau: Floats) -> Floats:
        return np.minimum(np.maximum(self.inner.invert(tau), self.lower), self.upper)

    def cdf(self, y: Floats) -> Floats:
        return np.where(y < self.lower, 0.0, np.where(y >= self.upper, 1.0, self.inner.cdf(y)))


@dataclass(frozen=True)
class Rounded(Distribution):
    """`inner`, moved to the nearest of the increasing `values`."""

    inner: Distribution
    values: Floats

    def __len__(self) -> int:
        return len(self.inner)

    @property
    def _edges(self) -> Floats:
        return self.values[:-1] + np.diff(self.values) / 2

    def invert(self, tau: Floats) -> Floats:
        return self.values[self._edges.searchsorted(self.inner.invert(tau))]

    def cdf(self, y: Floats) -> Floats:
        passed = self.values.searchsorted(y, side="right")
        next_edge = self._edges[np.clip(passed - 1, 0, len(self.values) - 2)]
        inside = self.inner.cdf(next_edge)
        return np.where(passed == 0, 0.0, np.where(passed == len(self.values), 1.0, inside))


@dataclass(frozen=True)
class PointMass(Distribution):
    """Exactly `value` (n,) with `probability` (n,), which is below 1; otherwise `inner`."""

    inner: Distribution
    value: Floats
    probability: Floats

    def __len__(self) -> int:
        return len(self.inner)

    def invert(self, tau: Floats) -> Floats:
        value, probability = self.value[:, None], self.probability[:, None]
        mass_below = (1 - probability) * self.inner.cdf(self.value)[:, None]
        is_below = tau <= mass_below
        is_above = tau > mass_below + probability
        inner_level = np.where(is_below, tau, tau - probability) / (1 - probability)
        rest = self.inner.invert(np.clip(inner_level, *_OPEN_UNIT_INTERVAL))
        return np.where(is_below, np.minimum(rest, value), np.where(is_above, np.maximum(rest, value), value))

    def cdf(self, y: Floats) -> Floats:
        rest = (1 - self.probability) * self.inner.cdf(y)
        return np.minimum(rest + self.probability * (y >= self.value), 1.0)
