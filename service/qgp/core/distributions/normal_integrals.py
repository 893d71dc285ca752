"""Integrals of a polynomial in a standard normal score, and of its square, in closed form."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from qgp.core.data import Floats

FARTHEST_SCORE = 39.0
"""It stands for infinity: the density there is less than the least float."""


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
