"""What the client returns: the API's own records, and arrays."""

from qgp import replies
from qgp.replies import Column as FeatureInfo
from qgp.replies import Evaluation, Notice, Problem, Scores, Status
from qgp.replies import Group as GroupScores
from qgp.replies import Progress as JobProgress
from qgp.results import Forecast, Intervals, Totals
from qgp.warning import QgpWarning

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


class ServerWarning(QgpWarning):
    """A warning of the server's, such as `extrapolation`, issued through Python's `warnings`."""

    def __init__(self, notice: Notice) -> None:
        super().__init__(notice.message, notice.code, notice.count, notice.rows, notice.causes)
        self.args = (notice,)  # from which a pickle builds it again

    def __str__(self) -> str:
        return self.message


class ModelInfo(replies.Model):
    """A model as the server describes it. It was trained under `name`, and `names` point at it now."""
