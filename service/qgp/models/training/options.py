"""The fields of a training request, and the columns that they name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from qgp.core import methods
from qgp.core.methods import MethodSettings
from qgp.errors import InputError
from qgp.models.description.arguments import check_whole
from qgp.models.description.events import check_takes_event
from qgp.models.training.parts import Parts
from qgp.tables.notices import listed, shown
from qgp.tables.schema.roles import RoleColumns
from qgp.tables.schema.time_columns import named_parts
from qgp.tables.table import Table
from qgp.tables.wide import is_wide, looks_wide, series_columns, stacked


@dataclass(frozen=True)
class TrainOptions:
    """The fields of a training request, apart from x and y."""

    target: str | None = None
    method: str = "auto"
    features: Sequence[str] | None = None
    categorical: Sequence[str] | None = ()
    lower: float | None = None
    upper: float | None = None
    increasing: Sequence[str] | None = None
    decreasing: Sequence[str] | None = None
    exposure: str | None = None
    weight: str | None = None
    seed: int = 0
    settings: MethodSettings = field(default_factory=MethodSettings)
    time: str | Sequence[str] | None = None
    group: str | Sequence[str] | None = None
    horizon: int | None = None
    event: str | None = None
    row_id: str | None = None
    gaps: str | None = None
    sum_to: str | None = None
    ended: Sequence[str | float] | str | float | None = None


def in_long_form(table: Table, options: TrainOptions) -> tuple[Table, TrainOptions]:
    """A table with a column for each date is stacked. By default, its rows are its series."""
    times = [options.time] if isinstance(options.time, str) else options.time or ()
    if len(times) != 1 or options.target is None or not is_wide(table, times[0], options.target):
        table.limits.check_shape(table.rows, len(table.columns))
        if not times and options.target is not None and not table.has(options.target) and looks_wide(table):
            message = (
                "The table has a column for each date. Set time to a new name, such as 'date', to stack them"
            )
            raise InputError(f"{message} into that column and {shown(options.target)}.", "missing_column")
        return table, options
    group = options.group or series_columns(table)
    if not group and table.rows > 1:
        raise InputError(
            "Each row is a series, but no columns tell the rows apart. Name theirs in group.", "invalid_group"
        )
    if not options.group and named_parts(group):
        raise InputError(
            f"Each row is a stretch of time, by {listed(group)}, and no series. Write a row for each moment, "
            "or if the rows are series, name their columns in group.",
            "invalid_group",
        )
    return stacked(table, times[0], options.target), replace(options, group=group)


def named_columns(options: TrainOptions) -> list[str]:
    lists = [names for names in (options.features, options.categorical) if not isinstance(names, str | None)]
    lists += [[names] if isinstance(names, str) else names or () for names in (options.time, options.group)]
    return [
        name
        for name in chain([options.target, options.weight, options.event, options.row_id], *lists)
        if name is not None
    ]


def role_columns(options: TrainOptions, parts: Parts) -> RoleColumns:
    """The features that play a part: in how rows depend on each other, or in what the user knows."""
    if options.horizon is not None:
        check_whole("horizon", options.horizon, 1)
        if options.time is None:
            raise InputError(
                "horizon counts steps of time, so it needs time, the column that orders the rows."
            )
    moments = parts.claim("time", options.time)
    if options.time is not None and not moments:
        raise InputError("time is empty. Name the column that orders the rows, or leave it out.")
    return RoleColumns(
        time=next(iter(moments), None),
        time_parts=moments[1:],
        time_listed=len(moments) > 1,
        group=parts.claim("group", options.group),
        horizon=None if options.horizon is None else int(options.horizon),
        increasing=parts.claim("increasing", options.increasing),
        decreasing=parts.claim("decreasing", options.decreasing),
        exposure=parts.claim_one("exposure", options.exposure),
    )


def check_method(method: str, columns: RoleColumns, event: str | None) -> None:
    """The paper's methods take rows to be independent and seen. An unknown one gets its own error later."""
    if method == "auto" or method not in methods.METHODS:
        return
    if event is not None:
        check_takes_event(method)
    if columns.names:
        asked = "time" if columns.time is not None else "group"
        raise InputError(f"{asked} needs method auto: {method} takes rows to be independent.")


def feature_names(
    table: Table, options: TrainOptions, parts: Parts, always: RoleColumns
) -> tuple[list[str], set[str]]:
    """The columns to use, in the order asked, and those among them to treat as categories."""

    def columns(field: str, asked: Sequence[str], taken: dict[str, str]) -> tuple[str, ...]:
        if isinstance(asked, str):
            raise InputError(f"{field} is {shown(asked)}, but must be a list of column names.")
        return Parts(table, taken).claim(field, asked)

    required = [*always.names, *always.known]
    no_features = {name: field for name, field in parts.fields.items() if name not in required}
    if options.features is None:
        names = [name for name in table.names if name not in no_features]
    else:
        names = list(dict.fromkeys([*columns("features", options.features, no_features), *required]))
    if not names:
        raise InputError("There is no feature: the table needs a column besides the target and the weight.")
    no_categories = {name: field for name, field in parts.fields.items() if field != "group"}
    return names, set(columns("categorical", options.categorical or (), no_categories))
