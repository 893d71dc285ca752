"""The second GP of `hqgp`, which models the log noise variance."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.paper.encoding import Encoder, Points
from qgp.core.paper.kernels import Kernel, Pullback, spread
from qgp.core.paper.posterior import cholesky, solve

_LOCATIONS_PER_FEATURE = 10
_MOST_LOCATIONS = 40
_NUGGET = 1e-6  # of the kernel's variance; keeps close locations from making the gradient noisy
_RANGE = 12.0  # the noise variance stays within exp(±12) of its level
_PRIOR_SD_OF_LOG_VARIANCE = 1.0
_PRIOR_SD_OF_LOG_LENGTH = 1.0


@dataclass(frozen=True)
class NoiseField:
    """log σn²(x), less its level: the GP's mean given the latent values Z at `locations`.

    Z is held whitened, as Z = L · whitened with LLᵀ the Gram matrix of the locations. Its prior is
    then N(0, I) whatever the kernel; otherwise the joint maximum is a kernel of no variance.
    """

    kernel: Kernel
    locations: Points
    whitened: Floats

    @classmethod
    def flat(
        cls, kernel: Kernel, encoder: Encoder, points: Points, count: int | None, rng: np.random.Generator
    ) -> "NoiseField":
        """Constant noise, at the centre of the prior; `kernel` gives the family and the columns."""
        features = len(kernel.lengths)
        kernel = kernel.at(_prior(features)[0])
        count = count or int(np.clip(_LOCATIONS_PER_FEATURE * features, 1, _MOST_LOCATIONS))
        if features == 1 and not len(encoder.codes):
            locations = Points(np.linspace(encoder.low, encoder.high, count), np.empty((count, 0)))
        else:
            locations = spread(kernel, points, count, rng)
        return cls(kernel, locations, np.zeros(len(locations)))

    @property
    def parameters(self) -> Floats:
        """The kernel's, as in `Kernel.at`, then `whitened`."""
        return np.asarray(np.r_[np.log(self.kernel.variance), np.log(self.kernel.lengths), self.whitened])

    def at(self, parameters: Floats) -> "NoiseField":
        of_kernel, whitened = np.split(parameters, [-len(self.whitened)])
        return NoiseField(self.kernel.at(of_kernel), self.locations, whitened)

    def __call__(self, points: Points) -> Floats:
        return self.with_pullback(points)[0]

    def with_pullback(self, points: Points) -> tuple[Floats, Pullback]:
        """The field (n,), and the pullback to `parameters`."""
        gram, gram_pullback = self.kernel.with_pullback(self.locations)
        cross, cross_pullback = self.kernel.with_pullback(points, self.locations)
        nugget = _NUGGET * self.kernel.variance
        factor = cholesky(gram + nugget * np.eye(len(gram)))
        coefficients = solve(factor, self.whitened, transposed=True)
        field = (cross * coefficients).sum(axis=1)

        def pullback(gradient: Floats) -> Floats:
            gradient = np.where(np.abs(field) < _RANGE, gradient, 0)
            by_whitened = solve(factor, gradient @ cross)
            # Through the Cholesky factor: dL = L Φ(L⁻¹ dK L⁻ᵀ), Φ being the lower triangle with half
            # the diagonal.
            triangle = np.tril(np.outer(self.whitened, by_whitened))
            triangle[np.diag_indices(len(gram))] /= 2
            by_gram = -solve(factor, solve(factor, triangle, transposed=True).T, transposed=True)
            by_kernel = cross_pullback(np.outer(gradient, coefficients)) + gram_pullback(by_gram)
            by_kernel[0] += nugget * np.trace(by_gram)
            return np.asarray(np.r_[by_kernel, by_whitened])

        return np.clip(field, -_RANGE, _RANGE), pullback

    def penalty(self) -> tuple[float, Floats]:
        """−log prior of `parameters`, less its constant, and its gradient."""
        centre, deviation = _prior(len(self.kernel.lengths))
        centre = np.pad(centre, (0, len(self.whitened)))
        deviation = np.pad(deviation, (0, len(self.whitened)), constant_values=1)
        score = (self.parameters - centre) / deviation
        return float(score @ score / 2), score / deviation


def _prior(features: int) -> tuple[Floats, Floats]:
    """The means and deviations of the kernel's parameters. Typical rows are about a length apart."""
    centre = np.r_[0.0, np.full(features, np.log(max(features, 1)) / 2)]
    return centre, np.r_[_PRIOR_SD_OF_LOG_VARIANCE, np.full(features, _PRIOR_SD_OF_LOG_LENGTH)]
