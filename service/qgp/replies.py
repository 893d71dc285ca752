"""The records of the HTTP API, which the server writes and the client reads.

A reader passes over fields and words that a newer server adds, so the known words are stated for the
specification and not checked.
"""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["queued", "running", "ready", "failed", "cancelled"]


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)


class Problem(Reply):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    code: str = Field(description="A stable word for programs.")
    detail: str = Field(description="The cause, with the row, column and value where there is one.")


class Notice(Reply):
    """A warning."""

    code: str
    message: str
    count: int | None = Field(default=None, description="How many rows it concerns, if it concerns some.")
    rows: list[int] | None = Field(default=None, description="The indices of the first 100 of those, from 0.")
    causes: list[str] | None = Field(default=None, description="For `bad_rows`: the cause in each of `rows`.")


class Column(Reply):
    name: str
    type: str = Field(json_schema_extra={"enum": ["number", "category", "datetime", "ignored"]})


class Progress(Reply):
    fraction: float = Field(ge=0, le=1)
    stage: str


class Calibration(Reply):
    """Whether the ranges held on the rows behind the diagnostics, allowing for chance and for ties."""

    verdict: str = Field(json_schema_extra={"enum": ["ok", "narrow", "wide", "uneven", "unknown"]})
    held: float | None = Field(description="The share of rows within the 90% range, its ends included.")
    message: str


class Model(Reply):
    id: str
    name: str | None = Field(description="The name that it was trained under.")
    names: list[str] = Field(description="The names that point at it now.")
    status: Status
    progress: Progress
    method: str
    created_at: datetime
    rows: int = Field(description="The rows that were used.")
    target: str | None
    features: list[Column]
    time: str | list[str] | None = Field(
        default=None, description="The column, or those, that order the rows."
    )
    group: list[str] | None = Field(default=None, description="The columns that name a subject or a series.")
    horizon: int | None = Field(default=None, description="As given; `diagnostics.horizon` is the one used.")
    step: str | float | None = Field(
        default=None, description="The spacing of regular moments: an ISO 8601 duration, or a number."
    )
    event: str | None = Field(default=None, description="The column that says which outcomes were seen.")
    row_id: str | None = Field(default=None, description="The column that identifies a row.")
    options: dict[str, Any] | None = Field(default=None, description="The training fields, as given.")
    version: str | None = Field(default=None, description="The version of qgp that trained it.")
    parent: str | None = Field(default=None, description="The id of the model that it is an update of.")
    updatable: bool = Field(
        default=False, description="Whether it is ready, and has the rows that an update needs."
    )
    fit_seconds: float | None = Field(description="The wall time of the fit alone.")
    diagnostics: dict[str, Any] = Field(
        description="Held-out pinball loss and coverage, hyperparameters and each feature's relevance. With "
        "`time`, also `naive_pinball`, the loss of the last season's value; and `totals`, how often the 90% "
        "range of a sum `held`: `over_time`, `across_series`, and for each column of `group`."
    )
    calibration: Calibration | None = Field(default=None, description="That of a ready model.")
    warnings: list[Notice]
    error: Problem | None


class Scores(Reply):
    rows: int
    pinball: list[float] = Field(description="The mean loss at each τ, in y's units.")
    coverage: list[float] = Field(description="The share of rows with y ≤ q, at each τ.")
    crps: float = Field(description="The mean continuous ranked probability score, in y's units.")
    follow_up: float | None = Field(
        default=None, description="With censored rows: the losses are those of y and q cut off at this."
    )
    highest_tau: float | None = Field(
        default=None, description="With censored rows: coverage is checked only up to this level."
    )


class Group(Scores):
    value: str | None


class Difference(Reply):
    """This model's pinball loss less another's, on the same rows. Below 0, this model is the better."""

    against: str = Field(description="The id of the other model.")
    mean: float = Field(description="Over the rows and the levels, in y's units.")
    lower: float | None = Field(description="The ends of its 90% interval; null if the rows cannot tell.")
    upper: float | None
    pinball: list[float] = Field(description="The difference at each τ.")


class Evaluation(Scores):
    model: str = Field(description="The id of the model that answered.")
    tau: list[float]
    groups: list[Group] | None = Field(
        default=None, description="With `by`: the scores for each of that column's values."
    )
    difference: Difference | None = Field(default=None, description="With `against`.")


class _Counted(Reply):
    batch: str = Field(description="The id of the request's outcomes, by which they can be deleted.")
    model: str = Field(description="The id of the model that scored them.")
    rows: int = Field(description="The rows that were new.")
    replaced: int = Field(description="Those that corrected an earlier row.")
    repeated: int = Field(description="Those that were there already.")


class Recorded(_Counted):
    total_rows: int = Field(description="All that the name or the model has now.")
    warnings: list[Notice]


class Batch(_Counted):
    recorded_at: datetime


class Batches(Reply):
    batches: list[Batch] = Field(description="Newest first.")
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Stint(Reply):
    """Outcomes that one model scored in a row."""

    model: str
    since: str = Field(description="When the first was recorded.")
    first_row: int = Field(description="How many had arrived before.")
    rows: int
    coverage: list[float] | None = Field(description="Null if some rows are censored.")
    pinball: list[float] | None


class Watched(Reply):
    """How a model's answers did on some of its recorded outcomes."""

    rows: int
    coverage: list[float] | None = Field(description="The share with y ≤ q, at each τ; null with no rows.")
    pinball: list[float] | None = Field(
        description="The mean loss at each τ, in y's units; null with no rows."
    )
    status: str = Field(json_schema_extra={"enum": ["ok", "doubtful", "drifted", "too_few_rows"]})
    follow_up: float | None = Field(
        default=None, description="With censored rows: the y up to which losses go."
    )
    highest_tau: float | None = Field(
        default=None, description="With censored rows: the last τ that is checked."
    )


class WatchedPeriod(Watched):
    start: str | int | float = Field(description="Its first row's time, or else when that was recorded.")
    end: str | int | float = Field(description="The same of its last row.")
    first_row: int
    model: str = Field(description="The id of the model that scored its last row.")


class WatchedGroup(Watched):
    value: str | None


class Claimed(Reply):
    """The model's diagnostics."""

    validation: str
    coverage: list[float]
    pinball: list[float]


class Drift(Reply):
    """Rows are counted from 0 among all the outcomes: in order of time, or else as they arrived."""

    cause: str = Field(json_schema_extra={"enum": ["higher", "lower", "wider", "narrower"]})
    since_row: int = Field(description="Where the change most likely began.")
    found_at_row: int = Field(description="Where the evidence first sufficed.")
    message: str


class Monitor(Watched):
    """The scores are of all outcomes. `status`, `drift` and `calibration` are about the present model."""

    model: str = Field(description="The id of the present model.")
    judged_rows: int = Field(description="The rows behind `status`.")
    calibration: Calibration | None = Field(description="That of the latest of those rows.")
    models: list[Stint] = Field(description="The last 100 models that scored outcomes, the oldest first.")
    groups: list[WatchedGroup] | None = Field(default=None, description="With `by`: for each of its values.")
    tau: list[float]
    claimed: Claimed
    drift: Drift | None
    periods: list[WatchedPeriod] = Field(description="The oldest first. Each is tested on its own rows.")
    warnings: list[Notice]
