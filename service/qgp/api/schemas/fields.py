"""What requests may hold. Each field's description is also its entry in the specification.

Tables and targets are typed `Any`: `qgp.tables` checks every cell, and names the row and column.
Likewise `qgp.models` checks ranges such as τ's, so that the server and the estimator say the same.
"""

import re
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Header, Path
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from qgp.charts.dates import Along
from qgp.core.methods import KernelName, Method
from qgp.models.answers.evaluation import Period
from qgp.models.answers.questions import OnError
from qgp.replies import Status

NAME_PATTERN = r"^[a-z0-9][a-z0-9._-]{0,62}$"
EXAMPLE_NAME = "docs-example"  # anyone may run the examples unedited, so it must be no real model's name
KEY_PATTERN = r"^[ -~]{1,255}$"

_CELL = {"type": ["number", "string", "boolean", "null"]}
_CELLS = {"type": "array", "items": _CELL}
_SHAPES = [
    {"title": "records", "type": "array", "items": {"type": "object", "additionalProperties": _CELL}},
    {"title": "columns", "type": "object", "additionalProperties": _CELLS},
    {"title": "rows", "type": "array", "items": _CELLS},
    {"title": "flat list", **_CELLS},
]
_GROUPS = {
    "type": "array",
    "items": {"anyOf": [_CELL, _CELLS, {"type": "object", "additionalProperties": _CELL}]},
}
_LEVEL = {"exclusiveMinimum": 0, "exclusiveMaximum": 1}

