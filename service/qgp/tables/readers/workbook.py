"""xlsx workbooks, by fastexcel."""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS, FileOptions
from qgp.tables.limits import Limits
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice, listed, shown
from qgp.tables.readers.archive import Percentages, not_a_workbook, open_workbook
from qgp.tables.readers.column import clock_text, numbers_in, seconds_in
from qgp.tables.readers.header import find_header, no_header, stacked_names
from qgp.tables.readers.layout import Header, assemble
from qgp.tables.readers.sections import advised, chosen_lines, lines_advice
from qgp.tables.table import Source, Table, folded, stripped

_EARLY = r"^(189|19[0-4])\d-\d\d-\d\d "  # a time or a duration as the reader writes it, or an old date
_LONGEST_TIME = dt.timedelta(days=41)  # under 1,000 hours; a column that goes further holds dates
_PROBED_ROWS = 4  # each costs a pass over the sheet; a column that none of them fills is read as times
_STORED = r"^-?\d+(\.\d{1,9})?$"  # a stored number as the reader writes it


def read_xlsx(file: BinaryIO, options: FileOptions, limits: Limits) -> Table:
    content, percentages, warnings = open_workbook(file, limits)
    try:
        table = _read(fastexcel.read_excel(content), percentages, options, limits)
    except BaseException as error:
        # A panic in the reader's Rust is no `Exception`, and has no class to import.
        if isinstance(error, fastexcel.FastExcelError) or type(error).__name__ == "PanicException":
            raise not_a_workbook() from None
        raise
    return replace(table, warnings=(*table.warnings, *warnings))


def _read(
    book: fastexcel.ExcelReader, percentages: dict[str, Percentages], options: FileOptions, limits: Limits
) -> Table:
    sheet = _choose(book, options.sheet)
    texts = sheet.to_arrow().columns
    header, last = _header(texts, options)
    skip = min(header.first_row - 1, len(texts[0]))
    texts = [text[skip:last] for text in texts]
    others = [name for name in book.sheet_names if name != sheet.name]
    choice = f" The option sheet chooses another: {listed(others)}." if others else ""
    marked = percentages.get(sheet.name, {})
    source = Source(
        lines=np.arange(len(texts[0])) + header.first_row,
        line_word="sheet row",
        hint=f" The sheet is {shown(sheet.name)}.{choice}",
        advice=lines_advice(lambda: _rows(texts), len(texts[0]), header.line, header.first_row),
        percentages={
            stripped(name): np.array(marked[info.absolute_index + 1])
            for name, info in zip(header.names, sheet.selected_columns, strict=True)
            if info.absolute_index + 1 in marked
        },
    )
    arrays = _restored(book, sheet, texts, skip)
    with advised(source.advice):
        table = assemble(header, [pa.chunked_array([array]) for array in arrays], source, limits)
    if others and options.sheet is None:
        notice = Notice(code="other_sheets", message=f"Only the sheet {shown(sheet.name)} was read.{choice}")
        return replace(table, warnings=(*table.warnings, notice))
    return table


def _header(texts: list[Any], options: FileOptions) -> tuple[Header, int]:
    """The header, and the last sheet row to read."""
    last = min(options.line_range[1], len(texts[0]))
    skipped = min((options.header or 1) - 1, last)
    head = list(_rows([text[skipped : min(skipped + HEAD_ROWS, last)] for text in texts]))
    if options.header and not (head and any(head[0])):
        raise no_header(options.header, "sheet row")
    place = 0 if options.header else find_header(head)
    names, depth = stacked_names(head[place:]) or (head[place], 1)
    line, first = skipped + place + 1, skipped + place + depth + 1
    if options.lines is not None:
        found = line
        line, first, _ = chosen_lines(_rows([text[first - 1 :] for text in texts]), line, first, options)
        if line != found:
            names = [text[line - 1].as_py() or "" for text in texts]
    return Header(names, line, first, is_given=bool(options.header)), last


def _rows(texts: list[Any]) -> Iterator[Sequence[str]]:
    for start in range(0, len(texts[0]), HEAD_ROWS):
        columns = (text[start : start + HEAD_ROWS].fill_null("").to_pylist() for text in texts)
        yield from zip(*columns, strict=True)


