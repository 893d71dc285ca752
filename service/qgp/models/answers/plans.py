"""A forecast's plan: the values that the other features will have, by series, by moment, or by both."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.models.answers.future import Columns
from qgp.models.description.history import History
from qgp.tables.notices import Notice, listed, shown
from qgp.tables.parsing.categories import level_of
from qgp.tables.parsing.cells import read_cells
from qgp.tables.parsing.dates import DAY
from qgp.tables.schema.encoder import Encoder
from qgp.tables.table import Table, cells_of, take


def planned_features(encoder: Encoder) -> list[str]:
    """Those whose future values a model cannot know."""
    return [each.name for each in encoder.features if each.inputs and each.name not in encoder.columns.names]


def checked_plan(encoder: Encoder, plan: Table | None) -> Table | None:
    if plan is None:
        if others := planned_features(encoder):
            raise InputError(
                f"The model also uses {listed(others, len(others))}, whose future values it cannot know. "
                "Send them as x, with a row for each series, or for each series and moment.",
                "needs_features",
            )
        return None
    plan = encoder.by_name(plan).with_missing(encoder.missing)
    plan.require(planned_features(encoder), taken=encoder.names)
    return plan


def planned_series(encoder: Encoder, plan: Table | None) -> list[Any] | None:
    """The groups that a plan has, in its own order; None if it is the same for all."""
    if plan is None or not _has_series(encoder, plan):
        return None
    firsts: dict[Hashable, int] = {}
    for row, key in enumerate(_series_keys(encoder, plan)):
        firsts.setdefault(key, row)
    own = plan.select(np.array(list(firsts.values())))
    columns = [cells_of(own.column(own.find(name, taken=encoder.names))) for name in encoder.columns.group]
    return list(zip(*columns, strict=True))


def unplanned_warnings(history: History, series: Ints) -> list[Notice]:
    count = len(history.last_time) - int((series >= 0).sum())
    message = f"The plan has no row for {count:,} of the model's series, so those are not forecast."
    return [Notice(code="unplanned_series", message=message)] if count else []


def with_plan(encoder: Encoder, history: History, ahead: Table, plan: Table) -> tuple[Table, Columns]:
    """The rows `ahead`, of a time and a group, with their planned features; and those as cells."""
    rows = _matching_rows(encoder, history, ahead, plan)
    own = {name: plan.find(name, taken=encoder.names) for name in planned_features(encoder)}
    lines = None if plan.source.lines is None else plan.source.lines[rows]
    source = replace(
        plan.source,
        lines=lines,
        percentages={
            name: plan.source.percentages[own[name]]
            for name in own
            if plan.percentages(own[name]) is not None
        },
        address=lambda row, name: plan.where(int(rows[row]), own.get(name, name)),
    )
    columns = ahead.columns | {name: take(plan.column(sent), rows) for name, sent in own.items()}
    table = replace(plan, columns=columns, rows=ahead.rows, selected=None, source=source)

    # Numbers are given back as numbers, since "1,5" might not be read in the same way again.
    x, cells = encoder.encode(table)[0], {}
    for name in own:
        if ((name,), "value") in encoder.sources:
            values = x[:, encoder.sources.index(((name,), "value"))]
            cells[name] = [None if value != value else value for value in values.tolist()]
        else:
            read = read_cells(table, name)
            cells[name] = [read.values[code] for code in read.codes.tolist()]
    return table, cells


def _matching_rows(encoder: Encoder, history: History, ahead: Table, plan: Table) -> Ints:
    """For each row ahead, the plan's. Its rows for other moments are passed over."""
    by_series, by_moment = _has_series(encoder, plan), plan.has(str(encoder.columns.time))

    def keys(table: Table) -> list[Hashable]:
        series = _series_keys(encoder, table) if by_series else [None] * table.rows
        moments = _moment_keys(encoder, history, table) if by_moment else [None] * table.rows
        return list(zip(series, moments, strict=True))

    def named(row: int) -> str:
        names = [*encoder.columns.group] * by_series + [str(encoder.columns.time)] * by_moment
        cells = [f"{name} {shown(cells_of(ahead.columns[name])[row])}" for name in names]
        return ", ".join(cells) or "all series and moments"

    found: dict[Hashable, list[int]] = {}
    for row, key in enumerate(keys(plan)):
        found.setdefault(key, []).append(row)
    matches = [found.get(key, []) for key in keys(ahead)]
    for row, own in enumerate(matches):
        if not own:
            message = f"The plan has no row for {named(row)}. Each series goes on from its own last row."
            raise InputError(message, "incomplete_plan")
        if len(own) > 1:
            raise InputError(
                f"The plan's rows {own[0]:,} and {own[1]:,} are both for {named(row)}. Give one row for each "
                f"series, or for each series and moment, with the columns {listed(encoder.columns.names)}.",
                "ambiguous_plan",
            )
    return np.array([own[0] for own in matches])


def _has_series(encoder: Encoder, plan: Table) -> bool:
    return any(map(plan.has, encoder.columns.group))


def _series_keys(encoder: Encoder, table: Table) -> Sequence[Hashable]:
    """A known series' code. That of a new one differs from table to table, so it goes by its cells."""
    codes = encoder.group_codes(table).astype(int).tolist()
    columns = [read_cells(table, table.find(name, taken=encoder.names)) for name in encoder.columns.group]
    return [
        code if code >= 0 else tuple(level_of(cells.values[cells.codes[row]]) for cells in columns)
        for row, code in enumerate(codes)
    ]


def _moment_keys(encoder: Encoder, history: History, table: Table) -> Sequence[Hashable]:
    """Rounded, since moments that were worked out differ from written ones in their last digits."""
    assert history.step is not None
    moments = history.step.axis(*encoder.times(table))
    if encoder.roles.clock is None:
        return [f"{moment:.15g}" for moment in moments.tolist()]
    return list((moments * DAY).round(3).tolist())
