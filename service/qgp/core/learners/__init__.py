"""The learners whose quantiles `auto` stacks, and the hurdle and the lookup that it adds to the blend."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from qgp.core.data import Progress, span
from qgp.core.ensemble.members import Fitted
from qgp.core.learners import forest, neighbours, series, warped_gp
from qgp.core.learners.problem import Problem


class Learner(Protocol):
    def __call__(self, problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> list[Fitted]:
        """Members for those of the problem's validations that it can serve; none if it cannot help.

        earlier: what the learners before it in `LEARNERS` gave, to build on.
        """
        ...


LEARNERS: list[tuple[Learner, float]] = [
    (warped_gp.fit, 0.8),
    (neighbours.fit, 0.03),
    (forest.fit, 0.1),
    (series.fit, 0.17),
]
"""Each learner, with about its share of a fit's time, for the progress bar."""


def fit_all(problem: Problem, progress: Progress) -> list[Fitted]:
    ends = np.cumsum([0, *(time for _, time in LEARNERS)])
    ends = ends / ends[-1]
    fitted: list[Fitted] = []
    for k, (learner, _) in enumerate(LEARNERS):
        fitted += learner(problem, fitted, span(progress, ends[k], ends[k + 1]))
    return fitted
