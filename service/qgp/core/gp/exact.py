"""The exact GP, whose held-out predictions come in closed form from one Cholesky factor."""

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Progress, silent
from qgp.core.gp.groups import members_of, within_group
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.linalg import cholesky_in_place, column_squares, invert_lower, pack_lower, solve
from qgp.core.preprocessing.basis import Rows
from qgp.core.validation import ByGroup, Forward, Validation

_BLOCK = 256


class ExactGP:
    """With K the covariance of the observations, K = LLᵀ and α = K⁻¹t. The variance uses `rank` rows."""

    def __init__(self, kernel: Kernel, data: Observations, rank: int) -> None:
        self._kernel, self._data, self._rank = kernel, data, min(rank, len(data))
        rows = kernel.basis(data.x)
        covariance = _upper_covariance(kernel, rows)
        self._prior_variance = np.diag(covariance).copy()
        self._groups = [] if data.groups is None else members_of(data.groups)
        for group in self._groups:
            covariance[np.ix_(group, group)] += within_group(
                kernel, data.x[group], data.x[group]
            ) * data.group_scales(group)
        self._noise = kernel.noise * data.noise + kernel.jitter
        covariance.flat[:: len(data) + 1] += self._noise
        self._factor = cholesky_in_place(covariance)
        self._inverse_factor = invert_lower(self._factor)
        self._alpha = linalg.cho_solve((self._factor, True), data.t, check_finite=False)
        self.posterior = Posterior(
            kernel,
            points=data.x,
            weights=self._alpha,
            slopes=self._alpha @ rows.explicit * kernel.explicit_variances,
            rank=self._rank,
            root=pack_lower(self._inverse_factor[:rank, :rank]),
            least_variance=kernel.least_variance,
            box=None,
        )

    def held_out(self, validation: Validation, progress: Progress = silent) -> Moments:
        if isinstance(validation, Forward):
            return Moments.flat(self._forward(validation))
        mean, latent = self._by_group() if isinstance(validation, ByGroup) else self._leave_one_out()
        rows = validation.rows
        return Moments(mean[rows], np.maximum(latent[rows], 0) + self.posterior.least_variance)

    def _leave_one_out(self) -> tuple[Floats, Floats]:
        """Rasmussen and Williams, equation 5.12. As for a new row, the variance sees the first rows alone."""
        rank = self._rank
        mean = self._data.t - self._alpha / column_squares(self._inverse_factor)
        of_first = 1 / column_squares(self._inverse_factor[:rank, :rank]) - self._noise[:rank]
        of_rest = self._prior_variance[rank:] - column_squares(self._factor[rank:, :rank].T)
        return mean, np.r_[of_first, of_rest]

    def _by_group(self) -> tuple[Floats, Floats]:
        """The rows G of a group, left out together, have the covariance C = ((K⁻¹)[G, G])⁻¹ and the
        mean t[G] − C α[G]. The variance is that of the shared function, given the first rows less G.
        """
        data, rank = self._data, self._rank
        root = self._inverse_factor[:rank, :rank]
        mean, latent = np.empty((2, len(data)))
        whitened = root @ self._kernel.latent_against(data.x[:rank])(data.x).T
        for group in self._groups:
            columns = self._inverse_factor[group[0] :, group]
            mean[group] = data.t[group] - np.linalg.solve(columns.T @ columns, self._alpha[group])
            # In whitened space, forgetting rows is projecting their columns of L⁻¹ away.
            forgotten = np.linalg.qr(root[:, group[group < rank]])[0]
            explained = column_squares(whitened[:, group]) - column_squares(forgotten.T @ whitened[:, group])
            latent[group] = self._prior_variance[group] - explained
        return mean, latent

    def _forward(self, validation: Forward) -> Floats:
        """With rows in order of time and z = L⁻¹t, the first m rows forecast row i as L[i, :m] · z[:m]."""
        order = np.argsort(validation.parts, kind="stable")
        covariance = _upper_covariance(self._kernel, self._kernel.basis(self._data.x[order]))
        covariance.flat[:: len(order) + 1] += self._noise[order]
        factor = cholesky_in_place(covariance)
        shocks = solve(factor, self._data.t[order])
        place, mean = np.argsort(order), np.empty(len(validation.rows))
        for fold in validation.folds():
            known = len(fold.training)
            mean[fold.held] = factor[place[validation.rows[fold.held]], :known] @ shocks[:known]
        return mean


def _upper_covariance(kernel: Kernel, rows: Rows) -> Floats:
    """The latent function's covariance (n, n). Only its upper triangle is right."""
    explicit = rows.explicit * np.sqrt(kernel.explicit_variances)
    covariance: Floats = explicit @ explicit.T
    for block in blocks(len(explicit), _BLOCK):
        covariance[block, block.start :] += kernel.against(rows[block.start :])(rows[block])
    return covariance
