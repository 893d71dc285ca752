"""What the client returns. Fields that a newer server adds are passed over."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from qgp.core.data import Floats

Status = Literal["queued", "running", "ready", "failed", "cancelled"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Notice(_Record):
    """A warning. `rows` holds the first 100 of the `count` rows that it concerns, if it concerns some."""

    code: str
    message: str
    count: int | None = None
    rows: list[int] | None = None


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

    def __str__(self) -> str:
        return self.message


class Problem(_Record):
    code: str
    detail: str


class JobProgress(_Record):
    fraction: float
    stage: str


class FeatureInfo(_Record):
    name: str
    type: str


class ModelInfo(_Record):
    """A model as the server describes it. It was trained under `name`, and `names` point at it now."""

    id: str
    name: str | None
    names: list[str]
    status: Status
    progress: JobProgress
    method: str
    created_at: datetime
    rows: int
    target: str
    features: list[FeatureInfo]
    fit_seconds: float | None
    diagnostics: dict[str, Any]
    warnings: list[Notice]
    error: Problem | None


class Intervals(NamedTuple):
    """Three arrays (n,)."""

    lower: Floats
    median: Floats
    upper: Floats


class Scores(_Record):
    """`pinball` and `coverage` have one entry per τ. Losses are means, in the target's units."""

    rows: int
    pinball: list[float]
    coverage: list[float]
    crps: float


class GroupScores(Scores):
    value: str | None


class Evaluation(Scores):
    model: str
    tau: list[float]
    groups: list[GroupScores] | None = None
