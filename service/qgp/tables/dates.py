"""Dates and times: ISO 8601, and the forms in which spreadsheets save them.

A column has one order of day, month and year. Where its cells fit two, it is refused.
"""

import datetime as dt
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qgp.core.data import Floats
from qgp.tables.cells import Cells
from qgp.tables.missing import is_missing
from qgp.tables.table import Cell

DAY = 86_400.0
ORDERS = ("dmy", "mdy", "ymd")
EPOCH = dt.datetime(1970, 1, 1)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_SHORT_MONTH = f"(?:{'|'.join(name[:3] for name in _MONTH_NAMES.split())})"
_CLOCK = re.compile(
    r"(?:^t?|(?<=\d)t|,? (?:at )?)(\d{1,3}):([0-5]\d)(?::((?:[0-5]\d|60)(?:[.,]\d+)?))? ?([ap]\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:([-+])([01]?\d)(?::?([0-5]\d))?)?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
# Stricter than `fromisoformat`, which reads the time 18.30 as 18:00:00.3, and 18-15 as having an offset.
_ISO = re.compile(
    r"(?:\d{4}-(?:\d\d-\d\d|W\d\d(?:-\d)?)|\d{8}(?=T))"
    r"(?:[T ]\d\d(?:Z|:?\d\d(?::?\d\d(?:[.,]\d+)?)? ?(?:Z|[-+][\d:]+)?)?)?"
)
_COMPACT = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0)?")
_NUMERIC = re.compile(r"(\d{1,4})([-/.年]) ?(\d{1,2})(?:\2|月) ?(\d{1,4})[.日]?")
_MONTH_OF_YEAR = re.compile(r"((?:1[6-9]|2[01])\d\d)(?:[-/](0[1-9]|1[0-2])|[- ]?q([1-4]))")
_MONTH_THEN_YEAR = re.compile(r"(0?[1-9]|1[0-2])/((?:19|20)\d\d)")
_NAMED = re.compile(
    r"(?:(\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?)?([a-z]{3,9})\.?[-/ ]?"
    r"(?:(\d\d?)(?:st|nd|rd|th)?[-/, ]+)?,? ?(\d{4}|\d\d)"
)
# What a person would take for a date, readable or not: it must not become a category.
_LOOKS_LIKE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?\.? (?:de )?[^\W\d]{3,10}\.? (?:de )?\d{4}"
    r"|(?:19|20)\d{6}(?= \d\d?:)|(?:19|20)\d\d[ _][01]\d[ _][0-3]\d|[0-3]\d[ _][0-3]\d[ _](?:19|20)\d\d"
    rf"|(?i:{_SHORT_MONTH}-\d\d|\d\d?-{_SHORT_MONTH}))(?:$|[ T,]|[-+_:]\d\d[-.:]\d\d)"
)
# The same, in any arrangement: the name of a month, and nothing else but numbers and the words of a time.
_MONTH = re.compile(rf"(?<![a-z])(?:{'|'.join(_MONTHS)})(?![a-z])")
_NUMBERS_ALONE = re.compile(r"[\W_]*\d+(?:[\W_]+\d+)+(?: ?[ap]m)?[\W_]*")
_LEADING_CLOCK = re.compile(r"^\d\d?:\d\d(?::\d\d)?,? ")
_LONGEST = 64


@dataclass(frozen=True)
class DateStyle:
    """order: one of `ORDERS`; empty if no cell needed one. dated: False for times of day alone."""

    order: str = ""
    dated: bool = True


@dataclass(frozen=True)
class Times:
    """Seconds since 1970 (rows,), NaN where missing: as the clock was written, and less its offset."""

    clock: Floats
    instant: Floats


def share_of_dates(sample: list[Cell]) -> float:
    texts = [cell for cell in sample if isinstance(cell, str) and len(cell) <= _LONGEST]
    return sum(_looks_like_date(text) or _is_date(text) for text in texts) / max(len(sample), 1)


