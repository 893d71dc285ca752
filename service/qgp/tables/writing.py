"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from qgp.core.data import Floats
from qgp.tables.table import Table, cells_of

_CELLS_PER_CHUNK = 20_000
_NUMBER = re.compile(r"-?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")
# A spreadsheet set to another delimiter starts a new cell after that one, quoted or not.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[ \"]*[-+=@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])")


def as_text(cell: Any) -> Any:
    """A cell that no spreadsheet will run: an apostrophe goes before whatever could start a formula."""
    if isinstance(cell, str):
        return cell if _NUMBER.fullmatch(cell) else _FORMULA.sub("'", cell)
    if isinstance(cell, float):
        return "" if not np.isfinite(cell) else int(cell) if cell.is_integer() and abs(cell) < 1e16 else cell
    return str(cell).lower() if isinstance(cell, bool) else cell


def quantile_names(tau: Sequence[float]) -> list[str]:
    return [f"q{level!r}" for level in tau]


def answer_lines(table: Table, names: list[str], answers: list[str], values: Floats) -> Iterator[bytes]:
    """UTF-8 chunks: these columns of the table, then `values` (rows, answers). NaN is an empty cell."""
    yield _lines([_header(names, answers)])
    size = _CELLS_PER_CHUNK // (len(names) + len(answers)) + 1
    for start in range(0, len(values), size):
        block = values[start : start + size]
        part = table.select(np.arange(start, start + len(block)))
        kept = [[as_text(cell) for cell in cells_of(part.column(name))] for name in names]
        numbers = np.where(np.isnan(block), None, block)  # type: ignore[call-overload]
        yield _lines(list(zip(*kept, *numbers.T.tolist(), strict=True)))


def _header(kept: list[str], answers: list[str]) -> list[str]:
    """The answers keep their names. An input column with one of those, from an earlier reply, gives way."""
    header, taken, reserved = [], {*kept, *answers}, set(answers)
    for name in kept:
        if name in reserved:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        header.append(as_text(name))
    return header + list(map(as_text, answers))


def _lines(rows: list[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()
