"""The learners whose quantiles `auto` stacks, and the hurdle and the lookup that it adds to the blend."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from qgp.core.data import Progress, split
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import Stacked, stack
from qgp.core.learners import forest, warped_gp
from qgp.core.learners.problem import Problem

_SHARE = 0.9  # of the progress bar


class LearnerPlan(Protocol):
    """All that a learner has chosen or tuned. It is a stored part, and must serve for more rows too."""

    def fit(self, problem: Problem, progress: Progress) -> Fitted:
        """The member for these rows, with its held-out quantiles."""
        ...


class Search(Protocol):
    def __call__(
        self, problem: Problem, earlier: Sequence[Fitted], progress: Progress
    ) -> Iterable[tuple[LearnerPlan, Fitted]]:
        """The plans worth stacking, each with its fit; none if the learner cannot help.

        earlier: the members of the learners before it in `LEARNERS`, to build on.
        """
        ...


LEARNERS: list[tuple[Search, float]] = [(warped_gp.search, 0.9), (forest.search, 0.1)]
"""Each learner's search, with about its share of the time, for the progress bar."""


def search(problem: Problem) -> tuple[tuple[LearnerPlan, ...], Stacked]:
    """Each learner searches in turn. The plans to which the stack gives weight stay."""
    plans: list[LearnerPlan] = []
    fitted: list[Fitted] = []
    searches, shares = zip(*LEARNERS, strict=True)
    for learner, progress in zip(searches, _progress(problem, shares), strict=True):
        for plan, its_fit in learner(problem, tuple(fitted), progress):
            plans.append(plan)
            fitted.append(its_fit)
    stacked = _stacked(problem, fitted)
    return tuple(plans[place] for place in stacked.kept), stacked


def fit(problem: Problem, plans: Sequence[LearnerPlan]) -> Stacked:
    reports = _progress(problem, [1] * len(plans))
    return _stacked(problem, [plan.fit(problem, report) for plan, report in zip(plans, reports, strict=True)])


def _stacked(problem: Problem, fitted: list[Fitted]) -> Stacked:
    problem.run.progress(_SHARE, "stacking")
    return stack(fitted, problem.outcomes(), len(problem))


def _progress(problem: Problem, shares: Sequence[float]) -> list[Progress]:
    return split(split(problem.run.progress, _SHARE, 1 - _SHARE)[0], *shares)
