"""A pilot: a GP with equal noise, tuned on small patches, and cheap enough for each warp and kernel."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from qgp.core.config import KernelForm
from qgp.core.data import Floats, Progress, silent, split
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.conditioning import condition
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.observations import Observations
from qgp.core.gp.patches import patches
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.gp.tuning import Tuned, tune
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import LOG_VARIANCE, MEAN, WarpedGP, summarise
from qgp.core.learners.warped_gp.residuals import fit_residuals
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.outliers import winsorised
from qgp.core.preprocessing.warps import Warp

_BLOCK = 8192
_IGNORED = 1e8  # multiplies the noise variance of a wild row
_WILD_SQUARE = 10  # times the 95th percentile of the squared errors
_FEW_VALUES = 12  # the piecewise-linear basis already tells so few values apart
_SIGNIFICANT = 4.0  # standard errors; many columns are tested


@dataclass(frozen=True)
class Pilot:
    """data: all the rows, with y warped. summary: held out, at the first of them.

    fitted: its member, by which pilots are compared.
    unexplained: the share of t's variance that is left in the held-out errors.
    """

    form: KernelForm
    warp: Warp
    data: Observations
    tuned: Tuned
    summary: Floats
    fitted: Fitted
    unexplained: float

    def row_noise(self, problem: Problem, progress: Progress) -> tuple[Floats, Floats]:
        """Two factors (n,) of each row's noise variance: one from the scale, and one for being an outlier."""
        config, member, x = problem.config, cast(WarpedGP, self.fitted.member), self.data.x
        summary = np.r_[self.summary, summarise(member.posterior.at(x[len(self.summary) :], progress))]
        scale = np.concatenate([member.scale(summary[rows], x[rows]) for rows in blocks(len(x), _BLOCK)])
        # Where held-out errors are mostly the kernel's own misses, their size says little of the noise.
        noise_share = self.tuned.kernel.irreducible_variance / np.exp(np.median(summary[:, LOG_VARIANCE]))
        log_factor = config.noise_power * noise_share * (np.log(scale) - summary[:, LOG_VARIANCE] / 2)
        log_factor = np.clip(log_factor - log_factor.mean(), -config.noise_log_range, config.noise_log_range)
        distance = (self.data.t - summary[:, MEAN]) / (config.outlier_scales * scale)
        return np.exp(log_factor), np.maximum(distance**2, self.data.noise)


def run_pilot(
    problem: Problem, form: KernelForm, warp: Warp, start: Floats | None, progress: Progress
) -> Pilot:
    """Tuning begins at `start`, or else at the hyperprior's mean."""
    config, prior, data = problem.config, problem.hyperprior(form), warped_rows(problem, warp)
    affords_all = len(data) <= config.pilot_tuning.total
    sample = patches(data, config.pilot_tuning if affords_all else config.sampled_pilot_tuning)
    tuning, conditioning = split(progress, 2, 1)
    tuned = tune(prior, sample, prior.mean if start is None else start, config.cold_steps, tuning)
    posterior, held_out = _condition(problem, tuned.kernel, data, conditioning)

    seen = data[: len(held_out.mean)]
    column = code_column(seen.x, seen.t - held_out.mean) if seen.groups is None else None
    if column is not None:
        again = tune(prior, sample, prior.sharpened(tuned.parameters, column), config.cold_steps)
        if again.loss < tuned.loss:
            tuned, (posterior, held_out) = again, _condition(problem, again.kernel, data, silent)

    judged = data[: config.pilot_rows]
    summary = summarise(held_out.followed_by(posterior.at(judged.x[len(held_out.mean) :])))
    fitted = fit_residuals(problem, warp, posterior, summary)
    squares = (judged.t - summary[:, MEAN]) ** 2 / judged.noise
    unexplained = float(np.minimum(squares, _WILD_SQUARE * np.quantile(squares, 0.95)).mean())
    return Pilot(form, warp, data, tuned, summary, fitted, unexplained)


def _condition(
    problem: Problem, kernel: Kernel, data: Observations, progress: Progress
) -> tuple[Posterior, Moments]:
    """The posterior given the first rows, and its held-out moments at those."""
    config = problem.config
    # A few inducing points would lose more than a little noise does, and misjudge the smoother kernels.
    is_fine = kernel.irreducible_variance < config.smooth_kernels_below
    if len(data) <= (config.noise_free_exact_rows if is_fine else config.pilot_exact_rows):
        count, inducing = config.pilot_exact_rows, None
    else:
        count, inducing = config.pilot_rows, config.pilot_inducing_points
    first = data.weighted(problem.weight)[:count]
    gp = condition(kernel, first, inducing, progress)
    return gp.posterior, gp.held_out(problem.validation.among(slice(count))).moments


def warped_rows(problem: Problem, warp: Warp) -> Observations:
    warped = warp.forward(problem.target.y)
    t = winsorised(warped)
    return Observations(problem.x, t, np.where(t != warped, _IGNORED, 1.0)).under(problem.validation)


def code_column(x: Floats, residual: Floats) -> int | None:
    """The column, if any, whose equal values go with like residuals, as a code for a shop does.

    Tuning from smooth beginnings seldom finds the very short length that such a column needs.
    """
    order = np.argsort(x, axis=0, kind="stable")
    signs = np.sign(residual)[order]
    tied = np.diff(np.take_along_axis(x, order, 0), axis=0) == 0
    agreement = (signs[1:] * signs[:-1] * tied).sum(axis=0) / np.sqrt(tied.sum(axis=0) + 1)
    agreement[(~tied).sum(axis=0) < _FEW_VALUES] = 0
    return int(agreement.argmax()) if agreement.max() > _SIGNIFICANT else None
