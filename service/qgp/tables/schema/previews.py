"""A table as training would read it: each column's type and first values, and its likely time and group."""

from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np

from qgp.errors import InputError
from qgp.tables.schema.inference import Inferred, infer
from qgp.tables.schema.proposals import Clue, clue, propose, with_whole_moments
from qgp.tables.table import Cell, Table, cells_of
from qgp.tables.wide import looks_wide, series_columns, stacked

_SAMPLE_ROWS = 5
_SAMPLE_CHARACTERS = 100
_MOST_VALUES = 20  # a column that says which rows have ended has few
_MOST_CLUES = 50  # columns that are kept to look for a time and a group, which bounds memory


class ColumnPreview(TypedDict):
    """sample: the first cells, as they were read. Those of an unused column stand as they were written."""

    name: str
    type: str
    sample: list[Cell]
    values: NotRequired[list[Cell]]
    missing: NotRequired[int]
    notes: NotRequired[list[str]]
    problem: NotRequired[str]


@dataclass(frozen=True)
class Preview:
    """The last four are proposed training fields. Only a table that is to be stacked has a `target`."""

    rows: int
    columns: list[ColumnPreview]
    time: str | list[str] | None
    group: list[str] | None
    gaps: str | None = None
    target: str | None = None


def preview(table: Table) -> Preview:
    """A column that training would refuse has the type "refused", and training's error as its `problem`."""
    if not looks_wide(table):
        table.limits.check_shape(table.rows, len(table.columns))
        return _of_long(table)
    time, target = (name + "_" * table.has(name) for name in ("date", "value"))
    found = _of_long(stacked(table, time, target))
    return replace(found, time=time, group=series_columns(table) or None, target=target)


def _of_long(table: Table) -> Preview:
    columns: list[ColumnPreview] = []
    clues: list[Clue] = []
    for name in table.names:
        try:
            found = infer(table, name)
        except InputError as error:
            sample = _as_written(table, name)
            columns.append(ColumnPreview(name=name, type="refused", sample=sample, problem=error.detail))
            continue
        columns.append(_described(table, found))
        if len(clues) < _MOST_CLUES and (kept := clue(found)):
            clues.append(kept)
    time, group, is_log = propose(with_whole_moments(table, clues))
    named = list(time) if len(time) > 1 else next(iter(time), None)
    return Preview(table.rows, columns, named, group or None, "zero" if is_log else None)


def _described(table: Table, found: Inferred) -> ColumnPreview:
    feature = found.feature
    column = ColumnPreview(name=feature.name, type=feature.type, sample=[])
    if feature.type == "ignored":
        column["sample"] = _as_written(table, feature.name)
    else:
        column["sample"] = [_cut(feature.cell(position)) for position in found.position[:_SAMPLE_ROWS]]
        column["missing"] = int(np.isnan(found.position).sum())
        if len(values := np.unique(found.position[~np.isnan(found.position)])) <= _MOST_VALUES:
            column["values"] = [_cut(feature.cell(position)) for position in values]
    if found.warnings:
        column["notes"] = [warning["message"] for warning in found.warnings]
    return column


def _as_written(table: Table, name: str) -> list[Cell]:
    head = table.select(np.arange(min(table.rows, _SAMPLE_ROWS)))
    # As text that JSON can hold, whatever it was that made the column unusable.
    texts = [None if cell is None else str(cell) for cell in cells_of(head.column(name))]
    return [_cut(text and text.encode(errors="replace").decode()) for text in texts]


def _cut(cell: Cell) -> Cell:
    is_long = isinstance(cell, str) and len(cell) > _SAMPLE_CHARACTERS
    return f"{cell!s:.{_SAMPLE_CHARACTERS}}…" if is_long else cell
