"""`auto` for any rows: all seen, some censored, or durations of which a share never ends.

For the last, a cure model says whether each case ends, and `auto` is fitted to the cases that do.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qgp.core.censoring.cure import Cure
from qgp.core.censoring.mixture import MayNeverEnd, of_all_rows, recoded, relevance
from qgp.core.censoring.plateau import plateau_start
from qgp.core.data import Dataset, Ints, Progress, StalePlanError
from qgp.core.fit import Fit, HeldOut
from qgp.core.methods import auto
from qgp.core.methods.auto import censored
from qgp.core.numerics.arrays import spread_evenly
from qgp.core.preprocessing.repeats import Distinct, distinct_rows
from qgp.core.run import Run
from qgp.core.series import find_step
from qgp.core.state import stored

_LEAST_GAIN = 3.0  # in held-out log likelihood: odds of 20 to 1 that a share never ends
# With less, the rows that outlast the others are of a kind of their own, which may just take longer. So it is
# with a large shop that always sells out, among small ones.
_LEAST_LIKENESS = 0.05


@stored("unending_plan")
@dataclass(frozen=True)
class UnendingPlan:
    """The plan for the cases that end."""

    ending: auto.AutoPlan | censored.CensoredPlan


Plan = auto.AutoPlan | censored.CensoredPlan | UnendingPlan


class _Split(NamedTuple):
    """ends: the `distinct` rows that were seen to end, or drawn to. ending: those, as `auto` takes them.

    stretch: how many of the table's steps in time make one of theirs.
    """

    distinct: Distinct
    cure: Cure
    ends: Ints
    groups: Ints
    ending: Dataset
    stretch: float

    @property
    def is_convincing(self) -> bool:
        """Whether the features alone cannot account for the rows that outlast the others."""
        return self.cure.gain >= _LEAST_GAIN and self.cure.likeness >= _LEAST_LIKENESS


def search(data: Dataset, run: Run, progress: Progress) -> Plan:
    split = _split(data, run)
    if split is None or not split.is_convincing:
        return _search_ending(data, run, progress)
    plan = UnendingPlan(_search_ending(split.ending, run, progress))
    run.trials.keep(plan, split)
    return plan


def fit(data: Dataset, plan: Plan, run: Run, progress: Progress) -> Fit:
    if not isinstance(plan, UnendingPlan):
        if (split := _split(data, run)) and split.is_convincing:
            raise StalePlanError("its rows now show that some cases never end")
        return _fit_ending(data, plan, run, progress)
    # It need not convince anew, lest updates go back and forth.
    split = run.trials.take(plan, lambda: _split(data, run))
    if split is None:
        raise StalePlanError("its rows no longer show that some cases never end")
    return _joined(split, _fit_ending(split.ending, plan.ending, run, progress))


def _search_ending(data: Dataset, run: Run, progress: Progress) -> auto.AutoPlan | censored.CensoredPlan:
    return auto.search(data, run, progress) if data.seen is None else censored.search(data, run, progress)


def _fit_ending(
    data: Dataset, plan: auto.AutoPlan | censored.CensoredPlan, run: Run, progress: Progress
) -> Fit:
    if data.seen is None:
        return auto.fit(data, plan if isinstance(plan, auto.AutoPlan) else plan.completed, run, progress)
    if isinstance(plan, auto.AutoPlan):
        raise StalePlanError("these are its first censored rows that may yet end")
    return censored.fit(data, plan, run, progress)


def _split(table: Dataset, run: Run) -> _Split | None:
    """None unless endings die out."""
    if table.seen is None:
        return None
    rng = run.rng("ending")
    distinct = distinct_rows(table, rng)
    data, roles = distinct.data, table.roles
    assert data.seen is not None
    plateau = plateau_start(data.y, data.seen, data.weight)
    if plateau is None:
        return None
    cure = Cure.fit(data, plateau, rng, run.config)
    draws = spread_evenly(len(data.y), rng.random())[np.argsort(np.argsort(cure.will_end, kind="stable"))]
    ends = np.flatnonzero(draws < cure.will_end)

    ending = data.take(ends)
    groups = np.unique(roles.groups(ending.x))
    if not _can_be_held_out(ending, groups, run):
        return None
    levels, stretch = ending.levels.copy(), _stretch(data, ending)
    if roles.group is not None:
        levels[roles.group] = len(groups)
    ending = replace(
        ending,
        x=recoded(ending.x, roles, groups),
        levels=levels,
        roles=replace(roles, horizon=roles.horizon and int(np.ceil(roles.horizon / stretch))),
        seen=None if data.seen[ends].all() else ending.seen,
    )
    return _Split(distinct, cure, ends, groups, ending, stretch)


def _can_be_held_out(ending: Dataset, groups: Ints, run: Run) -> bool:
    if ending.roles.time is not None:
        return len(np.unique(ending.x[:, ending.roles.time])) >= run.config.least_moments
    return ending.roles.group is None or len(groups) >= run.config.least_groups


def _stretch(data: Dataset, ending: Dataset) -> float:
    """Irregular moments have their mean gap as a step, which is longer among fewer rows."""
    time, clock = data.roles.time, data.roles.clock
    if time is None or find_step(ending.x[:, time], None if clock is None else ending.x[:, clock]):
        return 1.0
    few, many = (np.diff(np.unique(each.x[:, time])).mean() for each in (ending, data))
    return max(float(few / many), 1.0)


def _joined(split: _Split, found: Fit) -> Fit:
    data = split.distinct.data
    model = MayNeverEnd(split.cure.chance, found.predictor, data.roles, split.groups)

    def in_table(of_ending: HeldOut) -> HeldOut:
        scored = of_all_rows(of_ending, model, data, split.ends, split.cure.held_out)
        scored = replace(scored, rows=split.distinct.rows[scored.rows])
        if scored.ahead is None:
            return scored
        steps = np.ceil(scored.ahead.steps * split.stretch).astype(int)
        pooled = data.roles.horizon or round(scored.ahead.pooled * split.stretch)
        return replace(
            scored,
            ahead=scored.ahead._replace(steps=steps, pooled=int(np.clip(pooled, steps.min(), steps.max()))),
        )

    return replace(
        found,
        predictor=model,
        scored=in_table(found.scored),
        others={name: in_table(each) for name, each in found.others.items()},
        relevance=relevance(model, data),
    )
