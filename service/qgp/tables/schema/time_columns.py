"""Which part of a moment each of several columns holds."""

from collections.abc import Sequence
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
from qgp.tables.schema.time_units import HIGHEST, YEARS, ends_early, named_unit, with_weeks
from qgp.tables.table import Table

_MOST_SPELLINGS = 300  # a day has 288 times five minutes
PER_HOUR = 2, 4, 12  # numbered half-hours, quarter-hours and five minutes


def spread_form(table: Table, names: Sequence[str]) -> TimeForm:
    """Each column's part, by its cells, or else its name, or else its place and its highest value."""
    cells = [read_cells(table, name) for name in names]
    units = list(map(told_unit, cells))
    if units[-2:] == ["hour", "hour"]:  # as an hour and its interval
        units[-1] = "minute"
    fitting = [layout for layout in LAYOUTS if len(layout) == len(units) and {*units} - {""} <= {*layout}]
    for layout in fitting:
        left = [unit for unit in layout if unit not in units]
        if len(left) != units.count("") or layout[0] in left:
            continue
        guessed = [unit or left.pop(0) for unit in units]
        untold = [(unit, each) for unit, told, each in zip(guessed, units, cells, strict=True) if not told]
        if all(_may_count(unit, each, cells[guessed.index(layout[0])]) for unit, each in untold):
            return with_weeks(TimeForm(tuple(map(column_part, cells, guessed))), table)
    raise InputError(
        f"The time columns {listed(names)} do not make one moment. Give a year with a quarter, a month or a "
        "week; a year, a month and a day; or a date with an hour or a time of day. For periods of "
        "another length, number them from 1 upward in one column.",
        "invalid_time",
    )


def named_parts(names: Sequence[str]) -> list[str]:
    """The columns whose names make a moment that begins with a year; of several such, the finest."""
    by_unit = {named_unit(name): name for name in reversed(names)}
    layouts = [each for each in LAYOUTS if each[0] == "year" and by_unit.keys() >= {*each}]
    return [by_unit[unit] for unit in max(reversed(layouts), key=len, default=[])]


def _may_count(unit: str, cells: Cells, years: Cells) -> bool:
    """Whether numbers that nothing names could count this unit. One that is too high may be a slip."""
    if unit != "hour" and np.median(distinct_numbers(cells)[-2:]) > HIGHEST.get(unit, np.inf):
        return False
    return not ends_early(unit, row_numbers(years), row_numbers(cells))


def intervals(numbers: Floats) -> int:
    """How many an hour has, if these number them from 1; else 1."""
    return next((count for count in PER_HOUR if numbers.tolist() == list(range(1, count + 1))), 1)


def told_unit(cells: Cells) -> str:
    """What a column's cells or its name say that it holds; empty if neither does."""
    sample = cells.samples()[0]
    if not sample:
        return named_unit(cells.name)
    units, numbers = zip(*map(part_of, sample), strict=True)
    if (unit := max(units, key=units.count)) and units.count("hour") in (0, len(units)):
        return str(unit)
    if share_of_dates([compact_date(cell) or cell for cell in sample]) >= 0.5:
        return "date"
    if unit:
        return str(unit)
    return "year" if YEARS[0] <= np.median(np.nan_to_num(numbers)) <= YEARS[1] else named_unit(cells.name)


def row_numbers(cells: Cells) -> Floats:
    return np.array([part_of(cell)[1] for cell in cells.values])[cells.codes]


def distinct_numbers(cells: Cells) -> Floats:
    """The different ones, in order; a 0 if there is none."""
    numbers = np.unique([part_of(cell)[1] for cell in cells.values if not is_missing(cell)])
    return numbers[~np.isnan(numbers)] if np.isfinite(numbers).any() else np.zeros(1)


def column_part(cells: Cells, unit: str) -> Part:
    part = Part(cells.name, unit)
    if unit == "date":
        times, _ = parse_dates(cells)
        if (timed := np.nan_to_num(times.clock) % DAY > 0).any():
            complaint = "has a time of day already. Set time to this column alone"
            raise cells.table.refusal(int(timed.argmax()), cells.name, complaint)
        return part
    if unit == "minute":
        return replace(part, per_hour=intervals(distinct_numbers(cells)))
    spelled = {
        number: str(cell)
        for cell in cells.values
        for own, number in [part_of(cell)]
        if own == unit or (not own and number == number and str(cell)[0].isalpha())
    }
    if len(spelled) <= _MOST_SPELLINGS:
        part = replace(part, values=tuple(map(float, spelled)), names=tuple(spelled.values()))
    if unit != "hour":
        return part
    part = replace(part, per_hour=0 if spelled else _per_hour(distinct_numbers(cells)))
    hours = np.unique(part.read(cells))
    hours = hours[hours <= 25]
    # Grid operators name a period by its end, so that a day runs from 1 to 24.
    is_end = len(hours) > 1 and hours[0] > 0 and hours[-1] >= 24
    return replace(part, lead=float(min(np.diff(hours).min(), hours[0]))) if is_end else part


def _per_hour(numbers: Floats) -> int:
    """Hours, the numbered half-hours, quarter-hours or five minutes of a whole day, or times such as 830."""
    for count in PER_HOUR:
        if 23 * count <= len(numbers) and numbers[-1] <= 25 * count:
            return count
    return HHMM if np.median(numbers) >= HHMM and (numbers % HHMM < 60).all() else 1
