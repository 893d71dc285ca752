"""The learners whose quantiles `auto` stacks, and the hurdle and the lookup that it adds to the blend."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from qgp.core.data import Progress
from qgp.core.ensemble.members import Fitted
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
    ) -> Iterable[LearnerPlan]:
        """The plans worth fitting; none if the learner cannot help.

        earlier: the members of the learners before it in `LEARNERS`, to build on.
        """
        ...


LEARNERS: list[tuple[Search, float]] = [(warped_gp.search, 0.9), (forest.search, 0.1)]
"""Each learner's search, with about its share of the time, for the progress bar."""
