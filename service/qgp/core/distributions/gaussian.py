"""The normal distribution, its scores, and integrals of a polynomial in such a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.data import Floats
from qgp.core.distributions.base import Distribution

FARTHEST_SCORE = 39.0
"""It stands for infinity: the density there is less than the least float."""

_CELLS = 2.0**26  # per power of two, in `normal_score`


@dataclass(frozen=True)
class Gaussian(Distribution):
    """N(mean, deviation²), both (n,). A deviation of 0 is a point mass."""

    mean: Floats
    deviation: Floats
    _per_row = "mean", "deviation"

    def invert(self, tau: Floats) -> Floats:
        return self.mean[:, None] + self.deviation[:, None] * normal_score(tau)

    def cdf(self, y: Floats) -> Floats:
        point = np.where(y < self.mean, -np.inf, np.inf)
        with np.errstate(over="ignore"):
            score = np.divide(y - self.mean, self.deviation, out=point, where=self.deviation > 0)
        return np.asarray(special.ndtr(score))

    def partial_moments(self, tau: Floats, centre: Floats) -> Floats:
        line = (self.mean - centre)[:, None], self.deviation[:, None]
        return polynomial_integrals(line, np.array(-FARTHEST_SCORE), scores_of(tau))


def normal_score(tau: Floats) -> Floats:
    """Φ⁻¹(τ) for 0 < τ < 1, never decreasing in τ even between neighbouring floats.

    `ndtri` can step back by a rounding error. So it is only evaluated on a grid, whose steps
    dwarf that error, and joined by straight lines, which floating point keeps in order.
    """
    mantissa, exponent = np.frexp(np.minimum(tau, 1 - tau))
    along, cell = np.modf(mantissa * _CELLS)
    low = special.ndtri(np.ldexp(cell / _CELLS, exponent))
    high = special.ndtri(np.ldexp((cell + 1) / _CELLS, exponent))
    score: Floats = np.minimum(low + along * (high - low), high)
    return np.where(tau > 0.5, -score, score)


def scores_of(tau: Floats) -> Floats:
    """Φ⁻¹ of levels in [0, 1], kept finite."""
    return np.asarray(np.clip(special.ndtri(tau), -FARTHEST_SCORE, FARTHEST_SCORE))


def polynomial_integrals(terms: Sequence[Floats], low: Floats, high: Floats) -> Floats:
    """∫ p(z) φ(z) dz and ∫ p(z)² φ(z) dz from `low` to `high`, stacked, for p(z) = Σ terms[k] · zᵏ."""
    moments = _truncated_moments(low, high, 2 * len(terms) - 1)
    first = sum(term * moments[k] for k, term in enumerate(terms))
    second = sum(one * other * moments[j + k] for j, one in enumerate(terms) for k, other in enumerate(terms))
    return np.array([first, second])


def _truncated_moments(low: Floats, high: Floats, count: int) -> list[Floats]:
    """∫ zᵏ φ(z) dz for k from 0, each from that of k − 2 by parts."""
    at_low, at_high = (np.exp(-end * end / 2) / np.sqrt(2 * np.pi) for end in (low, high))
    moments = [special.ndtr(high) - special.ndtr(low), at_low - at_high]
    for k in range(2, count):
        moments.append((k - 1) * moments[k - 2] + low ** (k - 1) * at_low - high ** (k - 1) * at_high)
    return moments
