"""A table with dates as its column names, which is one series to a row, stacked into the usual long one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import listed
from qgp.tables.parsing.cells import Coded, distinct_cells
from qgp.tables.parsing.moments import compact_date, share_of_dates
from qgp.tables.parsing.numerals import is_number
from qgp.tables.table import Column, Source, Table, cells_of

# A year as the World Bank, the IMF or R writes it, 202312, or a numbered step such as d_1 or Week 12.
_NUMBERED = re.compile(
    r"(?:X|F|Y|YR)?((?:1[6-9]|2[01])\d\d(?:\d\d)?)(?:\.0| \[\w+\])?|(?i:d|day|w|week|m|month|t)[ _]?(\d{1,5})"
)
_FROM_R = re.compile(r"X\d+\.\d+\.\d+")  # which makes X1.22.20 of 1/22/20
_ID = re.compile(r"\d+(\.0)?")
_LEAST_DATES = 8
_BLANK = "(blank)"


def moment_columns(table: Table) -> dict[str, str]:
    """The columns that are named after a moment, each with that moment as a cell."""
    found = {}
    for name in table.names if table.shape == "named" else ():
        if match := _NUMBERED.fullmatch(name):
            found[name] = match[1] or match[2]
        elif any(map(str.isdigit, name)):
            date = name[1:].replace(".", "/") if _FROM_R.fullmatch(name) else name
            if compact_date(date) or share_of_dates([date]):
                found[name] = date
    return found


def is_wide(table: Table, time: str, target: str) -> bool:
    """Whether `time` and `target` name the columns to stack it into, as it has dates and neither name."""
    return not table.has(time) and not table.has(target) and bool(moment_columns(table))


def looks_wide(table: Table) -> bool:
    """Whether it is best taken so where nothing says: most columns are dates, and not just numbered."""
    dates = [name for name, cell in moment_columns(table).items() if len(cell) >= 4]
    return len(dates) >= max(_LEAST_DATES, len(table.columns) / 2)


def stacked(table: Table, time: str, target: str) -> Table:
    """A row for each cell below a date, as the long form has them: an empty cell gives none."""
    moments = moment_columns(table)
    others = [name for name in table.names if name not in moments]
    if time == target:
        raise InputError(f"time and target are both {listed([time])}, but need a name each.")
    _check_one_kind(moments)
    table.limits.check_shape(table.rows * len(moments), len(others) + 2)
    values, filled = _joined([table.column(name) for name in moments])
    step, row = (each.astype(np.int32) for each in np.divmod(filled, table.rows))
    columns: dict[str, Column] = {name: _repeated(table, name, row) for name in others}
    columns |= {time: Coded(list(moments.values()), step), target: values}
    names = list(moments)

    def address(place: int, name: str) -> str:
        if name == time:
            return f"The name of column {table.names.index(names[step[place]]) + 1}"
        return table.where(int(row[place]), names[step[place]] if name == target else name)

    source = table.source
    source = Source(source.decimal, source.date_order, source.semicolons, address=address)
    return replace(table, columns=columns, rows=len(row), source=source, selected=None)


def series_columns(table: Table) -> list[str]:
    """The first columns of a wide table that tell its rows apart: one if any does, else the fewest."""
    moments = moment_columns(table)
    cells = {
        name: list(map(str, cells_of(table.column(name)))) for name in table.names if name not in moments
    }
    labels = [name for name in cells if name and _is_label(cells_of(table.column(name)))]
    ids = [name for name in cells if name not in labels and all(map(_ID.fullmatch, cells[name]))]
    for names in (labels, [*labels, *ids]) if table.rows > 1 else ():
        for key in [[name] for name in names] + [names[:count] for count in range(2, len(names) + 1)]:
            if len(set(zip(*(cells[name] for name in key), strict=True))) == table.rows:
                return key
    return []


def _is_label(cells: Sequence[Any]) -> bool:
    return any(isinstance(cell, str) and not is_missing(cell) and not is_number(cell) for cell in cells)


def _check_one_kind(moments: dict[str, str]) -> None:
    """A year's total beside its months would pass for one more moment."""
    years = [name for name, cell in moments.items() if len(cell) == 4 and cell.isdigit() and name[0] != "d"]
    others = [name for name, cell in moments.items() if not cell.isdigit() or len(cell) > 5]
    if years and others:
        raise InputError(
            f"The columns are periods of several lengths, such as {listed([years[0], others[0]])}. "
            "Keep those of one length.",
            "invalid_time",
        )


def _repeated(table: Table, name: str, rows: Ints) -> Column:
    column = table.column(name)
    if isinstance(column, np.ndarray):
        return column[rows]
    values, codes = distinct_cells(table, name)
    if _is_label(values):  # a country with no province is a series too
        values = [_BLANK if cell in (None, "") or cell != cell else cell for cell in values]
    return Coded(values, codes.astype(np.int32)[rows])


def _joined(columns: Sequence[Column]) -> tuple[Column, Ints]:
    """The cells of these columns one below another, without the empty ones; and the places that they had."""
    if not any(isinstance(column, list | np.ndarray) for column in columns):
        from qgp.tables.readers.column import joined  # slow to import, and only a file's columns need it

        if found := joined(columns):
            return found
    if len(arrays := [column for column in columns if isinstance(column, np.ndarray)]) == len(columns):
        numbers = np.concatenate(arrays)
        return numbers[~np.isnan(numbers)], np.flatnonzero(~np.isnan(numbers))
    cells: list[Any] = [cell for column in columns for cell in cells_of(column)]
    filled = [place for place, cell in enumerate(cells) if cell == cell and cell not in (None, "")]
    return [cells[place] for place in filled], np.array(filled, int)
