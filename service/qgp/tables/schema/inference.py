"""Deciding what a training column is: a number, a category, a date, or nothing of use."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from qgp.core.data import Floats
from qgp.errors import InputError
from qgp.tables.missing import is_missing
from qgp.tables.notices import Notice, counted, shown
from qgp.tables.parsing.categories import MAX_LEVELS, count_levels, merge_slips
from qgp.tables.parsing.cells import Cells, read_cells, spreadsheet_errors
from qgp.tables.parsing.dates import DAY, DateStyle, Times, parse_dates
from qgp.tables.parsing.forms import TimeForm
from qgp.tables.parsing.moments import compact_date, share_of_dates
from qgp.tables.parsing.numbers import NumberStyle, check_size, parse_numbers, plain_numbers
from qgp.tables.parsing.numerals import bare_number, share_of_numbers
from qgp.tables.parsing.sentinels import sentinel_warnings
from qgp.tables.schema.features import Feature, calendar
from qgp.tables.schema.packed_times import packed_form
from qgp.tables.schema.time_columns import spread_form
from qgp.tables.table import Cell, CellError, Table

_ID_SHARE = 0.9  # levels per row
_COMPACT_SHARE = 0.9  # of numbers such as 20270105, among which another is a wrong date
_LEAST_ARC = 0.2  # a cycle's sine or cosine that moves less than this says nothing that the trend does not
_ADVICE = ". If the column holds categories, list it in categorical"
_SERIALS = {  # from 1980, or 2001, to 2050
    "a spreadsheet's day numbers": (29_000, 55_000),
    "seconds since 1970": (1e9, 2.5e9),
    "milliseconds since 1970": (1e12, 2.5e12),
}
_ROW_NUMBERS = re.compile(r"|Unnamed: 0(?:\.\d)?|__index_level_\d__")  # what R and pandas call theirs


@dataclass(frozen=True)
class Inferred:
    """A feature, its rows' positions and instants (see `Feature.input`), and what to tell the user."""

    feature: Feature
    position: Floats
    instant: Floats
    warnings: tuple[Notice, ...] = ()


def infer(table: Table, name: str, categorical: bool = False) -> Inferred:
    """Text that mostly looks like numbers or dates is read as such or refused, unless it is `categorical`."""
    if categorical:
        return _category(read_cells(table, name), may_be_id=False)
    try:
        return _infer(table, name)
    except CellError:
        # A spreadsheet makes #NAME? of a title such as "-ism". In a column of no use, that does no harm.
        sound = np.flatnonzero(~spreadsheet_errors(table, name))
        if table.rows / 2 < len(sound) < table.rows:
            with suppress(CellError):
                if (found := _infer(table.select(sound), name)).feature.type == "ignored":
                    nothing = np.full(table.rows, np.nan)
                    return replace(found, position=nothing, instant=nothing)
        raise


def _infer(table: Table, name: str) -> Inferred:
    if plain := plain_numbers(table, name):
        return _number(table, name, *plain)
    cells = read_cells(table, name)
    by_row, by_value = cells.samples()
    if not by_row and len(set(cells.values) - {None}) < 2:
        return _ignored(table, name, "is empty")
    if _mostly(share_of_dates, by_row, by_value):
        return _datetime(table, name, *parse_dates(cells, advice=_ADVICE))
    if table.zero:  # its words are numbers among numbers, and levels among other words
        by_row, by_value = (
            [cell for cell in each if cell not in table.zero] or each for each in (by_row, by_value)
        )
    if _mostly(share_of_numbers, by_row, by_value):
        return _number(table, name, *parse_numbers(cells, advice=_ADVICE))
    return _category(cells, may_be_id=True)