def compact_date(cell: Cell) -> str | None:
    """The ISO 8601 text of a date written as one number, such as 20270105 or 202701051030."""
    match = _COMPACT.fullmatch(str(cell))
    text = f"{match[1]}T{match[2] or '00'}" if match else ""
    return text if text and iso_moment(text) else None


def parse_dates(cells: Cells, trained: DateStyle | None = None, advice: str = "") -> tuple[Times, DateStyle]:
    """Read every cell in the column's one order. `advice` ends the complaint about a cell that is no date."""
    clock, offset = np.full(len(cells.values), np.nan), np.zeros(len(cells.values))
    day_of = np.arange(len(cells.values))  # for each value, the first that has its day
    days: dict[str, int] = {}
    undated = np.zeros(len(cells.values), bool)
    complaint = f"is not a date or time, such as 2027-01-05 or 2027-01-05T10:30:00{advice}"
    for index, cell in enumerate(cells.values):
        if is_missing(cell):
            continue
        cell = compact_date(cell) or cell
        if not isinstance(cell, str) or len(cell) > _LONGEST:
            raise cells.refusal(index, complaint)
        if iso := iso_moment(cell):
            clock[index], offset[index] = iso
            continue
        day, clock[index], offset[index] = _split(cell)
        if not day:
            undated[index] = True
        elif _readings(day) and clock[index] <= DAY:
            day_of[index] = days.setdefault(day, index)
        else:
            raise cells.refusal(index, complaint)

    dated = trained.dated if trained else bool(undated.sum() * 2 <= np.isfinite(clock).sum())
    if dated and undated.any():
        raise cells.refusal(int(undated.argmax()), "is a time with no date, in a column of dates")
    if not dated and not trained and (odd := np.isfinite(clock) & ~undated).any():
        raise cells.refusal(int(odd.argmax()), "has a date, in a column of times of day")
    order, midnight = _order(cells, days, trained), np.zeros(len(clock))
    for day, index in days.items():
        midnight[index] = _readings(day)["" if "" in _readings(day) else order]
    clock += midnight[day_of]
    for text in cells.table.missing.texts:
        if code := iso_moment(compact_date(text) or text):  # a day stands for all of its times
            clock[(clock == code[0]) | (clock - clock % DAY == code[0])] = np.nan
    if not dated:
        clock, offset = np.where(undated, clock, clock % DAY), np.zeros_like(offset)
    return Times(clock[cells.codes], (clock - offset)[cells.codes]), DateStyle(order, dated)


