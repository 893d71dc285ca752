"""Several parts of a moment in one cell: 202312, 2023.12, 2023-52, Q4-23 or Dec 23.

`marks` are the text before, between and after the parts.
"""

import re
from collections.abc import Sequence

import numpy as np

from qgp.core.data import Floats
from qgp.stopping import stoppable
from qgp.tables.parsing.moments import LONGEST_MOMENT
from qgp.tables.parsing.parts import Part, part_of
from qgp.tables.parsing.periods import MONTHS
from qgp.tables.table import Cell

MONTH_NAME = "|".join(sorted(MONTHS, key=len, reverse=True))


def unpack(cells: Sequence[Cell], parts: Sequence[Part], marks: Sequence[str]) -> Floats:
    """(cells, parts), as they are written. NaN for a cell that has another form."""
    decimals = _decimals(parts, marks)
    fields = [_field(part, is_padded=decimals is not None and part is not parts[0]) for part in parts]
    pattern = "".join(re.escape(mark) + field for mark, field in zip(marks, [*fields, ""], strict=True))
    matching, numbers = (
        re.compile(pattern, re.IGNORECASE).fullmatch,
        np.full((len(cells), len(parts)), np.nan),
    )
    for index, cell in enumerate(stoppable(cells)):
        if match := matching(_text(cell, decimals)):
            numbers[index] = [
                int(each) if each.isdigit() else MONTHS[each.lower()] for each in match.groups()
            ]
    return numbers


def pack(numbers: Sequence[int], parts: Sequence[Part], marks: Sequence[str]) -> Cell:
    """The inverse of `unpack`, for one cell. Too narrow a part takes a year's last digits."""
    fields = [
        str(part.cell(number % 100 if part.digits < 4 and "year" in part.unit else number)).zfill(part.digits)
        for part, number in zip(parts, numbers, strict=True)
    ]
    text = "".join(mark + field for mark, field in zip(marks, [*fields, ""], strict=True))
    decimals = _decimals(parts, marks)
    return text if decimals is None else float(text) if decimals else int(text)


def is_number(parts: Sequence[Part], marks: Sequence[str]) -> bool:
    return "".join(marks) in ("", ".") and not any(part.names for part in parts)


def _decimals(parts: Sequence[Part], marks: Sequence[str]) -> int | None:
    """None if the cells are text."""
    return parts[-1].digits * any(marks) if is_number(parts, marks) else None


def _field(part: Part, is_padded: bool) -> str:
    digits = f"[0-9]{{{part.digits}}}" if is_padded or part.digits > 2 else "[0-9][0-9]?"
    return f"({digits}|(?a:{MONTH_NAME}))" if part.unit == "month" and not is_padded else f"({digits})"


def _text(cell: Cell, decimals: int | None) -> str:
    """A number gets back the zeros that it lost, as October's 2023.1 did."""
    if decimals is None:
        return str(cell)[: LONGEST_MOMENT + 1]
    unit, number = part_of(cell)
    return f"{number:.{decimals}f}" if not unit and round(number, decimals) == number else ""
