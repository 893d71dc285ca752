"""One conditional distribution, p(y | x):

1. Encode the columns as numbers. If y takes few values, its *grid*, spread each y over its cell.
2. Set aside the rows on a spike, or point mass: a value that y often takes exactly, such as zero. A hurdle
   gives its chance.
3. Fit the learners to the rest: warped GPs, and a forest if it helps. Each gives quantiles at 45 levels.
4. Stack them: take the weighted mean of those quantiles that has the least pinball loss.
5. Calibrate: find the levels that the blend's quantiles really have. On a coarse grid, move the edges
   between cells until each value has its real share.

Each learner also predicts the training rows as if they had been held out, in the way that `validation` says.
Steps 4 and 5, and the diagnostics, use those predictions alone.

To predict, `model.Conditional` averages the learners' quantiles, gives them their calibrated levels, and
interpolates between those in normal score. It then keeps to the values that y can take, and adds the spikes.

`qgp.core.learners` calls each learner in turn. Read the main one, `qgp.core.learners.warped_gp`, next.
"""

from dataclasses import dataclass
from typing import NamedTuple

from qgp.core import learners
from qgp.core.data import Dataset, span
from qgp.core.distributions import Distribution
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.cells import calibrate_cells
from qgp.core.ensemble.stacking import Stacked
from qgp.core.learners import LearnerPlan
from qgp.core.learners.columns import ColumnPlan, fit_columns, search_columns
from qgp.core.learners.hurdle import SpikePlan, check_spikes, fit_hurdles, search_spikes
from qgp.core.learners.problem import Problem
from qgp.core.methods.auto.model import Conditional
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import Validation


@stored("conditional_plan")
@dataclass(frozen=True)
class ConditionalPlan:
    columns: ColumnPlan
    spikes: SpikePlan
    learners: tuple[LearnerPlan, ...]


class Validated(NamedTuple):
    """A model, and its distribution at the first rows, each of which it was kept from seeing."""

    model: Conditional
    held_out: Distribution


def search(data: Dataset, validation: Validation, run: Run) -> tuple[ConditionalPlan, Validated]:
    columns, problem = search_columns(data, validation, run)
    spikes = search_spikes(problem, span(run.progress, 0, 0.04))
    rest = problem.without(spikes.values)
    learner_plans, stacked = learners.search(rest, span(run.progress, 0.04, 0.9))
    return ConditionalPlan(columns, spikes, learner_plans), _finished(problem, spikes, rest, stacked)


def fit(data: Dataset, validation: Validation, plan: ConditionalPlan, run: Run) -> Validated:
    problem = fit_columns(data, validation, plan.columns, run)
    check_spikes(problem, plan.spikes)
    rest = problem.without(plan.spikes.values)
    stacked = learners.fit(rest, plan.learners, span(run.progress, 0, 0.9))
    return _finished(problem, plan.spikes, rest, stacked)


def _finished(problem: Problem, spikes: SpikePlan, rest: Problem, stacked: Stacked) -> Validated:
    hurdles, held_out_log_odds = fit_hurdles(problem, spikes)
    problem.run.progress(0.97, "calibrating")
    calibration = calibrate(stacked.quantiles, rest.outcomes())
    table = calibration(rest.target.scaler.backward(stacked.quantiles))
    scaler, widening = calibrate_cells(table, rest.outcomes(), rest.target.scaler)
    model = Conditional(problem.inputs, stacked.ensemble, calibration.widened(widening), scaler, hurdles)

    # The diagnostics score the rows on spikes too, which the learners have never seen.
    held_out_quantiles = problem.held_out(stacked.ensemble, stacked.quantiles, unseen=spikes.values)
    return Validated(model, model.distribution(held_out_quantiles, held_out_log_odds))
