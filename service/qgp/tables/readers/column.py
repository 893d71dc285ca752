"""A `PackedColumn` in Arrow's memory, whose kernels run outside the GIL."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qgp.core.data import Bools, Floats, Ints
from qgp.tables.missing import MISSING_WORDS, MissingCodes
from qgp.tables.parsing.cells import ACCOUNTING_ZERO

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_GLANCE = 200  # cells to try before a whole column
_SLICE = 20_000  # cells to turn into Python's objects at once, which holds the GIL


@dataclass(frozen=True)
class ArrowColumn:
    """`array` is a chunked array of numbers, booleans, text or a workbook's durations.

    A duration is seconds as a number, and 29:00:00 as a cell.
    """

    array: Any

    def take(self, rows: Ints) -> "ArrowColumn":
        # Arrow joins all chunks before it takes from them, so cut away what is not needed.
        first, last = int(rows.min()), int(rows.max())
        return ArrowColumn(self.array[first : last + 1].take(rows - first))

    def cells(self) -> list[Any]:
        return _python(self.array)

    def distinct(self) -> tuple[list[Any], Ints]:
        coded = pc.dictionary_encode(self.array, null_encoding="encode").combine_chunks()
        return _python(coded.dictionary), coded.indices.to_numpy()

    def plain_numbers(self, decimal: str, missing: MissingCodes) -> tuple[Floats, bool] | None:
        kind = self.array.type
        if pa.types.is_floating(kind) or pa.types.is_integer(kind):
            return self.array.cast(pa.float64(), safe=False).to_numpy(), False
        if pa.types.is_duration(kind):
            return seconds_in(self.array).to_numpy(), False
        if not pa.types.is_string(kind):
            return None
        text = _blanked(self.array, missing.words) if missing else self.array
        glance = text[:_GLANCE]
        if numbers_in(glance, decimal) is None or (numbers := numbers_in(text, decimal)) is None:
            return None
        settled = _shows_decimals(glance, decimal) or not _any(pc.match_substring(text, decimal))
        return numbers.to_numpy(), not (settled or _shows_decimals(text, decimal))


def joined(columns: Sequence[Any]) -> tuple[ArrowColumn, Ints] | None:
    """The filled cells of these columns one below another, and their places; None if types differ."""
    if not all(isinstance(column, ArrowColumn) for column in columns):
        return None
    arrays = [column.array for column in columns]
    if not all(pa.types.is_string(array.type) for array in arrays):
        if not all(pa.types.is_integer(each.type) or pa.types.is_floating(each.type) for each in arrays):
            return None
        arrays = [array.cast(pa.float64(), safe=False) for array in arrays]
    array = pa.chunked_array([pa.concat_arrays([chunk for each in arrays for chunk in each.chunks])])
    is_filled = filled(array)
    return ArrowColumn(array if is_filled.all() else array.filter(is_filled)), np.flatnonzero(is_filled)


def filled(array: Any) -> Bools:
    blank = (
        pc.equal(pc.utf8_trim_whitespace(array), "") if pa.types.is_string(array.type) else pc.is_null(array)
    )
    found: Bools = ~blank.fill_null(True).to_numpy()
    return found


def numbers_in(text: Any, decimal: str = ".") -> Any:
    """Text as floats, or None unless every cell is a bare number or a word for a missing one."""
    if decimal == ",":
        if _any(pc.match_substring(text, ".")):
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        if _any(pc.ends_with(text, "  ")) and _any(pc.match_substring_regex(text, ACCOUNTING_ZERO.pattern)):
            return None
        text = pc.utf8_trim_whitespace(text)
    try:
        return _blanked(text, MISSING_WORDS).cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def seconds_in(durations: Any) -> Any:
    ticks = durations.cast(pa.int64()).cast(pa.float64(), safe=False)
    return pc.divide(ticks, _PER_SECOND[durations.type.unit])


def clock_text(span: dt.timedelta) -> str:
    """Hours, minutes and seconds, as a spreadsheet shows a time of day or a duration."""
    minutes, seconds = divmod(round(abs(span.total_seconds()), 3), 60)
    sign = "-" if span < dt.timedelta() else ""
    return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")


def _blanked(text: Any, words: frozenset[str]) -> Any:
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(words)), None, text)


def _shows_decimals(text: Any, decimal: str) -> bool:
    """Whether some cell has the mark where it cannot stand between thousands."""
    marked = text.filter(pc.match_substring(text, decimal))
    return _any(pc.invert(pc.match_substring_regex(marked, r"^\s*([-+]?[1-9]\d{0,2}[.,]\d{3}|\D*)\s*$")))


def _any(flags: Any) -> bool:
    return bool(pc.any(flags).as_py())


def _python(array: Any) -> list[Any]:
    if pa.types.is_duration(array.type):
        return [None if span is None else clock_text(span) for span in array.to_pylist()]
    return [
        cell for start in range(0, len(array), _SLICE) for cell in array[start : start + _SLICE].to_pylist()
    ]
