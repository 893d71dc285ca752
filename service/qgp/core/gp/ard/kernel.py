"""Stationary kernels with a length per feature, and their gradients."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from qgp.core.config import Correlation
from qgp.core.data import Floats, Ints
from qgp.core.gp.correlations import SQUARES_PER_LENGTH, correlation_and_slope
from qgp.core.state import stored

# The s² at which a correlation is e⁻¹⁰⁰: zero in effect, yet clear of slow subnormal numbers.
_GAUSSIAN_REACH, _MATERN_REACH = 600.0, 100.0**2
_APART = 1e-200  # the least s², since the slope of Matérn 1/2 divides by s

Pullback = Callable[[Floats], Floats]
"""Maps a loss's gradient in some result to its gradient in the parameters behind that result."""


@stored("ard_kernel")
@dataclass(frozen=True)
class ArdKernel:
    """k(a, b) = variance · c(r), with r² = Σ (aⱼ − bⱼ)² / lengthsⱼ², where unequal codes are 1 apart.

    lengths: (d,), one for each column of x.
    numbers, codes: the column of x behind each column of the points, as in `PointEncoder`.
    jitter: added to a point's correlation with itself, so that every Gram matrix can be factorised.
    """

    name: Correlation
    variance: float
    lengths: Floats
    numbers: Ints
    codes: Ints
    jitter: float = 1e-10

    def at(self, parameters: Floats) -> "ArdKernel":
        """The kernel with these (1 + d,) logarithms of variance and lengths."""
        return replace(self, variance=float(np.exp(parameters[0])), lengths=np.exp(parameters[1:]))

    def __call__(self, a: Floats, b: Floats | None = None) -> Floats:
        """The covariances (len(a), len(b)); without b, the Gram matrix of a, with `jitter`."""
        return self.with_pullback(a, b)[0]

    def with_pullback(self, a: Floats, b: Floats | None = None) -> tuple[Floats, Pullback]:
        """The covariances, and the pullback to the parameters of `at`."""
        other = a if b is None else b
        correlation, slope = self._correlation(self.squared_distances(a, other))
        covariance = self.variance * correlation
        if b is None:
            covariance[np.diag_indices(len(a))] += self.jitter * self.variance

        def pullback(gradient: Floats) -> Floats:
            # dk / d log(length) = variance · slope · (aⱼ − bⱼ)² / length². Expanding the square
            # sums this over all pairs with no (n, n, d) array.
            (left, left_codes), (right, right_codes) = self._split(a), self._split(other)
            pull = gradient * slope
            squares = pull.sum(1) @ left**2 + pull.sum(0) @ right**2 - 2 * (left * (pull @ right)).sum(0)
            unequal = [np.vdot(pull, p[:, None] != q) for p, q in zip(left_codes, right_codes, strict=True)]
            total = np.bincount(np.r_[self.numbers, self.codes], np.r_[squares, unequal], len(self.lengths))
            return np.asarray(np.r_[np.vdot(gradient, covariance), self.variance * total / self.lengths**2])

        return covariance, pullback

    def _correlation(self, r2: Floats) -> tuple[Floats, Floats]:
        """c, and its slope −2 dc/dr², which is left at 0 between equal points."""
        scale = SQUARES_PER_LENGTH[self.name]
        reach = _GAUSSIAN_REACH if self.name == "squared_exponential" else _MATERN_REACH
        correlation, slope = correlation_and_slope(self.name, np.clip(scale * r2, _APART, reach))
        slope *= scale
        slope[r2 == 0] = 0
        return correlation, slope

    def squared_distances(self, a: Floats, b: Floats) -> Floats:
        """r², pair by pair: unlike a matrix product, this gives a row the same bits in any batch."""
        (left, left_codes), (right, right_codes) = self._split(a), self._split(b)
        lengths = self.lengths[self.numbers]
        r2: Floats = cdist(left / lengths, right / lengths, "sqeuclidean")
        for p, q, length in zip(left_codes, right_codes, self.lengths[self.codes], strict=True):
            r2 += (p[:, None] != q) / length**2
        return r2

    def _split(self, points: Floats) -> tuple[Floats, Floats]:
        """The numbers (n, p) and the codes (q, n)."""
        return points[:, : len(self.numbers)], points[:, len(self.numbers) :].T


def spread(kernel: ArdKernel, points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """At most `count` distinct points, drawn one by one where the earlier ones leave gaps.

    This is the seeding of k-means++, with distances capped so that outliers do not take every place.
    """
    chosen: list[int] = []
    gap = np.ones(len(points))
    while len(chosen) < count and gap.any():
        chosen.append(row := int(rng.choice(len(points), p=gap / gap.sum())))
        gap = np.minimum(gap, kernel.squared_distances(points[row : row + 1], points)[0])
    return points.take(chosen, axis=0)
