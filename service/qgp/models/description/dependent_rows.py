"""The training fields `time`, `group` and `horizon`: their checks, and the warnings that go with them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qgp.core.config import AutoConfig
from qgp.core.data import Bools, Floats, Ints, Roles
from qgp.core.preprocessing.dependence import Dependence
from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice, counted, listed, shown
from qgp.tables.parsing.cells import read_cells
from qgp.tables.schema.encoder import Encoder
from qgp.tables.schema.features import Feature
from qgp.tables.schema.hour_columns import hour_columns
from qgp.tables.schema.inference import Inferred, infer_group, infer_time
from qgp.tables.schema.roles import RoleColumns, combinations
from qgp.tables.schema.time_columns import column_part
from qgp.tables.table import CellError, Table


def with_hour(table: Table, roles: RoleColumns, others: Sequence[str], any_times: bool) -> RoleColumns:
    """A date and an hour among the `others` are one moment, also where only the date was named."""
    if roles.time is None:
        return roles
    hour = hour_columns(table, [roles.time, *roles.time_parts], roles.group, others, any_times)
    try:
        if hour:
            column_part(read_cells(table, hour[0]), "hour")
    except CellError as error:
        advice = "Write it as 08:30. If the column is no part of the time, list it in categorical."
        raise CellError(f"{error.detail} {advice}", error.row, error.complaint, error.column) from None
    return replace(roles, time_parts=(*roles.time_parts, *hour))


def infer_role(table: Table, name: str, roles: RoleColumns) -> Inferred:
    if name in roles.time_parts:  # the time has the inputs of the whole moment
        nothing = np.full(table.rows, np.nan)
        return Inferred(Feature(name, "number"), nothing, nothing)
    return infer_time(table, name, roles.time_parts) if name == roles.time else infer_group(table, name)


def unplaced_rows(table: Table, roles: RoleColumns, usable: Bools) -> dict[str, Bools]:
    """For the time and each group column, the usable rows that have no value there, and had all before."""
    unplaced, rows = {}, np.flatnonzero(usable)
    for name in roles.names if len(rows) else ():
        if name in roles.time_parts or not _may_lack(table.select(rows), name, roles):
            continue
        missing = np.isnan(infer_role(table.select(rows), name, roles).position)
        if missing.all():
            part = "time" if name == roles.time else "group"
            raise InputError(f"The {part} column {shown(name)} is empty.", f"invalid_{part}")
        unplaced[name] = np.bincount(rows[missing], minlength=table.rows) > 0
        rows = rows[~missing]
    return unplaced


def _may_lack(table: Table, name: str, roles: RoleColumns) -> bool:
    """Much quicker than reading the cells as moments or levels."""
    names = [name, *roles.time_parts] if name == roles.time else [name]
    cells = (cell for each in names for cell in read_cells(table, each).values)
    return bool(table.missing) or any(map(is_missing, cells))


def with_members(roles: RoleColumns, levels: Sequence[Floats]) -> tuple[RoleColumns, Ints]:
    """For a group of several columns, from the rows' levels in each: its members, and each row's group."""
    codes = [each.astype(np.int64) for each in levels]
    first, label = combinations(codes)
    return replace(roles, members=np.column_stack(codes)[first]), label


def check_moments(name: str, time: Floats) -> None:
    if (moments := len(np.unique(time[~np.isnan(time)]))) < AutoConfig.least_moments:
        raise InputError(
            f"The time column {shown(name)} has {counted(moments, 'different moment')}, but a fit with time "
            f"needs at least {AutoConfig.least_moments}. Without time, the column is an ordinary feature.",
            "too_few_moments",
        )


def check_groups(x: Floats, roles: Roles, names: Sequence[str]) -> None:
    """With a time, any number of series will do: the fit is checked on later rows, not on other series."""
    groups = int(roles.groups(x).max()) + 1
    if names and roles.time is None and groups < AutoConfig.least_groups:
        raise InputError(
            f"The table has {counted(groups, 'group')} by {listed(names)}, but a fit for new groups needs at "
            f"least {AutoConfig.least_groups}. If no new ones will come, list the column in categorical.",
            "too_few_groups",
        )


def dependence_warnings(found: Dependence, encoder: Encoder) -> list[Notice]:
    """One warning, with a sentence or two for a time and for subjects."""
    sentences = []
    if found.time is not None:
        (name,) = encoder.sources[found.time][0]
        sentences.append(
            f"Rows that are close in {shown(name)} have like errors, so the diagnostics and the ranges are "
            f"too optimistic for later rows. To predict those, set time to {shown(name)}."
        )
    names = list(dict.fromkeys(name for place in found.subject for name in encoder.sources[place][0]))
    if found.nearness:
        sentences.append(
            f"Rows that are close in {listed(names)} come in small clumps with like errors, as a subject's "
            "rows do. A row that is not clearly of a known subject gets a new subject's wider range, which "
            "diagnostics.new_groups scores; the other scores are too optimistic for it. If a column names "
            "the subjects, set group to it."
        )
    elif found.subject:
        sentences.append(
            f"Rows that agree in {listed(names)} look like one subject's, and have like errors. Rows of new "
            "subjects already get their own, wider ranges, which diagnostics.new_groups scores; the other "
            "scores are for known subjects. To say what a subject is, set group to the column that names "
            f"it, or to {listed(names)}."
        )
    return [Notice(code="dependent_rows", message=" ".join(sentences))] if sentences else []


def horizon_warnings(asked: int | None, checked: int | None) -> list[Notice]:
    if asked is None or checked is None or checked >= asked:
        return []
    message = (
        f"horizon is {asked:,}, but the history is only long enough to check {counted(checked, 'step')} "
        "ahead. The diagnostics are for those."
    )
    return [Notice(code="short_history", message=message)]
