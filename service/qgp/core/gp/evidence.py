"""The marginal likelihood of a kernel's parameters times their hyperprior, and its derivatives."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from qgp.core.data import Floats
from qgp.core.gp.correlations import correlation_and_slope
from qgp.core.gp.kernels import Kernel, Term
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior
from qgp.core.linalg import cholesky_in_place, inverse, squared_distances
from qgp.core.parallel import each
from qgp.core.preprocessing.basis import Rows

# Single precision halves a step's time. It serves if the noise is this share of a row's variance,
_SINGLE_NOISE = 0.005
# and if no scaled row is so far out that its squared distances cancel in `_by_inverse_length`.
_SINGLE_SQUARE = 1000
# Beyond this s² a correlation is 0 in single precision, and subnormal numbers would slow every product.
_SINGLE_FARTHEST = 400


class _Evaluated(NamedTuple):
    """A term's variance, scaled rows z, correlations and slopes (n, n). A constant has no slope."""

    variance: float
    z: Floats
    value: Floats
    slope: Floats | None


class Evidence:
    """`loss` is the negative log posterior at one vector of parameters, less its constant.

    Several `patches` of rows count as independent, so their cost is only linear in their number.
    """

    def __init__(self, prior: Hyperprior, parameters: Floats, *patches: Observations) -> None:
        kernel = prior.kernel(parameters)
        self._patches = list(each(partial(_Likelihood, prior, kernel), patches))
        offset = parameters - prior.mean
        self._prior_gradient = prior.precision @ offset
        self.loss = float(self._prior_gradient @ offset / 2 + sum(patch.loss for patch in self._patches))

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient of the loss, and the data's average information. Call it once: it works in place."""
        gradients, informations = zip(*each(_Likelihood.derivatives, self._patches), strict=True)
        return self._prior_gradient + np.sum(gradients, axis=0), np.sum(informations, axis=0)


class _Likelihood:
    """`loss` is the negative log marginal likelihood of one patch, less its constant."""

    def __init__(self, prior: Hyperprior, kernel: Kernel, data: Observations) -> None:
        self._prior, rows = prior, prior.basis(data.x)
        self._noise = kernel.noise * data.noise
        explicit = rows.explicit * np.sqrt(kernel.explicit_variances)
        dtype = _precision_needed(kernel, rows, explicit, self._noise)
        self._explicit = explicit.astype(dtype)

        terms: list[tuple[Term, Floats | None]] = [(term, None) for term in kernel.terms]
        if data.groups is not None:
            same_group = (data.groups[:, None] == data.groups) * data.group_scales(slice(None))
            terms += [(term, same_group.astype(dtype)) for term in kernel.group_terms]
        self._terms = [_evaluate(term, rows, mask, dtype) for term, mask in terms]
        covariance = self._explicit @ self._explicit.T
        add = linalg.get_blas_funcs("axpy", [covariance])  # += with no copy
        for term in self._terms:
            add(term.value.ravel(), covariance.ravel(), a=term.variance)
        covariance.flat[:: len(data) + 1] += self._noise + kernel.jitter

        self._factor = cholesky_in_place(covariance)
        self._alpha = linalg.cho_solve((self._factor, True), data.t.astype(dtype), check_finite=False)
        self.loss = float(data.t @ self._alpha / 2 + np.log(np.diag(self._factor), dtype=float).sum())

    def derivatives(self) -> tuple[Floats, Floats]:
        """As in `Evidence`.

        For K' the derivative of K in a parameter, the gradient is (tr(K⁻¹K') − αᵀK'α) / 2,
        and the information is (K'α)ᵀ K⁻¹ (K'α) / 2. `traces` gathers tr(K⁻¹K'), and `products` K'α.
        """
        prior, alpha, precision = self._prior, self._alpha, inverse(self._factor)
        traces = [np.diag(precision) @ self._noise]
        products = [self._noise * alpha]

        explicit = self._explicit[:, 1:]
        by_family = np.eye(prior.columns + 1)[prior.explicit_family]
        traces.append(np.einsum("ij,ij->j", precision @ explicit, explicit, dtype=float) @ by_family)
        products.append((explicit * (alpha @ explicit)) @ by_family)

        by_tie = np.eye(prior.columns)[prior.ties]
        for term in self._terms:
            trace, product = np.vecdot(precision, term.value).sum(dtype=float), term.value @ alpha
            if term.slope is not None:
                by_length = _by_inverse_length(term.z, term.slope, precision, alpha[:, None])
                trace, product = np.r_[trace, -by_length[0] @ by_tie], np.c_[product, -by_length[1] @ by_tie]
            traces.append(term.variance * trace)
            products.append(term.variance * product)

        moves = np.column_stack(products)
        gradient = (np.hstack(traces) - alpha @ moves) / 2
        return gradient, moves.T @ (precision @ moves.astype(precision.dtype)) / 2


def _precision_needed(kernel: Kernel, rows: Rows, explicit: Floats, noise: Floats) -> type[np.floating]:
    terms = kernel.terms + kernel.group_terms
    variance = np.vecdot(explicit, explicit) + sum(term.variance for term in terms)
    is_noisy = np.mean(variance / noise) < 1 / _SINGLE_NOISE
    is_near = all(np.square(term.scaled(rows)).max() < _SINGLE_SQUARE for term in terms)
    return np.float32 if is_noisy and is_near else np.float64


def _evaluate(term: Term, rows: Rows, mask: Floats | None, dtype: type[np.floating]) -> _Evaluated:
    """The correlations and slopes are multiplied by `mask`."""
    z = term.scaled(rows)
    if mask is not None and not term.inverse_lengths.any():
        return _Evaluated(term.variance, z, mask, None)
    # Distances need double precision whatever follows: those of like rows are differences of large squares.
    squares = squared_distances(z, z).astype(dtype, copy=False)
    if dtype is np.float32:
        np.minimum(squares, _SINGLE_FARTHEST, out=squares)
    squares += term.softening
    value, slope = correlation_and_slope(term.correlation, squares)
    if mask is not None:
        value *= mask
        slope *= mask
    return _Evaluated(term.variance, z.astype(dtype), value, slope)


def _by_inverse_length(z: Floats, slope: Floats, precision: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """tr(K⁻¹D) (d,) and Dα (n, d), for each column's Dᵢⱼ = slopeᵢⱼ (zᵢ − zⱼ)². `slope` is overwritten.

    Expanding the square needs no (n, n, d) array.
    """
    np.fill_diagonal(slope, 0)
    product = z * z * (slope @ alpha) - 2 * z * (slope @ (z * alpha)) + slope @ (z * z * alpha)
    slope *= precision
    trace = 2 * np.einsum("ij,ij->j", z * slope.sum(axis=1)[:, None] - slope @ z, z, dtype=float)
    return trace, product
