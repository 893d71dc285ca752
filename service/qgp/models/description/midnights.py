"""Hours after midnight that are written under the date before, as in a day from 01:00 to 00:00.

They would be placed a day too early. Only the order of the rows shows it.
"""

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.tables.table import Table

_LEAST_DAY_ROWS = 4  # fewer are often in such an order by chance
_LEAST_ROWS = 8  # in all such days together, for the same reason
_LONGEST_STEP = 1.5  # across midnight, in that day's mean steps
_SAME_TIME = 1e-6  # days: more than a clock's rounding error


def check_midnights(table: Table, name: str, series: Ints, clock: Floats) -> None:
    """`clock` is in days. The rows of a day may come earliest first or latest first."""
    for rows in (np.arange(table.rows), np.arange(table.rows)[::-1]):
        if (row := _past_midnight(series[rows], clock[rows])) is not None:
            complaint = (
                "is on a row whose time of day goes on past midnight from the rows beside it, yet has their "
                "date. Write the end of a day as 24:00, and later hours with the next date. "
                "If the date is right, sort the rows by time"
            )
            raise table.refusal(int(rows[row]), name, complaint)


def _past_midnight(series: Ints, clock: Floats) -> int | None:
    """The first such row, if most of the days whose rows are out of order are so in just this way."""
    order = np.lexsort((clock // 1, series))  # each series' day keeps the order of its rows
    is_run_on = np.r_[False, _runs_on(series, clock, order)]
    series, clock = series[order], clock[order]
    is_first = np.r_[True, (np.diff(series) != 0) | (np.diff(clock // 1) != 0)]
    day, firsts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
    lasts = np.r_[firsts[1:], len(clock)] - 1
    falls = np.flatnonzero(~is_first & (np.diff(clock, prepend=0) < 0))
    falls_in_day = np.bincount(day[falls], minlength=len(firsts))

    falls = falls[falls_in_day[day[falls]] == 1]
    first, last = firsts[day[falls]], lasts[day[falls]]
    rows = last - first + 1
    # With a day added to the rows from the fall on, they would span under a day, in even steps.
    span, step = clock[last] + 1 - clock[first], clock[falls] + 1 - clock[falls - 1]
    goes_on = (rows >= _LEAST_DAY_ROWS) & (span < 1) & (step <= _LONGEST_STEP * span / (rows - 1))
    goes_on &= is_run_on[falls]
    if rows[goes_on].sum() < _LEAST_ROWS or 2 * goes_on.sum() < np.count_nonzero(falls_in_day):
        return None
    return int(order[falls[goes_on]].min())


def _runs_on(series: Ints, clock: Floats, order: Ints) -> Bools:
    """Whether each of the rows in this `order` leads straight to the next, and not by way of other dates.

    Late rows, and exports that were joined newest first, do not. A table that lists each time of day for all
    its dates has other dates between any two, and there a row leads to one with its own time of day.
    """
    by_series, following = np.argsort(series, kind="stable"), np.empty_like(order)
    following[by_series] = np.roll(by_series, -1)
    rows = order[:-1]
    days_on = clock[following[rows]] - clock[rows]
    return np.asarray((following[rows] == order[1:]) | (np.abs(days_on - np.rint(days_on)) < _SAME_TIME))
