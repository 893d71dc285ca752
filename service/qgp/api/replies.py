"""What replies hold. The answers' classes only describe them: arrays are written straight from numpy."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from qgp.api.fields import Status
from qgp.api.problems import problem
from qgp.charts.profiles import FeatureRange
from qgp.core.methods import Method
from qgp.jobs import Record
from qgp.tables.table import Cell


class Problem(BaseModel):
    """An error, as in RFC 9457."""

    type: str
    title: str
    status: int
    code: str = Field(description="A stable word for programs.")
    detail: str = Field(description="The cause, with the row, column and value where there is one.")


class Notice(BaseModel):
    """A warning."""

    code: str
    message: str
    count: int = Field(0, description="How many rows it concerns, if it concerns some.")
    rows: list[int] = Field([], description="The indices of the first 100 of those, from 0.")


class Column(BaseModel):
    name: str
    type: Literal["number", "category", "datetime", "ignored"]


class Progress(BaseModel):
    fraction: float = Field(ge=0, le=1)
    stage: str


class Model(BaseModel):
    id: str
    name: str | None = Field(description="The name that it was trained under.")
    names: list[str] = Field(description="The names that point at it now.")
    status: Status
    progress: Progress
    method: Method
    created_at: datetime
    rows: int = Field(description="The rows that were used.")
    target: str | None
    features: list[Column]
    fit_seconds: float | None = Field(description="The wall time of the fit alone.")
    diagnostics: dict[str, Any] = Field(
        description="Leave-one-out pinball loss and coverage, hyperparameters and each feature's relevance."
    )
    warnings: list[Notice]
    error: Problem | None

    @classmethod
    def of(cls, record: Record) -> Self:
        error = None
        if record.error:
            code = record.error["code"]
            status = {"invalid_input": 422, "fit_failed": 422, "too_large": 413}.get(code, 500)
            error = problem(status, code, record.error["detail"])
        own = {
            "status": record.status.value,
            "progress": {"fraction": record.fraction, "stage": record.stage},
            "error": error,
        }
        return cls.model_validate(
            {name: own[name] if name in own else getattr(record, name) for name in cls.model_fields}
        )


class ModelPage(BaseModel):
    models: list[Model] = Field(description="Newest first.")
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Columns(BaseModel):
    rows: int
    columns: list[Column]


class Health(BaseModel):
    status: Literal["ok"]


class Answer(BaseModel):
    model: str = Field(description="The id of the model that answered.")
    warnings: list[Notice]


class Quantiles(Answer):
    tau: list[float]
    quantiles: list[list[float]] = Field(description="One list per row, in the order of `tau`.")


class Intervals(Answer):
    level: float
    lower: list[float]
    median: list[float]
    upper: list[float]


class Cdf(Answer):
    cdf: list[float] = Field(description="P(Y ≤ y given x), for each row.")


class Samples(Answer):
    samples: list[list[float]] = Field(description="One list per row.")


class Scores(BaseModel):
    rows: int
    pinball: list[float] = Field(description="The mean loss at each τ, in y's units.")
    coverage: list[float] = Field(description="The share of rows with y ≤ q, at each τ.")
    crps: float = Field(description="The mean continuous ranked probability score, in y's units.")


class Group(Scores):
    value: str | None


class Evaluation(Scores, Answer):
    tau: list[float]
    groups: list[Group] | None = Field(description="With `by`: the scores for each of that column's values.")


class Profile(BaseModel):
    model: str
    feature: str | None = Field(description="Null if the model uses no feature.")
    grid: list[Cell] = Field(description="Values that span the feature.")
    x: list[Cell] = Field(description="The feature's value in a sample of the training rows.")
    y: list[float] = Field(description="The target in those rows.")
    features: list[FeatureRange]
    group: str | None = Field(description="Another feature that is a category and matters much, if any.")
    groups: list[Cell] = Field(description="Its value in each sampled row.")
