"""Later rows are answered by `qgp.core.forecasting`, so the stack has no learner for them."""

from collections.abc import Sequence

from qgp.core.data import Progress
from qgp.core.ensemble.members import Fitted
from qgp.core.learners.problem import Problem


def search(problem: Problem, earlier: Sequence[Fitted], progress: Progress) -> tuple[()]:
    return ()
