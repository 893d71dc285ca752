"""The warped GP's plan, and its fit: condition on all rows, then learn from the held-out errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qgp.core.config import KernelForm
from qgp.core.data import Floats, Progress, StalePlanError, named, silent
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.conditioning import condition
from qgp.core.gp.nearest import Metric
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import LeftOut, Posterior
from qgp.core.gp.search import DIMENSIONS
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import summarise
from qgp.core.learners.warped_gp.noise import RowNoise, with_noise
from qgp.core.learners.warped_gp.pilot import warped_rows
from qgp.core.learners.warped_gp.residuals import fit_residuals
from qgp.core.numerics.arrays import TINY
from qgp.core.preprocessing.warps import Warp
from qgp.core.state import stored

# New rows are worth conditioning again if their noise must grow by this factor, and their squared errors are
# this share of all rows'. A row passes on about a twentieth of its own. Lesser ones wait for the next search.
_WILD_FACTOR, _WILD_SHARE = 9, 0.25
_MEAN_SIZE_PER_MEDIAN = 1.18  # of a normal error


@dataclass(frozen=True)
class ConditionedMean:
    """A GP on the problem's rows, which `data` has warped and with their noise."""

    problem: Problem
    warp: Warp
    data: Observations
    posterior: Posterior
    held_out: LeftOut

    @cached_property
    def residuals(self) -> Observations:
        """For a nearest-neighbour GP, at as many rows as the member may store."""
        problem, held_out = self.problem, self.held_out.mean
        # Neighbours share much of their noise level, so only its root is left to tell them apart.
        data = replace(self.data, noise=np.sqrt(self.data.noise)).weighted(problem.weight)
        numbers_per_row = min(data.x.shape[1], DIMENSIONS) + 2
        data = data[: problem.storable_rows(numbers_per_row)]
        # Past the held-out rows, one row has too little say in the mean for it to matter.
        of_rest = self.posterior.mean_at(data.x[len(held_out) :])
        return replace(data, t=data.t - np.r_[held_out, of_rest][: len(data)])


@stored("mean_plan")
@dataclass(frozen=True)
class MeanPlan:
    """The warp's `power`, the kernel, and the rows' noise.

    inducing: how many points; None for an exact GP, which can afford `most_rows`.
    """

    form: KernelForm
    mixed: tuple[int, ...]
    power: float
    parameters: Floats
    noise: RowNoise
    inducing: int | None
    most_rows: int | None

    def condition(self, problem: Problem, progress: Progress) -> ConditionedMean:
        if self.most_rows and len(problem) > self.most_rows:
            raise StalePlanError("its rows are now too many for an exact GP")
        kernel = replace(problem.hyperprior(self.form), mixed=self.mixed).kernel(self.parameters)
        warp = Warp.fit(problem.target.y, self.power)
        plain = warped_rows(problem, warp)
        columns = kernel.leading_columns(problem.config.regression_columns)
        is_new, varying, outlying = self.noise.at(problem, columns)
        outlying = np.maximum(outlying, plain.noise)

        def under(outlying: Floats, progress: Progress) -> ConditionedMean:
            data = with_noise(plain, varying, outlying)
            gp = condition(kernel, data.weighted(problem.weight), self.inducing, progress)
            return ConditionedMean(problem, warp, data, gp.posterior, gp.held_out(problem.validation))

        found = under(outlying, named(progress, "fitting the mean"))
        # No pilot has seen an update's new rows, so only now can outliers among them show.
        needed = np.maximum(outlying, is_new * _outlying(found, varying))
        return found if _is_harmless(needed / outlying, problem) else under(needed, silent)


@stored("warped_gp_plan")
@dataclass(frozen=True)
class WarpedGPPlan:
    """metric: of the nearest-neighbour GP, if that helps. degrees_of_freedom: as in `Tuned`."""

    mean: MeanPlan
    metric: Metric | None
    degrees_of_freedom: float

    def fit(self, problem: Problem, progress: Progress) -> Fitted:
        return self.fit_around(self.mean.condition(problem, progress))

    def fit_around(self, found: ConditionedMean) -> Fitted:
        """Lets neighbours correct the mean, if they help; then learns the scale and the shape."""
        problem, held_out, nearest, correction = found.problem, found.held_out, None, None
        if self.metric and held_out.influence:
            metric = replace(self.metric, matrix=self.metric.matrix[problem.places])
            nearest = metric.fit(found.residuals)
            correction = nearest.held_out(problem.x[: len(held_out.mean)], held_out.influence)
        summary = summarise(held_out.moments, correction)
        return fit_residuals(
            problem, found.warp, found.posterior, summary, self.degrees_of_freedom, nearest, may_skew=True
        )


def _outlying(mean: ConditionedMean, varying: Floats) -> Floats:
    """As `Pilot.row_noise` has it, for the rows that were held out; 0 for the others."""
    held_out, rows = mean.held_out, slice(len(mean.held_out.mean))
    size = np.abs(mean.data.t[rows] - held_out.mean) / np.sqrt(held_out.variance * varying[rows])
    scale = _MEAN_SIZE_PER_MEDIAN * np.median(size) + TINY
    return np.pad((size / (mean.problem.config.outlier_scales * scale)) ** 2, (0, len(varying) - len(size)))


def _is_harmless(growth: Floats, problem: Problem) -> bool:
    """Whether rows may go without this growth (n,) of their noise."""
    wild = growth[growth >= _WILD_FACTOR]
    return bool(problem.config.outlier_scales**2 * wild.sum() < _WILD_SHARE * len(problem))
