"""Distributions that give exact values a probability: at a bound, on a grid, or at one point.

Each wraps another, and keeps its quantiles in order exactly.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.distributions.base import Distribution
from qgp.core.numerics.arrays import blocks, halfway

OPEN_UNIT_INTERVAL = 5e-324, 1 - 2.0**-53
_SUMMED_LEVELS = np.array([2.0**-53, 1 - 2.0**-53])  # a grid's values beyond these add nothing to a moment
_SUMMED_AT_ONCE = 20_000  # pairs of a row and a value of the grid


@dataclass(frozen=True)
class Clipped(Distribution):
    """The distribution of clip(Y, lower, upper): the mass beyond a bound sits on it."""

    inner: Distribution
    lower: float = -np.inf
    upper: float = np.inf
    _per_row = ("inner",)

    def invert(self, tau: Floats) -> Floats:
        return np.minimum(np.maximum(self.inner.invert(tau), self.lower), self.upper)

    def cdf(self, y: Floats) -> Floats:
        return np.where(y < self.lower, 0.0, np.where(y >= self.upper, 1.0, self.inner.cdf(y)))

    def never(self) -> Floats:
        return self.inner.never() * (self.upper == np.inf)

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        start: Floats = np.zeros((len(self), 1))
        end: Floats = np.ones((len(self), 1))
        on_bounds = np.zeros((2, *tau.shape))
        if np.isfinite(self.lower):
            start = self.inner.cdf(np.full(len(self), self.lower))[:, None]
            on_bounds += _powers(self.lower - centre[:, None]) * np.minimum(tau, start)
        if np.isfinite(self.upper):
            end = self.inner.cdf(np.full(len(self), self.upper))[:, None]
            on_bounds += _powers(self.upper - centre[:, None]) * np.maximum(tau - end, 0)
        inside = self.inner.partial_moments(np.c_[start, np.clip(tau, start, end)], centre)
        return np.asarray(on_bounds + (inside[..., 1:] - inside[..., :1]))


@dataclass(frozen=True)
class Rounded(Distribution):
    """`inner`, moved to one of the increasing `values`. The `edges` part them, by default halfway."""

    inner: Distribution
    values: Floats
    edges: Floats | None = None
    _per_row = ("inner",)

    @property
    def _edges(self) -> Floats:
        return halfway(self.values) if self.edges is None else self.edges

    def invert(self, tau: Floats) -> Floats:
        return self.values[self._edges.searchsorted(self.inner.invert(tau))]

    def cdf(self, y: Floats) -> Floats:
        passed = self.values.searchsorted(y, side="right")
        next_edge = self._edges[np.clip(passed - 1, 0, len(self.values) - 2)]
        inside = self.inner.cdf(next_edge)
        return np.where(passed == 0, 0.0, np.where(passed == len(self.values), 1.0, inside))

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        """Sums over the values that each row can take."""
        first, last = self.values.searchsorted(self.quantiles(_SUMMED_LEVELS)).T
        steps = np.arange((last - first).max() + 1)
        moments = np.empty((2, *tau.shape))
        for block in blocks(len(self), _SUMMED_AT_ONCE // len(steps) + 1):
            rows = np.arange(block.start, block.stop)
            values = self.values.take(first[rows, None] + steps, mode="clip")
            cdf = self.take(rows.repeat(len(steps))).cdf(values.ravel()).reshape(values.shape)
            levels = np.c_[np.zeros(len(rows)), cdf[:, :-1], np.ones(len(rows))]
            sums = np.cumsum(_powers(values - centre[rows, None]) * np.diff(levels), axis=2)
            for own, row in enumerate(rows):
                for power in range(2):
                    moments[power, row] = np.interp(tau[row], levels[own], np.r_[0, sums[power, own]])
        return moments


@dataclass(frozen=True)
class PointMass(Distribution):
    """Exactly `value` (n,) with `probability` (n,), which is below 1; otherwise `inner`."""

    inner: Distribution
    value: Floats
    probability: Floats
    _per_row = "inner", "value", "probability"

    @classmethod
    def unending(cls, inner: Distribution, ending: Floats) -> "PointMass":
        """A duration that is `inner` with probability `ending` (n,), and otherwise infinite."""
        return cls(inner, np.full(len(ending), np.inf), np.minimum(1 - ending, OPEN_UNIT_INTERVAL[1]))

    def never(self) -> Floats:
        return np.where(self.value == np.inf, self.probability, 0)

    def invert(self, tau: Floats) -> Floats:
        value, probability = self.value[:, None], self.probability[:, None]
        mass_below = (1 - probability) * self.inner.cdf(self.value)[:, None]
        is_below = tau <= mass_below
        is_above = tau > mass_below + probability
        inner_level = np.where(is_below, tau, tau - probability) / (1 - probability)
        rest = self.inner.invert(np.clip(inner_level, *OPEN_UNIT_INTERVAL))
        return np.where(is_below, np.minimum(rest, value), np.where(is_above, np.maximum(rest, value), value))

    def cdf(self, y: Floats) -> Floats:
        rest = (1 - self.probability) * self.inner.cdf(y)
        return np.minimum(rest + self.probability * (y >= self.value), 1.0)

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        probability = self.probability[:, None]
        mass_below = (1 - probability) * self.inner.cdf(self.value)[:, None]
        on_value = np.clip(tau - mass_below, 0, probability)
        inner_level = np.where(tau < 1, np.clip((tau - on_value) / (1 - probability), 0, 1), 1.0)
        rest = (1 - probability) * self.inner.partial_moments(inner_level, centre)
        return np.asarray(
            rest + _powers(np.where(on_value > 0, (self.value - centre)[:, None], 0)) * on_value
        )


def _powers(values: Floats) -> Floats:
    """The values and their squares, along a new first axis."""
    return np.stack([values, values * values])
