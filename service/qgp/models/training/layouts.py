"""Layouts that would be fitted wrongly if rows with no time or no y were just dropped."""

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.tables.missing import is_missing
from qgp.tables.parsing.cells import check_cells
from qgp.tables.parsing.moments import share_of_dates
from qgp.tables.parsing.numerals import is_number
from qgp.tables.table import Table

_TITLE_LINES = 5


def check_filled_down(table: Table, name: str, is_unplaced: Bools) -> None:
    """Merged cells leave a date in the first of its rows alone, and the others would be dropped."""
    runs = np.diff(np.flatnonzero(~is_unplaced))
    if is_unplaced.mean() > 0.5 and not is_unplaced[0] and len(runs) > 1 and runs.max() < 2 * np.median(runs):
        complaint = "lacks its moment, like most rows. If that is the one above, fill it in on every row"
        raise table.refusal(int(is_unplaced.argmax()), name, complaint)


def check_one_table(table: Table, kept: Ints, name: str, series: Ints, time: Floats) -> None:
    """A title has no y, so it is not `kept`. If the moments start again below it, it heads another table."""
    repeats = np.flatnonzero((time == time[0]) & (series == series[0]))
    if len(repeats) < 2 or (again := repeats[1]) < 2:
        return
    for row in range(kept[again - 1] + 1, kept[again])[:_TITLE_LINES]:
        (cell,) = check_cells(table.select(np.array([row])), name).values
        is_text = isinstance(cell, str) and not is_missing(cell.strip()) and not is_number(cell)
        if is_text and not share_of_dates([cell]):
            raise table.refusal(row, name, "is a title, below which the moments start again")
