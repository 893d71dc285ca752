"""`auto` for rows of which some may be censored, by stochastic EM: draw each unseen y, and fit again."""

from dataclasses import dataclass, replace

import numpy as np

from qgp.core.censoring.completion import TEACHING_ROWS, Completion, CompletionPlan
from qgp.core.censoring.mixture import rescored
from qgp.core.data import Dataset, Progress, StalePlanError, named, silent, split
from qgp.core.fit import TAU, Fit, HeldOut
from qgp.core.methods import auto
from qgp.core.run import Run
from qgp.core.scoring.kaplan_meier import kaplan_meier
from qgp.core.state import stored

_ROUNDS = 2  # of fits between the first model and the last; each removes most of what that model got wrong
_STAGE = "completing censored rows"


@stored("censored_plan")
@dataclass(frozen=True)
class CensoredPlan:
    """Plans for the `draws`, for the fits of their `rounds`, and for the `completed` rows."""

    draws: CompletionPlan
    rounds: tuple[auto.AutoPlan, ...]
    completed: auto.AutoPlan


Plan = auto.AutoPlan | CensoredPlan


def search(data: Dataset, run: Run, progress: Progress) -> Plan:
    if data.seen is None:
        return auto.search(data, run, progress)
    teaching, final = _runs(data, run)
    *reports, last = split(progress, *[0.3] * _ROUNDS, 0.4)
    progress(0, _STAGE)
    completion, rounds = Completion.start(data, None, teaching), []
    for report in reports:
        rows = completion.teaching_rows()
        rounds.append(auto.search(rows, teaching, named(report, _STAGE)))
        completion = completion.redrawn(auto.fit(rows, rounds[-1], teaching, silent))
    completed = completion.table()
    plan = CensoredPlan(completion.plan, tuple(rounds), auto.search(completed, final, last))
    run.trials.keep(plan, (completion, completed))
    return plan


def fit(data: Dataset, plan: Plan, run: Run, progress: Progress) -> Fit:
    if data.seen is None:
        return auto.fit(data, plan.completed if isinstance(plan, CensoredPlan) else plan, run, progress)
    if not isinstance(plan, CensoredPlan):
        raise StalePlanError("these are its first censored rows that may yet end")
    teaching, final = _runs(data, run)
    *reports, last = split(progress, *[0.3] * len(plan.rounds), 0.4)

    def complete() -> tuple[Completion, Dataset]:
        completion = Completion.start(data, plan.draws, teaching)
        for of_round, report in zip(plan.rounds, reports, strict=True):
            rows = completion.teaching_rows()
            completion = completion.redrawn(auto.fit(rows, of_round, teaching, named(report, _STAGE)))
        return completion, completion.table()

    completion, completed = run.trials.take(plan, complete)
    curve = kaplan_meier(data.y, data.seen, data.weight)
    overall = np.r_[curve.values, np.inf][(1 - curve.surviving).searchsorted(TAU)]

    def with_baseline(scored: HeldOut) -> HeldOut:
        """The default one would take censored values at their word, and any other that all cases end."""
        if scored.baseline is not None and not plan.draws.is_cured:
            return scored
        return replace(scored, baseline=np.tile(overall, (len(scored.rows), 1)))

    return rescored(completion.of_y(auto.fit(completed, plan.completed, final, last)), with_baseline)


def _runs(data: Dataset, run: Run) -> tuple[Run, Run]:
    """For the rounds, which must hold out every row and look for no subjects; and for the last fit."""
    config = run.config
    if len(data.y) < config.small_censored_rows:
        config = replace(config, column_segments=config.censored_segments)
    teaching = replace(config, scored_rows=TEACHING_ROWS, finds_dependence=False)
    return replace(run, config=teaching), replace(run, config=config)
