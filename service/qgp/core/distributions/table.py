"""A distribution given by a table of its quantiles.

Quantiles stay in order exactly: the code only adds, multiplies by what is not negative, and clips.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints
from qgp.core.distributions.base import Distribution
from qgp.core.distributions.gaussian import FARTHEST_SCORE, normal_score, polynomial_integrals, scores_of

_CACHED_LEVELS = 100  # longer lists of τ are rare, and would swell the cache
_FAR = 1e12  # cells beyond a table's end: the cdf is 0 or 1 long before, and this is safe to square


@dataclass(frozen=True)
class QuantileTable(Distribution):
    """Ordered quantiles `values` (n, m) at increasing normal `scores` (m,), joined by straight lines.

    At a distance d in score beyond either end, the last line goes on as d + bend · d²/2, with
    `bend` (2,) for the lower and upper tail. A bend of 0 is a Gaussian tail; above 0, an exponential one.
    """

    scores: Floats
    values: Floats
    bend: Floats
    _per_row = ("values",)

    def invert(self, tau: Floats) -> Floats:
        if len(tau) == 1 and tau.size <= _CACHED_LEVELS:
            key = (part.astype(float, copy=False).tobytes() for part in (self.scores, self.bend, tau))
            cell, along, beyond = _locate_cached(*key)
            low, high = self.values.take(cell, 1), self.values.take(cell + 1, 1)
        else:
            cell, along, beyond = _locate(self.scores, self.bend, tau)
            low, high = (np.take_along_axis(self.values, place, 1) for place in (cell, cell + 1))
        rise = high - low
        return np.asarray(np.minimum(low + rise * along, high) + rise * beyond)

    def score(self, y: Floats) -> Floats:
        """Φ⁻¹ of the cdf."""
        rows = np.arange(len(self))
        cell = (self.values[:, 1:-1] <= y[:, None]).sum(axis=1)
        low = self.values[rows, cell]
        rise = self.values[rows, cell + 1] - low
        with np.errstate(over="ignore"):
            along = np.divide(y - low, rise, out=np.where(y < low, -np.inf, np.inf), where=rise > 0)
        width = self.scores[cell + 1] - self.scores[cell]
        straight = self.scores[cell] + np.clip(along, -_FAR, _FAR) * width
        inside = np.clip(straight, self.scores[0], self.scores[-1])
        beyond = straight - inside
        bend = self.bend[(beyond > 0).astype(int)]
        return np.asarray(inside + 2 * beyond / (1 + np.sqrt(1 + 2 * bend * np.abs(beyond))))

    def cdf(self, y: Floats) -> Floats:
        return np.asarray(special.ndtr(self.score(y)))

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        terms, score = self._polynomials(centre), scores_of(tau)
        edges = np.r_[-FARTHEST_SCORE, self.scores, FARTHEST_SCORE]
        of_pieces = polynomial_integrals(terms, edges[:-1], edges[1:])
        before = np.pad(of_pieces[..., :-1].cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        piece = self.scores.searchsorted(score)
        own_terms = [np.take_along_axis(term, piece, 1) for term in terms]
        within = polynomial_integrals(own_terms, edges[piece], score)
        return np.asarray(np.take_along_axis(before, piece[None], 2) + within)

    def _polynomials(self, centre: Floats) -> list[Floats]:
        """Q − centre in the score z: the terms (n, m + 1) of 1, z and z², in each tail and cell."""
        slope = np.pad(np.diff(self.values) / np.diff(self.scores), ((0, 0), (1, 1)), mode="edge")
        anchor = np.r_[0, np.arange(len(self.scores))]
        start, value = self.scores[anchor], self.values[:, anchor] - centre[:, None]
        curve = slope * np.r_[-self.bend[0], np.zeros(len(self.scores) - 1), self.bend[1]] / 2
        return [value - slope * start + curve * start**2, slope - 2 * curve * start, curve]


def _locate(scores: Floats, bend: Floats, tau: Floats) -> tuple[Ints, Floats, Floats]:
    """Each level's cell between two scores, and how far along it and beyond the last it is, in cells."""
    score = normal_score(tau)
    cell = scores[1:-1].searchsorted(score, side="right")
    width = np.diff(scores)[cell]
    along = np.maximum(score - scores[cell], 0)
    below = np.maximum(scores[0] - score, 0)
    above = np.maximum(score - scores[-1], 0)
    beyond = above * (1 + above * (bend[1] / 2)) - below * (1 + below * (bend[0] / 2))
    return cell, along / width, beyond / width


@lru_cache(maxsize=256)
def _locate_cached(*arrays: bytes) -> tuple[Ints, Floats, Floats]:
    """`_locate`, for a caller who asks the same levels row after row."""
    return _locate(*(np.frombuffer(array) for array in arrays))
