"""A hurdle model: the probability that y is exactly one value, such as zero."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from qgp.core.config import AutoConfig
from qgp.core.data import Floats, Ints, Progress
from qgp.core.distributions import Distribution, PointMass
from qgp.core.ensemble.outcomes import Outcomes
from qgp.core.gp.conditioning import Solver
from qgp.core.gp.observations import Observations
from qgp.core.gp.posterior import Posterior
from qgp.core.gp.priors import Hyperprior
from qgp.core.gp.tuning import tune
from qgp.core.learners.glm import blurred, log_odds
from qgp.core.preprocessing.additive import Additive
from qgp.core.preprocessing.basis import Rows
from qgp.core.state import stored
from qgp.core.validation import Validation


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


@dataclass(frozen=True)
class Events:
    """Encoded rows x (n, d), and whether y was `value` at each, as 0 or 1."""

    value: float
    x: Floats
    event: Floats
    weight: Floats
    validation: Validation

    @property
    def observations(self) -> Observations:
        t = (self.event - self.event.mean()) / self.event.std()
        return Observations(self.x, t, np.ones_like(t)).under(self.validation)


@stored("hurdle_plan")
@dataclass(frozen=True)
class HurdlePlan:
    value: float
    parameters: Floats


def search_hurdle(events: Events, prior: Hyperprior, config: AutoConfig, progress: Progress) -> HurdlePlan:
    sample = events.observations[: config.hurdle_tuning_rows]
    return HurdlePlan(
        events.value, tune(prior, [sample], prior.mean, config.hurdle_steps, progress).parameters
    )


def fit_hurdle(
    events: Events, plan: HurdlePlan, prior: Hyperprior, config: AutoConfig
) -> tuple[Hurdle, Floats]:
    """The hurdle, and its held-out log odds at the validation's rows."""
    data = events.observations
    inducing = None if len(data) <= config.hurdle_exact_rows else config.hurdle_inducing_points
    solver = Solver(inducing, config.variance_rank)
    kernel, rows = prior.kernel(plan.parameters), events.validation.rows
    gp = solver.condition(kernel, data.weighted(events.weight))

    columns = kernel.leading_columns(config.regression_columns)
    mean, variance = gp.held_out(events.validation).moments
    inputs = np.c_[blurred(mean, variance - kernel.irreducible_variance), events.x[rows][:, columns]]
    outcomes = Outcomes(events.event[rows], events.weight[rows], np.array([0, 1]), events.validation.clusters)
    regression, held_out = log_odds(inputs, 1, outcomes)
    return Hurdle(events.value, gp.posterior, columns, regression, config.hurdle_log_odds), held_out
