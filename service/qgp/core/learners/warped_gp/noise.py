"""Each row's noise variance, as two factors: one that varies with x, and one for being an outlier."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.gp.observations import Observations
from qgp.core.learners.problem import Problem
from qgp.core.numerics.linalg import ridge
from qgp.core.preprocessing.additive import Design
from qgp.core.state import stored

_REGRESSION_ROWS = 2000  # enough for a smooth function that has no noise


@stored("row_noise")
@dataclass(frozen=True)
class RowNoise:
    """The factors (n,) that a pilot found for the rows with these sorted `keys`."""

    keys: Ints
    varying: Floats
    outlying: Floats

    @classmethod
    def of(cls, problem: Problem, varying: Floats, outlying: Floats) -> "RowNoise":
        order = np.argsort(problem.keys, kind="stable")
        return cls(problem.keys[order], varying[order].astype(np.float32), outlying[order].astype(np.float32))

    def at(self, problem: Problem, columns: Ints) -> tuple[Bools, Floats, Floats]:
        """Which of the problem's rows are new, and the factors of all.

        A new row is no outlier, and its noise is that of the old rows like it in these columns of x.
        """
        place = np.minimum(self.keys.searchsorted(problem.keys), len(self.keys) - 1)
        is_new = self.keys[place] != problem.keys
        varying = self.varying[place].astype(float)
        if is_new.any():
            varying[is_new] = _like_the_old(problem.x[:, columns], np.log(varying), is_new)
        return is_new, varying, np.where(is_new, 1, self.outlying[place].astype(float))


def with_noise(data: Observations, varying: Floats, outlying: Floats) -> Observations:
    return replace(data, noise=varying * outlying, group_scale=np.sqrt(varying))


def _like_the_old(x: Floats, log_factor: Floats, is_new: Bools) -> Floats:
    old = np.flatnonzero(~is_new)[:_REGRESSION_ROWS]
    if not len(old):
        return np.ones(len(x))
    design = Design(x[old])
    matrix = design.matrix
    weights = ridge(matrix.T @ matrix, log_factor[old] @ matrix, np.ones(matrix.shape[1]))[0]
    found = design.additive(weights)(x[is_new])
    return np.asarray(np.exp(np.clip(found, log_factor[old].min(), log_factor[old].max())))
