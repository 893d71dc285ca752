"""Conditioning a GP, exactly or through inducing points."""

from dataclasses import dataclass

from qgp.core.data import Progress, silent
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Conditioned
from qgp.core.gp.sparse import SparseGP, inducing_points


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
