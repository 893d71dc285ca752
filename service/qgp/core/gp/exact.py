"""The exact GP, whose held-out predictions come in closed form from one Cholesky factor."""

import numpy as np
from scipy import linalg

from qgp.core.data import Floats, Progress, silent
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.linalg import cholesky_in_place, column_squares, invert_lower, pack_lower
from qgp.core.numerics import blocks
from qgp.core.preprocessing.basis import Rows
from qgp.core.validation import Validation

_BLOCK = 256


class ExactGP:
    """With K the covariance of the observations, K = LLᵀ and α = K⁻¹t. The variance uses `rank` rows."""

    def __init__(self, kernel: Kernel, data: Observations, rank: int) -> None:
        self._kernel, self._data, self._rank = kernel, data, min(rank, len(data))
        rows = kernel.basis(data.x)
        covariance = _upper_covariance(kernel, rows)
        self._prior_variance = np.diag(covariance).copy()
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
        mean, latent = self._leave_one_out()
        rows = validation.rows
        return Moments(mean[rows], np.maximum(latent[rows], 0) + self.posterior.least_variance)

    def _leave_one_out(self) -> tuple[Floats, Floats]:
        """Rasmussen and Williams, equation 5.12. As for a new row, the variance sees the first rows alone."""
        rank = self._rank
        mean = self._data.t - self._alpha / column_squares(self._inverse_factor)
        of_first = 1 / column_squares(self._inverse_factor[:rank, :rank]) - self._noise[:rank]
        of_rest = self._prior_variance[rank:] - column_squares(self._factor[rank:, :rank].T)
        return mean, np.r_[of_first, of_rest]


def _upper_covariance(kernel: Kernel, rows: Rows) -> Floats:
    """The latent function's covariance (n, n). Only its upper triangle is right."""
    explicit = rows.explicit * np.sqrt(kernel.explicit_variances)
    covariance: Floats = explicit @ explicit.T
    for block in blocks(len(explicit), _BLOCK):
        covariance[block, block.start :] += kernel.against(rows[block.start :])(rows[block])
    return covariance
