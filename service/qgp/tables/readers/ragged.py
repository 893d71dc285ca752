"""The rows of a CSV file that Arrow cannot read: short ones, stray quotes, runs of blanks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from qgp.errors import InputError
from qgp.tables.files import SPACE
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice, counted, listed, shown
from qgp.tables.parsing.moments import share_of_dates
from qgp.tables.parsing.numerals import is_number
from qgp.tables.readers.dialect import Dialect
from qgp.tables.readers.header import is_comment
from qgp.tables.readers.layout import Header

_BATCH_CELLS = 200_000  # to hold as Python's objects at once


def read_ragged(
    lines: Iterable[str], header: Header, dialect: Dialect, hint: str
) -> tuple[list[Any], list[Notice]]:
    """The columns of the lines below a header. Cells that are left out at a row's end are empty."""
    width = len(header.names)
    named = max((place for place, name in enumerate(header.names, 1) if name.strip()), default=0)
    last_line = ""

    def remembered() -> Iterator[str]:
        nonlocal last_line
        for line in lines:
            last_line = line
            yield line

    def refusal(number: int, row: list[str], advice: str) -> InputError:
        written = (" " if dialect.delimiter == SPACE else dialect.delimiter).join(row)
        return InputError(
            f"Line {number} has {counted(len(row), 'cell')}, but the header (line {header.line}) has "
            f"{width}: {shown(written)}. {advice}{hint}",
            "invalid_file",
        )

    chunks: list[list[Any]] = [[] for _ in range(width)]
    cells: list[str] = []
    short: list[int] = []
    longest = 0
    for number, row in enumerate(dialect.rows(remembered(), header.first_row), header.first_row):
        if len(row) != width and not "".join(row).strip():
            row = []
        elif len(row) != width and (advice := _fault(row, width, dialect)):
            raise refusal(number, row, advice)
        elif len(row) < named:
            if not short and not last_line.endswith("\n"):
                raise refusal(number, row, "The file seems cut short. If it is whole, end its last line.")
            short.append(number)
        longest = max(longest, len(row))
        cells += row + [""] * (width - len(row))
        if len(cells) >= _BATCH_CELLS:
            _move(cells, chunks)
    _move(cells, chunks)
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return columns, _short_warnings(short, unreached=header.names[longest:named])


def _fault(row: list[str], width: int, dialect: Dialect) -> str:
    """What to do about a row of the wrong length; empty if it only leaves out cells at its end."""
    if len(row) > width:
        return "Quote cells that hold the delimiter, or set the option header to the header's line."
    if _is_note(row):
        return "Remove notes below the header, or give the row all of its cells."
    if dialect.delimiter == SPACE:
        return "Between blanks, nothing shows which cell is left out. Write NA for it."
    return ""


def _is_note(row: list[str]) -> bool:
    """A comment, or a lone cell that is a phrase or a rule, such as "Source: shop" or "====="."""
    text = row[0].strip()
    if len(row) > 1:
        return is_comment(text)
    if is_missing(text) or is_number(text) or share_of_dates([text]):
        return False
    return " " in text or ":" in text or not any(map(str.isalnum, text))


def _move(cells: list[str], chunks: list[list[Any]]) -> None:
    """Add whole rows of cells to the columns' chunks, and empty the list."""
    for place, column in enumerate(chunks):
        column.append(pa.array(cells[place :: len(chunks)], pa.string()))
    cells.clear()


def _short_warnings(lines: list[int], unreached: Sequence[str]) -> list[Notice]:
    if not lines:
        return []
    message = (
        f"The file has {counted(len(lines), 'row')} with fewer cells than the header, the first on line "
        f"{lines[0]}. The cells at the end of such a row count as missing."
    )
    if unreached:
        message += (
            f" No row reaches {listed(unreached)}. If an earlier column is the one left out, or a name holds "
            "the delimiter and lacks its quotes, the names stand over the wrong cells: correct the header."
        )
    return [Notice(code="short_rows", message=message, count=len(lines))]
