"""A pilot: a GP with equal noise, tuned on small patches, and cheap enough for each warp and kernel."""

import numpy as np

from qgp.core.data import Floats, Progress, span
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.conditioning import Solver
from qgp.core.gp.observations import Observations
from qgp.core.gp.patches import patches
from qgp.core.gp.posterior import Moments, Posterior
from qgp.core.gp.priors import Hyperprior
from qgp.core.gp.tuning import Tuned, tune
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import LOG_VARIANCE, MEAN, summarise
from qgp.core.learners.warped_gp.residuals import Mean, fit_residuals
from qgp.core.numerics.arrays import blocks
from qgp.core.preprocessing.outliers import winsorised
from qgp.core.preprocessing.warps import Warp

_BLOCK = 8192
_IGNORED = 1e8  # multiplies the noise variance of a wild row
_WILD_SQUARE = 10  # times the 95th percentile of the squared errors
_FEW_VALUES = 12  # the piecewise-linear basis already tells so few values apart
_SIGNIFICANT = 4.0  # standard errors; many columns are tested


class Pilot:
    """`fitted` is its member under the problem's validation.

    data: all the rows, with y warped.
    unexplained: the share of t's variance that is left in the held-out errors.
    """

    def __init__(
        self, problem: Problem, prior: Hyperprior, warp: Warp, start: Floats, progress: Progress
    ) -> None:
        self.problem, self.prior, self.warp = problem, prior, warp
        self.data = warped_rows(problem, warp)

        self.tuned = self._tune(start, span(progress, 0, 0.5))
        posterior, held_out = self._condition(span(progress, 0.5, 0.7))
        seen = self.data[: len(held_out.mean)]
        column = code_column(seen.x, seen.t - held_out.mean) if seen.groups is None else None
        if column is not None:
            again = self._tune(prior.sharpened(self.tuned.parameters, column), span(progress, 0.7, 0.8))
            if again.loss < self.tuned.loss:
                self.tuned = again
                posterior, held_out = self._condition(span(progress, 0.8, 0.9))

        validation = problem.validation.among(slice(problem.config.pilot_rows))
        judged = self.data[: len(validation.rows)]
        self._summary = summarise(held_out.followed_by(posterior.at(judged.x[len(seen) :])))
        self._member, quantiles = fit_residuals(problem, validation, Mean(warp, posterior), self._summary)
        self.fitted = Fitted(self._member, validation, quantiles)
        squares = (judged.t - self._summary[:, MEAN]) ** 2 / judged.noise
        self.unexplained = float(np.minimum(squares, _WILD_SQUARE * np.quantile(squares, 0.95)).mean())

    def row_noise(self, progress: Progress) -> tuple[Floats, Floats]:
        """Two factors (n,) of each row's noise variance: one from the scale, and one for being an outlier."""
        config, member, x = self.problem.config, self._member, self.data.x
        of_rest = summarise(member.posterior.at(x[len(self._summary) :], progress))
        summary = np.r_[self._summary, of_rest]
        scale = np.concatenate([member.scale(summary[rows], x[rows]) for rows in blocks(len(x), _BLOCK)])
        log_factor = config.noise_power * (np.log(scale) - summary[:, LOG_VARIANCE] / 2)
        log_factor = np.clip(log_factor - log_factor.mean(), -config.noise_log_range, config.noise_log_range)
        distance = (self.data.t - summary[:, MEAN]) / (config.outlier_scales * scale)
        return np.exp(log_factor), np.maximum(distance**2, self.data.noise)

    def _tune(self, start: Floats, progress: Progress) -> Tuned:
        config = self.problem.config
        affords_all = len(self.data) <= config.pilot_tuning.total
        sample = patches(self.data, config.pilot_tuning if affords_all else config.sampled_pilot_tuning)
        return tune(self.prior, sample, start, config.cold_steps, progress)

    def _condition(self, progress: Progress) -> tuple[Posterior, Moments]:
        """The posterior given the first rows, and its held-out moments at those."""
        config = self.problem.config
        if len(self.data) <= config.exact_rows:
            count, inducing = len(self.data), None
        elif len(self.data) <= config.noise_free_exact_rows:
            count, inducing = config.pilot_exact_rows, None
        else:
            count, inducing = config.pilot_rows, config.pilot_inducing_points
        data = self.data.weighted(self.problem.weight)[:count]
        gp = Solver(inducing, config.variance_rank).condition(
            self.prior, self.tuned.parameters, data, progress
        )
        return gp.posterior, gp.held_out(self.problem.validation.among(slice(count)))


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
