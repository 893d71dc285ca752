"""xlsx workbooks, by fastexcel."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qgp.errors import InputError
from qgp.tables.files import HEAD_ROWS, FileOptions
from qgp.tables.limits import Limits
from qgp.tables.notices import Notice, listed, shown
from qgp.tables.readers.archive import check_archive
from qgp.tables.readers.column import numbers_in
from qgp.tables.readers.layout import assemble, find_header
from qgp.tables.table import Source, Table, folded

_DAY_ZERO = "1899-12-31 "  # the date that a time of day comes with
_STORED = r"^-?\d+(\.\d{1,9})?$"  # a stored number as the reader writes it


def read_xlsx(path: Path, options: FileOptions, limits: Limits) -> Table:
    warnings = check_archive(path, limits)
    try:
        table = _read(fastexcel.read_excel(path.read_bytes()), options, limits)
    except BaseException as error:
        # A panic in the reader's Rust is no `Exception`, and has no class to import.
        if isinstance(error, fastexcel.FastExcelError) or type(error).__name__ == "PanicException":
            cause = str(error).partition("\n")[0]
            raise InputError(f"The file is not a valid xlsx workbook: {cause}", "invalid_file") from None
        raise
    return replace(table, warnings=(*table.warnings, *warnings))


def _read(book: fastexcel.ExcelReader, options: FileOptions, limits: Limits) -> Table:
    sheet = _choose(book, options.sheet)
    texts = _texts(sheet)
    head = [
        [cell or "" for cell in row]
        for row in zip(*(text[:HEAD_ROWS].to_pylist() for text in texts), strict=True)
    ]
    place = find_header(head)
    arrays = _with_numbers(book, sheet, [text[place + 1 :] for text in texts], place + 1)
    others = [name for name in book.sheet_names if name != sheet.name]
    choice = f" The option sheet chooses another: {listed(others)}." if others else ""
    source = Source(
        lines=np.arange(place + 1, len(texts[0])) + 1,
        line_word="sheet row",
        hint=f" The sheet is {shown(sheet.name)}.{choice}",
    )
    table = assemble(head[place], place + 1, [pa.chunked_array([array]) for array in arrays], source, limits)
    if others and options.sheet is None:
        notice = Notice(code="other_sheets", message=f"Only the sheet {shown(sheet.name)} was read.{choice}")
        return replace(table, warnings=(*table.warnings, notice))
    return table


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


def _texts(sheet: fastexcel.ExcelSheet) -> list[Any]:
    """The sheet's columns. The reader leaves an error cell empty, which would pass for a missing value."""
    batch, errors = sheet.to_arrow_with_errors()
    texts = list(batch.columns)
    found: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else ():
        row, column = error.offset_position
        found.setdefault(column, {})[row] = _error_text(error.detail)
    for column, cells in found.items():
        mask = np.zeros(batch.num_rows, bool)
        mask[list(cells)] = True
        texts[column] = pc.replace_with_mask(
            texts[column], mask, pa.array([cells[row] for row in sorted(cells)])
        )
    return texts


def _error_text(detail: str) -> str:
    shown_as = {
        "Div0": "#DIV/0!",
        "NA": "#N/A",
        "Name": "#NAME?",
        "Num": "#NUM!",
        "Ref": "#REF!",
        "Null": "#NULL!",
    }
    return next((text for kind, text in shown_as.items() if f"({kind})" in detail), "#VALUE!")


def _with_numbers(
    book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet, texts: list[Any], skip: int
) -> list[Any]:
    """Put back the stored numbers, which as text have nine decimals, and drop the date of a bare time."""
    places = {info.absolute_index: place for place, info in enumerate(sheet.selected_columns)}
    arrays = [_without_day_zero(text) for text in texts]

    def load(indices: list[int], **options: Any) -> dict[int, Any]:
        if not indices:
            return {}
        loaded = book.load_sheet(sheet.name, header_row=None, skip_rows=skip, use_columns=indices, **options)
        return dict(zip(indices, loaded.to_arrow().columns, strict=True))

    is_number = {index: pc.match_substring_regex(texts[place], _STORED) for index, place in places.items()}
    mixed = [index for index, flags in is_number.items() if pc.any(flags).as_py()]
    numeric = [index for index in mixed if numbers_in(texts[places[index]]) is not None]
    for index, stored in load(numeric, schema_sample_rows=None).items():
        if pa.types.is_floating(stored.type):  # or else some of its numbers are stored as text
            arrays[places[index]] = stored
            mixed.remove(index)
    for index, exact in load(mixed, dtypes="float").items():
        text = texts[places[index]]
        written = pc.if_else(is_number[index], text, None).cast(pa.float64())
        is_rounded = pc.not_equal(exact, written).fill_null(False)
        arrays[places[index]] = pc.if_else(is_rounded, exact.cast(pa.string()), text)
    return arrays


def _without_day_zero(text: Any) -> Any:
    return (
        pc.utf8_slice_codeunits(text, len(_DAY_ZERO))
        if pc.all(pc.starts_with(text, _DAY_ZERO)).as_py()
        else text
    )
