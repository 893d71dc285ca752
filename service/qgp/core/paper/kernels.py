"""Stationary kernels with a length per feature, and their gradients."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from qgp.core.data import Floats, Ints
from qgp.core.paper.encoding import Points

JITTER = 1e-10
"""Added to a point's correlation with itself, so that every Gram matrix can be factorised."""

_REACH = 100.0  # exp(−100) is zero in effect, and keeps products clear of slow subnormal numbers


def _squared_exponential(r2: Floats) -> tuple[Floats, Floats]:
    """exp(−r²/2)"""
    correlation = np.exp(-np.minimum(r2 / 2, _REACH))
    return correlation, correlation


def _matern12(r2: Floats) -> tuple[Floats, Floats]:
    """exp(−r)"""
    r = np.minimum(np.sqrt(r2), _REACH)
    correlation = np.exp(-r)
    return correlation, np.divide(correlation, r, out=np.zeros_like(r), where=r > 0)


def _matern32(r2: Floats) -> tuple[Floats, Floats]:
    """(1 + s) exp(−s), with s = √3 r"""
    s = np.minimum(np.sqrt(3 * r2), _REACH)
    decay = np.exp(-s)
    return (1 + s) * decay, 3 * decay


def _matern52(r2: Floats) -> tuple[Floats, Floats]:
    """(1 + s + s²/3) exp(−s), with s = √5 r"""
    s = np.minimum(np.sqrt(5 * r2), _REACH)
    decay = np.exp(-s)
    return (1 + s + s * s / 3) * decay, 5 / 3 * (1 + s) * decay


# Each maps r² to the correlation c and to its slope, −2 dc/dr².
_PROFILES: dict[str, Callable[[Floats], tuple[Floats, Floats]]] = {
    "squared_exponential": _squared_exponential,
    "matern12": _matern12,
    "matern32": _matern32,
    "matern52": _matern52,
}

Pullback = Callable[[Floats], Floats]
"""Maps a loss's gradient in some result to its gradient in the parameters behind that result."""


@dataclass(frozen=True)
class Kernel:
    """k(a, b) = variance · c(r), with r² = Σ (aⱼ − bⱼ)² / lengthsⱼ², where unequal codes are 1 apart.

    lengths: (d,), one for each column of x.
    numbers, codes: the column of x behind each column of `Points`.
    """

    name: str
    variance: float
    lengths: Floats
    numbers: Ints
    codes: Ints

    def at(self, parameters: Floats) -> "Kernel":
        """The kernel with these (1 + d,) logarithms of variance and lengths."""
        return replace(self, variance=float(np.exp(parameters[0])), lengths=np.exp(parameters[1:]))

    def __call__(self, a: Points, b: Points | None = None) -> Floats:
        """The covariances (len(a), len(b)); without b, the Gram matrix of a, with `JITTER`."""
        return self.with_pullback(a, b)[0]

    def with_pullback(self, a: Points, b: Points | None = None) -> tuple[Floats, Pullback]:
        """The covariances, and the pullback to the parameters of `at`."""
        other = a if b is None else b
        correlation, slope = _PROFILES[self.name](self.squared_distances(a, other))
        covariance = self.variance * correlation
        if b is None:
            covariance[np.diag_indices(len(a))] += JITTER * self.variance

        def pullback(gradient: Floats) -> Floats:
            # dk / d log(length) = variance · slope · (aⱼ − bⱼ)² / length². Expanding the square
            # sums this over all pairs with no (n, n, d) array.
            pull, left, right = gradient * slope, a.numbers, other.numbers
            squares = pull.sum(1) @ left**2 + pull.sum(0) @ right**2 - 2 * (left * (pull @ right)).sum(0)
            unequal = [np.vdot(pull, p[:, None] != q) for p, q in zip(a.codes.T, other.codes.T, strict=True)]
            total = np.bincount(np.r_[self.numbers, self.codes], np.r_[squares, unequal], len(self.lengths))
            return np.asarray(np.r_[np.vdot(gradient, covariance), self.variance * total / self.lengths**2])

        return covariance, pullback

    def squared_distances(self, a: Points, b: Points) -> Floats:
        """r², pair by pair: unlike a matrix product, this gives a row the same bits in any batch."""
        lengths = self.lengths[self.numbers]
        r2: Floats = cdist(a.numbers / lengths, b.numbers / lengths, "sqeuclidean")
        for p, q, length in zip(a.codes.T, b.codes.T, self.lengths[self.codes], strict=True):
            r2 += (p[:, None] != q) / length**2
        return r2


def spread(kernel: Kernel, points: Points, count: int, rng: np.random.Generator) -> Points:
    """At most `count` distinct points, drawn one by one where the earlier ones leave gaps.

    This is the seeding of k-means++, with distances capped so that outliers do not take every place.
    """
    chosen: list[int] = []
    gap = np.ones(len(points))
    while len(chosen) < count and gap.any():
        chosen.append(row := int(rng.choice(len(points), p=gap / gap.sum())))
        gap = np.minimum(gap, kernel.squared_distances(points[row : row + 1], points)[0])
    return points[np.array(chosen)]
