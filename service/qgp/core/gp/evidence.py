"""The marginal likelihood of a kernel's parameters times their hyperprior, and its derivatives."""

from functools import partial

import numpy as np

from qgp.core.data import Floats
from qgp.core.gp.bands import TermMatrix
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior
from qgp.core.numerics.linalg import cholesky_in_place, invert_lower, solve, times_lower, upper_gram
from qgp.core.numerics.parallel import each

# Single precision halves a step's time. It serves if the noise is this share of a row's variance,
_SINGLE_NOISE = 0.005
# and if no scaled row is so far out that its squared distances cancel in `TermMatrix.by_inverse_lengths`.
_SINGLE_SQUARE = 1000


class Patch:
    """Observations, with what no parameter changes: their `rows`, and the mask of the group terms."""

    def __init__(self, prior: Hyperprior, data: Observations) -> None:
        self.data, self.rows = data, prior.basis(data.x)
        self.explicit_squares = self.rows.explicit**2
        self.same_group = None
        if data.groups is not None:
            self.same_group = (data.groups[:, None] == data.groups) * data.group_scales(slice(None))


class Evidence:
    """`loss` is the negative log posterior at one vector of parameters, less its constant.

    Several `patches` of rows count as independent, so their cost is only linear in their number.
    """

    def __init__(self, prior: Hyperprior, parameters: Floats, *patches: Patch) -> None:
        kernel = prior.kernel(parameters)
        self._patches = list(each(partial(_Likelihood, prior, kernel), patches))
        offset = parameters - prior.mean
        self._prior_gradient = prior.precision @ offset
        self.loss = float(self._prior_gradient @ offset / 2 + sum(patch.loss for patch in self._patches))

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient of the loss, and the data's average information."""
        gradients, informations = zip(*each(_Likelihood.derivatives, self._patches), strict=True)
        return self._prior_gradient + np.sum(gradients, axis=0), np.sum(informations, axis=0)


class _Likelihood:
    """`loss` is the negative log marginal likelihood of one patch, less its constant."""

    def __init__(self, prior: Hyperprior, kernel: Kernel, patch: Patch) -> None:
        rows, t = patch.rows, patch.data.t
        self._prior, self._noise = prior, kernel.noise * patch.data.noise
        dtype = _precision_needed(kernel, patch, self._noise)
        self._explicit = rows.explicit.astype(dtype)
        self._explicit *= np.sqrt(kernel.explicit_variances).astype(dtype)

        self._terms = [TermMatrix(term, rows, None, dtype) for term in kernel.terms]
        if patch.same_group is not None:
            mask = patch.same_group.astype(dtype, copy=False)
            self._terms += [TermMatrix(term, rows, mask, dtype) for term in kernel.group_terms]
        covariance = self._explicit @ self._explicit.T
        for term in self._terms:
            term.add_to(covariance)
        covariance.flat[:: len(t) + 1] += self._noise + kernel.jitter

        self._factor = cholesky_in_place(covariance)
        self._whitened = solve(self._factor, t.astype(dtype))
        squares = np.square(self._whitened, dtype=float).sum()
        self.loss = float(squares / 2 + np.log(np.diag(self._factor), dtype=float).sum())

    def derivatives(self) -> tuple[Floats, Floats]:
        """As in `Evidence`.

        For K' the derivative of K in a parameter, the gradient is (tr(K⁻¹K') − αᵀK'α) / 2,
        and the information is (K'α)ᵀ K⁻¹ (K'α) / 2. `traces` gathers tr(K⁻¹K'), and `products` K'α.
        """
        prior, root = self._prior, invert_lower(self._factor)
        alpha = self._whitened @ root
        # K⁻¹ is symmetric, so in a trace its upper triangle can stand for the lower one too.
        weights = upper_gram(root)
        diagonal = np.diag(weights).copy()
        weights *= 2
        np.fill_diagonal(weights, diagonal)
        traces: list[Floats | float] = [diagonal @ self._noise]
        products = [self._noise * alpha]

        explicit = self._explicit[:, 1:]
        by_family = np.eye(prior.columns + 1, dtype=root.dtype)[prior.explicit_family]
        traces.append(np.square(times_lower(root, explicit)).sum(axis=0, dtype=float) @ by_family)
        products.append(explicit @ ((alpha @ explicit)[:, None] * by_family))

        by_tie = np.eye(prior.columns)[prior.ties]
        for term in self._terms:
            trace, product = term.by_variance(weights, alpha)
            traces.append(trace)
            products.append(product)
            if not term.is_constant:
                by_column, product = term.by_inverse_lengths(weights, alpha)
                traces.append(by_column @ by_tie)
                products.append(product @ by_tie)
        for term in self._terms if prior.mixed else ():
            by_share, product = term.by_mixing(weights, alpha, prior.pairs)
            traces.append(by_share)
            products.append(product)

        moves = np.column_stack(products)
        whitened_moves = times_lower(root, moves.astype(root.dtype)).astype(float)
        return (np.hstack(traces) - alpha @ moves) / 2, whitened_moves.T @ whitened_moves / 2


def _precision_needed(kernel: Kernel, patch: Patch, noise: Floats) -> type[np.floating]:
    terms = kernel.terms + kernel.group_terms
    variance = patch.explicit_squares @ kernel.explicit_variances + sum(term.variance for term in terms)
    is_noisy = np.mean(variance / noise) < 1 / _SINGLE_NOISE
    if is_noisy and all(np.square(term.scaled(patch.rows)).max() < _SINGLE_SQUARE for term in terms):
        return np.float32
    return np.float64
