"""CSV files. Every cell is read as text: a reader's own typing would turn a bad number into a category.

Python's `csv` reads the first rows. Arrow, which is several times as fast, reads the others if each is
blank or has a cell for every column. If not, `ragged` reads them.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from operator import length_hint
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS, LONGEST_LINE, SPACE, FileOptions, line_too_long
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice, about_rows, shown, so_many
from qgp.tables.parsing.cells import SPREADSHEET_ERROR
from qgp.tables.parsing.moments import share_of_dates
from qgp.tables.parsing.numerals import share_of_numbers
from qgp.tables.readers.column import ArrowColumn
from qgp.tables.readers.dialect import Dialect, find_dialect
from qgp.tables.readers.header import find_header, no_header
from qgp.tables.readers.layout import Header, assemble
from qgp.tables.readers.ragged import read_ragged
from qgp.tables.table import Source, Table, cells_of

_CHUNK = 2**18


def read_csv(file: BinaryIO, options: FileOptions, limits: Limits) -> Table:
    text, line_count = _decoded(file, options)
    skipped = min((options.header or 1) - 1, line_count)
    head = _head(text, skipped, options)
    if options.header and not "".join(head[:1]).strip():
        raise no_header(options.header, "line")
    dialect = find_dialect(head, options.delimiter)
    header, above = _header(head, skipped, dialect, options, limits)
    _check_size(text, above, line_count - above, header, dialect, limits)

    hint = _hint(dialect, header)
    warnings: list[Notice] = []
    arrays = _read_regular(text, above, line_count - above, len(header.names), dialect)
    if arrays is None:
        arrays, warnings = read_ragged(_lines(text, above), header, dialect, hint)
    source = Source(
        semicolons=dialect.delimiter == ";" and len(header.names) > 1,
        lines=np.arange(len(arrays[0])) + header.line + 1,
        hint=hint,
    )
    table = assemble(header, arrays, source, limits)
    warnings += [*_row_name_warnings(table, header), *_comment_warnings(table)]
    return replace(table, warnings=(*table.warnings, *warnings))


def _decoded(file: BinaryIO, options: FileOptions) -> tuple[Any, int]:
    """The file in UTF-8, with one kind of line end, as an Arrow buffer; and how many lines it has."""
    sink, line_ends, last = pa.BufferOutputStream(), 0, "\n"
    try:
        with io.TextIOWrapper(file, options.encoding or "utf-8") as decoded:
            while chunk := decoded.read(_CHUNK):
                sink.write(chunk.encode())
                line_ends, last = line_ends + chunk.count("\n"), chunk[-1]
    except UnicodeError:
        raise _not_text(options) from None
    return sink.getvalue(), line_ends + (last != "\n")


def _not_text(options: FileOptions, cause: str = "") -> InputError:
    return InputError(
        f"The file is not CSV text in {options.encoding or 'UTF-8'}{cause}. Set the option encoding: try "
        "cp1252 for CSV from Excel on Windows, or utf-16 for its Unicode text. A workbook or Parquet needs "
        "its own media type, an archive must be unpacked, and a picture is not read.",
        "invalid_file",
    )


def _lines(text: Any, skip: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(pa.BufferReader(text), "utf-8-sig"), skip, None)


def _head(text: Any, skip: int, options: FileOptions) -> list[str]:
    """The lines in which to look for the delimiter and the header."""
    head: list[str] = []
    size = 0
    for line in islice(_lines(text, skip), HEAD_ROWS):
        if "\0" in line:
            raise _not_text(options, f": line {skip + len(head) + 1} has a NUL character")
        if len(line) > LONGEST_LINE:
            raise line_too_long()
        if (size := size + len(line)) > LONGEST_LINE:
            break
        head.append(line)
    return head


def _header(
    head: Sequence[str], skipped: int, dialect: Dialect, options: FileOptions, limits: Limits
) -> tuple[Header, int]:
    """The header, with a name for each column of the rows; and how many of the file's lines it ends."""
    unread = iter(head)
    rows, ends = [], []
    for row in dialect.split(unread):
        rows.append(row)
        ends.append(len(head) - length_hint(unread))
    limits.check_shape(0, max(map(len, rows), default=0))
    place = 0 if options.header else find_header(rows)
    line, start = skipped + place + 1, [0, *ends][place]
    names = next(dialect.rows(head[start:], line))
    if dialect.delimiter == SPACE and names[:1] == ["#"]:  # as numpy writes a header
        names = names[1:] or names
    body = [row for row in rows[place + 1 :] if "".join(row).strip()]
    is_short = False
    if body and all(len(row) == len(names) + 1 for row in body):
        if not any(row[-1].strip() for row in body):
            names = [*names, ""]
        elif _has_row_names(body, head[ends[place] :], dialect):
            names, is_short = ["", *names], True
    elif body and dialect.delimiter != SPACE and all(len(row) < len(names) for row in body):
        _check_names_are_whole(names, line, dialect)
    return Header(names, line, is_given=bool(options.header), is_short=is_short), skipped + ends[place]


def _has_row_names(body: Sequence[Sequence[str]], lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether each row's extra cell is a name in front, as R's `write.table` gives it."""
    columns = list(zip(*body, strict=True))
    if len(set(columns[0])) < len(body):
        return False
    if all(line.startswith('"') for line in lines if line.strip()):
        return True
    # With no quotes, it could come of a delimiter within one cell, or be a last column with no name.
    if len(columns) < 3 or len(body) < 2 or not _are_labels(columns[0]):
        return False
    is_whole = [all(cell.strip(" -").isdecimal() for cell in column) for column in columns]
    if dialect.delimiter == SPACE:
        return is_whole[0]
    if any(cell.startswith(" ") for row in body for cell in row):  # as in Smith, John
        return False
    return not (dialect.delimiter == "," and any(map(all, pairwise(is_whole))))  # decimal commas


def _are_labels(cells: Sequence[str]) -> bool:
    """Whether these are words, or the rising numbers that R gives its rows. Others are likely to be data."""
    if all(cell.isdecimal() for cell in cells):
        return all(float(above) < float(below) for above, below in pairwise(cells))
    return not share_of_numbers(cells) and not share_of_dates(cells)


def _check_names_are_whole(names: Sequence[str], line: int, dialect: Dialect) -> None:
    """A name that the delimiter cut in two, such as "Load, kg", would move the names after it along."""
    is_spaced = [name.startswith(" ") for name in names[1:]]
    for place in range(1, len(names)):
        before = names[place - 1]
        is_open = before.count('"') == 1 or sum(map(before.count, "([")) > sum(map(before.count, ")]"))
        if is_open or (is_spaced[place - 1] and not all(is_spaced)):
            raise InputError(
                f"The header (line {line}) has more cells than the rows below it. If "
                f"{shown(dialect.delimiter.join(names[place - 1 : place + 1]))} is one name, put it in "
                "quotes. If not, give the rows all of their cells.",
                "invalid_file",
            )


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
    limits.check_shape(below - HEAD_ROWS, len(header.names))
    named = sum(bool(name.strip()) for name in header.names)
    if below <= limits.max_rows and below * named <= limits.max_cells:
        return
    blanks = ' \t\n"\xa0' + ("" if dialect.delimiter == SPACE else dialect.delimiter)
    rows = quotes = 0
    for line in _lines(text, above):
        rows += quotes % 2 == 0 and bool(line.strip(blanks))
        quotes += line.count('"')
    limits.check_shape(rows, named)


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
