"""One conditional distribution: encode the rows, fit the learners, stack, calibrate, and add the hurdles.

A learner gives quantiles for new rows, and for training rows that it was kept from seeing. The `validation`
says which rows are held out together, and the stack and the calibration learn from those rows' errors alone.
A spike is a value that y often takes exactly, such as zero. A hurdle gives its chance, and the learners get
the rest of the rows.

The main learner is `qgp.core.learners.warped_gp`. Read that next.
"""

from dataclasses import dataclass
from typing import NamedTuple

from qgp.core import learners
from qgp.core.data import Dataset
from qgp.core.distributions import Distribution
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import assemble, stacking_weights
from qgp.core.learners import LearnerPlan
from qgp.core.learners.columns import ColumnPlan, fit_columns, search_columns
from qgp.core.learners.hurdle import HurdlePlan, check_hurdles, find_spikes, fit_hurdles, search_hurdles
from qgp.core.learners.problem import Problem
from qgp.core.methods.auto.model import Conditional
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import Validation


@stored("conditional_plan")
@dataclass(frozen=True)
class ConditionalPlan:
    columns: ColumnPlan
    learners: tuple[LearnerPlan, ...]
    hurdles: HurdlePlan


class Validated(NamedTuple):
    """A model, and its distribution at the first rows, each of which it was kept from seeing."""

    model: Conditional
    held_out: Distribution


def search(data: Dataset, validation: Validation, run: Run) -> tuple[ConditionalPlan, Validated]:
    columns, problem = search_columns(data, validation, run)
    spikes = find_spikes(problem)
    rest = problem.without(spikes)
    plans, fitted = learners.search(rest)  # warped GPs, and a forest if it helps
    hurdles = search_hurdles(problem, spikes)
    return ConditionalPlan(columns, plans, hurdles), _combined(problem, rest, fitted, hurdles)


def fit(data: Dataset, validation: Validation, plan: ConditionalPlan, run: Run) -> Validated:
    problem = fit_columns(data, validation, plan.columns, run)
    check_hurdles(problem, plan.hurdles)
    rest = problem.without(plan.hurdles.values)
    fitted = learners.fit(rest, plan.learners)
    return _combined(problem, rest, fitted, plan.hurdles)


def _combined(problem: Problem, rest: Problem, fitted: list[Fitted], of_hurdles: HurdlePlan) -> Validated:
    """From the learners `fitted` to the `rest` of the rows. The quantiles and the log odds are held out."""
    hurdles, log_odds = fit_hurdles(problem, of_hurdles)

    problem.run.progress(0.97, "stacking")
    outcomes = rest.outcomes()
    weights = stacking_weights(fitted, outcomes, rest.config.member_gain)
    ensemble, quantiles = assemble(fitted, weights, len(rest))
    calibration = calibrate(quantiles, outcomes)
    model = Conditional(problem.inputs, ensemble, calibration, rest.target.scaler, hurdles)

    quantiles = problem.held_out(ensemble, quantiles, unseen=of_hurdles.values)  # now on spikes too
    return Validated(model, model.distribution(quantiles, log_odds))
