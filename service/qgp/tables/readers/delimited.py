"""CSV files. Every cell is read as text: a reader's own typing would turn a bad number into a category.

Python's `csv` reads the first rows. Arrow, which is several times as fast, reads the others if each is
blank or has a cell for every column. If not, `ragged` reads them.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from qgp.tables.files import HEAD_ROWS, LONGEST_LINE, SPACE, FileOptions
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice, about_rows, shown, so_many
from qgp.tables.parsing.cells import SPREADSHEET_ERROR
from qgp.tables.readers.column import ArrowColumn
from qgp.tables.readers.dialect import Dialect
from qgp.tables.readers.head import as_text, read_head
from qgp.tables.readers.layout import Header, assemble
from qgp.tables.readers.ragged import read_ragged
from qgp.tables.readers.sections import advised, lines_advice
from qgp.tables.table import Source, Table, cells_of

_CHUNK = 2**18
_LARGEST_ADVISED = 2**24  # bytes; advice on a refusal keeps the file's text in memory beside its table


def read_csv(file: BinaryIO, options: FileOptions, limits: Limits) -> Table:
    text, line_count = _decoded(file, options)
    head = read_head(partial(_lines, text, 0), options, limits)
    dialect, header, above = head.dialect, head.header, head.above
    if head.stop is not None:
        text, line_count = pa.py_buffer("".join(islice(_lines(text, 0), head.stop)).encode()), head.stop
    below = line_count - above
    _check_size(text, above, below, header, dialect, limits)

    hint, advice = _hint(dialect, header), None
    if len(text) <= _LARGEST_ADVISED:
        advice = lines_advice(
            lambda: dialect.split(_lines(text, above)), below, header.line, header.first_row
        )
    with advised(advice):
        warnings: list[Notice] = []
        arrays = _read_regular(text, above, below, len(header.names), dialect)
        if arrays is None:
            arrays, warnings = read_ragged(_lines(text, above), header, dialect, hint)
        source = Source(
            semicolons=dialect.delimiter == ";" and len(header.names) > 1,
            lines=np.arange(len(arrays[0])) + header.first_row,
            hint=hint,
            advice=advice,
        )
        table = assemble(header, arrays, source, limits)
    warnings += [*_row_name_warnings(table, header), *_comment_warnings(table)]
    return replace(table, warnings=(*table.warnings, *warnings))


def _decoded(file: BinaryIO, options: FileOptions) -> tuple[Any, int]:
    """The file in UTF-8, with one kind of line end, as an Arrow buffer; and how many lines it has."""
    sink, line_ends, last = pa.BufferOutputStream(), 0, "\n"
    with as_text(file, options) as decoded:
        while chunk := decoded.read(_CHUNK):
            sink.write(chunk.encode())
            line_ends, last = line_ends + chunk.count("\n"), chunk[-1]
    return sink.getvalue(), line_ends + (last != "\n")


def _lines(text: Any, skip: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(pa.BufferReader(text), "utf-8-sig"), skip, None)


def _row_name_warnings(table: Table, header: Header) -> list[Notice]:
    """Rows that end in a cell with no name look the same, and each name would then be one column off."""
    if not header.is_short or not table.rows or len(table.names) < 2:
        return []
    name = table.names[1]
    (cell,) = cells_of(table.select(np.array([0])).column(name))
    message = (
        f"The header (line {header.line}) is one name short, so each row's first cell is taken for the row's "
        f"name, and {shown(name)} begins with {shown(cell)}. If the last column lacks its name, add that."
    )
    return [Notice(code="row_names", message=message)]


def _comment_warnings(table: Table) -> list[Notice]:
    """A row that was commented out has all of its cells, like one whose first cell is "#1 fan"."""
    if not table.rows:
        return []
    column = table.columns[table.names[0]]
    assert isinstance(column, ArrowColumn)
    assert table.source.lines is not None
    is_marked = pc.starts_with(column.array, "#")
    if not pc.any(is_marked).as_py():
        return []
    is_error = pc.match_substring_regex(column.array, f"^({SPREADSHEET_ERROR.pattern})$")
    marked = pc.and_not(is_marked, is_error).fill_null(False).to_numpy()
    if not 0 < 2 * marked.sum() < table.rows:  # most cells have the sign where it belongs to them
        return []
    message = (
        f"{so_many(marked, 'start')} with #, the first on line {table.source.lines[marked.argmax()]}. "
        "Below the header such a row is read as data, so remove it if it is a comment."
    )
    return [about_rows("commented_rows", message, marked)]


def _hint(dialect: Dialect, header: Header) -> str:
    """What to try if the columns are not those that the user expects."""
    if len(header.names) == 1:
        return " If blanks part the columns, set delimiter to 'space'." * (" " in header.names[0].strip())
    sign = "blanks" if dialect.delimiter == SPACE else shown(dialect.delimiter)
    hint = f" The file was split at {sign}; the option delimiter changes that."
    if dialect.delimiter == "," and header.line > 1:
        hint += " For a single column with decimal commas, set it to ';'."
    return hint


def _check_size(text: Any, above: int, below: int, header: Header, dialect: Dialect, limits: Limits) -> None:
    """Refuse too many rows or cells by counting lines. A few may be empty, or go on with a quoted cell."""
    limits.check_named(below - HEAD_ROWS, header.names)
    named = [name for name in header.names if name.strip()]
    if below <= limits.max_rows and below * len(named) <= limits.max_cells:
        return
    blanks = ' \t\n"\xa0' + ("" if dialect.delimiter == SPACE else dialect.delimiter)
    rows = quotes = 0
    for line in _lines(text, above):
        rows += quotes % 2 == 0 and bool(line.strip(blanks))
        quotes += line.count('"')
    limits.check_named(rows, named)


def _read_regular(text: Any, above: int, below: int, width: int, dialect: Dialect) -> list[Any] | None:
    """The columns of the last `below` lines; None unless each of their rows is whole, or blank."""
    if dialect.delimiter == SPACE or dialect.padded:
        return None
    names = [str(place) for place in range(width)]
    blank: list[int] = []

    def on_uneven(row: Any) -> str:
        if row.text.strip(dialect.delimiter + " \t"):
            return "error"
        blank.append(row.number - above - 1)
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=above, block_size=LONGEST_LINE, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    rows = table.num_rows + len(blank)
    if not _are_quotes_sound(text, above, below, rows, dialect):
        return None
    if blank:  # as empty rows, so that those after them keep their numbers
        is_blank = np.isin(np.arange(rows), blank)
        table = table.take(pa.array(np.cumsum(~is_blank) - 1, mask=is_blank))
    return list(table.columns)


def _are_quotes_sound(text: Any, above: int, below: int, rows: int, dialect: Dialect) -> bool:
    """Arrow lets a stray quote swallow whole rows, or stay open to the end of the last line."""
    if rows == below:
        last_line = text[max(len(text) - _CHUNK, 0) :].to_pybytes().rstrip(b"\n").rpartition(b"\n")[2]
        return not last_line.count(b'"') % 2
    try:
        return rows == sum(1 for _ in dialect.split(_lines(text, above), strict=True))
    except csv.Error:
        return False
