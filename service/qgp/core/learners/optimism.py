"""Optimism: the kernel was tuned on the rows that are held out, so new rows miss by more than those do.

It is the share by which held-out errors are too small: the kernel's degrees of freedom over the number of
independent errors. A learner enlarges its errors by it before it hands them on. So the stack, the
calibration and the diagnostics need no correction of their own.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Floats, Progress, split
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.exact import ExactGP
from qgp.core.gp.observations import Observations
from qgp.core.gp.priors import Hyperprior
from qgp.core.gp.tuning import Tuned, tune
from qgp.core.learners.problem import Problem
from qgp.core.numerics.arrays import TINY

_IDLE_PARAMETER = 1 / 20  # what a parameter that the prior seems to fix still costs, in degrees of freedom


def independent_rows(problem: Problem, outcomes: Outcomes, error: Floats) -> float:
    """Where errors go together, one parameter can fit a whole run of them. Ranks tame wild errors."""
    return len(problem) / outcomes.design_effect(np.argsort(np.argsort(error)).astype(float))


def enlarged(candidates: list[Floats], y: Floats, optimism: float) -> list[Floats]:
    """Held-out quantiles (m, levels), each that share further from its row's y."""
    return [table + optimism * (table - y[: len(table), None]) for table in candidates]


def needs_measuring(tuned: Tuned, problem: Problem) -> bool:
    """With many parameters for the rows, tuning's own count of its degrees of freedom is too low."""
    parameters = tuned.degrees_of_freedom + _IDLE_PARAMETER * len(tuned.parameters)
    return parameters > len(problem) / problem.config.rows_per_parameter


@dataclass(frozen=True)
class CrossTuned:
    """parameters: the average of all the tunings, which is steadier than any one of them.

    means: held out, each under parameters that owe nothing to the row's own target.
    counted: the degrees of freedom by tuning's own count.
    """

    parameters: Floats
    means: Floats
    counted: float

    def degrees_of_freedom(self, problem: Problem, data: Observations, own_means: Floats) -> float:
        """As many as explain why the errors of `own_means`, under `parameters`, are smaller."""
        rows = slice(len(own_means))
        honest, own = ((data.t[rows] - each) / np.sqrt(data.noise[rows]) for each in (self.means, own_means))
        share = np.abs(honest).sum() / (np.abs(own).sum() + TINY) - 1
        measured = share * independent_rows(problem, problem.outcomes(problem.validation, len(own)), own)
        return max(float(measured), self.counted)


def cross_tune(
    problem: Problem, prior: Hyperprior, data: Observations, tuned: Tuned, progress: Progress
) -> CrossTuned:
    """Tune afresh without each fold."""
    config, validation = problem.config, problem.validation
    folds, means, found = list(validation.folds()), np.empty(len(validation.rows)), [tuned.parameters]
    for fold, report in zip(folds, split(progress, *[1] * len(folds)), strict=True):
        sample = data[fold.training[: config.fold_tuning_rows]]
        found.append(tune(prior, [sample], prior.mean, config.cold_steps, report).parameters)
        gp = ExactGP.condition(prior.kernel(found[-1]), data.weighted(problem.weight), config.variance_rank)
        means[fold.held] = gp.held_out(validation).mean[fold.held]
    return CrossTuned(np.mean(found, axis=0), means, tuned.degrees_of_freedom)
