"""The latent function given the data, exactly or through support points.

Throughout, y is standardised and `noise` (n,) is each row's noise variance.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.gp.ard.kernel import ArdKernel
from qgp.core.numerics.linalg import cholesky, inverse, solve
from qgp.core.state import stored


@stored("ard_posterior")
@dataclass(frozen=True)
class ArdPosterior:
    """μ = k*ᵀ · coefficients, and variance k** − |v|² + |inner⁻¹ v|² with v = factor⁻¹ k*.

    Exact: `basis` is the training rows, `factor` is that of K + noise, and there is no `inner`.
    Projected: `basis` is the support points, `factor` is that of Kmm, and `inner` is that of
    I + V noise⁻¹ Vᵀ, where V = factor⁻¹ Kmn.
    """

    kernel: ArdKernel
    basis: Floats
    coefficients: Floats
    factor: Floats
    inner: Floats | None = None

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        """The latent mean and variance, both (n,)."""
        mean, unexplained, uncertain = self._parts(points)
        return mean, unexplained + uncertain

    def covariance_against(self, points: Floats) -> Callable[[Floats], Floats]:
        """The function from n points to their latent posterior covariances (n, m) with these m."""

        def whitened(some: Floats) -> Floats:
            return solve(self.factor, self.kernel(some, self.basis).T)

        right = whitened(points)
        if self.inner is not None:
            right = right - solve(self.inner, solve(self.inner, right), transposed=True)
        return lambda some: self.kernel(some, points) - whitened(some).T @ right

    def held_out(self, points: Floats, y: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """`predict` at training rows, each given all the others. An exact GP takes all of its rows."""
        if self.inner is None:
            precision = np.diag(inverse(self.factor))
            return y - self.coefficients / precision, np.maximum(1 / precision - noise, 0)
        mean, unexplained, uncertain = self._parts(points)
        rest = np.maximum(1 - uncertain / noise, np.finfo(float).eps)  # one minus the row's leverage
        return y - (y - mean) / rest, unexplained + uncertain / rest

    def _parts(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """The mean, and the two terms of the variance: k** − |v|², then |inner⁻¹ v|²."""
        cross = self.kernel(points, self.basis)
        # Coefficients can be huge and cancel, so each row is summed in an order of its own, not BLAS's.
        mean = (cross * self.coefficients).sum(axis=1)
        v = solve(self.factor, cross.T)
        unexplained = np.maximum(self.kernel.variance * (1 + self.kernel.jitter) - (v * v).sum(axis=0), 0)
        uncertain = np.zeros(len(points)) if self.inner is None else (solve(self.inner, v) ** 2).sum(axis=0)
        return mean, unexplained, uncertain


def exact(kernel: ArdKernel, points: Floats, y: Floats, noise: Floats) -> ArdPosterior:
    covariance = kernel(points)
    covariance[np.diag_indices(len(y))] += noise
    factor = cholesky(covariance)
    return ArdPosterior(kernel, points, solve(factor, solve(factor, y), transposed=True), factor)


def projected(
    kernel: ArdKernel, support: Floats, blocks: Iterable[tuple[Floats, Floats, Floats]]
) -> ArdPosterior:
    """The projected process, from blocks of (points, y, noise): O(nm²) time and O(m²) memory."""
    factor = cholesky(kernel(support))
    precision, projection = np.eye(len(support)), np.zeros(len(support))
    for points, y, noise in blocks:
        v = solve(factor, kernel(points, support).T) / np.sqrt(noise)
        precision += v @ v.T
        projection += v @ (y / np.sqrt(noise))
    inner = cholesky(precision)
    whitened = solve(inner, solve(inner, projection), transposed=True)
    return ArdPosterior(kernel, support, solve(factor, whitened, transposed=True), factor, inner)
