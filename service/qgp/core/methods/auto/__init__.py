"""The default method. `search` makes every choice, and `fit` turns rows and those choices into a model.

A model has a conditional distribution for each kind of row that it will meet: rows like the training rows,
and perhaps later rows, or rows of new groups. `conditional` searches for and fits each of those.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset, Progress, split
from qgp.core.fit import Fit
from qgp.core.learners.lookup import fit_lookup
from qgp.core.methods.auto import conditional
from qgp.core.methods.auto.conditional import ConditionalPlan
from qgp.core.methods.auto.groups import new_groups_kind, new_groups_task
from qgp.core.methods.auto.later import later_routes, plan_forward, scored_by_horizon
from qgp.core.methods.auto.model import AutoModel, Route
from qgp.core.methods.auto.reports import describe, held_out, relevance
from qgp.core.methods.auto.task import Task
from qgp.core.numerics.parallel import own_threads
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.repeats import distinct_rows
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import LeaveOneOut


@stored("auto_plan")
@dataclass(frozen=True)
class AutoPlan:
    """usual: for rows like the training rows, and for later ones."""

    dependence: Dependence
    usual: ConditionalPlan
    new_groups: ConditionalPlan | None


@own_threads()
def search(table: Dataset, run: Run, progress: Progress) -> AutoPlan:
    progress(0, "encoding")
    data = run.trials.keep(table, distinct_rows(table, run.rng())).data
    dependence = find_dependence(data, run.config) if data.roles.time is None else Dependence()
    kind = new_groups_kind(data, dependence, run.config)
    of_usual, of_groups = split(progress, 1, 0.8 if kind else 0)

    usual = conditional.search(_usual_task(data, run), run, of_usual)
    if kind is None:
        return AutoPlan(dependence, usual, None)
    task, _ = new_groups_task(data, kind, run)
    return AutoPlan(dependence, usual, conditional.search(task, run, of_groups))


@own_threads()
def fit(table: Dataset, plan: AutoPlan, run: Run, progress: Progress) -> Fit:
    progress(0, "encoding")
    distinct = run.trials.take(table, lambda: distinct_rows(table, run.rng()))
    data, config = distinct.data, run.config
    kind = new_groups_kind(data, plan.dependence, config)
    of_usual, of_groups, of_rest = split(progress, 1, 0.8 if kind else 0, 0.05)

    usual, *ahead = conditional.fit(_usual_task(data, run), plan.usual, run, of_usual)
    # The diagnostics are those of the `main` kind of row: the one that the user's roles ask about.
    main, scores, others = usual, held_out(usual, data, distinct.rows), {}
    routes: list[Route] = []
    if ahead:
        main, routes = ahead[0], later_routes(ahead[0], data)
        scores = scored_by_horizon(held_out(main, data, distinct.rows), main, data, config)
    elif kind and plan.new_groups:
        task, order = new_groups_task(data, kind, run)
        (new,) = conditional.fit(task, plan.new_groups, run, of_groups)
        of_new, routes = held_out(new, task.data, distinct.rows[order]), [Route(kind, new.conditional)]
        if data.roles.group is None:
            others = {"new_groups": of_new}
        else:
            main, scores, others = new, of_new, {"known_groups": scores}

    of_rest(0, "diagnostics")
    model = AutoModel(usual.conditional, fit_lookup(data, np.bincount(distinct.place), config), tuple(routes))
    moves = relevance(usual.conditional, data.x)
    return Fit(model, scores, moves, describe(main.conditional), others, plan.dependence)


def _usual_task(data: Dataset, run: Run) -> Task:
    forward = None if data.roles.time is None else plan_forward(data, run.rng("backtest"), run.config)
    return Task(data, LeaveOneOut(len(data.y), run.config.held_out_rows), forward)
