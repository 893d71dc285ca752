"""Named columns of cells as the user sent them. No cell is interpreted until its column is used."""

import unicodedata
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from qgp.core.data import Bools, Floats, Ints
from qgp.errors import InputError
from qgp.tables.limits import DEFAULT_LIMITS, Limits
from qgp.tables.missing import NO_CODES, MissingCodes
from qgp.tables.notices import Notice, counted, listed, shown

Cell = float | int | bool | str | None

Advice = Callable[[int | None], str]
"""A sentence on a file's layout to end a refusal with, or nothing, given the line at fault if any."""


class PackedColumn(Protocol):
    """A column kept in a form far more compact than a list, such as the file reader's own."""

    def take(self, rows: Ints) -> "PackedColumn": ...

    def cells(self) -> list[Any]: ...

    def distinct(self) -> tuple[list[Any], Ints]:
        """The different cells, and each row's index among them."""
        ...

    def plain_numbers(self, decimal: str, missing: MissingCodes) -> tuple[Floats, bool] | None:
        """The numbers, if every cell is missing or is a bare number with this decimal mark.

        The flag says that the mark could as well stand between thousands, wherever it is used.
        """
        ...


Column = list[Any] | NDArray[np.number[Any]] | PackedColumn


class CellError(InputError):
    """One cell cannot be read. `row` is its index in the whole table, and `complaint` says what is wrong."""

    code = "invalid_cell"

    def __init__(self, detail: str, row: int = 0, complaint: str = "", column: str | None = None) -> None:
        super().__init__(detail)
        self.row, self.complaint, self.column = row, complaint, column


@dataclass(frozen=True)
class Source:
    """What a file, and the options that came with it, say about reading its cells.

    lines: each row's line in the file, or row in the sheet, counted from 1.
    hint: a sentence on how the header was found, for when a column cannot be.
    percentages: for each column of a sheet, the `lines` whose numbers are formatted as percentages.
    address: where the user wrote a cell, given its row and column, if the table was rearranged since.
    """

    decimal: str | None = None
    date_order: str | None = None
    semicolons: bool = False
    lines: Ints | None = None
    line_word: str = "line"
    hint: str = ""
    advice: Advice | None = None
    percentages: Mapping[str, Ints] = field(default_factory=dict)
    address: Callable[[int, str], str] | None = None


_NO_FILE = Source()


