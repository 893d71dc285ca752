"""A column as its different cells, so that each is checked and interpreted only once."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qgp.core.data import Bools, Ints
from qgp.errors import InputError
from qgp.stopping import stoppable
from qgp.tables.missing import MissingCodes, is_missing
from qgp.tables.table import Cell, Column, Table, is_text, stripped

ACCOUNTING_ZERO = re.compile(r"^ +- {2,}$")
"""How a spreadsheet saves a zero in its accounting format. Stripped, it would pass for a missing value."""

PLAIN_TYPES = {float, int, type(None)}

SAMPLE = 500
"""Cells enough to tell what a column mostly holds."""

# #DIV/0!, #NAME? and their translations; those with neither sign; LibreOffice's; too narrow a column.
SPREADSHEET_ERROR = re.compile("#[¡¿]?[A-ZÀ-Þ\u0400-\u042f][^\\sa-z]+[!?]|#(N/[AD]|NV)|Err:5\\d\\d|#{3,}")


@dataclass(frozen=True)
class Cells:
    """values: the different cells. codes: (rows,), each row's index in `values`."""

    table: Table
    name: str
    values: list[Cell]
    codes: Ints

    def refusal(self, value: int, complaint: str) -> InputError:
        """The error that names the first row holding `values[value]`."""
        return self.table.refusal(int(np.argmax(self.codes == value)), self.name, complaint)

    def samples(self) -> tuple[list[Cell], list[Cell]]:
        """Cells that are not missing, from all over the column: by row, and by different value."""
        present = np.array([not is_missing(value) for value in self.values])
        by_row, by_value = spread(self.codes[present[self.codes]]), spread(np.flatnonzero(present))
        return [self.values[code] for code in by_row], [self.values[code] for code in by_value]


def check_cells(table: Table, name: str) -> Cells:
    """A column's cells as they were sent, once each is known to be a cell and within the limits."""
    cells = Cells(table, name, *distinct_cells(table, name))
    for index, value in enumerate(stoppable(cells.values)):
        if isinstance(value, str):
            if len(value) > table.limits.max_cell_length:
                where = table.where(int(np.argmax(cells.codes == index)), name)
                raise table.limits.exceeded("max_cell_length", f"{where} has {len(value):,} characters")
            if not is_text(value):
                raise cells.refusal(index, "is not valid text")
        elif isinstance(value, int) and value.bit_length() > 1023:
            raise cells.refusal(index, "is not a finite number")
    return cells


def read_cells(table: Table, name: str) -> Cells:
    """The cells of a column that a model uses: text stripped, and None for null, NaN, blank or a code."""
    cells = check_cells(table, name)
    values = cells.values
    if table.missing:
        values[:] = [None if _trimmed(value) in table.missing else value for value in values]
    for index, value in enumerate(stoppable(values)):
        if isinstance(value, str):
            if value.endswith("  ") and ACCOUNTING_ZERO.match(value):
                continue
            values[index] = value = stripped(value) or None
            if value and value[0] in "#E" and SPREADSHEET_ERROR.fullmatch(value):
                raise cells.refusal(index, "is a spreadsheet's error. Correct the cell, or empty it")
        elif isinstance(value, float) and not math.isfinite(value):
            if value == value:
                raise cells.refusal(
                    index, "is not a finite number. Leave it empty, or null, if it is missing"
                )
            values[index] = None
    return cells


def spreadsheet_errors(table: Table, name: str) -> Bools:
    """Which of a column's rows hold an error such as #DIV/0!."""
    cells = check_cells(table, name)
    errors = [isinstance(cell, str) and SPREADSHEET_ERROR.fullmatch(stripped(cell)) for cell in cells.values]
    return np.array(list(map(bool, errors)))[cells.codes]


def spread(items: Ints, count: int = SAMPLE) -> Ints:
    """At most `count` of the items, evenly spaced."""
    return items if len(items) <= count else items[np.linspace(0, len(items) - 1, count).astype(int)]


def _trimmed(cell: Cell) -> Cell:
    return stripped(cell) if isinstance(cell, str) else cell


def distinct_cells(table: Table, name: str) -> tuple[list[Any], Ints]:
    column = table.column(name)
    if isinstance(column, np.ndarray):
        values, codes = np.unique(column, return_inverse=True)
        return values.tolist(), codes
    if not isinstance(column, list):
        return column.distinct()
    kinds = set(map(type, column))
    if not all(issubclass(kind, Cell) for kind in kinds):
        row = next(row for row, cell in enumerate(column) if not isinstance(cell, Cell))
        raise table.refusal(row, name, "is not a cell, which is a number, text, a boolean or null")
    # True equals 1 as a key, so a boolean is wrapped.
    keys = [(cell,) if isinstance(cell, bool) else cell for cell in column] if bool in kinds else column
    places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    found = np.fromiter(map(places.__getitem__, keys), int, len(keys))
    return [key[0] if isinstance(key, tuple) else key for key in places], found


@dataclass(frozen=True)
class Coded:
    """A `PackedColumn` of JSON cells."""

    values: list[Any]
    codes: Ints

    def take(self, rows: Ints) -> "Coded":
        return Coded(self.values, self.codes[rows])

    def cells(self) -> list[Any]:
        return [self.values[code] for code in self.codes.tolist()]

    def distinct(self) -> tuple[list[Any], Ints]:
        used, codes = np.unique(self.codes, return_inverse=True)
        return [self.values[code] for code in used.tolist()], codes

    def plain_numbers(self, decimal: str, missing: MissingCodes) -> None:
        return None


def packed(table: Table) -> Table:
    """The same table in arrays rather than lists, which another process can take over quickly."""

    def pack(name: str, column: Column) -> Column:
        if not isinstance(column, list):
            return column
        kinds = set(map(type, column))
        with suppress(OverflowError, InputError):  # a bad cell is refused if its column is ever used
            if kinds == {int}:
                return np.array(column, np.int64)
            if kinds <= PLAIN_TYPES:
                numbers = np.array(column, float)
                if int not in kinds or not (np.abs(numbers) >= 2**53).any():  # a long id would lose digits
                    return numbers
            return Coded(*distinct_cells(table, name))
        return column

    return replace(table, columns={name: pack(name, column) for name, column in table.columns.items()})
