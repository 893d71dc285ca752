"""A column of dates or times.

A column has one order of day, month and year. Where its cells fit two, it is refused.
"""

import datetime as dt
import re
from dataclasses import dataclass

import numpy as np

from qgp.core.data import Bools, Floats, Ints
from qgp.core.state import stored
from qgp.stopping import stoppable
from qgp.tables.missing import is_missing
from qgp.tables.parsing.cells import Cells
from qgp.tables.parsing.moments import (
    EPOCH,
    LONGEST_MOMENT,
    compact_date,
    iso_moment,
    range_start,
    readings,
    split_moment,
)
from qgp.tables.parsing.spans import (
    HOUR_RANGE,
    are_hour_ranges,
    check_one_unit,
    check_short_years,
    named_periods,
    unevenness,
)
from qgp.tables.parsing.zones import Zone, names_utc, on_trained_clock, zone_of

DAY = 86_400.0
ORDERS = ("dmy", "mdy", "ymd")

_MUCH_EVENER = 5  # scattered dates differ less than this between two readings


@stored("date_style")
@dataclass(frozen=True)
class DateStyle:
    """order: one of `ORDERS`; empty if no cell needed one. dated: False for times of day alone.

    offsets, offset_bounds: the rows' `Zone`; empty if they named none, or several.
    short_years: whether Jan-15 was a month. hour_ranges: whether 07:00-08:00 was a range, and no offset.
    summed: whether the rows were added up to longer steps, whose starts are then the moments.
    """

    order: str = ""
    dated: bool = True
    offsets: tuple[float, ...] = ()
    offset_bounds: tuple[float, ...] = ()
    short_years: bool = False
    hour_ranges: bool = False
    summed: bool = False

    def is_sound(self) -> bool:
        return len(self.offset_bounds) == len(self.offsets) + bool(self.offsets)


@dataclass(frozen=True)
class Times:
    """Seconds since 1970 (rows,), NaN where missing: as the clock was written, and less its offset."""

    clock: Floats
    instant: Floats


@dataclass(frozen=True)
class _Written:
    """What each of a column's different cells says by itself, as arrays (values,).

    clock: since midnight where the cell is among `days`, whose order of day and month is still open.
    days: each such day's text, with the first value that has it. day_of: for each value, that first one.
    """

    clock: Floats
    offset: Floats
    is_utc: Bools
    undated: Bools
    days: dict[str, int]
    day_of: Ints


def parse_dates(cells: Cells, trained: DateStyle | None = None, advice: str = "") -> tuple[Times, DateStyle]:
    """Read every cell in the column's one order. `advice` ends the complaint about a cell that is no date."""
    hour_ranges = (trained is not None and trained.hour_ranges) or are_hour_ranges(cells.values)
    written = _take_apart(cells, hour_ranges, advice)
    undated, offset = written.undated, written.offset
    dated = trained.dated if trained else bool(undated.sum() * 2 <= np.isfinite(written.clock).sum())
    if dated and undated.any():
        raise cells.refusal(int(undated.argmax()), "is a time with no date, in a column of dates")
    if not dated and not trained and (odd := np.isfinite(written.clock) & ~undated).any():
        raise cells.refusal(int(odd.argmax()), "has a date, in a column of times of day")
    periods = named_periods(written.days)
    check_one_unit(cells, periods)
    if not (trained and trained.short_years):
        check_short_years(cells, periods)

    orders, midnight = _orders(cells, written.days, trained), np.zeros(len(offset))
    for day, index in written.days.items():
        midnight[index] = readings(day)["" if "" in readings(day) else orders[0]]
    clock: Floats = written.clock + midnight[written.day_of]
    for text in cells.table.missing.texts:
        if code := iso_moment(compact_date(text) or text):  # a day stands for all of its times
            clock[(clock == code[0]) | (clock - clock % DAY == code[0])] = np.nan

    zone: Zone = (trained.offsets, trained.offset_bounds) if trained else ((), ())
    known, as_written = np.isfinite(clock), clock
    if trained:
        clock, offset = on_trained_clock(zone, clock, offset, written.is_utc)
    elif (written.is_utc | (offset != 0))[known].any():
        zone = zone_of((clock - offset)[known], offset[known])
    if not dated:
        clock, offset = np.where(undated & (clock == as_written), clock, clock % DAY), np.zeros_like(offset)
    order = orders[0] if len(orders) == 1 else ""  # 01/01/2023 and 01/01/2024 teach no order
    short_years = any(period.may_be_day for period in periods.values())
    style = DateStyle(order, dated, *zone, short_years, hour_ranges)
    return Times(clock[cells.codes], (clock - offset)[cells.codes]), style


