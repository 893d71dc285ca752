"""The top of a CSV file: its text, its dialect, its header, and the lines that hold its rows.

The server reads a whole file by this, and the client cuts a large one into pieces by it.
"""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import BinaryIO, TextIO

from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS, LONGEST_LINE, SPACE, FileOptions, line_too_long
from qgp.tables.limits import Limits
from qgp.tables.notices import shown
from qgp.tables.parsing.moments import share_of_dates
from qgp.tables.parsing.numerals import share_of_numbers
from qgp.tables.readers.dialect import Dialect, find_dialect
from qgp.tables.readers.header import no_header, stacked_names
from qgp.tables.readers.layout import Header
from qgp.tables.readers.sections import chosen_lines


@dataclass(frozen=True)
class Head:
    """written: the header's own lines. above, stop: the slice of the file's lines that holds the rows."""

    dialect: Dialect
    header: Header
    written: list[str]
    above: int
    stop: int | None = None


@contextmanager
def as_text(file: BinaryIO, options: FileOptions) -> Iterator[TextIO]:
    """The file decoded, with one kind of line end. It is closed afterwards."""
    try:
        with io.TextIOWrapper(file, options.encoding or "utf-8") as text:
            yield text
    except UnicodeError:
        raise _not_text(options) from None


def file_lines(file: BinaryIO, options: FileOptions) -> Iterator[str]:
    """The file's lines one at a time, without a byte-order mark."""
    with as_text(file, options) as text:
        yield text.readline().removeprefix("\ufeff")
        yield from iter(text.readline, "")


def read_head(lines: Callable[[], Iterator[str]], options: FileOptions, limits: Limits) -> Head:
    """`lines` gives the file's lines from the first, each time that it is called."""
    skipped = min((options.header or 1) - 1, sys.maxsize)
    top = _top(islice(lines(), skipped, None), skipped, options)[: max(options.line_range[1] - skipped, 0)]
    if options.header and not "".join(top[:1]).strip():
        raise no_header(options.header, "line")
    dialect = find_dialect(top, options.delimiter)
    records = list(dialect.records(top))
    rows, texts = [row for row, _ in records], [text for _, text in records]
    limits.check_named(0, max(rows, key=len, default=[]))
    place = 0 if options.header else dialect.find_header(rows)
    stacked, depth = stacked_names(rows[place:]) or (None, 1)
    line, first = skipped + place + 1, skipped + place + depth + 1
    written, body = list(chain(*texts[place : place + depth])), list(chain(*texts[place + depth :]))
    above, stop = skipped + sum(map(len, texts[: place + depth])), None

    if options.lines is not None:
        start, found = first, line
        line, first, last = chosen_lines(dialect.split(islice(lines(), above, None)), line, start, options)
        stop = above
        for number, (_, text) in zip(
            range(start, last + 1), dialect.records(islice(lines(), above, None)), strict=False
        ):
            if number == line != found:
                written, stacked = text, None
            above, stop = above + len(text) * (number < first), stop + len(text)
        body = _top(islice(lines(), above, stop), above, options)

    names, is_short = (stacked, False) if stacked else _names(written, body, line, dialect)
    return Head(dialect, Header(names, line, first, bool(options.header), is_short), written, above, stop)


def _not_text(options: FileOptions, cause: str = "") -> InputError:
    return InputError(
        f"The file is not CSV text in {options.encoding or 'UTF-8'}{cause}. Set the option encoding: try "
        "cp1252 for CSV from Excel on Windows, or utf-16 for its Unicode text. A workbook or Parquet needs "
        "its own media type, an archive must be unpacked, and a picture is not read.",
        "invalid_file",
    )


def _top(lines: Iterator[str], skipped: int, options: FileOptions) -> list[str]:
    """The first of these lines, in which to look for the delimiter and the header."""
    top: list[str] = []
    size = 0
    for line in islice(lines, HEAD_ROWS):
        if "\0" in line:
            raise _not_text(options, f": line {skipped + len(top) + 1} has a NUL character")
        if len(line) > LONGEST_LINE:
            raise line_too_long()
        if (size := size + len(line)) > LONGEST_LINE:
            break
        top.append(line)
    return top


def _names(written: list[str], below: list[str], line: int, dialect: Dialect) -> tuple[list[str], bool]:
    """A name for each column of the rows `below` a header, and whether it was one name short."""
    names = next(dialect.rows([*written, *below], line))
    if dialect.delimiter == SPACE and names[:1] == ["#"]:  # as numpy writes a header
        names = names[1:] or names
    body = [row for row in dialect.split(below) if "".join(row).strip()]
    if body and all(len(row) == len(names) + 1 for row in body):
        if not any(row[-1].strip() for row in body):
            return [*names, ""], False
        if _has_row_names(body, below, dialect):
            return ["", *names], True
    elif body and dialect.delimiter != SPACE and all(len(row) < len(names) for row in body):
        _check_names_are_whole(names, line, dialect)
    return names, False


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
