"""A hurdle model: the probability that y is exactly one value, such as zero."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from qgp.core.data import Floats, Ints, Progress, StalePlanError, named, split
from qgp.core.distributions import Distribution, PointMass
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.conditioning import condition
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Posterior
from qgp.core.gp.tuning import tune
from qgp.core.learners.glm import blurred, log_odds
from qgp.core.learners.problem import Problem
from qgp.core.preprocessing.additive import Additive
from qgp.core.preprocessing.basis import Rows
from qgp.core.preprocessing.support import point_masses
from qgp.core.state import stored

_STAGE = "fitting spikes"
# A yes/no event says little per row, so a small GP is enough.
_TUNING_ROWS, _STEPS = 500, 8
_EXACT_ROWS, _INDUCING_POINTS = 800, 200
_MOST_LOG_ODDS = 12.0  # no point mass is quite certain, or quite impossible


@stored("hurdle")
@dataclass(frozen=True)
class Hurdle:
    """P(y = value | x): a logistic regression on a GP of that event and on `columns` of x."""

    value: float
    posterior: Posterior
    columns: Ints
    regression: Additive
    most_log_odds: float

    def __call__(self, rows: Rows) -> Floats:
        """The log odds."""
        return self.regression(
            np.column_stack([self.posterior.mean(rows), rows.x.take(self.columns, axis=1)])
        )

    def add_to(self, rest: Distribution, log_odds: Floats) -> Distribution:
        probability = special.expit(np.clip(log_odds, -self.most_log_odds, self.most_log_odds))
        return PointMass(rest, np.full(len(log_odds), self.value), probability)


@stored("spike_plan")
@dataclass(frozen=True)
class SpikePlan:
    """The `values` of y that have a hurdle, the rarest first, and the `parameters` of each one's kernel."""

    values: Floats
    parameters: tuple[Floats, ...]


def search_spikes(problem: Problem, progress: Progress) -> SpikePlan:
    values, prior, parameters = _spikes(problem), problem.hyperprior("general_kernel"), []
    reports = split(named(progress, _STAGE), *[1] * len(values))
    for place, (value, report) in enumerate(zip(values, reports, strict=True)):
        sample = _events(problem.without(values[place + 1 :]), value)[:_TUNING_ROWS]
        parameters.append(tune(prior, [sample], prior.mean, _STEPS, report).parameters)
    return SpikePlan(values, tuple(parameters))


def _spikes(problem: Problem) -> Floats:
    """y's point masses; none if they would leave the learners too few groups to hold out."""
    values, validation = point_masses(problem.data.y)[::-1], problem.validation
    if not validation.by_group:
        return values
    groups_left = np.unique(validation.groups[problem.is_none_of(values)])
    return values if len(groups_left) >= problem.config.least_groups else values[:0]


def check_spikes(problem: Problem, plan: SpikePlan) -> None:
    is_complete = np.isin(_spikes(problem), plan.values).all()
    if not (is_complete and np.isin(plan.values, problem.data.y).all()):
        raise StalePlanError("its target's exact values have changed")


def fit_hurdles(problem: Problem, plan: SpikePlan) -> tuple[tuple[Hurdle, ...], list[Floats]]:
    """Also each one's held-out log odds at the scored rows. Each gets the rows that pass the later ones."""
    hurdles, held_out = [], []
    for place, (value, parameters) in enumerate(zip(plan.values.tolist(), plan.parameters, strict=True)):
        problem.run.progress(0.94, _STAGE)
        later = plan.values[place + 1 :]
        hurdle, own = _fit(problem.without(later), value, parameters)
        hurdles.append(hurdle)
        held_out.append(problem.held_out(hurdle, own, unseen=later))
    return tuple(hurdles), held_out


def _fit(problem: Problem, value: float, parameters: Floats) -> tuple[Hurdle, Floats]:
    config, kernel = problem.config, problem.hyperprior("general_kernel").kernel(parameters)
    inducing = None if len(problem) <= _EXACT_ROWS else _INDUCING_POINTS
    events = _events(problem, value).weighted(problem.weight)
    gp = condition(kernel, events, inducing)

    validation = replace(problem.validation, held=config.scored_rows)
    rows, columns = validation.rows, kernel.leading_columns(config.regression_columns)
    mean, variance = gp.held_out(validation).moments
    inputs = np.c_[blurred(mean, variance - kernel.irreducible_variance), problem.x[rows][:, columns]]
    is_value = (problem.data.y[rows] == value).astype(float)
    outcomes = Outcomes(is_value, problem.weight[rows], np.array([0, 1]), validation.clusters)
    regression, held_out = log_odds(inputs, 1, outcomes)
    return Hurdle(value, gp.posterior, columns, regression, _MOST_LOG_ODDS), held_out


def _events(problem: Problem, value: float) -> Observations:
    """Whether y is that value, standardised for a GP."""
    event = (problem.data.y == value).astype(float)
    t = (event - event.mean()) / event.std()
    return Observations(problem.x, t, np.ones_like(t)).under(problem.validation)
