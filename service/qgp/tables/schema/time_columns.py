"""Which part of a moment each column holds, and which columns or digits make a moment with no word said."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from qgp.core.data import Floats
from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import listed
from qgp.tables.parsing.cells import Cells, read_cells
from qgp.tables.parsing.dates import DAY, parse_dates
from qgp.tables.parsing.forms import LAYOUTS, TimeForm
from qgp.tables.parsing.moments import compact_date, share_of_dates
from qgp.tables.parsing.parts import HHMM, Part, part_of
from qgp.tables.schema.roles import combinations
from qgp.tables.table import CellError, Table, folded

_NAMES = {
    "day of year": "day of year|dayofyear|doy|yday|julian",
    "hour": "hour|hr|hh|h|he|hhmm|heure|stunde|hora|ora|uur|time|slot|interval|(settlement|trading) period",
    "minute": "minute|min|mn",
    "week": "week|wk|ww|kw|woche|semaine|semana|(iso|epi|year)week|week(num|no)",
    "quarter": "quarter|qtr|q|quartal|trimestre",
    "half-year": "half|semester",
    "month": "month|mon|mo|mm|mnth|monat|mois|mes|yearmonth",
    "day": "day|dd|dy|tag|jour|dia",
    "year": "year|yr|yyyy|jahr|année|annee|año|ano",
}
_PACKED_NAME = re.compile(r"date|time|period|month|week|quarter|yyyy|^y[mwq]")
_HIGHEST = {"quarter": 4, "month": 12, "week": 53, "day of year": 366}
_PACKED = {  # by the number of digits; eight are read as a date anyway
    5: [{"quarter": 1}],
    6: [{"quarter": 2}, {"month": 2}, {"week": 2}],
    7: [{"day of year": 3}],
    10: [{"month": 2, "day": 2, "hour": 2}],
}
_YEARS = 1600, 2199
_MOST_SPELLINGS = 300  # a day has 288 times five minutes
_LEAST_FILL = 0.5  # of all pairs of a date and an hour, the share that has rows if they are the time
_GLANCE = 20  # rows that show whether a column holds times of day


def spread_form(table: Table, names: Sequence[str]) -> TimeForm:
    """Each column's part, by its cells, or else its name, or else its place and its highest value."""
    cells = [read_cells(table, name) for name in names]
    units = list(map(_told_unit, cells))
    fitting = [layout for layout in LAYOUTS if len(layout) == len(units) and {*units} - {""} <= {*layout}]
    for layout in fitting:
        left = [unit for unit in layout if unit not in units]
        if len(left) != units.count("") or layout[0] in left:
            continue
        guessed = [unit or left.pop(0) for unit in units]
        highest = [
            np.median(_numbers(each)[-2:]) if not unit else 0 for unit, each in zip(units, cells, strict=True)
        ]
        is_likely = all(top <= _HIGHEST.get(unit, np.inf) for unit, top in zip(guessed, highest, strict=True))
        if is_likely and ("half-year" in units or "half-year" not in guessed):
            return _with_weeks(TimeForm(tuple(map(_part, cells, guessed))), table)
    raise InputError(
        f"The time columns {listed(names)} do not make one moment. Give a year with a quarter, a month or a "
        "week; a year, a month and a day; or a date with an hour or a time of day.",
        "invalid_time",
    )


