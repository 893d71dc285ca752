"""CSV files. Every cell is read as text: a reader's own typing would turn a bad number into a category."""

import csv
import io
import threading
from itertools import islice
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.tables.files import DELIMITERS, HEAD_ROWS, LONGEST_LINE, FileOptions, line_too_long
from qgp.tables.limits import Limits
from qgp.tables.notices import counted, shown
from qgp.tables.readers.layout import assemble, find_header
from qgp.tables.table import Source, Table
from qgp.tables.watch import UploadWatch

_CHUNK = 2**18
_SNIFFED = 2**12  # characters; on a long cell, the sniffer's time grows with their square
_SNIFFING = threading.Lock()  # CleverCSV sets a global limit while it works
_DECODING = "Set the option encoding, such as cp1252 or utf-16, or the media type if it is not CSV."


def read_csv(path: Path, options: FileOptions, limits: Limits) -> Table:
    text, line_count = _decoded(path, options, limits)
    *first_lines, _ = text[:LONGEST_LINE].to_pybytes().split(b"\n", HEAD_ROWS)
    head = [line.decode("utf-8-sig") + "\n" for line in first_lines]
    delimiter = options.delimiter or _sniff(head)
    try:
        first_rows = list(islice(csv.reader(head, delimiter=delimiter, skipinitialspace=True), HEAD_ROWS))
    except csv.Error as error:
        raise InputError(
            f"The file is not valid CSV: {error}. Is a quote left open?", "invalid_file"
        ) from None
    limits.check_shape(0, max(map(len, first_rows), default=0))
    place = find_header(first_rows)
    header = first_rows[place]
    limits.check_shape(line_count - HEAD_ROWS, len(header))  # Arrow makes a full row of each empty line
    hint = f" The file was split at {shown(delimiter)}; the option delimiter changes that."
    if delimiter == "," and place:
        hint += " For a single column with decimal commas, set it to ';'."
    arrays, lines = _parse(text, delimiter, len(header), place + 1, hint)
    if not len(lines) or lines[-1] < line_count:
        _check_quotes(text, delimiter)
    if any(f'{delimiter} "' in line for line in head):  # Arrow takes a quote after a space literally
        arrays = [pc.replace_substring_regex(array, r'^ +"(.*)"$', r"\1") for array in arrays]
    is_split = len(header) > 1
    source = Source(semicolons=delimiter == ";" and is_split, lines=lines, hint=hint * is_split)
    return assemble(header, place + 1, arrays, source, limits)


def _decoded(path: Path, options: FileOptions, limits: Limits) -> tuple[Any, int]:
    """The file in UTF-8, with one kind of line end, as an Arrow buffer; and how many lines it has."""
    watch, sink = UploadWatch("csv", limits, options), pa.BufferOutputStream()
    encoding, line_count = options.encoding or "utf-8", 1
    try:
        with path.open(encoding=encoding) as file:
            while chunk := file.read(_CHUNK).encode():
                watch.feed(chunk)
                sink.write(chunk)
                line_count += chunk.count(b"\n")
    except UnicodeError as error:
        raise InputError(f"The file is not {encoding} text: {error}. {_DECODING}", "invalid_file") from None
    sink.write(b"\n")
    return sink.getvalue(), line_count


def _sniff(head: list[str]) -> str:
    try:
        with _SNIFFING:
            dialect = clevercsv.Detector().detect("".join(head)[:_SNIFFED], DELIMITERS)
    except clevercsv.Error as error:
        raise InputError(f"The file is not CSV text: {error}. {_DECODING}", "invalid_file") from None
    if dialect is None:
        raise InputError("The file's delimiter is not clear. Set the option delimiter.", "invalid_file")
    return dialect.delimiter or ";"  # a single column has none, but the parser wants one


def _parse(text: Any, delimiter: str, width: int, skip: int, hint: str) -> tuple[list[Any], Ints]:
    """The columns below the first `skip` rows, and the line of each row."""
    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(delimiter + ' \t"\xa0'):
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows_after_names=skip, block_size=LONGEST_LINE, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        _check_quotes(text, delimiter)
        if ragged:
            raise InputError(
                f"Line {ragged[0].number} has {counted(ragged[0].actual_columns, 'cell')}, but the header "
                f"(line {skip}) has {width}: {shown(ragged[0].text)}. Remove notes above and below the "
                f"table, and quote cells that hold the delimiter.{hint}",
                "invalid_file",
            ) from None
        if "straddl" in str(error):
            raise line_too_long() from None
        raise InputError(
            "The file is not valid CSV. Is a quote in its header left open?", "invalid_file"
        ) from None
    lines = np.arange(table.num_rows + len(blank)) + skip + 1
    lines = np.delete(lines, np.array(blank, int) - skip - 1)
    return table.columns, lines


def _check_quotes(text: Any, delimiter: str) -> None:
    """Make sure that cells which span lines are meant to: Arrow lets a stray quote swallow whole rows."""
    lines = io.TextIOWrapper(pa.BufferReader(text), "utf-8")
    reader, start = csv.reader(lines, delimiter=delimiter, strict=True), 1
    while True:
        try:
            if next(reader, None) is None:
                return
        except csv.Error as error:
            if reader.line_num > start:
                message = f"Line {start} opens a quote that is not closed at the end of a cell ({error})."
                raise InputError(message, "invalid_file") from None
        start = reader.line_num + 1
