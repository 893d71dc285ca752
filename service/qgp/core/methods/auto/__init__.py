"""The default method. It predicts y's quantiles as a weighted mean of those of a few GPs, and maybe a forest.

How wide they are is learned from held-out errors: those at training rows that the model was kept from seeing.
Each kind of row has errors of its own size, and so gets a distribution of its own:

    rows like the training rows    `conditional`, with one row held out at a time
    rows of new groups             `conditional` again, with whole groups held out; see `groups`
    later rows, with a time        a state-space model; see `forecasts`

`search` makes a plan: the encoding, the learners, and each GP's warp, kernel, solver and rows' noise. It must
fit in order to choose, so it returns that fit too. `fit` gives the very same from the plan alone: posteriors,
scales, trees, weights and calibration. An update calls it with more rows, which raises `StalePlanError` if
they no longer suit the plan.

Rows are shuffled once, so "the first rows" are always a fair sample. A costly step takes only those.

Read `conditional` next. A table with no group and no time needs nothing else.
"""

from dataclasses import dataclass

import numpy as np

from qgp.core.data import Dataset
from qgp.core.fit import Fit, HeldOut
from qgp.core.learners.lookup import fit_lookup
from qgp.core.methods.auto import conditional, forecasts
from qgp.core.methods.auto.conditional import ConditionalPlan, Validated
from qgp.core.methods.auto.forecasts import ForecastPlan
from qgp.core.methods.auto.groups import NewGroups
from qgp.core.methods.auto.model import AutoModel
from qgp.core.numerics.parallel import own_threads
from qgp.core.preprocessing.dependence import Dependence, find_dependence
from qgp.core.preprocessing.repeats import Distinct, Shuffle, distinct_rows
from qgp.core.relevance import quantile_moves
from qgp.core.run import Run
from qgp.core.state import stored
from qgp.core.validation import Validation


@stored("auto_plan")
@dataclass(frozen=True)
class AutoPlan:
    """A plan for each kind of row. dependence: a date or subjects that the rows show, though unnamed."""

    shuffle: Shuffle
    dependence: Dependence
    usual: ConditionalPlan
    new_groups: ConditionalPlan | None
    later: ForecastPlan | None


@own_threads()
def search(table: Dataset, run: Run) -> tuple[AutoPlan, Fit]:
    shuffle = Shuffle.of(table.x)
    distinct = distinct_rows(table, shuffle)  # with copies merged
    data, has_time = distinct.data, table.roles.time is not None
    dependence = find_dependence(data) if run.config.finds_dependence and not has_time else Dependence()
    groups = NewGroups.of(distinct, dependence, run)
    first, second = run.split(1, 1 if groups or has_time else 0)  # parts of the progress bar

    usual_plan, usual = conditional.search(data, _leave_one_out(data, run), first)
    found = _as_fit(usual, distinct, dependence)
    groups_plan = later_plan = None
    if groups:
        groups_plan, found = groups.search(found, second)
    elif has_time:
        later_plan, found = forecasts.search(found, distinct, second)
    return AutoPlan(shuffle, dependence, usual_plan, groups_plan, later_plan), found


@own_threads()
def fit(table: Dataset, plan: AutoPlan, run: Run) -> Fit:
    distinct = distinct_rows(table, plan.shuffle)
    data, groups = distinct.data, NewGroups.of(distinct, plan.dependence, run)
    first, second = run.split(1, 1 if groups or plan.later else 0)

    usual = conditional.fit(data, _leave_one_out(data, run), plan.usual, first)
    found = _as_fit(usual, distinct, plan.dependence)
    if groups and plan.new_groups:
        found = groups.fit(found, plan.new_groups, second)
    elif plan.later:
        found = forecasts.fit(found, distinct, plan.later, second)
    return found


def _leave_one_out(data: Dataset, run: Run) -> Validation:
    return Validation.leave_one_out(len(data.y), run.config.held_out_rows)


def _as_fit(usual: Validated, distinct: Distinct, dependence: Dependence) -> Fit:
    """Where a repeated x repeats its y, as in a price list, a lookup also answers the rows that it knows."""
    lookup = fit_lookup(distinct.data, np.bincount(distinct.place))
    return Fit(
        predictor=AutoModel(usual.model, lookup, routes=()),
        scored=HeldOut(usual.held_out, distinct.rows[: len(usual.held_out)]),
        relevance=quantile_moves(usual.model, distinct.data.x),
        hyperparameters=usual.model.describe(),
        dependence=dependence,
    )