def _choose(book: fastexcel.ExcelReader, wanted: str | None) -> fastexcel.ExcelSheet:
    """The sheet that was asked for, or else the first that is visible and not empty; all as text."""
    names = book.sheet_names
    if wanted is not None:
        numbered = [name for number, name in enumerate(names, 1) if str(number) == wanted]
        names = [name for name in names if folded(name) == folded(wanted)][:1] or numbered
        if not names:
            raise InputError(f"The workbook has no sheet {shown(wanted)}, only {listed(book.sheet_names)}.")
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (wanted is not None or sheet.visible == "visible"):
            return sheet
    raise InputError(f"The workbook has no visible cells in {listed(names)}.", "invalid_file")


def _restored(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, texts: list[Any], skip: int
) -> list[Any]:
    """The columns below the first `skip` rows, with what they lost as text put back.

    As text, a stored number has only nine decimals, and a time of day or a duration is a date near 1900.
    """
    indices = [info.absolute_index for info in sheet.selected_columns]
    columns = dict(zip(indices, texts, strict=True))

    def load(chosen: list[int], **options: Any) -> dict[int, Any]:
        if not chosen:
            return {}
        loaded = book.load_sheet(
            sheet.name, header_row=None, skip_rows=skip, n_rows=len(texts[0]), use_columns=chosen, **options
        )
        return dict(zip(chosen, loaded.to_arrow().columns, strict=True))

    def holding(pattern: str, how_many: Any = pc.any) -> list[int]:
        return [
            index
            for index, column in columns.items()
            if pa.types.is_string(column.type) and how_many(pc.match_substring_regex(column, pattern)).as_py()
        ]

    numeric = [index for index in holding(_STORED) if numbers_in(columns[index]) is not None]
    typed = load(numeric, schema_sample_rows=None)
    with suppress(fastexcel.UnsupportedColumnTypeCombinationError):  # durations among times stay text
        typed |= load(holding(_EARLY, pc.all), schema_sample_rows=None)
    for index, stored in typed.items():
        if pa.types.is_floating(stored.type) or pa.types.is_duration(stored.type):  # or else it is mixed
            columns[index] = stored
    for index, exact in load(holding(_STORED), dtypes="float").items():
        columns[index] = _with_all_digits(columns[index], exact)
    timed = load(holding(_EARLY), dtypes="duration")
    lasting = _duration_columns(book, sheet, {index: timed[index] for index in timed.keys() - typed}, skip)
    for index, elapsed in timed.items():
        restore = _with_durations if index in lasting else _with_clock_times
        columns[index] = restore(columns[index], elapsed)
    return list(columns.values())


def _duration_columns(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, elapsed: dict[int, Any], skip: int
) -> set[int]:
    """Which of the columns that mix text with times hold durations. One row alone has types that tell."""
    open_columns = {index: np.asarray(column.is_valid()) for index, column in elapsed.items()}
    found = set()
    for _ in range(_PROBED_ROWS):
        filled = np.sum(list(open_columns.values()), axis=0)
        if not filled.any():
            break
        row = int(filled.argmax())
        chosen = sorted(index for index, is_time in open_columns.items() if is_time[row])
        probe = book.load_sheet(
            sheet.name, header_row=None, skip_rows=skip + row, n_rows=1, use_columns=chosen
        )
        for index, cell in zip(chosen, probe.to_arrow().columns, strict=True):
            del open_columns[index]
            if pa.types.is_duration(cell.type):
                found.add(index)
    return found


def _with_durations(text: Any, elapsed: Any) -> Any:
    """Durations, if the text among them stands for missing ones. Beside other words, their seconds."""
    others = text.filter(pc.invert(pc.match_substring_regex(text, _EARLY))).unique().to_pylist()
    words = [cell.strip() for cell in others if not is_missing(cell.strip())]
    if not words:
        return elapsed
    if any(map(str.isdigit, "".join(words))):  # beside seconds, a bare 12 would pass for 12 of them
        return _with_clock_times(text, elapsed)
    return pc.coalesce(seconds_in(elapsed).cast(text.type), text)


def _with_all_digits(text: Any, exact: Any) -> Any:
    written = pc.if_else(pc.match_substring_regex(text, _STORED), text, None).cast(pa.float64())
    return pc.if_else(pc.not_equal(exact, written).fill_null(False), exact.cast(pa.string()), text)


def _with_clock_times(text: Any, elapsed: Any) -> Any:
    """`elapsed` is each date's distance from the workbook's day zero, which is in 1899 or in 1904."""
    spans = elapsed.to_pylist()
    if any(span is not None and span > _LONGEST_TIME for span in spans):
        return text
    return pc.coalesce(
        pa.array([None if span is None else clock_text(span) for span in spans], text.type), text
    )
