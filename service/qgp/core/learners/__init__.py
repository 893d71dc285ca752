"""The learners whose quantiles `auto` stacks, and the hurdle and the lookup that it adds to the blend."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from qgp.core.data import Progress, split
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import Stacked, stack
from qgp.core.learners import forest, warped_gp
from qgp.core.learners.problem import Problem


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


def search(problem: Problem, progress: Progress) -> tuple[tuple[LearnerPlan, ...], Stacked]:
    """Each learner searches in turn. The plans to which the stack gives weight stay."""
    plans: list[LearnerPlan] = []
    fitted: list[Fitted] = []
    searches, shares = zip(*LEARNERS, strict=True)
    for learner, report in zip(searches, split(progress, *shares), strict=True):
        for plan, its_fit in learner(problem, tuple(fitted), report):
            plans.append(plan)
            fitted.append(its_fit)
    progress(1, "stacking")
    stacked = stack(fitted, problem.outcomes(), len(problem))
    return tuple(plans[place] for place in stacked.kept), stacked


def fit(problem: Problem, plans: Sequence[LearnerPlan], progress: Progress) -> Stacked:
    reports = split(progress, *[1] * len(plans))
    fitted = [plan.fit(problem, report) for plan, report in zip(plans, reports, strict=True)]
    progress(1, "stacking")
    return stack(fitted, problem.outcomes(), len(problem))
