"""Finding the hour and the minute that belong to a date, where only the date was named as the time."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qgp.core.data import Ints
from qgp.errors import InputError
from qgp.tables.parsing.cells import Cells, read_cells
from qgp.tables.parsing.dates import DAY, parse_dates
from qgp.tables.parsing.numbers import read_numbers
from qgp.tables.parsing.parts import part_of
from qgp.tables.schema.roles import combinations
from qgp.tables.schema.time_columns import (
    PER_HOUR,
    distinct_numbers,
    intervals,
    row_numbers,
    spread_form,
    told_unit,
)
from qgp.tables.schema.time_units import named_unit, words_of
from qgp.tables.table import Table

_LEAST_FILL = 0.5  # of all pairs of a date and an hour, the share that has rows if they are the time
_LEAST_SPLIT = 1.5  # times as many different moments with a part as without it
_GLANCE = 20  # rows that show whether a column holds times of day
_PERIOD_NAME = re.compile(r"hour|period|time|slot|interval")
_THING_NAME = re.compile(r"id$|\b(no|number|code|age|rank|lag|horizon|store|shop|item|product|site|zone)s?\b")
# What a person would take for a time of day, readable or not, such as 01:00 CET or 0100 EST.
# A zone after a bare hour must be in capitals, or 20 feet would have one.
_LOOKS_LIKE_TIME = re.compile(
    r"""t?([01]?\d|2[0-4]) (
        :[0-5]\d(?!\d)
        | ([0-5]\d)? \s? ([ap]\.?m\.? | uhr | o.clock)$
        | [0-5]\d \s? [a-z]{1,3}[sde]t$
        | \s? (?-i:[A-Z]{1,3}[SDE]T)$
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAST_SMOOTH = 0.6  # correlation between neighbouring hours; 24 shops reach it about once in 1,000 times
_PROFILED = 10  # columns, the last ones, that are searched for a daily profile


def hour_columns(
    table: Table, date: Sequence[str], group: Sequence[str], others: Iterable[str], any_times: bool = False
) -> list[str]:
    """Among the `others`, the hour, and perhaps the minute, that tell a series' rows of one date apart.

    Most dates must have most of the hours, unless `any_times` will do. Else they are events within a day.
    An hour is found even if it cannot be read, so that it is refused and not taken for a category.
    """
    others, head = list(others), table.select(np.arange(min(table.rows, _GLANCE)))
    for name in others:
        with suppress(InputError):
            if not _holds_hours(table, head, name):
                continue
            if not _are_days(table, date, name):
                return []
            firsts, days = combinations([read_cells(table, each).codes for each in date])
            hours = read_cells(table, name)
            moment = [*(read_cells(table, each).codes for each in group), days]
            filled = len(combinations([days, hours.codes])[0]) / len(firsts) / len(hours.values)
            is_hour = _read_as_hours(hours) or _look_like_times(hours)
            if is_hour and (any_times or (filled >= _LEAST_FILL and _splits(moment, hours))):
                minutes = [each for each in others if _holds_minutes(table, each, [*moment, hours.codes])]
                return [name, *minutes[:1]]
    return []


def _are_days(table: Table, date: Sequence[str], hour: str) -> bool:
    """Whether these columns give a day, and no time of day yet."""
    if len(date) > 1:
        return spread_form(table, [*date, hour]).parts[-1].unit == "hour"
    days = read_cells(table, date[0])
    return told_unit(days) == "date" and not np.nansum(parse_dates(days)[0].clock % DAY)


def _splits(moment: list[Ints], part: Cells) -> bool:
    """Whether the part tells apart rows that agree in these codes."""
    return len(combinations([*moment, part.codes])[0]) >= _LEAST_SPLIT * len(combinations(moment)[0])


def _holds_hours(table: Table, head: Table, name: str) -> bool:
    """By its name or its first cells; or as a whole day's numbers, unless they are those of shops or such."""
    glance = read_cells(head, name)
    if named_unit(name) == "hour" or told_unit(glance) == "hour" or _look_like_times(glance):
        return True
    is_period = bool(_PERIOD_NAME.search(words_of(name)))
    if _THING_NAME.search(words_of(name)) and not is_period:
        return False
    if not np.isin([part_of(cell)[1] for cell in glance.values], np.arange(25 * max(PER_HOUR) + 1)).all():
        return False
    cells = read_cells(table, name)
    counts = np.bincount(cells.codes)
    usual = [cell for cell, count in zip(cells.values, counts, strict=True) if 2 * count >= counts.max()]
    numbers = distinct_numbers(
        replace(cells, values=usual)
    ).tolist()  # without the 25th hour of one day a year
    days = [list(range(first, first + 24 * count)) for first in (0, 1) for count in (1, *PER_HOUR)]
    if numbers not in days:
        return False
    others = [each for each in table.names if each != name][-_PROFILED:]
    return is_period or numbers == days[0] or any(_is_smooth(table, each, cells) for each in others)


def _read_as_hours(cells: Cells) -> bool:
    """A plain number may count a day's periods, but 50:50 is a ratio or a duration."""
    parts = [part_of(cell) for cell in cells.samples()[0]]
    hours = sum(number <= 24 if unit == "hour" else not np.isnan(number) for unit, number in parts)
    return 2 * hours >= len(parts)


def _look_like_times(cells: Cells) -> bool:
    sample = cells.samples()[0]
    times = sum(bool(_LOOKS_LIKE_TIME.match(str(cell))) for cell in sample)
    return 2 * times > len(sample)


def _is_smooth(table: Table, name: str, hours: Cells) -> bool:
    """Whether a column's numbers are alike in neighbouring hours, as they are not in numbered shops."""
    try:
        values = read_numbers(table, name)[0]
    except InputError:
        return False
    numbers = row_numbers(hours)
    known = ~np.isnan(values + numbers)
    codes = np.unique(numbers[known], return_inverse=True)[1]
    means = np.bincount(codes, values[known]) / np.bincount(codes)
    if len(means) < 24 or np.allclose(means, means[0]):
        return False
    return bool(np.corrcoef(means, np.roll(means, 1))[0, 1] >= _LEAST_SMOOTH)


def _holds_minutes(table: Table, name: str, hour: list[Ints]) -> bool:
    """A column named like "min" may as well hold a minimum."""
    is_minute = named_unit(name) == "minute"
    if not is_minute and "interval" not in words_of(name):
        return False
    cells = read_cells(table, name)
    numbers = distinct_numbers(cells)
    is_regular = len(np.unique(np.diff(numbers))) == 1 and np.isin(numbers, np.arange(60)).all()
    is_plain = is_minute and " " not in words_of(name) and words_of(name) != "min"
    return is_plain or (bool(is_regular) and (is_minute or intervals(numbers) > 1) and _splits(hour, cells))
