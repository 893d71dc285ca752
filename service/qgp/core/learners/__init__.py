"""The learners whose quantiles `auto` stacks, and the hurdle and the lookup that it adds to the blend."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Protocol

from qgp.core.data import Progress, split
from qgp.core.ensemble.members import Fitted
from qgp.core.ensemble.stacking import stacking_weights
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


def search(problem: Problem) -> tuple[tuple[LearnerPlan, ...], list[Fitted]]:
    """Each learner searches in turn. The plans to which a stack gives weight stay, with their fits."""
    plans: list[LearnerPlan] = []
    fitted: list[Fitted] = []
    searches, shares = zip(*LEARNERS, strict=True)
    for learner, progress in zip(searches, _progress(problem, shares), strict=True):
        for plan, its_fit in learner(problem, tuple(fitted), progress):
            plans.append(plan)
            fitted.append(its_fit)
    if len(plans) == 1:
        return tuple(plans), fitted
    is_used = [own.any() for own in stacking_weights(fitted, problem.outcomes(), problem.config.member_gain)]
    return tuple(compress(plans, is_used)), list(compress(fitted, is_used))


def fit(problem: Problem, plans: Sequence[LearnerPlan]) -> list[Fitted]:
    reports = _progress(problem, [1] * len(plans))
    return [plan.fit(problem, progress) for plan, progress in zip(plans, reports, strict=True)]


def _progress(problem: Problem, shares: Sequence[float]) -> list[Progress]:
    """The last tenth of the bar is for the hurdles and the stack."""
    return split(split(problem.run.progress, 0.9, 0.1)[0], *shares)
