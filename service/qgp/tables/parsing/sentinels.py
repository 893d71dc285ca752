"""Values such as -999 or 9999-12-31, which a source writes where it has none. They are only reported."""

import re

import numpy as np

from qgp.core.data import Floats
from qgp.tables.notices import Notice, about_rows, counted, shown
from qgp.tables.parsing.dates import DAY, DateStyle, iso_text
from qgp.tables.table import Table

_NINES = re.compile(r"-?9[9.]*[789]")  # -99, 999.9, and the 998 and 997 that surveys use beside 999
_LEAST_OTHERS = 5  # different values, to show where the real ones lie
_FAR = 10  # ranges of the other values; real data with a long tail can leave a gap of a few
_LEAST_YEARS = 20  # between the real dates and one that stands for "never" or "unknown"


def number_sentinel(values: Floats) -> float | None:
    """The lowest or highest value, if it stands so far from the others that it is likely a code."""
    for value, count, gap, others in _ends(values):
        spread, digits = others[-1] - others[0], f"{value:.15g}"
        is_nines = bool(_NINES.fullmatch(digits))
        if count == 1:
            is_code = is_nines and digits.count("9") >= 3 and gap > spread
        elif value < 0 <= others[0]:  # a quantity that is otherwise never negative
            is_code = (is_nines or value.is_integer()) and gap > _FAR * np.median(np.diff(others))
        else:
            is_round = value.is_integer() and value != 0  # zeros far below the rest are mostly real
            is_code = (is_nines and gap > spread / 2) or (
                is_round and gap > (1 if value < 0 else _FAR) * spread
            )
        if is_code:
            return value
    return None


def date_sentinel(clock: Floats) -> float | None:
    """The same among dates, in seconds since 1970."""
    for value, count, gap, others in _ends(clock):
        is_far = gap > max(others[-1] - others[0], _LEAST_YEARS * 365 * DAY)
        if is_far and (count > 1 or iso_text(value, DateStyle()).startswith(("0001", "9999"))):
            return value
    return None


def sentinel_warnings(table: Table, name: str, values: Floats, *, dates: bool = False) -> tuple[Notice, ...]:
    """`values` (rows,) are the column's numbers, or its `dates` in seconds since 1970."""
    value = date_sentinel(values) if dates else number_sentinel(values)
    if value is None:
        return ()
    written = iso_text(value, DateStyle(), with_time=False) if dates else f"{value:.15g}"
    rows = values == value
    message = (
        f"Column {shown(name)} has {written} in {counted(int(rows.sum()), 'row')}, far from the rest. "
        f"It was fitted as it is. If it stands for no value, set the option missing to {written}."
    )
    return (about_rows("coded_missing", message, rows, table.selected),)


def _ends(values: Floats) -> list[tuple[float, int, float, Floats]]:
    """For the lowest and the highest value: itself, its count, its gap, and the other values, sorted."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= _LEAST_OTHERS:
        return []
    return [
        (float(distinct[0]), int(counts[0]), float(distinct[1] - distinct[0]), distinct[1:]),
        (float(distinct[-1]), int(counts[-1]), float(distinct[-1] - distinct[-2]), distinct[:-1]),
    ]