T = TypeVar("T")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Several = Annotated[list[T], Field(fail_fast=True)]
Level = Annotated[float, Field(json_schema_extra=dict(_LEVEL))]
Tau = Annotated[
    Several[Level],
    BeforeValidator(_listed, json_schema_input_type=Level | list[Level]),
    Field(description="One level or several, each strictly between 0 and 1."),
]
TableJson = Annotated[
    Any,
    WithJsonSchema({"anyOf": _SHAPES}),
    Field(description="The table: records, columns, rows or a flat list."),
]
Values = Annotated[list[Any], WithJsonSchema(_CELLS)]
Code = str | int | float
Codes = Annotated[Several[Code], BeforeValidator(_listed, json_schema_input_type=Code | list[Code])]
Ending = str | bool | int | float
Endings = Annotated[Several[Ending], BeforeValidator(_listed, json_schema_input_type=Ending | list[Ending])]
Columns = Annotated[Several[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Elapsed = Annotated[
    Any,
    WithJsonSchema({"anyOf": [_CELLS, {"type": "number"}, {"type": "null"}, {"type": "string"}]}),
    Field(description="Answer given that y is above this: a number, one for each row, or a column's name."),
]
Event = Annotated[
    str | None,
    Field(description="A column: true or 1 where y was seen, false or 0 where the true value is above y."),
]
RowId = Annotated[
    str | None,
    Field(
        description="The column that identifies a row, and is no feature. A later row replaces an earlier."
    ),
]
Seed = Annotated[int, Field(ge=0, le=2**63 - 1)]


def _checked_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError(
            "a name is up to 63 of a-z, 0-9, '.', '_' and '-', and starts with a letter or digit"
        )
    if name.startswith("m_"):
        raise ValueError("only ids start with 'm_'")
    return name


Name = Annotated[str, AfterValidator(_checked_name), Field(json_schema_extra={"pattern": NAME_PATTERN})]

ModelReference = Annotated[
    str, Path(description="A model's id; to read or predict, also a name.", examples=[EXAMPLE_NAME])
]
PathName = Annotated[
    str,
    Path(
        description="It may not start with `m_`.",
        examples=[EXAMPLE_NAME],
        json_schema_extra={"pattern": NAME_PATTERN},
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", description="A repeat with the same key returns the first model."),
    WithJsonSchema({"type": "string", "pattern": KEY_PATTERN}),
]


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class WaitFields(Fields):
    wait: float = Field(0, ge=0, description="Seconds to wait for the job to end.")


class FileFields(Fields):
    encoding: str | None = Field(None, description="A CSV file's encoding, if not UTF-8.")
    delimiter: str | None = Field(
        None,
        description="A CSV file's delimiter, if not found: a sign, `tab`, or `space` for runs of blanks.",
    )
    decimal: str | None = Field(None, description="The decimal mark: `.` or `,`.")
    sheet: str | None = Field(None, description="The name of an xlsx file's sheet.")
    date_order: str | None = Field(None, description="For dates such as 01/02/2024: `dmy`, `mdy` or `ymd`.")
    header: int | None = Field(None, ge=1, description="The header's line, from 1, if it is not found.")
    lines: str | None = Field(
        None, description="The first and last line of the rows to read, as in `49-144`."
    )


class TableFields(Fields):
    x: TableJson
    missing: Codes | None = Field(
        None, description="Further cell values that mean missing, such as -200. A model remembers its own."
    )
    zero: Codes | None = Field(
        None, description="Further cell values that mean 0, such as `T`; like `missing`."
    )


class TargetFields(TableFields):
    y: Values | None = Field(None, description="The target's values, one per row; or give `target`.")
    target: str | None = Field(None, description="The column of the table that holds the target.")


class FixedFields(Fields):
    """Hyperparameters to hold fixed, on standardised x and y. The others are learned."""

    lengths: (
        Annotated[Several[float], BeforeValidator(_listed, json_schema_input_type=float | list[float])] | None
    ) = Field(None, description="One length scale for all input columns, or one for each.")
    signal_variance: float | None = None
    noise_variance: float | None = None


class TrainFields(TargetFields):
    method: Method = "auto"
    name: Name | None = Field(None, description="A name that the model takes over once it is ready.")
    features: Several[str] | None = Field(None, description="The columns to use; by default, all others.")
    categorical: Several[str] | None = Field(None, description="Number columns to treat as categories.")
    lower: float | None = Field(None, description="No answer lies below this.")
    upper: float | None = Field(None, description="No answer lies above this.")
    increasing: Columns | None = Field(None, description="Number columns along which no quantile may fall.")
    decreasing: Columns | None = Field(None, description="Number columns along which no quantile may rise.")
    exposure: str | None = Field(
        None, description="A positive column over which y accumulates. The mean is proportional to it."
    )
    weight: str | None = Field(None, description="A column of relative importances; 0 drops a row.")
    time: str | Several[str] | None = Field(
        None, description="The date or number column that orders the rows, or several that make one moment."
    )
    gaps: Literal["zero", "unknown"] | None = Field(
        None, description="With `time`: whether a moment with no row had a y of 0, or was not seen."
    )
    sum_to: str | None = Field(
        None, description="With `time`: a step such as `P1D`, `P1W` or `P1M`, to which rows are added up."
    )
    group: Columns | None = Field(
        None, description="The column, or the columns, that name a row's subject or series."
    )
    horizon: int | None = Field(
        None,
        ge=1,
        description="With `time`: the steps ahead that the diagnostics pool; by default a tenth of the span.",
    )
    event: Event = None
    ended: Endings | None = Field(None, description="With `event`: the values that mean that y was seen.")
    row_id: RowId = None
    seed: Seed = 0
    kernel: KernelName | None = Field(None, description="The paper's methods: the covariance function.")
    hyperparameters: FixedFields | None = Field(
        None, description="The paper's methods: values to hold fixed. In a query string, write them as JSON."
    )
    support_points: int | None = Field(None, description="`sparse_qgp`: the number of support points.")
    noise_locations: int | None = Field(None, description="`hqgp`: the number of latent noise values.")


class RowFields(TableFields):
    """What every answer with an entry for each row takes."""

    keep: Several[str] | None = Field(None, description="Input columns to repeat in a CSV reply.")
    on_error: OnError = Field(
        "fail",
        description="With `null`, a row with a bad cell gets nulls, and the warning `bad_rows` says why.",
    )


class QuantileFields(RowFields):
    tau: Tau
    elapsed: Elapsed = None


class IntervalFields(RowFields):
    level: Level = Field(0.9, description="The probability that the interval holds.")
    elapsed: Elapsed = None


class CdfFields(RowFields, TargetFields):
    pass


class SampleFields(RowFields):
    count: int = Field(1, ge=1, description="Draws for each row.")
    seed: Seed | None = Field(None, description="Without one, the draws depend on the rows.")
    joint: bool = Field(False, description="Draw all rows together, with the errors that they share.")


class SummaryFields(RowFields):
    tau: Tau | None = None


class ExplainFields(RowFields):
    tau: Tau


class TotalFields(TableFields):
    tau: Tau
    by: Columns | None = Field(None, description="The column, or the columns, whose values each get a total.")


class ForecastFields(TableFields):
    x: TableJson = Field(
        None,
        description="The plan: the other features, with a row for each series, or each series and moment.",
    )
    steps: int = Field(ge=1, description="How many moments to go on from each series' last row.")
    tau: Tau
    groups: Annotated[Several[Any], WithJsonSchema(_GROUPS)] | None = Field(
        None,
        description="The series; by default the plan's, or all. With several group columns, each is a list.",
    )


class EvaluateFields(TargetFields):
    tau: Tau | None = None
    by: str | None = Field(None, description="A column whose groups are also scored one by one.")
    period: Period | None = Field(None, description="For a date in `by`: the length of a group.")
    weight: str | None = Field(None, description="A column of relative importances; 0 drops a row.")
    event: Event = None
    against: str | None = Field(None, description="Another model's id or name, to compare losses with.")


class QuantileQuery(Fields):
    x: Several[str] = Field(description="A flat list: one column, or one row. An empty value is missing.")
    tau: Tau
    keep: Several[str] | None = Field(None, description="Input columns to repeat in a CSV reply.")
    elapsed: float | None = Field(None, description="Answer given that y is above this.")
    on_error: OnError = Field("fail", description="With `null`, a row with a bad cell gets nulls.")


class FeatureFields(Fields):
    feature: str | None = Field(None, description="By default, the most relevant one.")
    along: Along | None = Field(None, description="For a date: the part of it that runs; by default `dates`.")
    at: str | None = Field(None, description="For a date: a moment that has the parts that are held still.")


class HistoryFields(Fields):
    group: Several[str] | None = Field(
        None, description="The series, as a value for each group column; by default the first."
    )
    steps: int | None = Field(
        None, ge=1, le=1000, description="The moments ahead; by default the horizon, and at most 200."
    )


class BacktestFields(Fields):
    tau: Tau | None = None
    group: Several[str] | None = Field(
        None, description="Only this series, as a value for each group column."
    )


class PlotFields(Fields):
    feature: str | None = Field(None, description="By default, the time, or else the most relevant one.")
    group: Several[str] | None = Field(
        None,
        description="Along the time: the series, as a value for each group column; by default the first.",
    )


class ListFields(Fields):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, description="The `next` of the previous page.")
    status: Status | None = None
    name: Name | None = Field(None, description="Only models of this name.")


class NamePath(Fields):
    name: Name


class NameFields(Fields):
    model: str = Field(description="The id of a ready model.")


class OutcomeFields(TargetFields):
    """With neither `y` nor `target`, the table has the column that the model was trained on."""

    event: str | None = Field(
        None, description="The column that says where y was seen; by default training's."
    )
    row_id: RowId = None


class SuccessorFields(Fields):
    name: Name | None = Field(None, description="A name that the new model takes over once it is ready.")
    since: str | float | None = Field(None, description="With `time`: earlier rows are forgotten.")


class UpdateFields(OutcomeFields, SuccessorFields):
    x: TableJson = Field(None, description="New rows, to be learned beside the recorded outcomes.")
