"""The GP posterior as it is stored and asked, whether it was fitted exactly or through inducing points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from qgp.core.data import Floats, Progress, silent
from qgp.core.gp.influence import Influence
from qgp.core.gp.kernels import Kernel
from qgp.core.numerics.linalg import squared_norms, unpack_lower
from qgp.core.numerics.parallel import by_blocks
from qgp.core.preprocessing.basis import Rows
from qgp.core.state import stored

_BLOCK = 256


class Moments(NamedTuple):
    """The mean and variance (n,) of new observations."""

    mean: Floats
    variance: Floats

    def followed_by(self, more: "Moments") -> "Moments":
        return Moments(np.r_[self.mean, more.mean], np.r_[self.variance, more.variance])


class LeftOut(NamedTuple):
    """The `Moments` of rows that were held out.

    influence: from a GP that leaves detail for neighbours to find: what each row did to the others' errors.
    """

    mean: Floats
    variance: Floats
    influence: Influence | None = None

    @property
    def moments(self) -> Moments:
        return Moments(self.mean, self.variance)


@stored("posterior")
@dataclass(frozen=True)
class Posterior:
    """mean(x) = k(x, points) · weights + explicit(x) · slopes.

    The variance uses only the first `rank` points or features, through the triangular matrix packed
    in `root`. It need not be exact, since the scale is regressed on it.

    least_variance: what a new observation has beyond the latent function's.
    box: None for an exact GP. A sparse one cannot tell by itself that a row is far from the data,
        so it keeps the least and greatest x (2, d).
    """

    kernel: Kernel
    points: Floats
    weights: Floats
    slopes: Floats
    rank: int
    root: Floats
    least_variance: float
    box: Floats | None

    def __call__(self, rows: Rows) -> Moments:
        cross = self._against(rows)
        latent = self._exact_variance(rows, cross) if self.box is None else self._sparse_variance(rows, cross)
        return Moments(self._mean(rows, cross), latent + self.least_variance)

    def mean(self, rows: Rows) -> Floats:
        """For callers that would waste the variance."""
        return self._mean(rows, self._against(rows))

    def at(self, x: Floats, progress: Progress = silent) -> Moments:
        """At any number of encoded rows."""
        moments = by_blocks(
            lambda rows: np.array(self(self.kernel.basis(x[rows]))), (2, len(x)), _BLOCK, progress
        )
        return Moments(*moments)

    def mean_at(self, x: Floats) -> Floats:
        """`at`, without the variance."""
        return by_blocks(lambda rows: self.mean(self.kernel.basis(x[rows])), (1, len(x)), _BLOCK).ravel()

    def covariance_against(self, points: Floats) -> Callable[[Floats], Floats]:
        """The function from n encoded rows to their latent posterior covariances (n, m) with the m points."""
        whitened_points = self._whitened(points)
        if self.box is not None:
            return lambda x: self._whitened(x).T @ whitened_points
        prior = self.kernel.latent_against(points)
        # `root` knows only some of the rows, and a shared error's variance falls as one over their number.
        share = self.rank / len(self.points)
        return lambda x: share * (prior(x) - self._whitened(x).T @ whitened_points)

    def _whitened(self, x: Floats) -> Floats:
        rows = self.kernel.basis(x)
        return np.asarray(self._root @ self._features(rows, self._against(rows)).T)

    def _features(self, rows: Rows, cross: Floats) -> Floats:
        """What `root` acts on: covariances with the first points, or a sparse GP's first features."""
        if self.box is None:
            return np.asarray(cross[:, : self.rank] + rows.explicit @ self._explicit_covariance)
        return np.concatenate([rows.explicit, cross], axis=1)[:, : self.rank]

    def _mean(self, rows: Rows, cross: Floats) -> Floats:
        return np.asarray(cross @ self.weights + rows.explicit @ self.slopes)

    def _exact_variance(self, rows: Rows, cross: Floats) -> Floats:
        prior = self.kernel.variance + rows.explicit**2 @ self.kernel.explicit_variances
        return np.asarray(np.maximum(prior - squared_norms(self._root, self._features(rows, cross)), 0))

    def _sparse_variance(self, rows: Rows, cross: Floats) -> Floats:
        assert self.box is not None
        main = self.kernel.terms[0]
        outside = (rows.x - np.clip(rows.x, *self.box)) * main.inverse_lengths
        unexplained = main.variance * -np.expm1(-np.vecdot(outside, outside) / 3)
        return np.asarray(squared_norms(self._root, self._features(rows, cross)) + unexplained)

    @cached_property
    def _against(self) -> Callable[[Rows], Floats]:
        return self.kernel.against(self.kernel.basis(self.points))

    @cached_property
    def _explicit_covariance(self) -> Floats:
        explicit = self.kernel.basis(self.points[: self.rank]).explicit
        return np.asarray((explicit * self.kernel.explicit_variances).T.copy())

    @cached_property
    def _root(self) -> Floats:
        return unpack_lower(self.root, self.rank)
