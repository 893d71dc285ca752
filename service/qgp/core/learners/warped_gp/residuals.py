"""Learning a warped GP's scale and shape from its held-out errors."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Floats, Ints
from qgp.core.ensemble.horizons import Horizon
from qgp.core.ensemble.levels import LEVELS, with_tails
from qgp.core.ensemble.members import Fitted
from qgp.core.gp.conditioning import blurred
from qgp.core.gp.nearest import NearestNeighbourGP
from qgp.core.gp.posterior import Posterior
from qgp.core.learners.glm import log_scale
from qgp.core.learners.optimism import enlarged, independent_rows
from qgp.core.learners.problem import Problem
from qgp.core.learners.warped_gp.member import LOG_VARIANCE, MEAN, Scale, WarpedGP
from qgp.core.learners.warped_gp.shapes import ShapePrior, ShapeTable, by_key, student
from qgp.core.numerics.arrays import weighted_quantiles
from qgp.core.preprocessing.target import Target
from qgp.core.preprocessing.warps import Warp
from qgp.core.validation import Validation

_LARGEST_SHARE = 1 / 1000  # of the errors, whose mean size caps the scale
_LEAST_ROWS = 5  # for a table
_RAW_BINS = 1.5  # y's own quantiles have no mean taken off, so they need finer bins


@dataclass(frozen=True)
class Mean:
    """A warped GP without its scale and shape."""

    warp: Warp
    posterior: Posterior
    degrees_of_freedom: float = 0.0
    nearest: NearestNeighbourGP | None = None
    horizon: Horizon | None = None


def fit_residuals(problem: Problem, validation: Validation, mean: Mean, summary: Floats) -> Fitted:
    """The member and its held-out quantiles, from the held-out `summary` at the validation's rows."""
    config, kernel = problem.config, mean.posterior.kernel
    outcomes = problem.outcomes(validation, len(summary))
    deviation = np.exp(summary[:, LOG_VARIANCE] / 2)
    error = mean.warp.forward(outcomes.y) - summary[:, MEAN]
    optimism = mean.degrees_of_freedom / independent_rows(problem, outcomes, error)
    error *= 1 + optimism  # the scale is for new rows
    latent = np.zeros(len(error)) if mean.horizon else deviation**2 - kernel.irreducible_variance
    key = blurred(summary[:, MEAN], latent)

    columns = kernel.leading_columns(config.regression_columns)
    inputs = np.c_[key, summary[:, MEAN + 1 :], problem.x[np.ix_(validation.rows, columns)]]
    regression, log_ratio = log_scale(inputs, summary.shape[1], replace(outcomes, y=error / deviation))
    scale = Scale(columns, regression, _scale_cap(error, config), float(deviation.max() ** 2))
    held_out_scale = np.minimum(deviation * np.exp(log_ratio), scale.cap)

    z = error / held_out_scale
    errors = _Errors(key, z, outcomes.y, outcomes.weight, outcomes.design_effect(np.sign(z)))
    has_raw = len(z) >= config.raw_quantile_rows
    least_mean = _least_mean(problem.target, mean.warp)

    def member_from(rows: Bools | slice) -> WarpedGP:
        shapes, raw = errors[rows].shapes(config), errors[rows].raw_quantiles(config) if has_raw else None
        return WarpedGP(mean.warp, mean.posterior, mean.nearest, scale, shapes, raw, mean.horizon, least_mean)

    member, scored = member_from(slice(None)), slice(config.scored_rows)
    location, spread = summary[scored, MEAN], held_out_scale[scored] / (1 + optimism)
    quantiles = member.candidates(location, spread)
    # A window of the tables may hold one cluster alone, so dependent rows get tables made without theirs.
    for held in outcomes.folds():
        if (~held).sum() < _LEAST_ROWS or not held[scored].any():
            continue
        unseen = member_from(~held).candidates(location[held[scored]], spread[held[scored]])
        for table, values in zip(quantiles, unseen, strict=True):
            table[held[scored]] = values
    return Fitted(member, validation, enlarged(quantiles, outcomes.y, optimism), mean.degrees_of_freedom)


def _least_mean(target: Target, warp: Warp) -> float | None:
    floor = target.limits[:1]
    return float(warp.forward(floor)[0]) if -np.inf < floor[0] < target.y.min() else None


def _scale_cap(error: Floats, config: AutoConfig) -> float:
    """At an odd row both factors of the scale can be huge. Let it reach t's own, or the largest errors."""
    count = max(2, int(_LARGEST_SHARE * len(error)))
    return max(config.least_scale_cap, float(np.sort(np.abs(error))[-count:].mean()))


@dataclass(frozen=True)
class _Errors:
    """Held-out rows: their mean as a `key`, their standardised error z, and their y."""

    key: Floats
    z: Floats
    y: Floats
    weight: Floats
    design_effect: float

    def __getitem__(self, rows: Bools | slice) -> "_Errors":
        return _Errors(self.key[rows], self.z[rows], self.y[rows], self.weight[rows], self.design_effect)

    def shapes(self, config: AutoConfig) -> tuple[ShapeTable, ...]:
        """One table for all rows, drawn toward a Student t; and tables by the mean, drawn toward that one."""
        z, weight, effect = self.z, self.weight, self.design_effect
        prior = ShapePrior(
            student(z, weight, effect), config.overall_shape_prior_rows, config.rows_beyond_level, effect
        )
        overall = replace(prior, quantiles=prior.updated(z, weight), rows=config.local_shape_prior_rows)
        by_mean = by_key(self.key, self._bins(config), lambda rows: overall.updated(z[rows], weight[rows]))
        return ShapeTable(np.zeros(1), overall.quantiles[None]), by_mean

    def raw_quantiles(self, config: AutoConfig) -> ShapeTable:
        def quantiles_of(rows: Ints) -> Floats:
            table = weighted_quantiles(self.y[rows], self.weight[rows], LEVELS)
            return with_tails(table, config.rows_beyond_level / len(rows))

        return by_key(self.key, int(_RAW_BINS * self._bins(config)), quantiles_of)

    def _bins(self, config: AutoConfig) -> int:
        return int(np.clip(len(self.key) ** 0.5 / config.root_rows_per_bin, 2, config.shape_bins))