def infer_time(table: Table, name: str, parts: Sequence[str] = ()) -> Inferred:
    """The column that orders the rows, with any further `parts` of its moments. Row numbers will do."""
    cells = read_cells(table, name)
    by_row, by_value = cells.samples()
    if not by_row:
        return _ignored(table, name, "is empty")
    if parts:
        found = _in_form(table, name, spread_form(table, [name, *parts]))
    elif form := packed_form(cells, by_value):
        found = _in_form(table, name, form)
    elif np.mean([compact_date(cell) is not None for cell in by_value]) >= _COMPACT_SHARE:
        found = _datetime(table, name, *parse_dates(cells))
    elif _mostly(share_of_dates, by_row, by_value):
        times, style = parse_dates(cells)
        if not style.dated:
            message = f"The time column {shown(name)} holds times of day, such as {shown(by_row[0])}"
            raise InputError(f"{message}, which cannot order rows without their dates.", "invalid_time")
        found = _datetime(table, name, times, style)
    elif _mostly(share_of_numbers, by_row, by_value):
        values, numerals = plain_numbers(table, name) or parse_numbers(cells)
        found = _number(table, name, values, numerals, may_be_index=False)
    else:
        message = f"The time column {shown(name)} must hold dates or numbers, but has {shown(by_row[0])}."
        raise InputError(f"{message} Write dates with their year, as in 2027-01-05.", "invalid_time")
    if found.feature.type == "ignored":
        raise InputError(f"The time column {shown(name)} is the same in every row.", "too_few_moments")
    return replace(found, warnings=found.warnings + _period_code_warnings(found))


def at_moments(table: Table, time: Feature, position: Floats, instant: Floats) -> Inferred:
    """The time once more, for rows that have been given other moments than those written in them."""
    if time.type != "datetime":
        return _ordered(table, time, position, instant)
    found = _datetime(table, time.name, Times(position, instant), time.date_style)
    return replace(found, feature=replace(found.feature, form=time.form))


def infer_group(table: Table, name: str) -> Inferred:
    """A category in which every value is a level, however rare it is, or however like another."""
    cells = read_cells(table, name)
    present = [value for value in cells.values if not is_missing(value)]
    # Among names, "NA" may be North America. Among numbers it can only be a gap.
    if all(not isinstance(value, str) or bare_number(value) is not None for value in present):
        cells.values[:] = [None if is_missing(value) else value for value in cells.values]
    levels, codes = count_levels(cells)
    position = np.where(codes >= 0, codes, np.nan)
    feature = Feature(name, "category", ("level",), high=len(levels) - 1.0, levels=tuple(levels))
    return Inferred(feature, position, position)


def is_constant(values: Floats) -> bool:
    """Whether the values, which are finite, differ by no more than rounding."""
    low, high = float(values.min()), float(values.max())
    return high - low <= max(4 * float(np.spacing(max(-low, high))), 1e-100)


def unit_warnings(name: str, style: NumberStyle) -> tuple[Notice, ...]:
    unit = f" in the unit {shown(style.unit)}" * bool(style.unit)
    multipliers = ", with K, M, B and T as thousands, millions, billions and trillions" * style.multipliers
    message = f"Column {shown(name)} was read as numbers{unit}{multipliers}."
    return (Notice(code="unit_removed", message=message),) if unit or multipliers else ()


def _mostly(share: Callable[[list[Cell]], float], by_row: list[Cell], by_value: list[Cell]) -> bool:
    return share(by_row) >= 0.5 or share(by_value) > 0.5


def _in_form(table: Table, name: str, form: TimeForm) -> Inferred:
    found = _datetime(table, name, *form.read(table))
    return replace(found, feature=replace(found.feature, form=form))


def _period_code_warnings(found: Inferred) -> tuple[Notice, ...]:
    """As numbers, 202312 and 202401 lie 89 steps apart, and 202313 comes next."""
    if found.feature.type != "number":
        return ()
    values = np.unique(found.position[~np.isnan(found.position)])
    year, period = np.divmod(values, 100)
    is_coded = (year >= 1900) & (year < 2100) & np.isin(period, np.arange(1, 54))
    if not is_coded.all():
        return ()
    message = (
        f"Column {shown(found.feature.name)} may hold a year and its month or week, as in {values[0]:.0f}. "
        "It was read as numbers, which jump at each new year. If so, write 2027-01 or 2027-W01."
    )
    return (Notice(code="serial_dates", message=message),)


def _ignored(table: Table, name: str, reason: str) -> Inferred:
    nothing = np.full(table.rows, np.nan)
    column = f"Column {shown(name)}" if name else "The column with no name"
    notice = Notice(code="ignored_column", message=f"{column} {reason}, so it is not used.")
    return Inferred(Feature(name, "ignored"), nothing, nothing, (notice,))


