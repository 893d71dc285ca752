"""What the client returns: the API's own records, and arrays."""

from typing import Any, NamedTuple

from qgp import replies
from qgp.core.data import Floats
from qgp.replies import Column as FeatureInfo
from qgp.replies import Evaluation, Notice, Problem, Scores, Status
from qgp.replies import Group as GroupScores
from qgp.replies import Progress as JobProgress

__all__ = [
    "Evaluation",
    "FeatureInfo",
    "Forecast",
    "GroupScores",
    "Intervals",
    "JobProgress",
    "ModelInfo",
    "Notice",
    "Problem",
    "Scores",
    "ServerWarning",
    "Status",
    "Totals",
]


class ServerWarning(UserWarning):
    """A warning of the server's, such as `extrapolation`, issued through Python's `warnings`."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice)
        self.code, self.message, self.count, self.rows = (
            notice.code,
            notice.message,
            notice.count,
            notice.rows,
        )
        self.causes = notice.causes

    def __str__(self) -> str:
        return self.message


class ModelInfo(replies.Model):
    """A model as the server describes it. It was trained under `name`, and `names` point at it now."""


class Forecast(NamedTuple):
    """Each series' next moments, as a dict of columns, and the quantiles of those rows."""

    x: dict[str, list[Any]]
    quantiles: Floats


class Totals(NamedTuple):
    """The values of `by`, or [None], and for each the quantiles of the sum of its rows' y."""

    keys: list[Any]
    quantiles: Floats


class Intervals(NamedTuple):
    """Three arrays (n,)."""

    lower: Floats
    median: Floats
    upper: Floats
