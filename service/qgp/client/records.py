"""The client's own forms of a model's record and of a warning."""

from qgp import replies
from qgp.warning import QgpWarning


class ServerWarning(QgpWarning):
    """A warning of the server's, such as `extrapolation`, issued through Python's `warnings`."""

    def __init__(self, notice: replies.Notice) -> None:
        super().__init__(notice.message, notice.code, notice.count, notice.rows, notice.causes)
        self.args = (notice,)  # from which a pickle builds it again

    def __str__(self) -> str:
        return self.message


class ModelInfo(replies.Model):
    """A model as the server describes it. It was trained under `name`, and `names` point at it now."""
