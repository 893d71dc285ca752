"""One conditional distribution: encode the rows, fit the learners, stack, calibrate, and add the hurdles."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from qgp.core import learners
from qgp.core.data import Floats, Progress, StalePlanError, named, silent, split
from qgp.core.distributions import Distribution
from qgp.core.ensemble.calibration import calibrate
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import assemble, stacking_weights
from qgp.core.learners import LearnerPlan
from qgp.core.learners.columns import ColumnPlan
from qgp.core.learners.hurdle import HurdlePlan, fit_hurdle, search_hurdle
from qgp.core.learners.problem import Problem
from qgp.core.methods.auto.model import Conditional
from qgp.core.methods.auto.task import Task
from qgp.core.preprocessing.inputs import InputPlan, search_inputs
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import Validation


@stored("conditional_plan")
@dataclass(frozen=True)
class ConditionalPlan:
    inputs: InputPlan
    columns: ColumnPlan
    learners: tuple[LearnerPlan, ...]
    hurdles: tuple[HurdlePlan, ...]


class Validated(NamedTuple):
    """A model, and its distribution at the validation's scored rows."""

    conditional: Conditional
    validation: Validation
    held_out: Distribution


def search(task: Task, run: Run, progress: Progress) -> ConditionalPlan:
    config = run.config
    inputs = search_inputs(task.features)
    encoded = run.trials.keep(inputs, task.encoded(inputs, config))
    columns = ColumnPlan.search(encoded, task.data.y, config)
    masses = task.point_masses(config)
    problem = task.problem(encoded, columns, masses, run)

    of_learners, *of_hurdles = split(progress, 1, *[0.04] * len(masses))
    in_use = _search_learners(problem, of_learners)
    prior = problem.hyperprior("general_kernel")
    hurdles = [
        search_hurdle(events, prior, config, named(report, "fitting spikes"))
        for events, report in zip(task.events(encoded, masses, config), of_hurdles, strict=True)
    ]
    return ConditionalPlan(inputs, columns, tuple(in_use), tuple(hurdles))


def _search_learners(problem: Problem, progress: Progress) -> list[LearnerPlan]:
    """Each learner searches in turn, and its plans are tried. Those to which a stack gives weight stay."""
    plans: list[LearnerPlan] = []
    fitted: list[Fitted] = []
    searches, shares = zip(*learners.LEARNERS, strict=True)
    for learner_search, report in zip(searches, split(progress, *shares), strict=True):
        for plan in learner_search(problem, tuple(fitted), report):
            plans.append(plan)
            fitted.append(problem.run.trials.take(plan, partial(plan.fit, problem, silent)))

    in_use = list(zip(plans, fitted, strict=True))
    if len(in_use) > 1:
        weights = stacking_weights(fitted, problem.outcomes(), problem.config.member_gain)
        in_use = [pair for pair, own in zip(in_use, weights, strict=True) if own.any()]
    for plan, each in in_use:
        problem.run.trials.keep(plan, each)
    return [plan for plan, _ in in_use]


def fit(task: Task, plan: ConditionalPlan, run: Run, progress: Progress) -> Validated:
    config, masses = run.config, [each.value for each in plan.hurdles]
    if not set(task.point_masses(config)) <= set(masses) <= set(task.data.y[~task.off(masses)]):
        raise StalePlanError("its target's exact values have changed")
    encoded = run.trials.take(plan.inputs, lambda: task.encoded(plan.inputs, config))
    problem = task.problem(encoded, plan.columns, masses, run)

    *reports, last = split(progress, *[1] * len(plan.learners), 0.3)
    fitted = [
        run.trials.take(learner, partial(learner.fit, problem, report))
        for learner, report in zip(plan.learners, reports, strict=True)
    ]

    prior, hurdles, log_odds = problem.hyperprior("general_kernel"), [], []
    for events, of_hurdle in zip(task.events(encoded, masses, config), plan.hurdles, strict=True):
        last(0, "fitting spikes")
        hurdle, held_out = fit_hurdle(events, of_hurdle, prior, config)
        hurdles.append(hurdle)
        log_odds.append(held_out)

    last(0.5, "stacking")
    outcomes = problem.outcomes()
    weights = stacking_weights(fitted, outcomes, config.member_gain)
    ensemble, quantiles = assemble(fitted, weights, len(problem))
    calibration = calibrate(quantiles, outcomes)
    model = Conditional(encoded.inputs, ensemble, calibration, problem.target.scaler, tuple(hurdles))
    if not hurdles:
        return Validated(
            model, problem.validation, model.distribution(quantiles, np.empty((0, len(quantiles))))
        )
    scored = _with_hurdles(model, task, encoded.x[: config.scored_rows], [quantiles, *log_odds])
    return Validated(model, task.validation, scored)


def _with_hurdles(model: Conditional, task: Task, x: Floats, held_out: list[Floats]) -> Distribution:
    """At the first rows, encoded as x, from the `held_out` values of the ensemble and of each hurdle.

    Each has those at the rows that trained it. At any other row, its plain prediction is held out too.
    """
    masses, first = [hurdle.value for hurdle in model.hurdles], slice(len(x))
    quantiles = np.empty((len(x), len(model.calibration.scores)))
    log_odds = np.empty((len(masses), len(x)))
    on_mass = ~task.off(masses)[first]
    quantiles[on_mass], log_odds[:, on_mass] = model.parts(task.data.x[first][on_mass], x[on_mass])
    for passed, (values, own) in enumerate(zip([quantiles, *log_odds], held_out, strict=True)):
        trained = np.flatnonzero(task.off(masses[passed:])[first])
        values[trained] = own[: len(trained)]
    return model.distribution(quantiles, log_odds)
