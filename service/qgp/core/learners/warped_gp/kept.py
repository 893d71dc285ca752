"""What an update keeps of a warped GP, in place of its pilot and its tuning."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.gp.nearest import NearestNeighbourGP
from qgp.core.gp.observations import Observations
from qgp.core.learners.problem import Problem
from qgp.core.numerics.arrays import DEVIATIONS_PER_MEAN_SIZE, TINY
from qgp.core.numerics.linalg import ridge
from qgp.core.preprocessing.additive import Design
from qgp.core.preprocessing.repeats import row_keys
from qgp.core.state import stored

FORMS = "general_kernel", "smooth_kernel", "layered_kernel", "paper_kernel"
"""The kernels' priors, by their names in `AutoConfig`."""

_REGRESSION_ROWS = 2000  # enough for a smooth function that has no noise


@stored("row_notes")
@dataclass(frozen=True)
class RowNotes:
    """Of the rows with these sorted `keys`, each (n,).

    varying, outlying: the factors of the noise variance. flattery: how far tuning on a row has moved its
    held-out mean.
    """

    keys: Ints
    varying: Floats
    outlying: Floats
    flattery: Floats

    @classmethod
    def of(cls, problem: Problem, *notes: Floats) -> "RowNotes":
        keys = _keys(problem)
        order = np.argsort(keys)
        return cls(keys[order], *(each[order].astype(np.float32) for each in notes))

    def recalled(self, problem: Problem, columns: Ints) -> tuple[Bools, Floats, Floats, Floats]:
        """Which of the problem's rows are new, and the notes of all.

        A new row's noise is that of the old rows like it, in these columns of x.
        """
        keys = _keys(problem)
        place = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        is_new = self.keys[place] != keys
        varying = self.varying[place].astype(float)
        varying[is_new] = _like_the_old(problem.x[:, columns], np.log(varying), is_new)
        outlying, flattery = np.where(is_new, 1, self.outlying[place]), ~is_new * self.flattery[place]
        return is_new, varying, outlying.astype(float), flattery.astype(float)


@stored("kept_warped_gp")
@dataclass(frozen=True)
class KeptGP:
    """form: one of `FORMS`. power: the warp's. unexplained: as in `Pilot`.

    nearest: without its rows; None if neighbours did not help.
    """

    form: str
    power: float
    unexplained: float
    is_exact: bool
    parameters: Floats
    degrees_of_freedom: float
    notes: RowNotes
    nearest: NearestNeighbourGP | None = None

    @property
    def name(self) -> str:
        return f"{self.form} {self.power}"


def without_rows(gp: NearestNeighbourGP | None) -> NearestNeighbourGP | None:
    if gp is None:
        return None
    search = replace(gp.search, points=gp.search.points[:0])
    return replace(gp, search=search, residual=gp.residual[:0], noise=gp.noise[:0])


def with_rows(gp: NearestNeighbourGP, residuals: Observations, columns: Ints) -> NearestNeighbourGP:
    """The same metric and variances on other rows. `columns` is as in `Memory`."""
    search = replace(gp.search, metric=gp.search.metric[columns] * (columns >= 0)[:, None])
    search = replace(search, points=search.project(residuals.x).astype(np.float32))
    unit = float(np.abs(residuals.t).mean() * DEVIATIONS_PER_MEAN_SIZE + TINY)
    residual, noise = (residuals.t / unit).astype(np.float32), residuals.noise.astype(np.float32)
    return replace(gp, search=search, residual=residual, noise=noise, unit=unit)


def _keys(problem: Problem) -> Ints:
    return row_keys(np.c_[problem.data.x, problem.data.y])


def _like_the_old(x: Floats, log_factor: Floats, is_new: Bools) -> Floats:
    old = np.flatnonzero(~is_new)[:_REGRESSION_ROWS]
    if not len(old) or not is_new.any():
        return np.ones(is_new.sum())
    design = Design(x[old])
    matrix = design.matrix
    weights = ridge(matrix.T @ matrix, log_factor[old] @ matrix, np.ones(matrix.shape[1]))[0]
    found = design.additive(weights)(x[is_new])
    return np.asarray(np.exp(np.clip(found, log_factor[old].min(), log_factor[old].max())))