def iso_text(clock: float, style: DateStyle, with_time: bool = True) -> str:
    """The cell for a clock time in seconds since 1970."""
    if not style.dated:
        minutes, seconds = divmod(round(max(clock, 0)), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    first, last = ((limit - EPOCH).total_seconds() for limit in (dt.datetime.min, dt.datetime.max))
    moment = EPOCH + dt.timedelta(seconds=min(max(round(clock), first), last - 1))
    return (moment if with_time else moment.date()).isoformat()


def _order(cells: Cells, days: dict[str, int], trained: DateStyle | None) -> str:
    """The one order that fits every day written in digits. `days` maps them to their first value."""
    days = {day: index for day, index in days.items() if "" not in _readings(day)}
    if not days:
        return ""
    given = cells.table.source.date_order
    orders = [given] if given else list(ORDERS)
    # Two digits at either end could be the year. It is not the end that changes far more.
    first, last = ({re.findall(r"\d+", day)[end] for day in days} for end in (0, -1))
    if not given and len(first) > 2 * len(last):
        orders.remove("ymd")
    for day, index in days.items():
        if not (fitting := [order for order in orders if order in _readings(day)]):
            whose = "as the option date_order says" if given else "like the cells before it"
            raise cells.refusal(index, f"is not a date in the order {' or '.join(orders)}, {whose}")
        orders = fitting
    if trained and trained.order in orders:
        return trained.order
    if "dmy" in orders and all("." in day for day in days):  # nobody puts the month first between dots
        orders = [order for order in orders if order != "mdy"]
    for day, index in days.items():
        if len({_readings(day)[order] for order in orders}) > 1:
            raise cells.refusal(
                index,
                "is ambiguous: nothing in the column tells the day from the month or year. "
                f"Write dates as 2027-01-05, or set a file's option date_order to {' or '.join(orders)}",
            )
    return orders[0]


def _looks_like_date(text: str) -> bool:
    if _LOOKS_LIKE.match(_LEADING_CLOCK.sub("", text)):
        return True
    rest, months = _MONTH.subn(" ", _WEEKDAY.sub("", text.lower()))
    return months == 1 and bool(_NUMBERS_ALONE.fullmatch(rest))


def _is_date(text: str) -> bool:
    day = _split(text)[0]
    # A version such as 1.2.10 fits some order too, but a date of that form would be padded: 01.02.10.
    if (match := _NUMERIC.fullmatch(day)) and match[2] != "/" and len(day) < 8:
        return False
    return not day or bool(_readings(day)) or iso_moment(text) is not None


def iso_moment(text: str) -> tuple[float, float] | None:
    """The clock time and the offset of ISO 8601, which is by far the most common form."""
    if not _ISO.fullmatch(text):
        return None
    try:
        moment = dt.datetime.fromisoformat(text)
    except ValueError:
        return None
    if (offset := moment.utcoffset()) is None:
        return (moment - EPOCH).total_seconds(), 0.0
    return (moment.replace(tzinfo=None) - EPOCH).total_seconds(), offset.total_seconds()


def _split(text: str) -> tuple[str, float, float]:
    """The text of the day, the seconds since midnight, and the offset."""
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    match = _CLOCK.search(text)
    if not match:
        return text, 0.0, 0.0
    hour, minute, second, half, sign, offset_hours, offset_minutes = match.groups("")
    if half and int(hour) > 12:
        return text, 0.0, 0.0
    hours = int(hour) % 12 + 12 * (half[0] == "p") if half else int(hour)
    seconds = 3600 * hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
    offset = 3600 * int(offset_hours or 0) + 60 * int(offset_minutes or 0)
    return text[: match.start()], seconds, -offset if sign == "-" else offset


@lru_cache(maxsize=2**15)
def _readings(day: str) -> dict[str, float]:
    """Midnight of a written day under each order that it fits; under "" if it needs no order."""
    fields: dict[str, tuple[str, int, int]] = {}
    if match := _NUMERIC.fullmatch(day):
        first, _, middle, last = match.groups()
        if len(first) == 4:
            fields[""] = first, int(middle), int(last)
        elif len(first) < 3:
            fields = {"dmy": (last, int(middle), int(first)), "mdy": (last, int(first), int(middle))}
            if len(last) < 3:
                fields["ymd"] = first, int(middle), int(last)
    elif match := _MONTH_OF_YEAR.fullmatch(day):
        fields[""] = match[1], int(match[2]) if match[2] else 3 * int(match[3]) - 2, 1
    elif match := _MONTH_THEN_YEAR.fullmatch(day):
        fields[""] = match[2], int(match[1]), 1
    elif (match := _NAMED.fullmatch(day)) and match[2] in _MONTHS:
        before, month, after, year = match.groups()
        # "Jan 05" may be a day as well as a month, so a short year needs its day.
        if not (before and after) and (before or after or len(year) == 4):
            fields[""] = year, _MONTHS[month], int(before or after or 1)
    midnights = {order: _midnight(*parts) for order, parts in fields.items()}
    return {order: midnight for order, midnight in midnights.items() if midnight is not None}


def _midnight(year: str, month: int, day: int) -> float | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX reads %y
    try:
        return (dt.datetime(century + int(year), month, day) - EPOCH).total_seconds()
    except ValueError:
        return None
