"""The second GP of `hqgp`, which models the log noise variance."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats
from qgp.core.gp.ard.kernel import ArdKernel, Pullback, spread
from qgp.core.gp.ard.points import PointEncoder
from qgp.core.numerics.linalg import cholesky, inverse, solve
from qgp.core.state import stored

_LOCATIONS_PER_FEATURE = 10
_MOST_LOCATIONS = 40
_PRIOR_SD_OF_LOG_VARIANCE = 2.0
_PRIOR_SD_OF_LOG_LENGTH = 1.0


@stored("noise_field")
@dataclass(frozen=True)
class NoiseField:
    """log σn²(x), less its level: the GP's mean given the latent values Z at `locations`.

    Z is held whitened, as Z = L · whitened with LLᵀ the Gram matrix of the locations. Its prior is
    then N(0, I) whatever the kernel; otherwise the joint maximum is a kernel of no variance.

    nugget: a share of the kernel's variance, which keeps close locations from making the gradient noisy.
    reach: the noise variance stays within exp(±reach) of its level.
    """

    kernel: ArdKernel
    locations: Floats
    whitened: Floats
    nugget: float = 1e-6
    reach: float = 12.0

    @classmethod
    def flat(
        cls,
        kernel: ArdKernel,
        points: Floats,
        encoder: PointEncoder,
        count: int | None,
        rng: np.random.Generator,
    ) -> "NoiseField":
        """Constant noise, at the centre of the prior; `kernel` gives the family and the columns."""
        features = len(kernel.lengths)
        kernel = kernel.at(_prior(features)[0])
        count = count or int(np.clip(_LOCATIONS_PER_FEATURE * features, 1, _MOST_LOCATIONS))
        if features == 1 and not len(kernel.codes):
            locations = np.linspace(encoder.low, encoder.high, count)
        else:
            locations = spread(kernel, points, count, rng)
        return cls(kernel, locations, np.zeros(len(locations)))

    @property
    def parameters(self) -> Floats:
        """The kernel's, as in `ArdKernel.at`, then `whitened`."""
        return np.asarray(np.r_[np.log(self.kernel.variance), np.log(self.kernel.lengths), self.whitened])

    def at(self, parameters: Floats) -> "NoiseField":
        of_kernel, whitened = np.split(parameters, [-len(self.whitened)])
        return replace(self, kernel=self.kernel.at(of_kernel), whitened=whitened)

    def __call__(self, points: Floats) -> Floats:
        coefficients = solve(self._factor(self.kernel(self.locations)), self.whitened, transposed=True)
        field = (self.kernel(points, self.locations) * coefficients).sum(axis=1)
        return np.asarray(np.clip(field, -self.reach, self.reach))

    def with_prior(self, points: Floats) -> tuple[Floats, float, Pullback]:
        """The field (n,) at the training points, and −log prior of `parameters`, less its constant.

        The pullback takes a loss's gradient in the field, and gives that of loss − log prior.
        """
        gram, gram_pullback = self.kernel.with_pullback(self.locations)
        cross, cross_pullback = self.kernel.with_pullback(points, self.locations)
        factor = self._factor(gram)
        basis = solve(factor, cross.T)
        field = self.whitened @ basis
        # Once Z is whitened, a wilder kernel costs nothing, and the joint maximum fits spikes. So the
        # kernel's prior includes the Occam factor that integrating Z out would bring: each row
        # carries information ½ about its log variance.
        occam = cholesky(np.eye(len(gram)) + basis @ basis.T / 2)
        centre, deviation = _prior(len(self.kernel.lengths))
        score = (self.parameters[: len(centre)] - centre) / deviation
        penalty = (score @ score + self.whitened @ self.whitened) / 2 + np.log(np.diag(occam)).sum()

        def pullback(gradient: Floats) -> Floats:
            gradient = np.where(np.abs(field) < self.reach, gradient, 0)
            by_basis = np.outer(self.whitened, gradient) + inverse(occam) @ basis / 2
            # dL = L Φ(L⁻¹ dK L⁻ᵀ), where Φ keeps the lower triangle and half the diagonal.
            triangle = np.tril(by_basis @ basis.T)
            triangle[np.diag_indices(len(gram))] /= 2
            by_gram = -solve(factor, solve(factor, triangle, transposed=True).T, transposed=True)
            by_kernel = cross_pullback(solve(factor, by_basis, transposed=True).T) + gram_pullback(by_gram)
            by_kernel[0] += self.nugget * self.kernel.variance * np.trace(by_gram)
            return np.asarray(np.r_[by_kernel + score / deviation, basis @ gradient + self.whitened])

        return np.clip(field, -self.reach, self.reach), float(penalty), pullback

    def _factor(self, gram: Floats) -> Floats:
        return cholesky(gram + self.nugget * self.kernel.variance * np.eye(len(gram)))


def _prior(features: int) -> tuple[Floats, Floats]:
    """The means and deviations of the kernel's parameters. Typical rows are about a length apart."""
    centre = np.r_[0.0, np.full(features, np.log(max(features, 1)) / 2)]
    return centre, np.r_[_PRIOR_SD_OF_LOG_VARIANCE, np.full(features, _PRIOR_SD_OF_LOG_LENGTH)]