@dataclass(frozen=True)
class Table:
    """`shape` is "named" unless the columns came with no names, as rows or as a flat list.

    selected: the rows in use, by their index in `columns`; None for all.
    missing: further cell values that mean "missing", in every column.
    zero: those that mean 0, in every column of numbers.
    """

    columns: dict[str, Column]
    rows: int
    shape: Literal["named", "rows", "flat"] = "named"
    limits: Limits = DEFAULT_LIMITS
    source: Source = field(default_factory=lambda: _NO_FILE)
    warnings: tuple[Notice, ...] = ()
    selected: Ints | None = None
    missing: MissingCodes = NO_CODES
    zero: MissingCodes = NO_CODES

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def column(self, name: str) -> Column:
        column = self.columns[name]
        return column if self.selected is None else take(column, self.selected)

    def select(self, rows: Ints) -> "Table":
        """These rows, in this order. Errors still name a row by its place in the whole table."""
        if len(rows) == self.rows and np.array_equal(rows, np.arange(self.rows)):
            return self
        return replace(self, rows=len(rows), selected=rows if self.selected is None else self.selected[rows])

    def with_missing(self, values: Sequence[str | float] | str | float | None) -> "Table":
        """The table in which cells with these values, such as -999 or "tbd", are missing too."""
        if values is None or (isinstance(values, list | tuple) and not values):
            return self
        return replace(self, missing=self.missing.including(values))

    def with_zero(self, values: Sequence[str | float] | str | float | None) -> "Table":
        """The table in which cells with these values, such as "T" for a trace, are 0 among numbers."""
        if values is None:
            return self
        zero = self.zero.including(values, "zero")
        if "" in zero.words:
            raise InputError("zero holds empty text, but an empty cell is always missing.")
        return replace(self, zero=zero)

    def percentages(self, name: str) -> Bools | None:
        """Which of a column's cells are fractions that a sheet shows as percentages; None if none is."""
        if name not in self.source.percentages or self.source.lines is None:
            return None
        lines = self.source.lines if self.selected is None else self.source.lines[self.selected]
        marked = np.isin(lines, self.source.percentages[name])
        return marked if marked.any() else None

    def find(self, name: str, role: str = "column", taken: Container[str] = ()) -> str:
        """The table's own spelling of a name. Case and spaces may differ, unless that name is `taken`."""
        if name in self.columns:
            return name
        matches = self._matches(name, taken)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"The {role} {shown(name)} could be any of {listed(matches)}.", "missing_column")
        message = f"The {role} {shown(name)} is not in the table, which has {listed(self.names)}."
        raise InputError(message + self.source.hint + self._advice(None), "missing_column")

    def has(self, name: str) -> bool:
        """Whether a column has this name, in any spelling."""
        return bool(self._matches(name, ()))

    def require(self, names: Iterable[str], taken: Container[str] = ()) -> None:
        """If several of these columns are not there, name them all at once. `find` reports a single one."""
        absent = [name for name in dict.fromkeys(names) if not self._matches(name, taken)]
        if len(absent) > 1:
            message = f"The columns {listed(absent, len(absent))} are not in the table, which has "
            message += f"{listed(self.names)}.{self.source.hint}{self._advice(None)}"
            raise InputError(message, "missing_column")

    def named_by_position(self, names: Sequence[str]) -> "Table":
        """Give a model's feature names to rows or to a flat list."""
        columns, rows = list(self.columns.values()), self.rows
        if self.shape == "flat" and len(names) > 1:
            columns, rows = [[cell] for cell in cells_of(columns[0])], 1
        if len(columns) != len(names):
            raise InputError(
                f"x has {counted(len(columns), 'value')} per row, but the model has "
                f"{counted(len(names), 'feature')}: {listed(names)}.",
                "missing_column",
            )
        named = dict(zip(names, columns, strict=True))
        return Table(named, rows, "named", self.limits, missing=self.missing, zero=self.zero)

    def where(self, row: int, name: str) -> str:
        """A cell's address. Rows count from 0, as they do in warnings."""
        row = row if self.selected is None else int(self.selected[row])
        if self.source.address:
            return self.source.address(row, name)
        lines = self.source.lines
        line = "" if lines is None else f" ({self.source.line_word} {lines[row]})"
        return f"Column {shown(name)}, row {row}{line}"

    def refusal(self, row: int, name: str, complaint: str) -> CellError:
        """The error that names a cell and its value."""
        (cell,) = cells_of(self.select(np.array([row])).column(name))
        place = row if self.selected is None else int(self.selected[row])
        detail = f"{self.where(row, name)}: {shown(cell)} {complaint}.{self._advice(place)}"
        return CellError(detail, place, complaint, name)

    @cached_property
    def findings(self) -> dict[str, str]:
        """What readers have worked out about the whole table, so that no column repeats the work."""
        return {}

    def _advice(self, place: int | None) -> str:
        advice, lines = self.source.advice, self.source.lines
        return "" if advice is None or lines is None else advice(None if place is None else int(lines[place]))

    def _matches(self, name: str, taken: Container[str]) -> list[str]:
        if name in self.columns:
            return [name]
        return [match for match in self._spellings.get(folded(name), ()) if match not in taken]

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.columns:
            spellings.setdefault(folded(name), []).append(name)
        return spellings


def take(column: Column, rows: Ints) -> Column:
    return [column[row] for row in rows.tolist()] if isinstance(column, list) else column.take(rows)


def cells_of(column: Column) -> list[Any]:
    if isinstance(column, list):
        return column
    return list(column.tolist()) if isinstance(column, np.ndarray) else column.cells()


def folded(text: str) -> str:
    """A name without the differences that a reader would not count: "Unit Price" is "unit_price"."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def stripped(text: str) -> str:
    """Without the spaces at its ends, or the invisible marks that copying from a web page leaves there."""
    return text.strip().strip("\u200b\u200e\u200f\u2060\ufeff").strip()


def is_text(text: str) -> bool:
    """NUL and half a surrogate pair can be written in JSON, but cannot be stored or sent back."""
    return "\0" not in text and (text.isascii() or text.encode(errors="replace").decode() == text)


def check_name(name: object, limits: Limits) -> None:
    if not isinstance(name, str) or not is_text(name):
        raise InputError(f"The column name {shown(name)} is not valid text.")
    if len(name) > limits.max_cell_length:
        raise limits.exceeded("max_cell_length", f"A column name has {len(name):,} characters")
