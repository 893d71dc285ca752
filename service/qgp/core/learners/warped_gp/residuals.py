"""Learning a warped GP's scale and shape from its held-out errors."""

from dataclasses import dataclass

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Floats, Ints
from qgp.core.ensemble.levels import LEVELS, with_tails
from qgp.core.ensemble.stacking import Outcomes
from qgp.core.gp.conditioning import blurred
from qgp.core.gp.nearest import NearestNeighbourGP
from qgp.core.gp.posterior import Posterior
from qgp.core.learners.glm import log_scale
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import LOG_VARIANCE, MEAN, Scale, WarpedGP
from qgp.core.learners.warped_gp.shapes import ShapePrior, ShapeTable, by_key, student
from qgp.core.numerics import weighted_quantiles
from qgp.core.preprocessing.warps import Warp
from qgp.core.validation import Validation

_LARGEST_SHARE = 1 / 1000  # of the errors, whose mean size caps the scale
_RAW_BINS = 1.5  # y's own quantiles have no mean taken off, so they need finer bins


@dataclass(frozen=True)
class Mean:
    """The part of a warped GP that is the same under every validation."""

    warp: Warp
    posterior: Posterior
    nearest: NearestNeighbourGP | None = None


def fit_residuals(
    problem: Problem, validation: Validation, mean: Mean, summary: Floats
) -> tuple[WarpedGP, list[Floats]]:
    """The member and its held-out quantiles, from the held-out `summary` at the validation's rows."""
    config, kernel = problem.config, mean.posterior.kernel
    outcomes = problem.outcomes(validation, len(summary))
    deviation = np.exp(summary[:, LOG_VARIANCE] / 2)
    error = mean.warp.forward(outcomes.y) - summary[:, MEAN]
    key = blurred(summary[:, MEAN], deviation**2 - kernel.noise)

    columns = kernel.leading_columns(config.regression_columns)
    inputs = np.c_[key, summary[:, MEAN + 1 :], problem.x[np.ix_(validation.rows, columns)]]
    regression, log_ratio = log_scale(inputs, summary.shape[1], error / deviation, outcomes.weight)
    scale = Scale(columns, regression, _scale_cap(error, config))
    held_out_scale = np.minimum(deviation * np.exp(log_ratio), scale.cap)

    bins = int(np.clip(len(key) ** 0.5 / config.root_rows_per_bin, 2, config.shape_bins))
    shapes = _shapes(key, error / held_out_scale, outcomes.weight, bins, config)
    raw = _raw_quantiles(key, outcomes, int(_RAW_BINS * bins), config)
    member = WarpedGP(mean.warp, mean.posterior, mean.nearest, scale, shapes, raw)
    scored = slice(config.scored_rows)
    return member, member.candidates(summary[scored, MEAN], held_out_scale[scored])


def _scale_cap(error: Floats, config: AutoConfig) -> float:
    """At an odd row both factors of the scale can be huge. Let it reach t's own, or the largest errors."""
    count = max(2, int(_LARGEST_SHARE * len(error)))
    return max(config.least_scale_cap, float(np.sort(np.abs(error))[-count:].mean()))


def _shapes(key: Floats, z: Floats, weight: Floats, bins: int, config: AutoConfig) -> tuple[ShapeTable, ...]:
    """One table for all rows, drawn toward a Student t; and tables by the mean, drawn toward that one."""
    prior = ShapePrior(student(z, weight), config.overall_shape_prior_rows, config.rows_beyond_level)
    overall = ShapePrior(prior.updated(z, weight), config.local_shape_prior_rows, config.rows_beyond_level)
    by_mean = by_key(key, bins, lambda rows: overall.updated(z[rows], weight[rows]))
    return ShapeTable(np.zeros(1), overall.quantiles[None]), by_mean


def _raw_quantiles(key: Floats, outcomes: Outcomes, bins: int, config: AutoConfig) -> ShapeTable | None:
    def quantiles_of(rows: Ints) -> Floats:
        table = weighted_quantiles(outcomes.y[rows], outcomes.weight[rows], LEVELS)
        return with_tails(table, config.rows_beyond_level / len(rows))

    return by_key(key, bins, quantiles_of) if len(key) >= config.raw_quantile_rows else None
