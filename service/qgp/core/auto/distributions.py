"""The pieces that `auto`'s predictive distribution is built from.

Each keeps quantiles in order exactly: it only adds, multiplies by what is not negative, and clips.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.distribution import Distribution, normal_score

_RECALLED = 100  # levels


def _locate(scores: Floats, bend: Floats, tau: Floats) -> tuple[Ints, Floats, Floats]:
    """Each level's cell between two scores, and how far along it and beyond the last it is, in cells."""
    score = normal_score(tau)
    cell = scores[1:-1].searchsorted(score, side="right")
    start, width = scores[cell], np.diff(scores)[cell]
    below, above = np.maximum(scores[0] - score, 0), np.maximum(score - scores[-1], 0)
    beyond = above * (1 + above * (bend[1] / 2)) - below * (1 + below * (bend[0] / 2))
    return cell, np.maximum(score - start, 0) / width, beyond / width


@lru_cache(maxsize=256)
def _recall(*arrays: bytes) -> tuple[Ints, Floats, Floats]:
    """`_locate`, for a caller who asks the same levels row after row."""
    return _locate(*(np.frombuffer(array) for array in arrays))


@dataclass(frozen=True)
class Knots(Distribution):
    """Ordered quantiles `values` (n, m) at increasing normal `scores` (m,), joined by straight lines.

    At a distance d in score beyond either end, the last line goes on as d + bend · d²/2, with
    `bend` (2,) for the lower and upper tail. A bend of 0 is a Gaussian tail; above 0, an exponential one.
    """

    scores: Floats
    values: Floats
    bend: Floats

    def __len__(self) -> int:
        return len(self.values)

    def invert(self, tau: Floats) -> Floats:
        if len(tau) == 1 and tau.size <= _RECALLED:
            key = (part.astype(float, copy=False).tobytes() for part in (self.scores, self.bend, tau))
            cell, along, beyond = _recall(*key)
            low, high = self.values.take(cell, 1), self.values.take(cell + 1, 1)
        else:
            cell, along, beyond = _locate(self.scores, self.bend, tau)
            low, high = (np.take_along_axis(self.values, place, 1) for place in (cell, cell + 1))
        rise = high - low
        return np.asarray(np.minimum(low + rise * along, high) + rise * beyond)

    def score(self, y: Floats) -> Floats:
        """Φ⁻¹ of the cdf."""
        rows, cell = np.arange(len(self)), (self.values[:, 1:-1] <= y[:, None]).sum(axis=1)
        low, rise = self.values[rows, cell], self.values[rows, cell + 1] - self.values[rows, cell]
        with np.errstate(over="ignore"):
            along = np.divide(y - low, rise, out=np.where(y < low, -np.inf, np.inf), where=rise > 0)
        straight = self.scores[cell] + np.clip(along, -1e12, 1e12) * (
            self.scores[cell + 1] - self.scores[cell]
        )
        inside = np.clip(straight, self.scores[0], self.scores[-1])
        beyond = straight - inside
        bend = self.bend[(beyond > 0).astype(int)]
        return np.asarray(inside + 2 * beyond / (1 + np.sqrt(1 + 2 * bend * np.abs(beyond))))

    def cdf(self, y: Floats) -> Floats:
        return np.asarray(special.ndtr(self.score(y)))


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
        inside = self.inner.cdf(self._edges[np.clip(passed - 1, 0, len(self.values) - 2)])
        return np.where(passed == 0, 0.0, np.where(passed == len(self.values), 1.0, inside))


@dataclass(frozen=True)
class Spiked(Distribution):
    """Exactly `value` (n,) with probability `chance` (n,), which is below 1; otherwise `inner`."""

    inner: Distribution
    value: Floats
    chance: Floats

    def __len__(self) -> int:
        return len(self.inner)

    def invert(self, tau: Floats) -> Floats:
        value, chance = self.value[:, None], self.chance[:, None]
        start = (1 - chance) * self.inner.cdf(self.value)[:, None]
        before, after = tau <= start, tau > start + chance
        level = np.where(before, tau, tau - chance) / (1 - chance)
        rest = self.inner.invert(np.clip(level, 5e-324, 1 - 2.0**-53))
        return np.where(before, np.minimum(rest, value), np.where(after, np.maximum(rest, value), value))

    def cdf(self, y: Floats) -> Floats:
        return np.minimum((1 - self.chance) * self.inner.cdf(y) + self.chance * (y >= self.value), 1.0)
