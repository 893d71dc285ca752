"""The fields of a training request, and the columns that they name."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from qgp.core import methods
from qgp.core.methods import MethodSettings
from qgp.errors import InputError
from qgp.models.description.events import check_takes_event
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


def feature_names(
    table: Table, options: TrainOptions, roles: dict[str, str], always: RoleColumns
) -> tuple[list[str], set[str]]:
    """The columns to use, in the order asked, and those among them to treat as categories."""

    def columns(asked: Sequence[str], option: str) -> list[str]:
        if isinstance(asked, str):
            raise InputError(f"{option} is {shown(asked)}, but must be a list of column names.")
        found = dict.fromkeys(table.find(name, f"{option} column") for name in asked)
        for name in found.keys() & roles.keys():
            raise InputError(f"Column {shown(name)} is {roles[name]}, so it cannot be listed in {option}.")
        if len(found) < len(asked):
            raise InputError(f"{option} names a column twice.")
        return list(found)

    if options.features is None:
        names = [name for name in table.names if name not in roles]
    else:
        names = list(dict.fromkeys([*columns(options.features, "features"), *always.names, *always.known]))
    if not names:
        raise InputError("There is no feature: the table needs a column besides the target and the weight.")
    categorical = set(columns(options.categorical or (), "categorical"))
    for name in categorical & {always.time, *always.time_parts}:
        raise InputError(f"Column {shown(name)} is the time, so it cannot be listed in categorical.")
    return names, categorical


def event_column(table: Table, options: TrainOptions, roles: dict[str, str]) -> str | None:
    if options.event is None:
        return None
    if options.method in methods.METHODS:  # any other gets its own error
        check_takes_event(options.method)
    event = table.find(options.event, "event column")
    if event in roles:
        raise InputError(f"Column {shown(event)} cannot be both {roles[event]} and the event.")
    return event


def id_column(table: Table, options: TrainOptions, roles: dict[str, str]) -> str | None:
    if options.row_id is None:
        return None
    row_id = table.find(options.row_id, "row_id column")
    if row_id in roles:
        raise InputError(f"Column {shown(row_id)} cannot be both {roles[row_id]} and the row's id.")
    return row_id
