"""Columns whose cells are stretches of time: ranges, which are read as their start, and periods."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from qgp.core.data import Floats
from qgp.tables.notices import shown
from qgp.tables.parsing.cells import Cells
from qgp.tables.parsing.periods import Period, period_of
from qgp.tables.table import Cell

HOUR_RANGE = re.compile(r"(.*\d[ T](\d\d?):(\d\d))-(\d\d?):(\d\d)")
"""A day with a range of hours, as in 2023-05-01 07:00-08:00. One such cell alone has an offset instead."""

_LEAST_RANGES = 3  # with fewer, offsets could keep step with the clock by chance
_EVENER = 1.5  # months differ in length, so two readings of one series differ a little too


def are_hour_ranges(cells: Sequence[Cell]) -> bool:
    """Whether what looks like an offset moves with the clock, always the same time ahead of it."""
    ends, lengths = set(), set()
    for cell in cells:
        if isinstance(cell, str) and cell[-6:-5] == "-" and (match := HOUR_RANGE.fullmatch(cell)):
            hour, minute, end_hour, end_minute = map(int, match.groups()[1:])
            ends.add((end_hour, end_minute))
            lengths.add((60 * (end_hour - hour) + end_minute - minute) % (24 * 60))
    return len(ends) >= _LEAST_RANGES and len(ends) > 2 * len(lengths)


def named_periods(days: dict[str, int]) -> dict[int, Period]:
    """Of the written `days`, each with the index of its first value, those that name a period."""
    return {index: period for day, index in days.items() if (period := period_of(day))}


def check_one_unit(cells: Cells, periods: dict[int, Period]) -> None:
    """A quarter starts with its first month, so the two would pass for rows of one moment."""
    first = min(periods, default=0)
    for index, period in periods.items():
        if period.unit != periods[first].unit:
            other = f"{shown(cells.values[first])} is a {periods[first].unit}"
            raise cells.refusal(index, f"is a {period.unit}, but {other}. Keep periods of one length")


def check_short_years(cells: Cells, periods: dict[int, Period]) -> None:
    """Refuse names such as Jan-15 unless the column shows that they are months, of years in one run."""
    starts = {index: period.start for index, period in periods.items() if period.may_be_day}
    years = {start.year: index for index, start in starts.items()}
    if 2068 in years and 1969 in years:
        raise cells.refusal(years[2068], "would lie 99 years after those of 69. Write years with four digits")
    if not starts or cells.table.source.date_order in ("dmy", "mdy"):
        return
    months, numbers = np.array([(start.month, start.year % 100) for start in starts.values()]).T
    if numbers.min() < 1 or numbers.max() > 31:
        return
    # From row to row, days mostly stay in their month. In any order, they are evener as days.
    stays = [before == after for before, after in pairwise(months)]
    as_days = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])[months - 1] + numbers
    if 2 * sum(stays) >= len(stays) or _EVENER * unevenness(as_days) < unevenness(12 * numbers + months):
        raise cells.refusal(
            min(starts),
            "is ambiguous: it may be a month of a year, or a day with no year. Write dates as 2027-01-05, "
            "or if the year comes last, set a file's option date_order to dmy",
        )


def unevenness(times: Floats) -> float:
    """The longest step between the times over the usual one: about 1 for a regular series."""
    steps = np.diff(np.unique(times))
    return float(steps.max() / np.median(steps)) if len(steps) else 1.0
