"""Learning a warped GP's scale, skew and shape from its held-out errors."""

from dataclasses import replace

import numpy as np

from qgp.core.data import Bools, Floats
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.kernels import Kernel
from qgp.core.gp.nearest import NearestNeighbourGP
from qgp.core.gp.posterior import Posterior
from qgp.core.learners.glm import blurred, log_scale
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import LOG_VARIANCE, MEAN, Scale, WarpedGP
from qgp.core.learners.warped_gp.shapes import fit_shapes
from qgp.core.learners.warped_gp.skew import fit_skew, unskewed
from qgp.core.preprocessing.target import Target
from qgp.core.preprocessing.warps import Warp

_LARGEST_SHARE = 1 / 1000  # of the errors, whose mean size caps the scale
_LEAST_CAP = 0.8  # the mean |t| of a standard normal
_LEAST_ROWS = 5  # for a table
# Of the log variance. Its slight differences betray a row's own error, through its neighbours' noise.
_VARIANCE_BLUR = 0.1


def fit_residuals(
    problem: Problem,
    warp: Warp,
    posterior: Posterior,
    summary: Floats,
    degrees_of_freedom: float = 0.0,
    nearest: NearestNeighbourGP | None = None,
    may_skew: bool = False,
) -> Fitted:
    """The member and its held-out quantiles.

    summary: a row for each of the first rows, held out: its mean, its log variance, and what neighbours add.
    """
    outcomes, mean = problem.outcomes(len(summary)), summary[:, MEAN]
    error = warp.forward(outcomes.y) - mean
    optimism = _optimism(degrees_of_freedom, len(problem), outcomes, error)
    errors = replace(outcomes, y=(1 + optimism) * error)  # as new rows would have them

    safe_summary = _blurred(summary, posterior.kernel)
    scale, held_out_scale = _fit_scale(problem, posterior.kernel, summary, safe_summary, errors)
    standardised = replace(errors, y=errors.y / held_out_scale)
    inputs = scale.inputs(safe_summary, problem.x[: len(summary)])
    found = fit_skew(inputs, summary.shape[1], standardised) if may_skew else None
    skew, held_out_skew = found or (None, np.zeros(len(summary)))
    z = unskewed(standardised.y, held_out_skew)
    design_effect, least_mean = outcomes.design_effect(np.sign(z)), _least_mean(problem.target, warp)

    def member_from(rows: Bools | slice) -> WarpedGP:
        shapes = fit_shapes(safe_summary[rows, MEAN], z[rows], outcomes.weight[rows], design_effect)
        return WarpedGP(warp, posterior, nearest, scale, shapes, least_mean, skew=skew)

    member, scored = member_from(slice(None)), slice(problem.config.scored_rows)
    of_rows = np.array([mean, held_out_scale / (1 + optimism), held_out_skew])[:, scored]
    quantiles = member.candidates(*of_rows)
    # Only dependent rows have folds. A window may hold one cluster alone, so each gets tables without it.
    for held in outcomes.folds():
        if (~held).sum() < _LEAST_ROWS or not held[scored].any():
            continue
        unseen = member_from(~held).candidates(*of_rows[:, held[scored]])
        for table, values in zip(quantiles, unseen, strict=True):
            table[held[scored]] = values

    # They are scored as if each quantile's miss of y were 1 + optimism times as large.
    enlarged: list[Floats] = [table + optimism * (table - outcomes.y[scored, None]) for table in quantiles]
    return Fitted(member, enlarged)


def _blurred(summary: Floats, kernel: Kernel) -> Floats:
    """With enough noise that it cannot betray a row's own y to what is regressed on it."""
    safe, latent = summary.copy(), np.exp(summary[:, LOG_VARIANCE]) - kernel.irreducible_variance
    safe[:, MEAN] = blurred(summary[:, MEAN], latent)
    safe[:, LOG_VARIANCE] += _VARIANCE_BLUR * np.random.default_rng(1).normal(size=len(summary))
    return safe


def _fit_scale(
    problem: Problem, kernel: Kernel, summary: Floats, safe_summary: Floats, errors: Outcomes
) -> tuple[Scale, Floats]:
    """The GP's deviation, times a regression on the summary and on x; and its held-out values."""
    deviation = np.exp(summary[:, LOG_VARIANCE] / 2)
    columns = kernel.leading_columns(problem.config.regression_columns)
    inputs = np.c_[safe_summary, problem.x[: len(summary), columns]]
    regression, log_ratio = log_scale(inputs, summary.shape[1], replace(errors, y=errors.y / deviation))
    scale = Scale(columns, regression, _scale_cap(errors.y), float(deviation.max() ** 2))
    return scale, np.minimum(deviation * np.exp(log_ratio), scale.cap)


def _optimism(degrees_of_freedom: float, rows: int, outcomes: Outcomes, error: Floats) -> float:
    """The share by which held-out errors are too small, since the kernel was tuned on those very rows.

    It is the kernel's degrees of freedom over the number of independent errors: where errors go together,
    one parameter can fit a whole run of them. The scale, the stack, the calibration and the diagnostics
    all learn from errors that are enlarged by it, and so need no correction of their own.
    """
    ranks = np.argsort(np.argsort(error)).astype(float)  # which tame wild errors
    return degrees_of_freedom * outcomes.design_effect(ranks) / rows


def _least_mean(target: Target, warp: Warp) -> float | None:
    floor = target.limits[:1]
    return float(warp.forward(floor)[0]) if -np.inf < floor[0] < target.y.min() else None


def _scale_cap(error: Floats) -> float:
    """At an odd row both factors of the scale can be huge. Let it reach t's own, or the largest errors."""
    count = max(2, int(_LARGEST_SHARE * len(error)))
    return max(_LEAST_CAP, float(np.sort(np.abs(error))[-count:].mean()))
