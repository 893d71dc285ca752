"""The table below the header of a sheet or a CSV file, without its empty rows and columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice, counted, listed, shown
from qgp.tables.parsing.numerals import bare_number
from qgp.tables.readers.column import ArrowColumn, filled
from qgp.tables.table import Column, Source, Table, cells_of, check_name, stripped

_SUMMARY = re.compile(r"(?:grand )?(?:totals?|totale|sum|summe|gesamt|合计|合計):?", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """line, first_row: its own line, and that of the first row to read, counted from 1.

    is_given: whether the user named its line, rather than it being found.
    is_short: whether it was one name short, so that an empty one was put in front.
    """

    names: Sequence[str]
    line: int
    first_row: int
    is_given: bool
    is_short: bool = False


def assemble(header: Header, arrays: Sequence[Any], source: Source, limits: Limits) -> Table:
    """The table of the `arrays` below a header. `source.lines` numbers their rows."""
    assert source.lines is not None
    where, names = f"{source.line_word} {header.line}", [stripped(name) for name in header.names]
    if not header.is_given:
        _check_header(names, where, source.hint)
    used = np.zeros(len(source.lines), bool)
    for name, array in zip(names, arrays, strict=True):
        if name and not used.all():
            used |= filled(array)
    columns: dict[str, Column] = {}
    warnings = []
    for place, (name, array) in enumerate(zip(names, arrays, strict=True)):
        if not name:
            notes = np.flatnonzero(filled(array))
            if not len(notes):
                continue
            if columns:  # only the first column, of row labels, may lack a name
                nameless = (
                    f"Column {place + 1} has no name in the header ({where}), but {source.line_word} "
                    f"{source.lines[notes[0]]} has {shown(array[notes[0]].as_py())} in it."
                )
                if 2 * len(notes) > used.sum():
                    raise InputError(
                        f"{nameless} The header must be one row that names every column. "
                        f"If it is on another {source.line_word}, set the option header.",
                        "invalid_file",
                    )
                warnings.append(Notice(code="ignored_column", message=f"{nameless} It is taken for notes."))
                continue
        if name in columns:
            raise InputError(f"Two columns are named {shown(name)} in the header ({where}).", "invalid_file")
        check_name(name, limits)
        columns[name] = ArrowColumn(array)
    rows = np.flatnonzero(used)
    limits.check_named(len(rows), columns)
    hinted = replace(source, hint=f" Those names are from {where} (see the option header).{source.hint}")
    table = Table(columns, len(used), "named", limits, hinted, tuple(warnings))
    if not len(rows):
        return replace(table, rows=0)
    table = _without_empty_rows(table, rows, source.lines)
    for name in table.names:
        check_lengths(table, name)
    _check_last_row(table)
    return table


def check_lengths(table: Table, name: str) -> None:
    """Refuse a long cell at once, even in a column that is never used."""
    column = table.columns[name]
    if isinstance(column, ArrowColumn) and pa.types.is_string(column.array.type):
        longest = table.limits.max_cell_length
        if (pc.max(pc.binary_length(column.array)).as_py() or 0) > longest:
            row = pc.index(pc.greater(pc.utf8_length(column.array), longest), True).as_py()
            if row >= 0:
                raise table.limits.exceeded(
                    "max_cell_length", f"{table.where(row, name)} has too many characters"
                )


def _check_header(names: list[str], where: str, hint: str) -> None:
    """Names may be numbers, such as years or wavelengths; but not all of them, unless they count from 0."""
    named = [name for name in names if name]
    if all(bare_number(name) is not None for name in named) and named != [str(n) for n in range(len(named))]:
        raise InputError(
            f"The file needs a header that names its columns, but {where} holds numbers: "
            f"{listed(named)}. If those are names, set the option header.{hint}",
            "invalid_file",
        )


def _without_empty_rows(table: Table, rows: Ints, lines: Ints) -> Table:
    """With one column, an empty row may have been a missing value, so the user is told that it went."""
    warnings = table.warnings
    if len(table.columns) == 1 and (gaps := int(lines[rows[-1]] - lines[rows[0]]) + 1 - len(rows)):
        message = f"Skipped {counted(gaps, 'empty row')}. To keep a row with no value, write NA in it."
        warnings += (Notice(code="empty_rows", message=message),)
    kept = table.select(rows)
    columns = {name: kept.column(name) for name in table.names}
    source = replace(table.source, lines=lines[rows])
    return replace(table, columns=columns, rows=len(rows), source=source, warnings=warnings)


def _check_last_row(table: Table) -> None:
    """A row of totals would be fitted as one more observation, and a wild one."""
    last = table.select(np.array([table.rows - 1]))
    for name in table.names[:3]:
        (cell,), column = cells_of(last.column(name)), table.columns[name]
        if isinstance(cell, str) and isinstance(column, ArrowColumn) and _SUMMARY.fullmatch(cell.strip()):
            is_alone = pc.sum(pc.equal(column.array, cell)).as_py() == 1
            if is_alone and table.rows > 5:
                raise last.refusal(0, name, "marks a summary below the table. Remove that row")