def packed_form(table: Table, name: str, values: Floats) -> TimeForm | None:
    """For numbers such as 202312. Within one year they could be a counter, unless the name says otherwise."""
    values = np.unique(values[~np.isnan(values)])
    if len(values) < 2 or (values % 1).any() or values[0] < 10_000:
        return None
    middle = values[len(values) // 2]
    digits, named = len(f"{middle:.0f}"), _named_unit(name)
    years = values // 10 ** (digits - 4)
    rounds = values // 100 if digits == 10 else years
    is_told = bool(_PACKED_NAME.search(folded(name)))
    if not 1800 <= np.median(years) <= _YEARS[1] or not (is_told or _wraps(values, rounds)):
        return None
    layouts = _PACKED.get(digits, [])
    if digits == 6 and _wraps(values, years) and (values % 100).max() == 13 and named != "week":
        # An office's 13th month is the year's total. It is to be refused, and must not pass for a week.
        return TimeForm((Part(name, "year", 4), Part(name, "month", 2)))
    for layout in [each for each in layouts if named in each] or layouts:
        parts = [Part(name, unit, width) for unit, width in ({"year": 4} | layout).items()]
        if "hour" in layout and (values % 100 == 24).any() and (values % 100).all():
            parts[-1] = replace(parts[-1], lead=1.0)
        with suppress(CellError):
            form = _with_weeks(TimeForm(tuple(parts)), table)
            form.read(table)
            return form
    return None


def hour_columns(
    table: Table, date: str, group: Sequence[str], others: Iterable[str], any_times: bool = False
) -> list[str]:
    """Among the `others`, the hour, and perhaps the minute, that tell a series' rows of one date apart.

    Most dates must have most of the hours, unless `any_times` will do. Else they are events within a day.
    """
    others, head = list(others), table.select(np.arange(min(table.rows, _GLANCE)))
    for name in others:
        with suppress(InputError):
            if not _holds_hours(table, head, name):
                continue
            days, hours = read_cells(table, date), read_cells(table, name)
            if _told_unit(days) != "date" or np.nansum(parse_dates(days)[0].clock % DAY):
                return []
            series = [read_cells(table, each).codes for each in group]
            rows = [len(combinations([*series, days.codes, *more])[0]) for more in ([], [hours.codes])]
            filled = len(combinations([days.codes, hours.codes])[0]) / len(days.values) / len(hours.values)
            is_hour = not np.isnan([part_of(cell)[1] for cell in hours.samples()[0]]).mean() > 0.5
            if is_hour and (any_times or (rows[1] >= 1.5 * rows[0] and filled >= _LEAST_FILL)):
                _part(hours, "hour")
                return [name, *[each for each in others if _named_unit(each) == "minute"][:1]]
    return []


def named_parts(names: Sequence[str]) -> list[str]:
    """The columns whose names make a moment that begins with a year; of several such, the finest."""
    by_unit = {_named_unit(name): name for name in reversed(names)}
    layouts = [each for each in LAYOUTS if each[0] == "year" and by_unit.keys() >= {*each}]
    return [by_unit[unit] for unit in max(reversed(layouts), key=len, default=[])]


def _holds_hours(table: Table, head: Table, name: str) -> bool:
    """By its name or its first cells; or as a whole day's numbers, which from 1 might as well be shops."""
    glance = read_cells(head, name)
    if _named_unit(name) == "hour" or _told_unit(glance) == "hour":
        return True
    if not np.isin([part_of(cell)[1] for cell in glance.values], np.arange(25)).all():
        return False
    numbers = _numbers(read_cells(table, name)).tolist()
    is_vague = bool(re.search("hour|period", folded(name)))
    return numbers == list(range(24)) or (is_vague and numbers == list(range(1, 25)))


def _wraps(values: Floats, rounds: Floats) -> bool:
    """Whether the numbers jump at each new year or day, as no counter does."""
    gaps, is_new = np.diff(values), np.diff(rounds) > 0
    return bool(is_new.any() and not is_new.all() and gaps[is_new].min() > np.median(gaps[~is_new]))


def _named_unit(name: str) -> str:
    words = folded(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", " ", name))
    if re.search(r"day of (the )?week|per ", words):
        return ""
    return next((unit for unit, pattern in _NAMES.items() if re.search(rf"\b({pattern})\b", words)), "")


def _told_unit(cells: Cells) -> str:
    """What a column's cells or its name say that it holds; empty if neither does."""
    sample = cells.samples()[0]
    if not sample:
        return _named_unit(cells.name)
    units, numbers = zip(*map(part_of, sample), strict=True)
    if (unit := max(units, key=units.count)) and units.count("hour") in (0, len(units)):
        return str(unit)
    if share_of_dates([compact_date(cell) or cell for cell in sample]) >= 0.5:
        return "date"
    if unit:
        return str(unit)
    return "year" if _YEARS[0] <= np.median(np.nan_to_num(numbers)) <= _YEARS[1] else _named_unit(cells.name)


def _numbers(cells: Cells) -> Floats:
    """The different ones, in order; a 0 if there is none."""
    numbers = np.unique([part_of(cell)[1] for cell in cells.values if not is_missing(cell)])
    return numbers[~np.isnan(numbers)] if np.isfinite(numbers).any() else np.zeros(1)


def _part(cells: Cells, unit: str) -> Part:
    part = Part(cells.name, unit)
    if unit == "date":
        times, _ = parse_dates(cells)
        if (timed := np.nan_to_num(times.clock) % DAY > 0).any():
            complaint = "has a time of day already. Set time to this column alone"
            raise cells.table.refusal(int(timed.argmax()), cells.name, complaint)
        return part
    spelled = {number: str(cell) for cell in cells.values for own, number in [part_of(cell)] if own == unit}
    if len(spelled) <= _MOST_SPELLINGS:
        part = replace(part, values=tuple(map(float, spelled)), names=tuple(spelled.values()))
    if unit != "hour":
        return part
    part = replace(part, per_hour=0 if spelled else _per_hour(_numbers(cells)))
    hours = np.unique(part.read(cells))
    hours = hours[hours <= 25]
    # Grid operators name a period by its end, so that a day runs from 1 to 24.
    is_end = len(hours) > 1 and hours[0] > 0 and hours[-1] >= 24
    return replace(part, lead=float(min(np.diff(hours).min(), hours[0]))) if is_end else part


def _per_hour(numbers: Floats) -> int:
    """Hours, the numbered half-hours, quarter-hours or five minutes of a whole day, or times such as 830."""
    for count in (2, 4, 12):
        if 23 * count <= len(numbers) and numbers[-1] <= 25 * count:
            return count
    return HHMM if np.median(numbers) >= HHMM and (numbers % HHMM < 60).all() else 1


def _with_weeks(form: TimeForm, table: Table) -> TimeForm:
    """The two ways to count weeks give a 53rd to different years."""
    if all(part.unit != "week" for part in form.parts):
        return form
    for each in (form, replace(form, sundays=True)):
        with suppress(CellError):
            each.read(table)
            return each
    return form
