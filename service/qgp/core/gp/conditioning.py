"""Conditioning a GP, exactly or through inducing points."""

import numpy as np

from qgp.core.data import Progress, silent
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.sparse import SparseGP, inducing_points

_RANK = 900  # rows or features that the variance uses, which bounds a model's size and a prediction's cost
_SINGLE_NOISE = 0.001  # of the kernel's variance. So much noise dwarfs the rounding of single precision.


def condition(
    kernel: Kernel, data: Observations, inducing: int | None, progress: Progress = silent
) -> ExactGP | SparseGP:
    """Exactly if `inducing` is None, and otherwise through that many points."""
    is_noisy = kernel.noise / np.mean(1 / data.noise) > _SINGLE_NOISE * kernel.variance
    dtype = np.float32 if is_noisy else np.float64
    if inducing is None:
        return ExactGP.condition(kernel, data, _RANK, dtype)
    # The first rows judge the nearest-neighbour GP, so like new rows they must lie on no inducing point.
    # The last have no target encoding to speak of. Of grouped rows, only the first are a fair sample.
    first = len(data) // 3 if data.groups is None else 0
    points = inducing_points(data.x[first:], inducing)
    return SparseGP.condition(kernel, data, points, _RANK, dtype, progress)
