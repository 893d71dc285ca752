"""The marginal likelihood of a kernel's parameters times their hyperprior, and its derivatives."""

import numpy as np
from scipy import linalg

from qgp.core.data import Floats
from qgp.core.gp.correlations import correlation_and_slope
from qgp.core.gp.kernels import Term
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior
from qgp.core.linalg import cholesky_in_place, inverse, squared_distances
from qgp.core.preprocessing.basis import Rows


class Evidence:
    """`loss` is the negative log posterior at one vector of parameters, less its constant."""

    def __init__(self, prior: Hyperprior, parameters: Floats, data: Observations) -> None:
        self._prior, self._kernel = prior, prior.kernel(parameters)
        kernel, rows = self._kernel, prior.basis(data.x)
        self._noise = kernel.noise * data.noise
        self._explicit = rows.explicit * np.sqrt(kernel.explicit_variances)

        covariance = self._explicit @ self._explicit.T
        self._terms = [_evaluated(term, rows) for term in kernel.terms]
        if data.groups is not None:
            same_group = (data.groups[:, None] == data.groups) * data.group_scales(slice(None))
            self._terms += [_evaluated(term, rows, same_group) for term in kernel.group_terms]
        for variance, _, value, _ in self._terms:
            linalg.blas.daxpy(value.ravel(), covariance.ravel(), a=variance)  # += with no copy
        covariance.flat[:: len(data) + 1] += self._noise + kernel.jitter

        self._factor = cholesky_in_place(covariance)
        self._alpha = linalg.cho_solve((self._factor, True), data.t, check_finite=False)
        offset = parameters - prior.mean
        self._prior_gradient = prior.precision @ offset
        misfit = data.t @ self._alpha + self._prior_gradient @ offset
        self.loss = float(misfit / 2 + np.log(np.diag(self._factor)).sum())

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient of the loss, and the data's average information. Call it once: it works in place.

        For K' the derivative of K in a parameter, the gradient is (tr(K⁻¹K') − αᵀK'α) / 2,
        and the information is (K'α)ᵀ K⁻¹ (K'α) / 2. `traces` gathers tr(K⁻¹K'), and `products` K'α.
        """
        prior, alpha, precision = self._prior, self._alpha, inverse(self._factor)
        traces = [np.diag(precision) @ self._noise]
        products = [self._noise * alpha]

        explicit = self._explicit[:, 1:]
        by_family = np.eye(prior.columns + 1)[prior.explicit_family]
        traces.append(np.einsum("ij,ij->j", precision @ explicit, explicit) @ by_family)
        products.append((explicit * (alpha @ explicit)) @ by_family)

        by_tie = np.eye(prior.columns)[prior.ties]
        for variance, z, value, slope in self._terms:
            traces.append(variance * np.vdot(precision, value))
            products.append(variance * (value @ alpha))
            if slope is None:
                continue
            trace, product = _by_inverse_length(z, slope, precision, alpha[:, None])
            traces.append(-variance * trace @ by_tie)
            products.append(-variance * product @ by_tie)

        moves = np.column_stack(products)
        gradient = (np.hstack(traces) - alpha @ moves) / 2 + self._prior_gradient
        return gradient, moves.T @ (precision @ moves) / 2


def _evaluated(
    term: Term, rows: Rows, mask: Floats | None = None
) -> tuple[float, Floats, Floats, Floats | None]:
    """A term's variance, its scaled rows, and its correlations and slopes times `mask`.

    A constant has no slope.
    """
    z = term.scaled(rows)
    if mask is not None and not term.inverse_lengths.any():
        return term.variance, z, mask, None
    squares = squared_distances(z, z)
    squares += term.softening
    value, slope = correlation_and_slope(term.correlation, squares)
    if mask is not None:
        value *= mask
        slope *= mask
    return term.variance, z, value, slope


def _by_inverse_length(z: Floats, slope: Floats, precision: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """tr(K⁻¹D) (d,) and Dα (n, d), for each column's Dᵢⱼ = slopeᵢⱼ (zᵢ − zⱼ)². `slope` is overwritten.

    Expanding the square needs no (n, n, d) array.
    """
    np.fill_diagonal(slope, 0)
    product = z * z * (slope @ alpha) - 2 * z * (slope @ (z * alpha)) + slope @ (z * z * alpha)
    slope *= precision
    trace = 2 * np.einsum("ij,ij->j", z * slope.sum(axis=1)[:, None] - slope @ z, z)
    return trace, product
