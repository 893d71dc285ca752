"""Conditioning a GP, exactly or through inducing points, and predicting rows that it did not see."""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Progress, silent
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Conditioned
from qgp.core.gp.sparse import SparseGP, inducing_points

# Of the latent deviation. It hides the row's own share of the mean, which is far smaller, and little else.
_BLUR = 0.4


@dataclass(frozen=True)
class Solver:
    """Exact if `inducing` is None, and otherwise through that many points. `rank` is that of the variance."""

    inducing: int | None
    rank: int

    def condition(self, kernel: Kernel, data: Observations, progress: Progress = silent) -> Conditioned:
        if self.inducing is None:
            return ExactGP.condition(kernel, data, self.rank)
        # The first rows judge the nearest-neighbour GP, so like new rows they must lie on no inducing point.
        # The last have no target encoding to speak of. Of grouped rows, only the first are a fair sample.
        first = len(data) // 3 if data.groups is None else 0
        points = inducing_points(data.x[first:], self.inducing)
        return SparseGP.condition(kernel, data, points, self.rank, progress)


def blurred(mean: Floats, latent: Floats) -> Floats:
    """Held-out means, made safe to regress on by noise that follows their `latent` variance.

    Where the mean is flat, a row's held-out mean is high just when its own y is low, and a
    regression would learn that.
    """
    noise = np.random.default_rng(0).normal(size=len(mean))
    return mean + _BLUR * np.sqrt(np.maximum(latent, 0)) * noise
