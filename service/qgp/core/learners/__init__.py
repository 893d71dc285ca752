"""The learners whose quantiles `auto` stacks, and the hurdle and the lookup that it adds to the blend."""

from collections.abc import Sequence
from typing import Protocol

from qgp.core.data import Progress
from qgp.core.ensemble.members import Fitted
from qgp.core.learners import neighbours, warped_gp
from qgp.core.learners.problem import Problem


class Learner(Protocol):
    def __call__(self, problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> list[Fitted]:
        """Members for those of the problem's validations that it can serve; none if it cannot help.

        earlier: what the learners before it in `LEARNERS` gave, to build on.
        """
        ...


LEARNERS: list[tuple[Learner, float]] = [
    (warped_gp.fit, 0.97),
    (neighbours.fit, 0.03),
]
"""Each learner, with about its share of a fit's time, for the progress bar."""