def _take_apart(cells: Cells, hour_ranges: bool, advice: str) -> _Written:
    count = len(cells.values)
    clock, offset, day_of = np.full(count, np.nan), np.zeros(count), np.arange(count)
    is_utc, undated = np.zeros((2, count), bool)
    days: dict[str, int] = {}
    complaint = f"is not a date or time, such as 2027-01-05 or 2027-01-05T10:30:00{advice}"
    for index, cell in enumerate(stoppable(cells.values)):
        if is_missing(cell):
            continue
        cell = compact_date(cell) or cell
        if not isinstance(cell, str) or len(cell) > LONGEST_MOMENT:
            raise cells.refusal(index, complaint)
        if hour_ranges and (hours := HOUR_RANGE.fullmatch(cell)):
            cell = hours[1]
        if iso := iso_moment(cell) or iso_moment(cell := range_start(cell)):
            clock[index], offset[index] = iso
        else:
            day, clock[index], offset[index] = split_moment(cell)
            if not day:
                undated[index] = True
            elif readings(day) and clock[index] <= DAY:
                day_of[index] = days.setdefault(day, index)
            else:
                raise cells.refusal(index, complaint)
        is_utc[index] = names_utc(cell)
    return _Written(clock, offset, is_utc, undated, days, day_of)


def iso_text(clock: float, style: DateStyle, with_time: bool = True) -> str:
    """The cell for a clock time in seconds since 1970."""
    if not style.dated:
        minutes, seconds = divmod(round(max(clock, 0)), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    first, last = ((limit - EPOCH).total_seconds() for limit in (dt.datetime.min, dt.datetime.max))
    moment = EPOCH + dt.timedelta(seconds=min(max(round(clock), first), last - 1))
    return (moment if with_time else moment.date()).isoformat()


def _orders(cells: Cells, days: dict[str, int], trained: DateStyle | None) -> list[str]:
    """The orders that fit every day written in digits, and agree. `days` maps those to their first value.

    The option holds, or else training's order, so that no row of a prediction changes another's meaning.
    Only days that all show another order by themselves, as 04/13/2024 does, are read in that one.
    """
    days = {day: index for day, index in days.items() if "" not in readings(day)}
    if not days:
        return []
    if given := cells.table.source.date_order:
        orders, whose = [given], "as the option date_order says"
    elif trained and trained.order and not _overrule(list(days), trained.order):
        orders, whose = [trained.order], "like the training rows (a file's option date_order changes that)"
    else:
        orders = [order for order in ORDERS if order != "ymd" or _may_start_with_year(list(days))]
        whose = "like the other cells (a file's option date_order changes that)"
    for day, index in days.items():
        if not (fitting := [order for order in orders if order in readings(day)]):
            raise cells.refusal(index, f"is not a date in the order {' or '.join(orders)}, {whose}")
        orders = fitting
    if "dmy" in orders and all("." in day for day in days):  # nobody puts the month first between dots
        orders = [order for order in orders if order != "mdy"]
    for day, index in days.items():
        if len({readings(day)[order] for order in orders}) > 1:
            raise cells.refusal(
                index,
                "is ambiguous: nothing in the column tells the day from the month or year. "
                f"Write dates as 2027-01-05, or set a file's option date_order to {' or '.join(orders)}",
            )
    return orders


def _overrule(days: list[str], order: str) -> bool:
    """Whether some day does not fit `order`, and each has one meaning whatever the order."""
    if all(order in readings(day) for day in days):
        return False
    shared = set.intersection(*(set(readings(day)) for day in days))
    return bool(shared) and all(len(set(readings(day).values())) == 1 for day in days)


def _may_start_with_year(days: list[str]) -> bool:
    """Two digits at either end could be the year. It is seldom the end that changes far more.

    But it is in monthly and yearly rows, such as 22/01/01 to 24/12/01, which would pass for days of 2001.
    """
    first, last = ({re.findall(r"\d+", day)[end] for day in days} for end in (0, -1))
    if len(first) <= 2 * len(last):
        return True
    if not all("ymd" in readings(day) for day in days):
        return False
    year_first = np.array([readings(day)["ymd"] for day in days])
    on_month_edge = all(iso_text(at, DateStyle())[8:10] == "01" for at in year_first) or all(
        iso_text(at + DAY, DateStyle())[8:10] == "01" for at in year_first
    )
    rivals = [
        np.array([readings(day)[order] for day in days])
        for order in ("dmy", "mdy")
        if all(order in readings(day) for day in days)
    ]
    if not _is_sorted(year_first) and any(map(_is_sorted, rivals)):
        return False
    if on_month_edge:
        return True
    return bool(rivals) and _MUCH_EVENER * unevenness(year_first) < min(map(unevenness, rivals))


def _is_sorted(times: Floats) -> bool:
    steps = np.diff(times)
    return bool((steps >= 0).all() or (steps <= 0).all())
