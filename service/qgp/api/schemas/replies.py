"""What replies hold, beyond the records that the client shares in `qgp.replies`."""

from dataclasses import fields
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, create_model

from qgp import replies
from qgp.api.problems import problem
from qgp.core.fit import TAU
from qgp.jobs import Record, Status
from qgp.models.training.verdict import judge
from qgp.replies import Model, Notice

_FAILURE_STATUS = {"invalid_input": 422, "fit_failed": 422, "too_large": 413, "model_unreadable": 409}
_PerLevel = Annotated[list[float], Field(min_length=len(TAU), max_length=len(TAU))]


def model_of(record: Record) -> Model:
    error = None
    if record.error:
        code = record.error["code"]
        error = problem(_FAILURE_STATUS.get(code, 500), code, record.error["detail"])
    own = {
        "status": record.status.value,
        "progress": {"fraction": record.fraction, "stage": record.stage},
        "calibration": judge(record.diagnostics, record.rows)._asdict() if record.diagnostics else None,
        "error": error,
    }
    return Model.model_validate(
        {name: own[name] if name in own else getattr(record, name) for name in Model.model_fields}
    )


class _Held(BaseModel):
    held: float


class _Totals(BaseModel):
    over_time: _Held | None = None
    across_series: _Held | None = None
    group: dict[str, _Held | None] | None = None


class _Diagnostics(BaseModel):
    """What every reader of a model's diagnostics counts on."""

    pinball: _PerLevel
    coverage: _PerLevel
    baseline_pinball: _PerLevel
    tau: _PerLevel
    relevance: dict[str, float]
    naive_pinball: _PerLevel | None = None
    totals: _Totals | None = None


def check_summary(summary: dict[str, Any]) -> None:
    """Raise unless a ready model with these fields can be shown. One that cannot would break the listing."""
    _Diagnostics.model_validate(summary["diagnostics"], strict=True)
    model_of(
        Record(
            "m_", None, (), Status.READY, 1, "done", created_at=datetime.now(UTC), artifact=None, **summary
        )
    )


class ModelPage(BaseModel):
    models: list[Model] = Field(description="Newest first.")
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")
    drifted: list[str] = Field([], description="All the names whose monitors say `drifted`.")


class NameHistory(BaseModel):
    name: str
    models: list[Model] = Field(description="The name's model, then those that it would roll back to.")


class TableColumn(BaseModel):
    name: str
    type: Literal["number", "category", "datetime", "ignored", "refused"]
    sample: list[float | str | None] = Field(
        description="The first five cells as they were read; for an unused column, as they were written."
    )
    values: list[float | str] = Field([], description="Its different values, if it has no more than 20.")
    missing: int = Field(0, description="The rows that have no value.")
    notes: list[str] = Field(
        [], description="Training's warnings about the column, such as why it is ignored."
    )
    problem: str = Field("", description="Why training would refuse the column, if it would.")


class Columns(BaseModel):
    rows: int
    columns: list[TableColumn]
    time: str | list[str] | None = Field(
        description="What looks like the training field `time`, if anything."
    )
    group: list[str] | None = Field(description="Likewise for `group`.")
    gaps: Literal["zero"] | None = Field(
        None, description="Set if the table looks like a log that leaves out zeros."
    )
    target: str | None = Field(
        None, description="If dates name the columns: with `time`, names to stack them into."
    )


class Health(BaseModel):
    status: Literal["ok"]


class Caller(BaseModel):
    access: Literal["full", "read"] = Field(description="It is full where no key is needed.")


class Evaluation(replies.Evaluation):
    outcomes: int = Field(description="Always 0: the model's own answers are scored.")
    warnings: list[Notice]


@cache
def schema_of(reply: type[Any]) -> type[BaseModel]:
    """A reply's class for the specification. An answer's has its fields, `model` and `outcomes`.

    It only describes: arrays are written straight from numpy, in the JSON type that they are annotated with.
    """
    if issubclass(reply, BaseModel):
        return reply
    described: dict[str, Any] = {"model": (str, Field(description="The id of the model that answered."))}
    described["outcomes"] = int, Field(description="The recorded rows behind the answer; 0 for an id.")
    for field in fields(reply):
        kind = get_args(field.type)[-1] if get_origin(field.type) is Annotated else field.type
        described[field.name] = (list[Notice] if field.name == "warnings" else kind, ...)
    return create_model(reply.__name__, __doc__=reply.__doc__, **described)