def _ordered(table: Table, feature: Feature, position: Floats, instant: Floats) -> Inferred:
    """What numbers and dates share: a range, a median, and no use if they never change."""
    known = position[~np.isnan(position)]
    if not len(known):
        return _ignored(table, feature.name, "is empty")
    has_missing = len(known) < table.rows
    if is_constant(instant[~np.isnan(instant)]):
        if not has_missing:
            return _ignored(table, feature.name, "is constant")
        feature = replace(feature, inputs=("present",))
    low, high, typical = np.quantile(known, [0, 1, 0.5], method="lower").tolist()
    feature = replace(feature, low=low, high=high, typical=typical, has_missing=has_missing)
    warnings = unit_warnings(feature.name, feature.number_style)
    warnings += sentinel_warnings(table, feature.name, position, dates=feature.type == "datetime")
    return Inferred(feature, position, instant, warnings)


def _number(
    table: Table, name: str, values: Floats, style: NumberStyle, may_be_index: bool = True
) -> Inferred:
    check_size(table, name, values)
    if may_be_index and _ROW_NUMBERS.fullmatch(name) and not style.decimal:
        return _ignored(table, name, "holds row numbers")
    found = _ordered(table, Feature(name, "number", ("value",), number_style=style), values, values)
    if style.unit or style.multipliers:
        return found
    is_compact = compact_date(found.feature.low) and not style.grouped
    if is_compact and all(map(compact_date, np.unique(values[~np.isnan(values)]).tolist())):
        return _datetime(table, name, *parse_dates(read_cells(table, name), advice=_ADVICE))
    for meaning, (low, high) in _SERIALS.items():
        if low < found.feature.low <= found.feature.high < high:
            message = (
                f"Column {shown(name)} may hold dates as {meaning}. It was read as numbers; "
                "if they are dates, format them as dates to get weekday and season."
            )
            return replace(found, warnings=(*found.warnings, Notice(code="serial_dates", message=message)))
    return found


def _datetime(table: Table, name: str, times: Times, style: DateStyle) -> Inferred:
    """A cycle is an input only if the rows go round it; a part of one would only repeat the trend."""
    clocks = np.unique(times.clock[~np.isnan(times.clock)])
    known = Times(clocks, clocks)  # the cycles go by the clock alone
    if not len(known.clock):
        return _ignored(table, name, "is empty")
    days = np.unique(np.floor(known.clock / DAY))
    span, step = days[-1] - days[0], np.diff(days).min(initial=np.inf)
    cycles = ["day_cos", "day_sin"] if np.ptp(known.clock) >= DAY * 0.9 else []
    if span >= 330 and step < 330:
        cycles += ["year_cos", "year_sin"]
    inputs = ["trend", *(kind for kind in cycles if np.ptp(calendar(kind, known)) > _LEAST_ARC)]
    weekdays = tuple(np.unique(calendar("weekday", known)).astype(int).tolist())
    # The weekday of a monthly or yearly row is an accident.
    if style.dated and span >= 7 and step < 28 and len(weekdays) > 1:
        inputs.append("weekday")
    feature = Feature(name, "datetime", tuple(inputs), weekdays=weekdays, date_style=style)
    return _ordered(table, feature, times.clock, times.instant)


def _category(cells: Cells, may_be_id: bool) -> Inferred:
    table, name = cells.table, cells.name
    present = int(np.array([value is not None for value in cells.values])[cells.codes].sum())
    if not present:
        return _ignored(table, name, "is empty")
    if may_be_id and len(cells.values) - (present < table.rows) > max(_ID_SHARE * present, 1):
        return _ignored(table, name, "is different in nearly every row, like an id")
    levels, codes = count_levels(cells)
    levels, codes, warnings = merge_slips(name, levels, codes)
    if len(levels) == 1 and present == table.rows:
        return _ignored(table, name, "is constant")
    if len(levels) > MAX_LEVELS:
        rare = counted(len(levels) - MAX_LEVELS, "rarest level")
        message = f"Column {shown(name)} has more than {MAX_LEVELS:,} levels; its {rare} count as missing."
        warnings.append(Notice(code="rare_categories", message=message))
        levels = levels[:MAX_LEVELS]
    position = np.where((codes >= 0) & (codes < len(levels)), codes, np.nan)
    feature = Feature(
        name,
        "category",
        ("level",),
        high=len(levels) - 1.0,
        has_missing=bool(np.isnan(position).any()),
        levels=tuple(levels),
    )
    return Inferred(feature, position, position, tuple(warnings))
