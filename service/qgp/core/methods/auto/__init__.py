"""The default method. `search` makes every choice, and `fit` turns rows and those choices into a model.

A search must fit in order to choose, so it returns that fit with its plan. `fit` gives the very same from the
plan alone, and an update calls it with more rows.

A model has a distribution for each kind of row that it will meet, since each kind has errors of its own size:

    rows like the training rows    `conditional`, with one row held out at a time
    rows of new groups             `conditional` again, with whole groups held out
    later rows, with a time        `qgp.core.forecasting`

Read `conditional` next.
"""

from dataclasses import dataclass, replace
from typing import cast

from qgp.core.data import Dataset
from qgp.core.fit import Fit
from qgp.core.forecasting import training as forecasting
from qgp.core.forecasting.updating import Standing
from qgp.core.methods.auto import conditional
from qgp.core.methods.auto.assembly import usual_fit, with_forecaster, with_new_groups
from qgp.core.methods.auto.conditional import ConditionalPlan
from qgp.core.methods.auto.groups import new_groups
from qgp.core.methods.auto.later import InTime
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
    """A plan for each kind of row; and the `dependence` that the rows show, though nobody named it."""

    dependence: Dependence
    usual: ConditionalPlan
    new_groups: ConditionalPlan | None = None
    later: ForecasterPlan | None = None
    standing: Standing | None = None


@own_threads()
def search(table: Dataset, run: Run) -> tuple[AutoPlan, Fit]:
    distinct = distinct_rows(table, run.rng())  # shuffled, and with copies merged
    data, has_time = distinct.data, table.roles.time is not None
    dependence = find_dependence(data) if run.config.finds_dependence and not has_time else Dependence()
    groups = new_groups(data, dependence, run)
    first, second = run.split(1, 1 if groups or has_time else 0)  # of the progress bar

    usual_plan, usual = conditional.search(data, _leave_one_out(data, run), first)
    plan, found = AutoPlan(dependence, usual_plan), usual_fit(distinct, usual, dependence)
    if groups:
        new_plan, new = conditional.search(groups.data, groups.validation, second)
        return replace(plan, new_groups=new_plan), with_new_groups(found, distinct, groups, new)
    if has_time:
        searching, fitting = second.split(1, 1)
        later = forecasting.search(data, searching)
        found = with_forecaster(found, distinct, later, fitting)
        standing = Standing.of(cast(InTime, found.predictor).forecaster, data)
        return replace(plan, later=later, standing=standing), found
    return plan, found


@own_threads()
def fit(table: Dataset, plan: AutoPlan, run: Run) -> Fit:
    distinct = distinct_rows(table, run.rng())
    data = distinct.data
    groups = new_groups(data, plan.dependence, run)
    first, second = run.split(1, 1 if groups or plan.later else 0)

    usual = conditional.fit(data, _leave_one_out(data, run), plan.usual, first)
    found = usual_fit(distinct, usual, plan.dependence)
    if groups and plan.new_groups:
        new = conditional.fit(groups.data, groups.validation, plan.new_groups, second)
        return with_new_groups(found, distinct, groups, new)
    if plan.later:
        return with_forecaster(found, distinct, plan.later, second, plan.standing)
    return found


def _leave_one_out(data: Dataset, run: Run) -> Validation:
    return Validation.leave_one_out(len(data.y), run.config.held_out_rows)
