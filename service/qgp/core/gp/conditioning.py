"""Conditioning a GP, exactly or through inducing points."""

import numpy as np

from qgp.core.data import Progress, silent
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.sparse import SparseGP, inducing_points

_RANK = 900  # rows or features that the variance uses, which bounds a model's size and a prediction's cost
_SINGLE_NOISE = 0.001  # of the variance that is rounded. So much noise dwarfs single precision's error.
_FACTORISING = 5  # times as much is needed to factorise in single precision, which adds errors of its own
_TYPICAL_ROWS = 200


def condition(
    kernel: Kernel, data: Observations, inducing: int | None, progress: Progress = silent
) -> ExactGP | SparseGP:
    """Exactly if `inducing` is None, and otherwise through that many points."""
    noise = kernel.noise / np.mean(1 / data.noise)
    if inducing is None:
        explicit = np.mean(kernel.basis(data.x[:_TYPICAL_ROWS]).explicit ** 2 @ kernel.explicit_variances)
        dtype = _precision(noise / _FACTORISING, kernel.variance + explicit)
        return ExactGP.condition(kernel, data, _RANK, dtype)
    # The first rows judge the nearest-neighbour GP, so like new rows they must lie on no inducing point.
    # The last have no target encoding to speak of. Of grouped rows, only the first are a fair sample.
    first = len(data) // 3 if data.groups is None else 0
    points = inducing_points(data.x[first:], inducing)
    return SparseGP.condition(kernel, data, points, _RANK, _precision(noise, kernel.variance), progress)


def _precision(noise: float, variance: float) -> type[np.floating]:
    return np.float32 if noise > _SINGLE_NOISE * variance else np.float64
