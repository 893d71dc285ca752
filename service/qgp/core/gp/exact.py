"""The exact GP, whose held-out predictions come in closed form from one Cholesky factor."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats
from qgp.core.gp.groups import by_size, within_group
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import LeftOut, Posterior
from qgp.core.numerics.arrays import blocks
from qgp.core.numerics.linalg import (
    cholesky_in_place,
    column_squares,
    invert_lower,
    pack_lower,
    solve,
    times_lower,
)
from qgp.core.preprocessing.basis import Rows
from qgp.core.validation import Validation

_BLOCK = 256


@dataclass(frozen=True)
class ExactGP:
    """With K the covariance of the observations, K = LLᵀ for the `factor` L, and α = K⁻¹t.

    prior_variance, noise: (n,), the latent function's and the noise's parts of K's diagonal.
    """

    data: Observations
    posterior: Posterior
    factor: Floats
    inverse_factor: Floats
    prior_variance: Floats
    noise: Floats

    @classmethod
    def condition(
        cls, kernel: Kernel, data: Observations, rank: int, dtype: type[np.floating] = np.float64
    ) -> "ExactGP":
        """The variance uses the first `rank` rows. dtype: that of the factors, and not of the posterior."""
        rows = kernel.basis(data.x)
        covariance = _upper_covariance(kernel, rows, dtype)
        prior_variance, noise = np.diag(covariance).astype(float), kernel.noise * data.noise + kernel.jitter
        for alike in [] if data.groups is None else by_size(data.groups):
            own = within_group(kernel, data.x[alike], data.x[alike])
            covariance[alike[:, :, None], alike[:, None]] += own * data.group_scales(alike)
        covariance.flat[:: len(data) + 1] += noise
        factor = cholesky_in_place(covariance)
        inverse_factor = invert_lower(factor)
        alpha = solve(factor, solve(factor, data.t.astype(dtype)), transposed=True).astype(float)
        posterior = Posterior(
            kernel,
            points=data.x,
            weights=alpha,
            slopes=alpha @ rows.explicit * kernel.explicit_variances,
            rank=min(rank, len(data)),
            root=pack_lower(inverse_factor[:rank, :rank]),
            least_variance=kernel.least_variance,
            box=None,
        )
        return cls(data, posterior, factor, inverse_factor, prior_variance, noise)

    def held_out(self, validation: Validation) -> LeftOut:
        mean, latent = self._by_group(validation) if validation.by_group else self._leave_one_out()
        rows = validation.rows
        return LeftOut(mean[rows], np.maximum(latent[rows], 0) + self.posterior.least_variance)

    def _leave_one_out(self) -> tuple[Floats, Floats]:
        """Rasmussen and Williams, equation 5.12. As for a new row, the variance sees the first rows alone."""
        rank = self.posterior.rank
        mean = self.data.t - self.posterior.weights / column_squares(self.inverse_factor)
        of_first = 1 / column_squares(self.inverse_factor[:rank, :rank]) - self.noise[:rank]
        of_rest = self.prior_variance[rank:] - column_squares(self.factor[rank:, :rank].T)
        return mean, np.r_[of_first, of_rest]

    def _by_group(self, validation: Validation) -> tuple[Floats, Floats]:
        """The rows G of a group, left out together, have the covariance C = ((K⁻¹)[G, G])⁻¹ and the
        mean t[G] − C α[G]. The variance is that of the shared function, given the first rows less G.
        """
        data, rank = self.data, self.posterior.rank
        root = self.inverse_factor[:rank, :rank]
        mean, latent = np.empty((2, len(data)))
        whitened = times_lower(root, self.posterior.kernel.latent_against(data.x[:rank])(data.x).T)
        for rows in by_size(validation.groups):
            columns, own = self.inverse_factor.T[rows].astype(float), whitened.T[rows]
            error = np.linalg.solve(columns @ columns.mT, self.posterior.weights[rows, None])
            mean[rows] = data.t[rows] - error[..., 0]
            # In whitened space, forgetting rows is projecting their columns of L⁻¹ away. A row that is
            # not among the first has a column of zeros there, and nothing to forget.
            first = columns[..., :rank]
            gram = first @ first.mT + np.eye(rows.shape[1]) * (rows >= rank)[..., None]
            along = first @ own.mT
            forgotten = np.sum(along * np.linalg.solve(gram, along), axis=1)
            latent[rows] = self.prior_variance[rows] - np.vecdot(own, own) + forgotten
        return mean, latent


def _upper_covariance(kernel: Kernel, rows: Rows, dtype: type[np.floating]) -> Floats:
    """The latent function's covariance (n, n). Only its upper triangle is right."""
    explicit = (rows.explicit * np.sqrt(kernel.explicit_variances)).astype(dtype)
    covariance: Floats = explicit @ explicit.T
    for block in blocks(len(explicit), _BLOCK):
        covariance[block, block.start :] += kernel.against(rows[block.start :], dtype)(rows[block])
    return covariance
