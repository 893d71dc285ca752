"""The default method. `search` makes every choice, and `fit` turns rows and those choices into a model.

A model has a distribution for each kind of row that it will meet. `conditional` makes those for rows like the
training rows and for rows of new groups, and `qgp.core.forecasting` that for later rows.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Progress, split
from qgp.core.fit import Fit
from qgp.core.forecasting import scores as forward
from qgp.core.forecasting import training as forecasting
from qgp.core.learners.lookup import fit_lookup
from qgp.core.methods.auto import conditional
from qgp.core.methods.auto.conditional import ConditionalPlan
from qgp.core.methods.auto.groups import new_groups_kind, new_groups_task
from qgp.core.methods.auto.later import InTime
from qgp.core.methods.auto.model import AutoModel, Route
from qgp.core.methods.auto.reports import describe, describe_forecaster, held_out, relevance
from qgp.core.methods.auto.routes import Kind
from qgp.core.methods.auto.task import Task
from qgp.core.numerics.parallel import own_threads
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.series.plan import ForecasterPlan
from qgp.core.state import stored
from qgp.core.validation import Validation


@stored("auto_plan")
@dataclass(frozen=True)
class AutoPlan:
    """usual: for rows like the training rows."""

    dependence: Dependence
    usual: ConditionalPlan
    new_groups: ConditionalPlan | None
    later: ForecasterPlan | None


@own_threads()
def search(table: Dataset, run: Run, progress: Progress) -> AutoPlan:
    progress(0, "encoding")
    data = run.trials.keep(table, distinct_rows(table, run.rng())).data
    may_depend = run.config.finds_dependence and data.roles.time is None
    dependence = find_dependence(data) if may_depend else Dependence()
    kind = new_groups_kind(data, dependence)
    of_usual, of_other = split(progress, 1, _other_share(data, kind))

    usual = conditional.search(_usual_task(data, run), run, of_usual)
    if data.roles.time is not None:
        return AutoPlan(dependence, usual, None, forecasting.search(data, run, of_other))
    if kind is None:
        return AutoPlan(dependence, usual, None, None)
    task, _ = new_groups_task(data, kind, run)
    return AutoPlan(dependence, usual, conditional.search(task, run, of_other), None)


@own_threads()
def fit(table: Dataset, plan: AutoPlan, run: Run, progress: Progress) -> Fit:
    progress(0, "encoding")
    distinct = run.trials.take(table, lambda: distinct_rows(table, run.rng()))
    data, config = distinct.data, run.config
    kind = new_groups_kind(data, plan.dependence)
    of_usual, of_other, of_rest = split(progress, 1, _other_share(data, kind), 0.05)

    usual = conditional.fit(_usual_task(data, run), plan.usual, run, of_usual)
    # The diagnostics are those of the `main` kind of row: the one that the user's roles ask about.
    main, scores, others = usual, held_out(usual, data, distinct.rows), {}
    routes: list[Route] = []
    if kind and plan.new_groups:
        task, order = new_groups_task(data, kind, run)
        new = conditional.fit(task, plan.new_groups, run, of_other)
        of_new, routes = held_out(new, task.data, distinct.rows[order]), [Route(kind, new.conditional)]
        if data.roles.group is None:
            others = {"new_groups": of_new}
        else:
            main, scores, others = new, of_new, {"known_groups": scores}

    model = AutoModel(usual.conditional, fit_lookup(data, np.bincount(distinct.place), config), tuple(routes))
    moves = relevance(usual.conditional, data.x)
    if plan.later is None:
        return Fit(model, scores, moves, describe(main.conditional), others, plan.dependence)

    steps, reach = forward.horizon_of(data, config.horizon_share)
    tested = forecasting.fit(data, plan.later, reach, run, of_other)
    of_rest(0, "diagnostics")
    scores = forward.held_out(tested, data, distinct.rows, steps, run.rng("totals"))
    return Fit(InTime(model, tested.forecaster), scores, moves, describe_forecaster(tested.forecaster))


def _other_share(data: Dataset, kind: Kind | None) -> float:
    """About how long the rows of another kind take, beside the usual ones."""
    return 0.8 if kind or data.roles.time is not None else 0.0


def _usual_task(data: Dataset, run: Run) -> Task:
    return Task(data, Validation.leave_one_out(len(data.y), run.config.held_out_rows))
