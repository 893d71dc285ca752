"""`auto` for rows of which some may be censored, by stochastic EM: draw each unseen y, and fit again."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.completion import TEACHING_ROWS, Completion, CompletionPlan
from qgp.core.data import Dataset, named
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.methods import auto
from qgp.core.run import Run
from qgp.core.scoring.kaplan_meier import kaplan_meier
from qgp.core.state import stored

_ROUNDS = 2  # of fits between the first model and the last; each removes most of what that model got wrong
_SMALL_ROWS, _SMALL_SEGMENTS = 2000, 12  # on so few rows, finer segments of a column would follow the draws
_STAGE = "completing censored rows"


@stored("censored_plan")
@dataclass(frozen=True)
class CensoredPlan:
    """Plans for the `draws`, for the fits of their `rounds`, and for the `completed` rows."""

    draws: CompletionPlan
    rounds: tuple[auto.AutoPlan, ...]
    completed: auto.AutoPlan


def search(data: Dataset, run: Run) -> tuple[CensoredPlan, Fit]:
    *teaching, final = _runs(data, run)
    completion, rounds = Completion.start(data, None, teaching[0]), []
    for of_round in teaching:
        plan, found = auto.search(completion.teaching_rows(), of_round)
        rounds.append(plan)
        completion = completion.redrawn(found)
    plan, found = auto.search(completion.table(), final)
    return CensoredPlan(completion.plan, tuple(rounds), plan), _of_y(completion, found, run)


def fit(data: Dataset, plan: CensoredPlan, run: Run) -> Fit:
    *teaching, final = _runs(data, run)
    completion = Completion.start(data, plan.draws, teaching[0])
    for its_plan, of_round in zip(plan.rounds, teaching, strict=True):
        completion = completion.redrawn(auto.fit(completion.teaching_rows(), its_plan, of_round))
    return _of_y(completion, auto.fit(completion.table(), plan.completed, final), run)


def _of_y(completion: Completion, completed: Fit, run: Run) -> Fit:
    data = completion.data
    assert data.seen is not None
    curve = kaplan_meier(data.y, data.seen, data.weight)
    overall = np.r_[curve.values, np.inf][(1 - curve.surviving).searchsorted(TAU)]

    def with_baseline(scored: HeldOut) -> HeldOut:
        """The default one would take censored values at their word, and any other that all cases end."""
        if scored.baseline is not None and not completion.cure:
            return scored
        return replace(scored, baseline=np.tile(overall, (len(scored.rows), 1)))

    return completion.of_y(completed, run).rescored(with_baseline)


def _runs(data: Dataset, run: Run) -> list[Run]:
    """For each round, which must hold out every row and look for no subjects; and for the last fit."""
    if len(data.y) < _SMALL_ROWS:
        run = replace(run, config=replace(run.config, column_segments=_SMALL_SEGMENTS))
    run.progress(0, _STAGE)
    *rounds, final = run.split(*[0.3] * _ROUNDS, 0.4)
    teaching = replace(run.config, scored_rows=TEACHING_ROWS, finds_dependence=False)
    return [*(Run(run.seed, teaching, named(each.progress, _STAGE)) for each in rounds), final]
