"""−log p(y | x), less its constant, with analytic gradients.

Each function returns the loss, its gradient in the parameters of `ArdKernel.at`, and its gradient
in each row's `noise` variance.
"""

import numpy as np

from qgp.core.data import Floats
from qgp.core.gp.ard.kernel import ArdKernel
from qgp.core.numerics.linalg import cholesky, inverse, solve

Evidence = tuple[float, Floats, Floats]


def exact_evidence(kernel: ArdKernel, points: Floats, y: Floats, noise: Floats) -> Evidence:
    """For y ~ N(0, C) with C = K + noise: ½ yᵀC⁻¹y + ½ log |C|."""
    gram, pullback = kernel.with_pullback(points)
    factor = cholesky(gram + np.diag(noise))
    whitened = solve(factor, y)
    alpha = solve(factor, whitened, transposed=True)
    by_covariance = (inverse(factor) - np.outer(alpha, alpha)) / 2
    loss = whitened @ whitened / 2 + np.log(np.diag(factor)).sum()
    return float(loss), pullback(by_covariance), np.diag(by_covariance)


def projected_evidence(
    kernel: ArdKernel, points: Floats, y: Floats, noise: Floats, support: Floats
) -> Evidence:
    """The same with Knm Kmm⁻¹ Kmn = VᵀV in place of K, by Woodbury's identity: nothing is n × n."""
    gram, gram_pullback = kernel.with_pullback(support)
    cross, cross_pullback = kernel.with_pullback(points, support)
    factor, root = cholesky(gram), np.sqrt(noise)
    v = solve(factor, cross.T) / root
    inner = cholesky(np.eye(len(support)) + v @ v.T)
    covariance = inverse(inner)
    mean = solve(inner, solve(inner, v @ (y / root)), transposed=True)
    residual = y / root - mean @ v
    loss = (residual @ residual + mean @ mean + np.log(noise).sum()) / 2 + np.log(np.diag(inner)).sum()

    gain = covariance @ v
    by_cross = solve(factor, (gain - np.outer(mean, residual)) / root, transposed=True).T
    by_whitened = (covariance + np.outer(mean, mean) - np.eye(len(support))) / 2
    by_gram = solve(factor, solve(factor, by_whitened, transposed=True).T, transposed=True)
    by_noise = (1 - (gain * v).sum(axis=0) - residual**2) / (2 * noise)
    return float(loss), cross_pullback(by_cross) + gram_pullback(by_gram), by_noise
